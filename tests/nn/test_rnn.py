import copy
import itertools
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, log_softmax

import numbagrad as ng
from numbagrad import nn
from numbagrad.autograd import gradcheck
from numbagrad.utils import flatten

LAYERS = [nn.SimpleRNN, nn.LSTM, nn.GRU]
LENGTHS = [5, 2, 0]


@pytest.fixture
def doubles():
    ng.set_default_dtype("float64")
    yield
    ng.set_default_dtype("float32")


def plain_step(cell, x, states):
    w_ih, w_hh, b_ih, b_hh, *projection = (p.numpy().astype(float) for p in cell.parameters())
    a, b = x @ w_ih.T + b_ih, states[0] @ w_hh.T + b_hh
    if isinstance(cell, nn.LSTMCell):
        i, f, g, o = np.split(a + b, 4)
        c = expit(f) * states[1] + expit(i) * np.tanh(g)
        h = expit(o) * np.tanh(c)
        return [h @ projection[0] if projection else h, c]
    if isinstance(cell, nn.GRUCell):
        r, z, _ = np.split(expit(a + b), 3)
        return [z * states[0] + (1 - z) * np.tanh(np.split(a, 3)[2] + r * np.split(b, 3)[2])]
    return [np.tanh(a + b) if cell.activation == "tanh" else np.maximum(a + b, 0)]


def plain_run(layer, x, initial, lengths):
    """One sample and one step at a time."""
    finals, rows = [state.astype(float) for state in initial], itertools.count()
    for level in layer:
        halves = []
        for reverse, cell in enumerate(level.children()):
            row, outputs = next(rows), np.zeros((*x.shape[:2], finals[0].shape[2]))
            for sample, length in enumerate(lengths):
                for time in range(length)[:: -1 if reverse else 1]:
                    new = plain_step(cell, x[sample, time], [each[row, sample] for each in finals])
                    for final, value in zip(finals, new, strict=True):
                        final[row, sample] = value
                    outputs[sample, time] = new[0]
            halves.append(outputs)
        x = np.concatenate(halves, -1)
    return [x, *finals]


def random_states(layer, batch):
    widths = [layer.proj_size or layer.hidden_size, layer.hidden_size][: layer.state_components]
    return [ng.randn([layer.num_layers * layer.num_directions, batch, n]) for n in widths]


def check_values(layer, lengths, given=True, tolerance=1e-5):
    x, states = ng.randn([len(lengths), 5, layer.input_size]), random_states(layer, len(lengths))
    found = layer(x, states, ng.to_tensor(lengths) if given else None)
    expected = plain_run(layer, x.numpy(), [state.numpy() for state in states], lengths)
    for result, value in zip(flatten(found), expected, strict=True):
        np.testing.assert_allclose(result.numpy(), value, atol=tolerance)


@pytest.mark.parametrize("kind", LAYERS)
def test_stacked_bidirectional_layers_with_lengths(kind, doubles):
    check_values(kind(3, 4, 2, "bidirect"), LENGTHS, tolerance=1e-13)


@pytest.mark.parametrize(("hidden", "batch"), [(1, 1), (40, 7), (270, 14)])
def test_ragged_tiles_and_several_blocks_of_depth(hidden, batch):
    check_values(nn.LSTM(3, hidden), [5] * batch, given=False)


def test_relu_and_projection(doubles):
    check_values(nn.SimpleRNN(3, 4, activation="relu"), [5, 5], given=False)
    check_values(nn.LSTM(3, 4, 2, "bidirect", proj_size=2), LENGTHS)


@pytest.mark.parametrize("kind", LAYERS)
def test_gradients_of_two_orders(kind, doubles):
    layer, lengths = kind(2, 2, direction="bidirect"), ng.to_tensor([4, 2])
    inputs = [ng.randn([2, 4, 2]), *random_states(layer, 2)]
    for x in inputs:
        x.stop_gradient = False
    cell = layer[0].cell_bw

    def run(weight_ih, weight_hh, bias_ih, bias_hh, x, *states):
        vars(cell).update(weight_ih=weight_ih, weight_hh=weight_hh)
        vars(cell).update(bias_ih=bias_ih, bias_hh=bias_hh)
        return ng.concat([y.flatten() for y in flatten(layer(x, states, lengths))])

    gradcheck(run, [*cell.parameters(), *inputs], order=2)


def gradients(outputs, inputs, **options):
    total = sum((y * ng.arange(y.size).reshape(y.shape).cos()).sum() for y in flatten(outputs))
    return [each.numpy() for each in ng.grad(total, inputs, **options)]


def test_the_fused_op_agrees_with_stepping_a_cell(device):
    layer, x = nn.RNN(nn.LSTMCell(3, 20), is_reverse=True), ng.randn([7, 4, 3])
    x.stop_gradient = False
    inputs = [x, *layer.parameters()]
    fused = gradients(layer(x), inputs)
    calls = []
    layer.cell.register_forward_pre_hook(lambda *_: calls.append(1))
    for found, expected in zip(fused, gradients(layer(x), inputs), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)
    assert len(calls) == 4


