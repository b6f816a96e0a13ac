"""Remainders and common divisors are exact, although their quotients come from floats."""

import math

import numpy as np
import pytest

import numbagrad as ng


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_remainder_is_exact_beside_multiples_of_the_divisor(dtype):
    rng, limits, count = np.random.default_rng(0), np.finfo(dtype), 20_000
    exponents = rng.integers(limits.minexp - limits.nmant, limits.maxexp - 64, count)
    y = np.ldexp(rng.uniform(1, 2, count) * rng.choice([-1, 1], count), exponents).astype(dtype)
    times = np.floor(2 ** rng.uniform(0, limits.nmant + 4, count)) * rng.choice([-1, 1], count)
    multiples = (y * times).astype(dtype)
    x = np.stack([multiples, *(np.nextafter(multiples, multiples * side) for side in (0, 2))])
    found = ng.remainder(ng.to_tensor(x), ng.to_tensor(y)).numpy()
    assert found.tobytes() == np.remainder(x, y).tobytes()


def test_common_divisors_of_integers_that_no_float_holds():
    rng, fibonacci = np.random.default_rng(0), [1, 2]
    while len(fibonacci) < 91:
        fibonacci.append(fibonacci[-1] + fibonacci[-2])
    pairs = [(-(2**63), 1), (-(2**63), -1), (-(2**63), 6), (2**63 - 1, 7), (0, 0), (0, -5)]
    pairs += [(fibonacci[-1], fibonacci[-2]), (2**63 - 1, 2**63 - 2), (3, 3 * 2**61 + 3)]
    wide = rng.integers(-(2**50), 2**50, (500, 2)) >> rng.integers(50, size=(500, 2))
    pairs += (wide * rng.integers(1, 2**13, (500, 1))).tolist()
    x, y = ng.to_tensor(pairs).unbind(1)
    assert ng.gcd(x, y).tolist() == [math.gcd(*pair) for pair in pairs]
