"""Datasets, samplers and collation."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import io


class Count(io.IterableDataset):
    def __init__(self, *bounds):
        self.bounds = bounds

    def __iter__(self):
        return iter(range(*self.bounds))


def test_joining_and_dividing():
    joined = io.ConcatDataset([[0, 1], [], io.Subset("abc", [2, 0])])
    assert (list(joined), len(joined), joined[-2]) == ([0, 1, "c", "a"], 4, "c")
    assert list(io.ComposeDataset([[(0, 1), (2, 3)], "ab"])) == [(0, 1, "a"), (2, 3, "b")]
    assert list(io.ChainDataset([Count(2), Count(5, 7)])) == [0, 1, 5, 6]


@pytest.mark.parametrize(("lengths", "due"), [([3, 0, 8], [3, 0, 8]), ([0.3, 0.3, 0.4], [4, 3, 4])])
def test_random_split(lengths, due):
    parts = [list(part) for part in io.random_split(range(11), lengths)]
    dealt = [x for part in parts for x in part]
    assert [*map(len, parts)] == due
    assert sorted(dealt) == list(range(11)) != dealt


def test_random_samplers():
    assert sorted(io.RandomSampler(range(9))) == list(range(9))
    assert len(set(io.RandomSampler(range(90), num_samples=60))) == 60
    assert set(io.RandomSampler(range(3), True, 99)) == {0, 1, 2}
    assert list(io.RandomSampler(range(9), num_samples=2, generator=iter([5, 7, 1]))) == [5, 7]
    assert sorted(io.SubsetRandomSampler([8, 2, 5])) == [2, 5, 8]
    assert sorted(io.WeightedRandomSampler([1, 0, 99], 2, replacement=False)) == [0, 2]
    counts = np.bincount(list(io.WeightedRandomSampler(ng.to_tensor([1.0, 0, 3]), 4000)))
    assert counts / 4000 == pytest.approx([0.25, 0, 0.75], abs=0.03)
    rows = io.WeightedRandomSampler([[1, 0, 0], [0, 0, 2]], 2)
    assert (list(rows), len(rows)) == ([0, 0, 2, 2], 4)


def test_shuffling_follows_the_seed_and_the_random_state():
    sampler = io.RandomSampler(range(50))
    ng.seed(1)
    first, state, second = list(sampler), ng.get_rng_state(), list(sampler)
    ng.seed(1)
    assert list(sampler) == first != second
    ng.seed(2)
    ng.set_rng_state(state)
    assert list(sampler) == second


@pytest.fixture
def own_numpy_generator():
    """Gives a way to make NumPy's global generator unseeded, as it is again afterwards."""

    def forget():
        np.random.set_bit_generator(np.random.MT19937())

    yield forget
    forget()


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.usefixtures("own_numpy_generator")
def test_a_program_that_seeds_numpy_gets_paddles_order(workers):
    ng.seed(1)
    np.random.seed(3)
    io.random_split(range(4), [2, 2])
    loader = io.DataLoader(range(11), batch_size=11, shuffle=True, num_workers=workers)
    reference = np.random.RandomState(3)
    for _ in range(2):
        reference.randint(2**63 - 1, size=workers)  # Paddle's seed for the workers
        assert [batch.tolist() for batch in loader] == [reference.permutation(11).tolist()]


def test_a_saved_state_repeats_numpys_order(own_numpy_generator, tmp_path):
    sampler = io.RandomSampler(range(11))
    np.random.seed(3)
    np.random.randn()  # leaves a second normal number waiting
    ng.save(ng.get_rng_state(), tmp_path / "state")
    due = list(sampler), np.random.randn(), ng.rand([2]).tolist()
    own_numpy_generator()
    ng.set_rng_state(ng.load(tmp_path / "state"))
    assert (list(sampler), np.random.randn(), ng.rand([2]).tolist()) == due


@pytest.mark.usefixtures("own_numpy_generator")
def test_a_bad_state_changes_neither_generator():
    np.random.seed(3)
    [(_, _, (words, *_))] = before = ng.get_rng_state()
    for bad in [(1, -1, (words, 5, 0, 0.0)), (1, 1, (words, 625, 0, 0.0)), (1, 1, ((), 0, 0, 0.0))]:
        with pytest.raises(ValueError, match="state"):
            ng.set_rng_state([bad])
        assert ng.get_rng_state() == before


@pytest.mark.parametrize(("drop_last", "due"), [(False, [[0, 1], [2]]), (True, [[0, 1]])])
def test_batch_sampler(drop_last, due):
    sampler = io.BatchSampler(sampler=io.SequenceSampler("abc"), batch_size=2, drop_last=drop_last)
    assert (list(sampler), len(sampler)) == (due, len(due))


def test_ranks_share_out_each_step():
    ranks = [io.DistributedBatchSampler(range(7), 2, 3, rank) for rank in range(3)]
    assert [*map(list, ranks)] == [[[0, 1], [6]], [[2, 3], [0]], [[4, 5], [1]]]
    assert list(io.DistributedBatchSampler(range(7), 2, 3, 1, drop_last=True)) == [[2, 3]]
    alone = io.DistributedBatchSampler(range(20), 20, shuffle=True)
    first, second = list(alone), list(alone)
    alone.set_epoch(0)
    assert list(alone) == first != second


def test_collation():
    samples = [
        (np.int8([i, 1]), i, i / 2, "s", {"flag": np.True_, "t": ng.ones([3])}) for i in (0, 1)
    ]
    arrays, ints, floats, texts, named = io.default_collate_fn(samples)
    assert (arrays.tolist(), ints.tolist(), floats.tolist()) == ([[0, 1], [1, 1]], [0, 1], [0, 0.5])
    assert (arrays.dtype, ints.dtype, floats.dtype) == (np.int8, np.int64, np.float64)
    assert (list(texts), named["flag"].dtype, named["t"].shape) == (["s", "s"], bool, [2, 3])


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: io.default_collate_fn([np.ones(2), np.ones(3)]), ValueError, r"\[2\] and \[3\]"),
        (lambda: io.default_collate_fn([(1,), (1, 2)]), ValueError, "number of fields"),
        (lambda: io.default_collate_fn([None]), TypeError, "got NoneType"),
        (lambda: io.TensorDataset([np.ones(2), np.ones(3)]), ValueError, "one length"),
        (lambda: io.ConcatDataset([Count(1)]), TypeError, "can be indexed"),
        (lambda: io.ChainDataset([]), ValueError, "at least one"),
        (lambda: io.random_split(range(3), [4, -1]), ValueError, "add up to 3"),
        (lambda: io.RandomSampler(range(3), num_samples=4), ValueError, "without replacement"),
        (lambda: io.WeightedRandomSampler([1, np.nan], 1), ValueError, "finite"),
        (lambda: io.WeightedRandomSampler([1, 0], 2, False), ValueError, "at least 2"),
        (lambda: io.BatchSampler(sampler=[1], shuffle=True), ValueError, "give a dataset"),
        (lambda: io.DistributedBatchSampler([1], 1, 2, 2), ValueError, "no rank 2"),
        (lambda: io.DataLoader([1], batch_size=0), ValueError, "batch_size must be at least 1"),
        (lambda: io.DataLoader(Count(1), shuffle=True), ValueError, "no shuffle"),
        (lambda: io.DataLoader([1], batch_sampler=[[0]], batch_size=2), ValueError, "leave"),
        (lambda: len(io.DataLoader(Count(1))), TypeError, "no len"),
    ],
)
def test_bad_input(make, error, message):
    with pytest.raises(error, match=message):
        make()
