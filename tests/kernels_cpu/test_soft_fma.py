"""The multiply-add for CPUs without the instruction rounds once, as exact fractions do."""

from fractions import Fraction

import numpy as np
import pytest
from numba import njit, types

from kernels_cpu.codegen.native import emitted
from kernels_cpu.codegen.soft_fma import soft_fma
from kernels_cpu.codegen.vectors import VectorEmitter
from numbagrad.backend.dtypes import float32


@emitted(types.void)
def four_lanes(builder, target, *sources):
    emitter = VectorEmitter(builder, 4)
    operands = [emitter.load(source, float32)[0] for source in sources]
    emitter.store(target, float32, [soft_fma(builder, operands)])


@njit
def multiply_add(a, b, c):
    out = np.empty_like(a)
    for at in range(0, a.nbytes, 16):
        four_lanes(out.ctypes.data + at, a.ctypes.data + at, b.ctypes.data + at, c.ctypes.data + at)
    return out


def rounded_once(a, b, c):
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    unit = Fraction(2) ** -149
    while abs(exact) >= unit * 2**24:
        unit *= 2
    return float(round(exact / unit) * unit)


@pytest.mark.parametrize("scale", [1, 2.0**-128], ids=["normal", "subnormal"])
def test_sums_that_float64_would_round_to_a_tie(scale, rng):
    c = (rng.uniform(1, 2, 200) * rng.choice([-scale, scale], 200)).astype("float32")
    nudge = rng.integers(1, 50, 200) * 2.0**-23
    a = ((1 + nudge) * rng.choice([-(2.0**-40), 2.0**-40], 200)).astype("float32")
    b = ((1 - nudge) * np.spacing(abs(c)).astype("float64") * 2.0**39).astype("float32")
    expected = np.float32(list(map(rounded_once, a.tolist(), b.tolist(), c.tolist())))
    assert ((a.astype("float64") * b + c).astype("float32") != expected).any()
    np.testing.assert_array_equal(multiply_add(a, b, c), expected)


def test_zeros_infinities_and_nan():
    values = np.float32([0, -0.0, 1, -1, 2.0**127, np.inf, -np.inf, np.nan])
    a, b, c = (x.flatten() for x in np.meshgrid(values, values, values))
    with np.errstate(all="ignore"):
        expected = (a.astype("float64") * b + c).astype("float32")
    found, numbers = multiply_add(a, b, c), ~np.isnan(expected)
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(np.signbit(found[numbers]), np.signbit(expected[numbers]))
