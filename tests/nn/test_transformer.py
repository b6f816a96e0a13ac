import numpy as np
import pytest
import scipy.special

import numbagrad as ng
from numbagrad import nn


def close(actual, expected):
    np.testing.assert_allclose(actual.numpy(), np.asarray(expected), atol=1e-5)


def linear(layer, x):
    return x @ layer.weight.numpy() + layer.bias.numpy()


def attention(layer, x, memory, added=0):
    q, k, v = linear(layer.q_proj, x), linear(layer.k_proj, memory), linear(layer.v_proj, memory)
    heads = [np.split(each, layer.num_heads, -1) for each in (q, k, v)]
    scores = [q @ k.mT / np.sqrt(q.shape[-1]) + added for q, k, _ in zip(*heads, strict=True)]
    weights = scipy.special.softmax(scores, -1)
    return linear(layer.out_proj, np.concatenate(weights @ heads[2], -1)), weights.swapaxes(0, 1)


def standard(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


@pytest.mark.parametrize("mask", [[True, False, True], [1, 0, 1], [0, -np.inf, 0]])
def test_attention_under_each_kind_of_mask(mask):
    layer, x, memory = (
        nn.MultiHeadAttention(8, 2, kdim=5, vdim=5),
        ng.randn([2, 4, 8]),
        ng.randn([2, 3, 5]),
    )
    result, weights = attention(layer, x.numpy(), memory.numpy(), np.array([0, -np.inf, 0]))
    close(layer(x, memory, memory, ng.to_tensor(mask)), result)
    layer.need_weights = True
    found = layer(x, memory, memory, ng.to_tensor(mask))
    close(found[0], result)
    close(found[1], weights)


@pytest.mark.parametrize("before", [False, True])
def test_a_decoder_layer_against_numpy(before):
    layer = nn.TransformerDecoderLayer(8, 2, 16, 0.5, normalize_before=before).eval()
    x, memory = ng.randn([2, 4, 8]), ng.randn([2, 3, 8])
    expected = x.numpy()
    for block in (
        lambda x: attention(layer.self_attn, x, x)[0],
        lambda x: attention(layer.cross_attn, x, memory.numpy())[0],
        lambda x: linear(layer.linear2, np.maximum(linear(layer.linear1, x), 0)),
    ):
        expected = expected + block(standard(expected) if before else expected)
        expected = expected if before else standard(expected)
    close(layer(x, memory), expected)


def test_decoding_from_caches_matches_a_causal_mask():
    model = nn.Transformer(8, 2, 2, 2, 16, dropout=0.0)
    source, target = ng.randn([2, 3, 8]), ng.randn([2, 4, 8])
    mask, memory = model.generate_square_subsequent_mask(4), model.encoder(source)
    decoded, encoded = model(source, target, tgt_mask=mask), model.encoder(target, mask)
    cache, own = model.decoder.gen_cache(memory), model.encoder.gen_cache(target)
    for step in range(4):
        token = target[:, step : step + 1]
        found, cache = model.decoder(token, memory, cache=cache)
        close(found[:, 0], decoded[:, step].detach())
        found, own = model.encoder(token, cache=own)
        close(found[:, 0], encoded[:, step].detach())


def test_a_stack_has_paddles_names_and_fresh_layers():
    first = nn.TransformerEncoderLayer(8, 2, 16, bias_attr=[False, None])
    state = nn.TransformerEncoder(first, 2).state_dict()
    own = [f"self_attn.{name}_proj.weight" for name in ("q", "k", "v", "out")]
    own += [
        f"{x}.{y}" for x in ("linear1", "linear2", "norm1", "norm2") for y in ("weight", "bias")
    ]
    assert list(state) == [f"layers.{at}.{name}" for at in (0, 1) for name in own]
    assert not state["layers.0.linear1.weight"].equal_all(state["layers.1.linear1.weight"])


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="multiple of num_heads, got 8 and 3"):
        nn.MultiHeadAttention(8, 3)
    with pytest.raises(ValueError, match=r"MultiHeadAttention: .*\[batch, length, 8\]"):
        nn.MultiHeadAttention(8, 2)(ng.ones([4, 8]))
    with pytest.raises(ValueError, match="activation must name"):
        nn.TransformerEncoderLayer(8, 2, 16, activation="rleu")