def test_a_weight_that_also_made_the_input_is_counted_once(doubles):
    layer = nn.GRU(2, 2)
    outputs, _ = layer(layer(ng.randn([2, 4, 2]))[0])
    (recorded,) = gradients(outputs, [layer.weight_hh_l0], create_graph=True)
    np.testing.assert_allclose(recorded, gradients(outputs, [layer.weight_hh_l0])[0], atol=1e-13)


def test_time_major_half_types_and_an_empty_batch():
    layer, x = nn.LSTM(3, 4), ng.randn([2, 5, 3])
    other = copy.deepcopy(layer)
    other.time_major = True
    assert other(x.transpose([1, 0, 2]))[0].transpose([1, 0, 2]).equal_all(layer(x)[0])
    assert layer(x[:0])[0].shape == [0, 5, 4]
    halved = copy.deepcopy(layer).to(dtype="bfloat16")(x.astype("bfloat16"))[0]
    assert halved.dtype is ng.bfloat16
    np.testing.assert_allclose(halved.astype("float32").numpy(), layer(x)[0].numpy(), atol=2e-2)


def test_dropout_acts_between_layers_in_training():
    layer, x = nn.LSTM(3, 4, 2, dropout=1.0), ng.randn([2, 5, 3])
    outputs, (states, _) = layer(x)
    assert outputs[0].equal_all(outputs[1])
    assert not states[0, 0].equal_all(states[0, 1])
    assert not ng.equal_all(*layer.eval()(x)[0])


def test_parameters_have_flat_and_nested_names():
    kinds = ["weight_ih", "weight_hh", "bias_ih", "bias_hh"]
    layer = nn.GRU(2, 3, direction="bidirect")
    assert list(layer.state_dict()) == [
        *(f"{kind}_l0{suffix}" for suffix in ("", "_reverse") for kind in kinds),
        *(f"0.cell_{way}.{kind}" for way in ("fw", "bw") for kind in kinds),
    ]
    assert [p.shape for p in layer.parameters()] == [[9, 2], [9, 3], [9], [9]] * 2
    frozen = nn.GRUCell(2, 3, bias_ih_attr=False).bias_ih
    assert frozen.stop_gradient
    assert not frozen.any()


def tie(layer):
    layer.weight_hh_l0 = layer.weight_ih_l0


def replace(layer):
    layer.weight_hh_l0 = layer.create_parameter([16, 4])


def replace_in_cell(layer):
    layer[0].cell.weight_hh = layer.create_parameter([16, 4])


def drop_weights(layer):
    layer.raw = layer._parameters.pop("weight_hh_l0")
    layer.weight_hh_l0 = layer.raw * 0.5


def normalise(layer):
    nn.utils.weight_norm(layer, "weight_hh_l0").weight_hh_l0_g.set_value(ng.full([16], 2.0))


def normalise_in_cell(layer):
    nn.utils.weight_norm(layer[0].cell, "weight_hh").weight_hh_g.set_value(ng.full([16], 2.0))


def normalise_and_undo(layer):
    normalise(layer)
    nn.utils.remove_weight_norm(layer, "weight_hh_l0")


def pickled(layer):
    return pickle.loads(pickle.dumps(layer))


@pytest.mark.parametrize("origin", [lambda layer: layer, copy.deepcopy, pickled])
@pytest.mark.parametrize(
    "change",
    [tie, replace, replace_in_cell, drop_weights, normalise, normalise_in_cell, normalise_and_undo],
)
def test_a_changed_weight_is_used_and_the_old_one_is_gone(origin, change):
    layer, plain, x = origin(nn.LSTM(4, 4)), nn.LSTM(4, 4), ng.randn([2, 5, 4])
    before = layer(x)[0].numpy()
    change(layer)
    outputs = layer(x)[0]
    assert layer.weight_hh_l0 is layer[0].cell.weight_hh
    for name, parameter in plain.named_parameters():
        parameter.set_value(getattr(layer, name))
    np.testing.assert_allclose(outputs.numpy(), plain(x)[0].numpy(), atol=1e-6)
    assert not np.allclose(outputs.numpy(), before)
    outputs.sum().backward()
    assert all(parameter.grad is not None for parameter in layer.parameters())
    assert {*map(id, layer.state_dict().values())} == {*map(id, layer.parameters())}
    assert pickled(layer)(x)[0].equal_all(outputs)


def test_a_layer_is_freed_without_the_collector():
    dropped = weakref.ref(nn.GRU(2, 2))
    assert dropped() is None


