"""The positions in a triangle, which a formula gives without a mask."""

import itertools

import numpy as np
import pytest

import numbagrad as ng

SIDES = [(ng.tril_indices, np.tril_indices), (ng.triu_indices, np.triu_indices)]


@pytest.mark.parametrize(("ours", "reference"), SIDES)
def test_every_small_triangle_and_some_large_ones_are_numpys(ours, reference):
    small = itertools.product(range(5), range(5), range(-6, 7))
    for rows, columns, offset in [*small, (700, 900, 30), (900, 400, -200)]:
        expected = np.stack(reference(rows, offset, columns))
        np.testing.assert_array_equal(ours(rows, columns, offset).numpy(), expected, strict=True)


def test_a_corner_of_a_huge_matrix_costs_only_its_own_size():
    n = 10**12
    assert ng.tril_indices(n, n, 2 - n).tolist() == [[n - 2, n - 1, n - 1], [0, 0, 1]]
    assert ng.triu_indices(n, n, n - 2).tolist() == [[0, 0, 1], [n - 2, n - 1, n - 1]]
    with pytest.raises(MemoryError):
        ng.tril_indices(n, n)
