"""Which parameters train, how they start, and where their values may come from."""

import copy
import pickle

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn

UNFREEZERS = {
    "layer": lambda net: net.requires_grad_(True),
    "method": lambda net: [p.requires_grad_(True) for p in net.parameters()],
    "trainable": lambda net: [setattr(p, "trainable", True) for p in net.parameters()],
    "requires_grad": lambda net: [setattr(p, "requires_grad", True) for p in net.parameters()],
    "stop_gradient": lambda net: [setattr(p, "stop_gradient", False) for p in net.parameters()],
}


def trainable(net):
    return [name for name, p in net.named_parameters() if p.trainable]


@pytest.mark.parametrize("unfreeze", UNFREEZERS.values(), ids=UNFREEZERS)
def test_unfreezing_trains_no_statistic_and_no_absent_bias(unfreeze):
    with ng.LazyGuard():
        lazy = nn.BatchNorm(2)
    others = nn.SyncBatchNorm(2), nn.SpectralNorm([2, 2]), nn.GRUCell(2, 2, bias_hh_attr=False)
    net = nn.LayerList([nn.BatchNorm1D(2), lazy, *others])
    before = trainable(net)
    assert len(before) == 9
    for each in net, copy.deepcopy(net), pickle.loads(pickle.dumps(net)):
        assert not trainable(each.requires_grad_(False))
        unfreeze(each)
        assert trainable(each) == before


def test_statistics_that_were_pickled_without_their_mark_get_it():
    norm = nn.BatchNorm1D(2)
    del norm._mean._never_trained
    assert trainable(pickle.loads(pickle.dumps(norm)).requires_grad_()) == ["weight", "bias"]


@pytest.mark.parametrize("initializer", [None, nn.initializer.XavierNormal()])
def test_a_complex_parameter_starts_with_the_variance_of_a_real_one(initializer):
    ng.seed(0)
    values = ng.create_parameter([100, 100], "complex64", default_initializer=initializer).numpy()
    assert [values.real.var(), values.imag.var()] == pytest.approx([0.005, 0.005], rel=0.1)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_state_may_come_from_pytorch(dtype):
    torch = pytest.importorskip("torch")
    source = torch.arange(6.0).reshape(3, 2).to(getattr(torch, dtype)).requires_grad_()
    layer = nn.Linear(2, 3, bias_attr=False)
    layer.set_state_dict({"weight": source.T})
    source.detach().zero_()
    assert layer.weight.dtype is ng.float32
    np.testing.assert_array_equal(layer.weight.numpy(), [[0, 2, 4], [1, 3, 5]])
