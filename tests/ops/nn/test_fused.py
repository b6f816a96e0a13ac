"""Kernels of gradients, at sizes and precisions that the table's finite differences leave out."""

import math

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.nn import functional as F
from tests.ops.table.nn.grid_sampling import grid_sample


def tracked(array, dtype="float32"):
    return ng.to_tensor(array, dtype, stop_gradient=False)


def assert_gradients_match_the_composite(result, inputs):
    upstream = ng.randn(result.shape, result.dtype)
    composite = ng.grad(result, inputs, upstream, create_graph=True)
    for actual, expected in zip(ng.grad(result, inputs, upstream), composite, strict=True):
        np.testing.assert_allclose(actual.numpy(), expected.numpy(), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("image", "points"),
    [
        ((1, 5, 23, 18), (61, 67)),
        ((37, 3, 6, 1), (5, 41)),
        pytest.param((2, 2, 3, 4, 5), (3, 3, 5), marks=pytest.mark.full),
    ],
)
def test_sampling_shares_out_points_and_planes(rng, image, points):
    x = tracked(rng.normal(size=image))
    grid = tracked(rng.uniform(-1.3, 1.3, (image[0], *points, len(points))))
    result = F.grid_sample(x, grid)
    np.testing.assert_allclose(result.numpy(), grid_sample(x.numpy(), grid.numpy()), atol=1e-4)
    assert_gradients_match_the_composite(result, [x, grid])


def test_a_point_that_is_far_off_reads_zero_and_one_that_is_nan_reads_nan():
    x, far = tracked(np.ones((1, 1, 2, 2))), [math.inf, -math.inf, 1e30, -3e9, math.nan]
    result = F.grid_sample(x, ng.to_tensor([[[[at, 0] for at in far]]]))
    np.testing.assert_array_equal(result.numpy().ravel(), [0, 0, 0, 0, math.nan])
    assert not ng.grad(result, x)[0].any()


def test_a_grid_that_depends_on_its_image_is_counted_once(rng):
    x = tracked(rng.uniform(-1, 1, (2, 2, 3, 3)))
    assert_gradients_match_the_composite(F.grid_sample(x, x.transpose([0, 2, 3, 1])), [x])


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("floor", [1e-12, 30.0])
def test_the_gradients_of_directions(rng, axis, floor):
    x, y = (tracked(rng.normal(size=(9, 9))) for _ in range(2))
    assert_gradients_match_the_composite(F.normalize(x, 2, axis, floor), [x])
    assert_gradients_match_the_composite(F.cosine_similarity(x, y.T, axis, floor), [x, y])


@pytest.mark.parametrize("shape", [(5, 4), (90, 13), (7, 5, 6, 9)])
def test_a_mean_of_labelled_elements(rng, shape):
    x, labels = rng.normal(size=shape), rng.integers(shape[1], size=(shape[0], 1, *shape[2:]))
    shares = (labels == np.indices(shape)[1]) * (labels != 2) / (labels != 2).sum()
    logs = tracked(x)
    loss = F.nll_loss(logs, ng.to_tensor(labels), ignore_index=2)
    assert loss.item() == pytest.approx(-(shares * x).sum(), abs=1e-6)
    np.testing.assert_allclose(ng.grad(loss, logs)[0].numpy(), -shares, rtol=1e-6)


def test_weighted_and_smoothed_losses_of_pixels(rng):
    x, weight = tracked(rng.normal(size=(3, 5, 4, 7))), rng.uniform(1, 2, 5).astype("float32")
    labels = rng.integers(5, size=(3, 4, 7))
    shares = 0.8 * np.eye(5)[labels] + 0.2 / 5
    logits = np.moveaxis(x.numpy().astype(float), 1, -1)
    losses = np.log(np.exp(logits).sum(-1)) - (shares * logits).sum(-1)
    expected = np.average(losses, weights=shares @ weight * (labels != 1))
    options = {"ignore_index": 1, "axis": 1, "label_smoothing": 0.2}
    loss = F.cross_entropy(x, ng.to_tensor(labels), ng.to_tensor(weight), **options)
    assert loss.item() == pytest.approx(expected)
    assert_gradients_match_the_composite(loss, [x])


@pytest.mark.parametrize("loss", [F.cross_entropy, F.nll_loss, F.multi_margin_loss])
def test_a_call_that_keeps_coming_still_checks_and_counts_its_labels(loss):
    x = ng.ones([2, 3])
    values = {loss(x, ng.to_tensor([0, 2])).item() for _ in range(40)}
    with pytest.raises(ValueError, match="label 3 is out of range"):
        loss(x, ng.to_tensor([0, 3]))
    if loss is not F.multi_margin_loss:
        values.add(loss(x, ng.to_tensor([-100, 2])).item())
    assert len(values) == 1
