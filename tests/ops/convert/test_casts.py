"""The rules of conversion, which are the same on every device."""

import numpy as np
import pytest

import numbagrad as ng
from tests.ops.dtypes import ALL, HALVES, in_numpy

nan, inf = np.nan, np.inf


@pytest.mark.parametrize("source", ALL)
def test_small_numbers_survive_every_cast(source, request):
    numbers = [0, 1] if source == "bool" else [0, 1, 2, 127]
    for target in ALL if request.config.option.full else ["bool", "int8", "bfloat16", "complex64"]:
        result = ng.to_tensor(numbers, source).cast(target)
        assert result.dtype.name == target
        assert result.tolist() == [bool(n) if target == "bool" else n for n in numbers]


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_floats_truncate_and_saturate(device, dtype):
    floats, limits = [2.9, -2.9, nan, inf, -inf, 1e30, -1e30], np.iinfo(dtype)
    expected = [2, -2, 0, *[limits.max, limits.min] * 2]
    assert ng.to_tensor(floats).cast(dtype).tolist() == expected
    assert ng.to_tensor(floats, dtype).tolist() == expected


def test_integers_wrap():
    assert ng.to_tensor([-1, 256, 2**40 + 3]).cast("uint8").tolist() == [255, 0, 3]
    assert ng.to_tensor([-1.5, 257.0]).cast("uint8").tolist() == [255, 1]


def test_anything_but_zero_is_true():
    numbers = ng.to_tensor([0, -0.0, 1e-45, nan, 1j], "complex64")
    assert numbers.cast("bool").tolist() == [False, False, True, True, True]


@pytest.mark.parametrize("half", HALVES)
def test_every_half_widens_exactly_and_every_tie_rounds_to_even(device, half):
    every = np.arange(1 << 16, dtype=np.uint16).view(in_numpy(half))
    with np.errstate(invalid="ignore", over="ignore"):
        wide = every.astype(np.float32)
        ties = wide[:-1] / 2 + wide[1:] / 2
        floats = np.concatenate([ties, np.nextafter(ties, inf), np.nextafter(ties, -inf), wide])
        expected = floats.astype(every.dtype).astype(np.float32)
    np.testing.assert_array_equal(ng.to_tensor(every).cast("float32"), wide)
    np.testing.assert_array_equal(ng.to_tensor(floats).cast(half).cast("float32"), expected)


@pytest.mark.parametrize(("half", "step"), [("float16", 2.0**-10), ("bfloat16", 2.0**-7)])
def test_float64_is_rounded_only_once(half, step):
    above_a_tie = 1 + step / 2 + 2.0**-40  # float32 would make it the tie, which rounds down
    assert ng.to_tensor(above_a_tie, "float64").cast(half).item() == 1 + step
    assert ng.to_tensor(above_a_tie, half).item() == 1 + step
    assert ng.full([], above_a_tie, half).item() == 1 + step


def test_cast_copies_and_astype_need_not():
    x = ng.ones([2])
    assert x.astype("float32") is x
    x.cast("float32")[0] = 5
    assert x.tolist() == [1, 1]


def test_a_cast_to_integers_ends_the_graph():
    assert ng.to_tensor([1.5], stop_gradient=False).cast("int32").stop_gradient