def test_an_lstm_that_release_0_1_pickled():
    layer, x, outputs = pickle.loads((Path(__file__).parent / "lstm-0.1.pickle").read_bytes())
    np.testing.assert_allclose(layer(x)[0].numpy(), outputs.numpy(), atol=1e-6)
    layer.weight_ih_l1_reverse = new = layer.create_parameter([8, 4])
    assert layer[1].cell_bw.weight_ih is new


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(3, 4, 2, "bidirect"),
        lambda: nn.LSTM(3, 4, proj_size=2),
        lambda: nn.BiRNN(nn.LSTMCell(3, 4), nn.LSTMCell(3, 4)),
    ],
    ids=["fused", "projected", "cells"],
)
def test_nan_and_inf_in_the_padding_reach_nothing(make):
    def run(padding):
        x = ng.to_tensor(np.where(live, data, np.float32(padding)), stop_gradient=False)
        results = layer(x, None, ng.to_tensor(LENGTHS))
        for_x, *for_weights = gradients(results, [x, *layer.parameters()])
        return [*(y.numpy() for y in flatten(results)), for_x * live, *for_weights]

    layer, data = make(), ng.randn([3, 5, 3]).numpy()
    live = (np.arange(5) < np.array(LENGTHS)[:, None])[..., None]
    for found, expected in zip(run([np.nan, np.inf, -np.inf]), run(0), strict=True):
        np.testing.assert_array_equal(found, expected)


class Tally(nn.RNNCellBase):
    @property
    def state_shape(self):
        return {"total": [1], "steps": [-1, 1]}

    def forward(self, inputs, states, scale):
        new = {"total": states["total"] + scale * inputs[0], "steps": states["steps"] + 1}
        return (new["total"], inputs[1]), new


def test_any_cell_with_nests_and_keywords():
    x = ng.to_tensor([[[1.0], [2], [3]], [[4], [5], [6]]])
    layer = nn.BiRNN(Tally(), Tally())
    (totals, echoes), (ahead, behind) = layer((x, -x), None, ng.to_tensor([3, 2]), scale=2)
    assert totals[0].tolist() == [[2, 12], [6, 10], [12, 6]]
    assert echoes[1, 0].tolist() == [-4, -4]
    assert ahead["steps"].tolist() == [[3], [2]]
    assert behind["total"].tolist() == [[12], [18]]


@pytest.mark.parametrize(
    ("error", "says", "action"),
    [
        (ValueError, "LSTM: expected 3 features", lambda rnn, x: rnn(x[..., :2])),
        (ValueError, "3 axes", lambda rnn, x: rnn(x[0])),
        (ValueError, "one step", lambda rnn, x: rnn(x[:, :0])),
        (TypeError, "floating-point", lambda rnn, x: rnn(x.astype("int64"))),
        (ValueError, "states of shapes", lambda rnn, x: rnn(x, ng.zeros([1, 2, 4]))),
        (ValueError, r"\[1, batch", lambda rnn, x: rnn(x, [ng.zeros([2, 4])] * 2)),
        (ValueError, "sequence_length", lambda rnn, x: rnn(x, None, ng.to_tensor([1]))),
        (ValueError, "LSTMCell: expected 3", lambda rnn, x: rnn[0].cell(x[0, :, :2])),
        (ValueError, "LSTMCell: expected states", lambda rnn, x: rnn[0](x, ng.zeros([2, 4]))),
        (ValueError, "direction", lambda rnn, x: nn.GRU(1, 1, direction="back")),
        (ValueError, "proj_size", lambda rnn, x: nn.LSTM(1, 2, proj_size=2)),
    ],
)
def test_bad_input(error, says, action):
    with pytest.raises(error, match=says):
        action(nn.LSTM(3, 4), ng.zeros([2, 5, 3]))


def test_a_wide_beam_finds_the_likeliest_sequences():
    cell, embed, score = nn.LSTMCell(2, 4), nn.Embedding(3, 2), nn.Linear(4, 3)
    initial, end = (ng.randn([2, 4]), ng.randn([2, 4])), 1
    decoder = nn.BeamSearchDecoder(cell, 0, end, 9, embed, score)
    tokens, beams, lengths = nn.dynamic_decode(decoder, initial, 2, return_length=True)

    def log_chance(sample, sequence):
        total, states = 0, [state.numpy()[sample] for state in initial]
        for before, token in itertools.pairwise((0, *sequence)):
            if before == end:
                total -= np.inf if token != end else 0
                continue
            states = plain_step(cell, embed.weight.numpy()[before], states)
            total += log_softmax(states[0] @ score.weight.numpy() + score.bias.numpy())[token]
        return total

    for sample in range(2):
        ranked = sorted(itertools.product(range(3), repeat=3), key=lambda s: -log_chance(sample, s))
        assert tokens[sample].T.tolist() == [list(each) for each in ranked[:9]]
        assert lengths[sample].tolist() == [(*each[:2], end).index(end) + 1 for each in ranked[:9]]
        assert beams.log_probs[sample, 0].item() == pytest.approx(
            log_chance(sample, ranked[0]), 1e-5
        )


def test_any_decoder_keeps_the_states_of_finished_sequences():
    class Countdown:
        def initialize(self, start):
            return None, start, start == 0

        def step(self, time, inputs, left):
            return left, left - 1, None, left == 1

    outputs, left, lengths = nn.dynamic_decode(
        Countdown(), ng.to_tensor([3, 2]), impute_finished=True, return_length=True
    )
    assert outputs.tolist() == [[3, 2, 1], [2, 1, 1]]
    assert (left.tolist(), lengths.tolist()) == ([1, 1], [2, 1])
