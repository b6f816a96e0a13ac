"""Sorts and scans at sizes that reach every path of their kernels, and their composites."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.core.place import device_at
from numbagrad.dispatch import running as dispatch
from numbagrad.primitives import selection

SPECIAL = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40, -1e-40]


@pytest.fixture(params=["kernel", "composite"])
def path(request, monkeypatch):
    if request.param == "composite":
        monkeypatch.setattr(dispatch, "_plans", {})
        for optional in ("plan_order", "plan_running"):
            monkeypatch.setattr(device_at("cpu"), optional, lambda *_: None)


def draw(rng, shape, dtype):
    if dtype == "int64":
        return rng.integers(-(2**63), 2**63 - 1, shape, endpoint=True) >> rng.choice([0, 55], shape)
    x = np.round(rng.normal(0, 30, shape), rng.integers(0, 6))
    return np.where(rng.random(shape) < 0.05, rng.choice(SPECIAL, shape), x).astype(dtype)


def stable_order(x, descending):
    if descending:  # reversing twice keeps equal values in order
        return x.shape[-1] - 1 - np.argsort(x[..., ::-1], -1, kind="stable")[..., ::-1]
    return np.argsort(x, -1, kind="stable")


def check_first(x, k, descending):
    values, indices = ng.topk(ng.to_tensor(x), k, largest=descending)
    due = stable_order(x, descending)[..., :k]
    np.testing.assert_array_equal(indices.numpy(), due)
    assert values.numpy().tobytes() == np.take_along_axis(x, due, -1).tobytes()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("shape", [(3, 1), (5, 17), (70, 49), (9, 1000), (3, 40_000)])
def test_the_first_of_a_stable_order(path, rng, dtype, shape):
    x, length = draw(rng, shape, dtype), shape[-1]
    for k in {1, min(5, length), length // 8, length // 3, length}:
        for descending in (False, True):
            check_first(x, k, descending)


@pytest.mark.parametrize("step", [1, 0, -1])
def test_topk_of_a_row_that_is_already_in_order(step):
    for k in (1, 7, 100):
        check_first(np.arange(3000, dtype="float32") * step, k, True)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_sorts_and_scans_on_each_place(device, rng, dtype):
    x = draw(rng, (3, 37), dtype)
    check_first(x, 20, True)
    small = rng.integers(-9, 9, (3, 37)).astype(dtype)
    np.testing.assert_array_equal(ng.to_tensor(small).cumsum(1).numpy(), small.cumsum(1))


@pytest.mark.parametrize(
    "shape", [(2, 1, 3), (3, 45, 1), (2, 33, 16), (1, 70, 4500), (300, 300, 5)]
)
def test_running_sums_and_their_gradient(path, rng, shape):
    x, weights = rng.integers(-99, 99, (2, *shape)).astype("float32")
    leaf = ng.to_tensor(x, stop_gradient=False)
    totals = leaf.cumsum(1)
    totals.backward(ng.to_tensor(weights))
    np.testing.assert_array_equal(totals.numpy(), x.cumsum(1))
    np.testing.assert_array_equal(leaf.grad.numpy(), weights[:, ::-1].cumsum(1)[:, ::-1])


def test_a_long_running_sum_does_not_drift(path):
    totals = ng.full([200_000], 0.1).cumsum().numpy()
    due = np.arange(1, 200_001) * float(np.float32(0.1))
    np.testing.assert_allclose(totals, due, rtol=1e-7)


def test_the_third_derivative_of_cumprod_at_zeros(path):
    x = ng.to_tensor([0.0, 0.0, 0.0, 5.0], "float64", stop_gradient=False)
    found = x.cumprod(0).sum()
    for at in range(3):
        found = ng.grad(found, x, create_graph=True)[0][at]
    assert found.item() == 1 + 5


def test_logcumsumexp_of_masked_values(path):
    x = ng.to_tensor([-np.inf, -np.inf, 0.0, -np.inf, 0.0], "float64", stop_gradient=False)
    totals = x.logcumsumexp()
    totals.backward()
    np.testing.assert_allclose(totals.numpy(), [-np.inf, -np.inf, 0, 0, np.log(2)])
    np.testing.assert_allclose(x.grad.numpy(), [0, 0, 2.5, 0, 0.5])


def test_a_running_extreme_keeps_nan(path):
    values, indices = ng.to_tensor([1, 3, np.nan, 4, np.nan]).cummax()
    np.testing.assert_array_equal(values.numpy(), [1, 3, np.nan, np.nan, np.nan])
    assert indices.tolist() == [0, 1, 2, 2, 4]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_running_extremes_and_their_last_positions(path, rng, dtype, axis):
    x = draw(rng, (5, 23, 19), dtype)
    own = np.indices(x.shape)[axis]
    for op, extreme in ((ng.cummax, np.maximum), (ng.cummin, np.minimum)):
        values, found = op(ng.to_tensor(x), axis)
        due = extreme.accumulate(x, axis)
        np.testing.assert_array_equal(values, due)
        records = np.where((x == due) | (x != x), own, 0)
        np.testing.assert_array_equal(found, np.maximum.accumulate(records, axis))


@pytest.mark.parametrize(
    ("op", "due"),
    [
        (lambda x: x.kthvalue(1, 0, keepdim=True), [0, 1, 0]),
        (lambda x: x.median(0, keepdim=True, mode="min"), [0, 0, 1]),
        (lambda x: x.cummin(0), [1, 2, 0]),
    ],
)
def test_the_positions_in_a_vector_may_be_changed_before_backward(op, due):
    x = ng.to_tensor([3.0, 1.0, 2.0], stop_gradient=False)
    values, found = op(x)
    found.zero_()
    values.sum().backward()
    assert x.grad.tolist() == due


def check_middles(x):
    order, counts = np.argsort(x, -1, kind="stable"), (x == x).sum(1)
    lower, upper = (order[range(len(x)), rank] for rank in ((counts - 1) // 2, counts // 2))
    first_nan, tensor = np.argmax(x != x, 1), ng.to_tensor(x, stop_gradient=False)
    due = np.where(counts < x.shape[1], first_nan, lower)
    np.testing.assert_array_equal(tensor.median(1, mode="min")[1], due)
    np.testing.assert_array_equal(tensor.nanmedian(1, mode="min")[1], np.where(counts, lower, -1))
    tensor.nanmedian(1).sum().backward()
    shares = sum(0.5 * (np.arange(x.shape[1]) == at[:, None]) for at in (lower, upper))
    np.testing.assert_array_equal(tensor.grad.numpy()[counts > 0], shares[counts > 0])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(1, 70_000), (300, 256), (200, 333)])
def test_the_medians_of_long_lines_are_those_of_a_stable_order(rng, dtype, shape):
    x = draw(rng, shape, dtype)
    x[1::4] = rng.integers(-2, 3, x[1::4].shape)
    x[2::4] = rng.normal(0, 1e3, x[2::4].shape)
    x[3::16] = np.nan
    check_middles(x)


def test_the_medians_of_long_lines_on_each_place(device, rng, monkeypatch):
    monkeypatch.setattr(selection, "_MIN_SIZE", 1)
    check_middles(draw(rng, (3, 130), "float32"))


@pytest.mark.parametrize("axis", [0, 1])
def test_threads_do_not_change_a_bit(rng, axis):
    x, results, before = ng.to_tensor(rng.normal(size=(700, 900))), set(), ng.get_num_threads()
    try:
        for count in (1, 3):
            ng.set_num_threads(count)
            found = x.cumsum(axis), x.argsort(axis), x.topk(9, axis).indices
            results.add(b"".join(each.numpy().tobytes() for each in found))
    finally:
        ng.set_num_threads(before)
    assert len(results) == 1
