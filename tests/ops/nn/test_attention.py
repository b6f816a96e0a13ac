"""Fused attention against the composite, at the edges of its blocks."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.nn import functional as F
from numbagrad.ops.nn.attention import attend, attend_with_weights
from numbagrad.primitives.nn.attention import swap_heads

# queries, keys, heads, key heads, width, value width, the mask's shape, diagonal, dropout
SETTINGS = [
    (1, 70, 2, 2, 16, 16, None, None, 0),
    (64, 64, 2, 1, 32, 48, (2, 1, 1, 64), None, 0.25),
    (67, 133, 4, 2, 5, 19, (67, 133), 66, 0.5),
    (130, 65, 1, 1, 17, 3, (2, 1, 130, 1), -65, 0),
    (2, 700, 2, 1, 8, 6, (2, 1, 1, 700), 400, 0.25),
    (3, 101, 3, 1, 67, 6, (3, 101), 40, 0),
    (33, 9, 3, 3, 70, 1, None, 0, 1),
]


def operands(queries, keys, heads, key_heads, width, value_width):
    sizes = (queries, heads, width), (keys, key_heads, width), (keys, key_heads, value_width)
    return [swap_heads(ng.nn.Parameter(ng.randn([2, *each]))) for each in sizes]


def derivatives(function, inputs, *settings, again=False):
    ng.seed(3)
    result = function(*inputs, *settings)
    grads = ng.grad(result, inputs, ng.randn(result.shape), create_graph=again)
    if again:
        grads += ng.grad(sum((grad**2).sum() for grad in grads), inputs)
    return [x.numpy() for x in (result, *grads)]


def composite(*args):
    return attend_with_weights(*args)[0]


@pytest.mark.parametrize("setting", SETTINGS, ids=str)
def test_fused_attention_gives_what_the_composite_does(setting, device):
    *sizes, mask_shape, diagonal, p = setting
    inputs, mask = operands(*sizes), mask_shape and ng.randn(mask_shape)
    for again in (False, True) if device == "cpu" else (False,):
        found = derivatives(attend, inputs, mask, p, diagonal, again=again)
        expected = derivatives(composite, inputs, mask, p, diagonal, again=again)
        for x, y in zip(found, expected, strict=True):
            np.testing.assert_allclose(x, y, atol=2e-5 * (1 + abs(y).max()))


@pytest.mark.parametrize("function", [attend, composite])
def test_hidden_keys_and_large_masks(function, device):
    inputs, mask = operands(3, 70, 1, 1, 4, 4), ng.zeros([3, 70])
    mask[0], mask[1], mask[2, :69] = -np.inf, -1e30, -np.inf
    result, *grads = derivatives(function, inputs, mask)
    values = inputs[2].numpy()[:, 0]
    expected = np.stack([0 * values[:, 0], values.mean(1), values[:, 69]], 1)
    np.testing.assert_allclose(result[:, 0], expected, atol=1e-6)
    assert all(np.isfinite(grad).all() for grad in grads)


def test_a_nan_reaches_its_own_query_alone(device):
    query, key, value = (ng.randn([1, 5, 1, 4]) for _ in range(3))
    query[0, 2, 0, 1] = np.nan
    found = F.scaled_dot_product_attention(query, key, value).isnan().all(-1).flatten()
    assert found.tolist() == [False, False, True, False, False]


def test_memory_is_linear_in_the_length(device, monkeypatch):
    x, sizes = ng.nn.Parameter(ng.randn([1, 997, 1, 8])), []
    allocate = x._layout.device.allocate
    monkeypatch.setattr(x._layout.device, "allocate", lambda n: sizes.append(n) or allocate(n))
    padding = ng.arange(997) < 900
    F.scaled_dot_product_attention(x, x, x, padding, 0.1, is_causal=True).sum().backward()
    assert max(sizes) <= 3 * x.size * 4  # a GPU shares out the keys of so few heads


def test_the_result_can_be_changed_in_place():
    x = ng.nn.Parameter(ng.randn([1, 4, 2, 3]))
    result = F.scaled_dot_product_attention(x.detach(), x.detach(), x.detach())
    expected = result.numpy() * [[1], [0]]
    result[:, :, 1] = x[:, :, 0]
    (result * result).sum().backward()
    np.testing.assert_array_equal(result.numpy()[:, :, 0], expected[:, :, 0])
    np.testing.assert_allclose(x.grad.numpy(), 2 * x.numpy() * [[1], [0]])


@pytest.mark.parametrize("function", [attend, lambda *args: attend_with_weights(*args)[0]])
@pytest.mark.parametrize("additive", [False, True])
@pytest.mark.parametrize("padding", [np.nan, np.inf])
def test_keys_that_no_query_sees_may_hold_anything(device, function, additive, padding):
    query, key, value = operands(5, 6, 2, 1, 4, 3)
    seen = (ng.arange(6) < ng.to_tensor([[6], [2]]))[:, None, None]
    mask = seen.astype("float32").log() if additive else seen

    def results(filling):
        ng.seed(3)
        y = function(query, *(seen.mT.where(x, filling) for x in (key, value)), mask, 0.25)
        return [y, *ng.grad(y.square().sum(), [query, key, value])]

    for found, expected in zip(results(padding), results(1), strict=True):
        np.testing.assert_array_equal(found.numpy(), expected.numpy())
