"""summary, flops and InputSpec."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.nn import functional as F
from numbagrad.static import InputSpec


class Tied(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embed, self.mix, self.unused = nn.Embedding(1000, 4), nn.Linear(4, 4), nn.Linear(1, 1)
        self.embed.weight.trainable = False

    def forward(self, ids, shift):
        return self.mix(self.mix(self.embed(ids) + shift))


def test_summary_lists_each_call_and_counts_each_parameter_once(capsys):
    with ng.utils.unique_name.guard():
        net = Tied()
    counts = ng.summary(net, [(None, 3), (4,)], ["int64", "float32"])
    assert counts == {"total_params": 4022, "trainable_params": 22}
    assert capsys.readouterr().out.splitlines()[2:5] == [
        "Embedding-1   [[1, 3]]     [1, 3, 4]       4,000",
        "Linear-1      [[1, 3, 4]]  [1, 3, 4]          20",
        "Linear-1      [[1, 3, 4]]  [1, 3, 4]          20",
    ]
    assert ng.Model(net, [InputSpec([None, 3], "int64"), InputSpec([4])]).summary() == counts


class Restless(nn.Layer):
    def __init__(self):
        super().__init__()
        self.norm, self.frozen = nn.BatchNorm1D(4), nn.Dropout().eval()
        self.register_buffer("calls", ng.zeros([1]))
        self.register_buffer("last", ng.zeros([2, 4]))

    def forward(self, x):
        self.calls.add_(ng.ones([1]))
        self.last = self.norm.train()(x + ng.rand([2, 4]))
        return self.last


@pytest.mark.parametrize("report", [ng.summary, ng.flops])
def test_a_report_leaves_no_trace_even_if_it_fails(report):
    def state():
        tensors = {key: (id(x), x.tolist()) for key, x in net.state_dict().items()}
        layers = [(x.training, len(x._forward_post_hooks), *vars(x)) for x in net.modules()]
        return tensors, layers, net.last.tolist(), ng.get_rng_state()

    net = Restless()
    before = state()
    report(net, (2, 4))
    with pytest.raises(ValueError, match="broadcast"):
        report(net, (2, 5))
    assert state() == before


def test_flops(capsys):
    def per_element(layer, inputs, output):
        layer.total_ops += inputs[0].numel()

    net = nn.Sequential(nn.Conv2D(2, 4, 3, groups=2), nn.Tanh(), nn.Flatten(), nn.Linear(16, 3))
    assert ng.flops(net, [1, 2, 4, 4]) == 16 * (9 + 1) + 3 * 16
    assert "rule: Flatten, Tanh" in capsys.readouterr().out
    assert ng.flops(net, [1, 2, 4, 4], {nn.Tanh: per_element}, print_detail=True) == 208 + 16
    assert not hasattr(net[1], "total_ops")


class Applying(nn.Layer):
    def __init__(self, function):
        super().__init__()
        self.function, self.linear = function, nn.Linear(4, 4)

    def forward(self, x):
        return self.function(x), self.linear(x)


@pytest.mark.parametrize(
    ("function", "cost"),
    [
        (lambda x: x @ x.transpose([0, 2, 1]), 2 * 6 * 6 * 4),
        (lambda x: ng.matmul(x, x, transpose_x=True), 2 * 4 * 4 * 6),
        (lambda x: ng.einsum("bik,bjk->bij", x, x), 2 * 6 * 6 * 4),
        (lambda x: F.linear(x, ng.zeros([4, 5])), 2 * 6 * 5 * 4),
        (lambda x: x[0].dot(x[1]), 6 * 4),
        (lambda x: F.conv1d(x, ng.zeros([5, 6, 3]), ng.zeros([5])), 2 * 5 * 2 * (6 * 3 + 1)),
        (lambda x: F.conv1d_transpose(x, ng.zeros([6, 1, 3]), groups=2), 2 * 2 * 6 * (3 * 3)),
        (lambda x: F.scaled_dot_product_attention(*[x.unsqueeze(2)] * 3), 2 * 2 * 6 * 6 * 4),
    ],
)
def test_flops_counts_the_products_of_functions_beside_those_of_layers(function, cost):
    assert ng.flops(Applying(function), [2, 6, 4]) == cost + 2 * 6 * 4 * 4


@pytest.mark.parametrize("need_weights", [False, True], ids=["fused", "composite"])
def test_flops_of_attention(need_weights):
    layer = nn.MultiHeadAttention(8, 2, need_weights=need_weights)
    assert ng.flops(layer, [3, 10, 8]) == 3 * (4 * 10 * 8 * 8 + 2 * 10 * 10 * 8)


def test_flops_of_recurrent_layers(capsys):
    step = 4 * 4 * (3 + 4)
    assert ng.flops(nn.LSTM(3, 4, direction="bidirect"), [2, 5, 3]) == 2 * 2 * 5 * step
    assert ng.flops(nn.RNN(nn.LSTMCell(3, 4)), [2, 5, 3]) == 2 * 5 * step
    assert ng.flops(nn.LSTMCell(3, 4), [2, 3]) == 2 * step
    assert "Counted as zero" not in capsys.readouterr().out


@pytest.mark.parametrize("size", [None, (None, None), (0, 4)])
def test_a_bad_size(size):
    with pytest.raises(ValueError, match=r"summary: .*size"):
        ng.summary(nn.Linear(4, 4), size)


def test_input_spec():
    spec = InputSpec.from_numpy(np.zeros((3, 2), "int64"), "x")
    assert spec == InputSpec.from_tensor(ng.zeros([3, 2], "int64"), "x")
    assert spec.unbatch().batch(-1) == InputSpec([None, 2], ng.int64, "x") != InputSpec([None, 2])
