"""What the row primitives promise beyond the public ops that are built on them."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.primitives import rows as primitives
from numbagrad.primitives.index_checks import checked_index

pytestmark = pytest.mark.usefixtures("device")


def test_the_row_at_the_height_reads_zeros_and_gets_no_gradient():
    x = ng.to_tensor([1.0, 2.0], stop_gradient=False)
    taken = primitives.take_rows(x, ng.to_tensor([1, 2, 1]))
    taken.backward(ng.to_tensor([1.0, 10.0, 100.0]))
    assert (taken.tolist(), x.grad.tolist()) == ([2, 0, 2], [0, 101])


def test_the_row_at_the_height_is_dropped_where_axes_have_no_common_stride():
    x, both = ng.zeros([2, 3]), primitives.Axes((0, 1), 0)
    primitives.put_rows_into(x[:, :2], ng.to_tensor([4, 3]), ng.to_tensor([1.0, 2.0]), both)
    assert x.tolist() == [[0, 0, 0], [0, 2, 0]]


def test_merging_rows_does_not_depend_on_the_height():
    height = 2**40
    rows, values = ng.to_tensor([height - 1, 3, height, 3]), ng.to_tensor([1.0, 2.0, 4.0, 8.0])
    distinct, sums = primitives.merge_rows(rows, values, (height, *values.shape[1:]))
    assert (distinct.tolist(), sums.tolist()) == ([3, height - 1], [10, 1])


def test_negative_rows_wrap_only_if_asked():
    index = ng.to_tensor([[-3], [2]])
    assert checked_index(index, 3, wrap=True).tolist() == [[0], [2]]
    with pytest.raises(IndexError, match="index -3 is out of range for size 3"):
        checked_index(index, 3, wrap=False)


def test_a_permutation_depends_on_the_seed_and_not_on_the_device():
    ng.seed(5)
    first, second = ng.randperm(300), ng.randperm(300)
    ng.seed(5)
    assert ng.randperm(300, device="cpu").tolist() == first.tolist() != second.tolist()
    np.testing.assert_array_equal(np.sort(first.numpy()), np.arange(300))


def test_a_sparse_gradient_keeps_its_rows_when_the_ids_are_reused():
    table, ids = ng.to_tensor(np.zeros((4, 2)), stop_gradient=False), ng.to_tensor([1, 2])
    ng.nn.functional.embedding(ids, table, sparse=True).backward()
    ids[0] = 3
    assert table.grad.rows() == [1, 2]


def test_a_long_mask_is_taken_in_parts(device, monkeypatch, rng):
    monkeypatch.setattr("numbagrad.primitives.rows._MOST_FLAGS", 8)
    flags = rng.random(45) < 0.4
    flags[8:16] = False
    assert ng.to_tensor(flags).nonzero().flatten().tolist() == flags.nonzero()[0].tolist()
