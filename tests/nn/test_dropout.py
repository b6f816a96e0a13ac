import numpy as np
import pytest
from scipy import stats

import numbagrad as ng
from numbagrad import nn
from numbagrad.nn import functional as F


@pytest.mark.parametrize("p", [0.001, 0.1, 0.5, 0.99])
def test_each_of_a_counters_draws_drops_its_share(p):
    dropped = F.dropout(ng.ones([20_000, 8]), p).numpy() == 0
    assert min(stats.binomtest(n, 20_000, p).pvalue for n in dropped.sum(0)) > 1e-5


def test_neighbours_and_calls_are_independent():
    masks = np.concatenate([F.dropout(ng.ones([20_000, 16])).numpy() for _ in range(2)], axis=1)
    assert np.abs(np.corrcoef(masks.T) - np.eye(32)).max() < 0.04


def test_the_mask_depends_on_neither_place_nor_strides(device):
    ng.seed(3)
    expected = F.dropout(ng.ones([7, 13], device="cpu")).tolist()
    ng.seed(3)
    assert F.dropout(ng.ones([13, 7]).T).tolist() == expected


@pytest.mark.parametrize(
    ("layer", "shape", "shared"),
    [
        (nn.Dropout(axis=[0, 2]), [9, 3, 9], (1,)),
        (F.dropout1d, [9, 9, 3], (2,)),
        (nn.Dropout2D(), [9, 9, 2, 3], (2, 3)),
        (nn.Dropout2D(data_format="NHWC"), [9, 2, 3, 9], (1, 2)),
        (nn.Dropout3D(), [9, 9, 2, 2, 2], (2, 3, 4)),
        (nn.FeatureAlphaDropout(), [9, 9, 3], (2,)),
    ],
)
def test_only_the_right_axes_share_a_draw(layer, shape, shared):
    y = layer(ng.ones(shape)).numpy()
    assert [axis for axis in range(y.ndim) if not np.ptp(y, axis).any()] == list(shared)


def test_alpha_dropout_keeps_the_mean_and_the_variance():
    y = nn.AlphaDropout(0.3)(ng.randn([100_000]))
    assert (y.mean().item(), y.var().item()) == pytest.approx((0, 1), abs=0.02)


def test_evaluation_drops_nothing():
    x = ng.ones([4])
    assert nn.Dropout(0.25).eval()(x) is x
    assert nn.Dropout(0.25, mode="downscale_in_infer").eval()(x).tolist() == [0.75] * 4


def test_in_place_changes_the_tensor_and_its_graph():
    x = ng.to_tensor([1.0] * 50, stop_gradient=False)
    y = x * 1
    assert F.dropout(y, inplace=True) is y
    assert set(y.tolist()) == {0, 2}
    assert ng.grad(y, x)[0].tolist() == y.tolist()


def test_recompute_draws_the_same_mask():
    x = ng.to_tensor([1.0] * 50, stop_gradient=False)
    y = ng.autograd.recompute(F.dropout, x)
    F.dropout(x)
    assert ng.grad(y, x)[0].tolist() == y.tolist()
