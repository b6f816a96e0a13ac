"""The tables of roots of unity."""

import numpy as np
import pytest

from numbagrad.backend.roots import roots


@pytest.mark.parametrize("n", [1, 2, 7, 360, 1009, 20000, (1 << 33) + 1])
def test_roots_are_within_a_unit_of_rounding(rng, n):
    powers, turn = rng.integers(-3 * n, 3 * n, 10_000), 8 * np.arctan(np.longdouble(1))
    expected = np.exp(-1j * (turn * (powers % n) / n))
    bound = np.finfo(np.float64).eps + 8 * np.finfo(np.longdouble).eps
    assert np.abs(roots(n, powers) - expected).max() <= bound


def test_quarters_and_thirds_of_a_turn_are_exact():
    assert roots(4, range(4)).tolist() == [1, -1j, -1, 1j]
    assert roots(6, range(6)).real.tolist() == [1, 0.5, -0.5, -1, -0.5, 0.5]
