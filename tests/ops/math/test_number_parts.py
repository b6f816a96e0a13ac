"""Ops on the bits and special values of numbers, exactly, at the ends of their ranges."""

import ml_dtypes
import numpy as np
import pytest

import numbagrad as ng
from tests.ops.dtypes import FLOATS, INTEGERS, in_numpy


def edges(dtype):
    info = ml_dtypes.finfo(in_numpy(dtype))
    sizes = np.array([0, info.smallest_subnormal, info.tiny, 1, 3, info.max, np.inf], "float64")
    return np.array([*sizes, *-sizes, np.nan]).astype(in_numpy(dtype))


def assert_same(found, due):
    np.testing.assert_array_equal(found.numpy().astype("float64"), due.astype("float64"))


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats(dtype):
    x = edges(dtype)
    tensor = ng.to_tensor(x)
    with np.errstate(all="ignore"):
        for name in ("nextafter", "fmax"):
            assert_same(
                getattr(ng, name)(tensor[:, None], tensor), getattr(np, name)(x[:, None], x)
            )
    largest = float(x[5])
    assert ng.nan_to_num(tensor, 7)[[6, 13, 14, 4]].tolist() == [largest, -largest, 7, 3]
    assert ng.nan_to_num(tensor, posinf=1, neginf=2)[[6, 13, 14]].tolist() == [1, 2, 0]
    mantissa, exponent = ng.frexp(tensor)
    assert_same(mantissa, np.frexp(x.astype("float64"))[0])
    assert_same(exponent, np.frexp(x.astype("float64"))[1])
    assert_same(ng.ldexp(mantissa, exponent), x)


@pytest.mark.parametrize("dtype", FLOATS)
def test_finfo(dtype):
    ours, theirs = ng.finfo(dtype), ml_dtypes.finfo(in_numpy(dtype))
    for field in ("min", "max", "eps", "tiny", "smallest_normal", "bits"):
        assert getattr(ours, field) == float(getattr(theirs, field))
    assert ours.resolution == pytest.approx(float(theirs.resolution), 0.01)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_iinfo(dtype):
    ours, theirs = ng.iinfo(dtype), np.iinfo(dtype)
    assert (ours.min, ours.max, ours.bits) == (theirs.min, theirs.max, theirs.bits)


def test_shifts_beyond_the_width(device):
    x, counts = ng.to_tensor([[-4], [4]], "int8"), ng.to_tensor([1, 7, 8, -1], "int8")
    assert (x << counts).tolist() == [[-8, 0, 0, 0], [8, 0, 0, 0]]
    assert (x >> counts).tolist() == [[-2, -1, -1, -1], [2, 0, 0, 0]]
    assert x.bitwise_right_shift(counts, False).tolist() == [[126, 1, 0, 0], [2, 0, 0, 0]]


def test_the_longest_run_of_euclid():
    x, y = ng.to_tensor([7540113804746346429, 0]), ng.to_tensor([-4660046610375530309, 0])
    assert ng.gcd(x, y).tolist() == [1, 0]
