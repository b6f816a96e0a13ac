"""The resampling kernels, against dense matrices and plain loops."""

import itertools

import numpy as np
import pytest

import numbagrad as ng
from kernels_cpu.resampling import plan as cpu_plan
from numbagrad.backend.resampling import Resampling, Taps
from numbagrad.dispatch.launchers import launcher
from numbagrad.nn import functional as F
from numbagrad.primitives.resampling import flipped

# Lines below, at and above a vector; narrow and wide pixels; and enough lines for several tasks.
IMAGES = [(1, 1, 1, 1), (3, 5, 7, 1), (2, 3, 16, 3), (2, 4, 5, 83), (70, 9, 101, 1), (1, 2, 3, 16)]


def random_taps(rng, old, most):
    new = int(rng.integers(1, 2 * old + 3))
    rows = np.sort(rng.integers(0, old + 1, (most, new)), 0)
    return Taps.of(old, rows, None if most == 1 else rng.standard_normal(rows.shape))


def in_order(x, taps, axis):
    if taps is None:
        return x
    x = np.moveaxis(x, axis, 0)
    result = np.zeros((taps.new, *x.shape[1:]), x.dtype)
    for at, (output, source) in enumerate(zip(taps.outputs, taps.inputs, strict=True)):
        weight = 1 if taps.weights is None else x.dtype.type(taps.weights[at])
        result[output] += weight * x[source]
    return np.moveaxis(result, 0, axis)


def check_kernel(rng, dtype, most):
    for shape, used in itertools.product(IMAGES, [(1, 0), (0, 1), (1, 1)]):
        pairs = zip(shape[1:3], used, strict=True)
        down, across = (random_taps(rng, old, most) if use else None for old, use in pairs)
        array = (50 * rng.standard_normal(shape)).astype(dtype)
        x = ng.to_tensor(array)
        resampling = Resampling(x._layout, down, across)
        kernel = x._layout.device.plan_resampling(resampling)
        found = launcher(kernel, [resampling.output], 1)([x], ())
        np.testing.assert_array_equal(found.numpy(), in_order(in_order(array, down, 1), across, 2))


@pytest.mark.parametrize(
    ("dtype", "most"), [("float32", 5), ("float64", 3), ("int64", 1), ("float16", 1), ("int8", 1)]
)
def test_taps_are_added_in_order(dtype, most, rng):
    check_kernel(rng, dtype, most)


def test_the_bits_do_not_depend_on_the_width_of_a_vector(rng, monkeypatch):
    monkeypatch.setattr(cpu_plan, "_vector_bytes", lambda unit: 16)
    check_kernel(rng, "float32", 5)


def test_an_infinity_reaches_only_the_outputs_that_read_it():
    x = ng.zeros([1, 1, 40])
    x[..., 20] = np.inf
    found = F.interpolate(x, 80, mode="linear").numpy().ravel()
    assert np.flatnonzero(found).tolist() == [39, 40, 41, 42]


def test_lines_too_long_for_scratch_take_an_axis_at_a_time(rng):
    array = rng.standard_normal((1, 2, 3, 100_000)).astype("float32")
    found = F.pad(ng.to_tensor(array), [1, 2, 1, 0], "reflect", data_format="NHWC")
    np.testing.assert_array_equal(found, np.pad(array, [(0, 0), (1, 0), (1, 2), (0, 0)], "reflect"))


@pytest.mark.parametrize("axes", [(0,), (2,), (1, 2), (2, 0)])
def test_flips_and_their_gradients(axes, rng):
    array, upstream = rng.standard_normal((2, 3, 5, 37)).astype("float32")
    x = ng.to_tensor(array, stop_gradient=False)
    found = flipped(x, axes)
    found.backward(ng.to_tensor(upstream))
    np.testing.assert_array_equal(found.numpy(), np.flip(array, axes))
    np.testing.assert_array_equal(x.grad.numpy(), np.flip(upstream, axes))


def test_uneven_means_of_a_constant_are_exact():
    assert (F.adaptive_avg_pool2d(ng.ones([2, 3, 23, 31]), [5, 7]) == 1).all()


def test_uneven_maxima_are_the_first_of_their_equals_or_the_first_nan(rng):
    array = rng.integers(0, 3, (3, 7, 11, 8)).astype("float32")
    array[0, 0], array[rng.random(array.shape) < 0.03] = -np.inf, np.nan
    pooled, mask = (x.numpy() for x in F.adaptive_max_pool2d(ng.to_tensor(array), [4, 3], True))
    for i, j in np.ndindex(4, 3):
        rows, columns = (
            slice(i * 11 // 4, -(-(i + 1) * 11 // 4)),
            slice(j * 8 // 3, -(-(j + 1) * 8 // 3)),
        )
        window = array[..., rows, columns].reshape(3, 7, -1)
        places = np.arange(88).reshape(11, 8)[rows, columns].ravel()
        np.testing.assert_array_equal(pooled[..., i, j], window.max(-1))
        np.testing.assert_array_equal(mask[..., i, j], places[window.argmax(-1)])
