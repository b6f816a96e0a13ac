"""The loader, in one process and with workers."""

import itertools
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import io

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


class Samples(io.Dataset):
    def __init__(self, make, count=8):
        self.make, self.count = make, count

    def __len__(self):
        return self.count

    def __getitem__(self, at):
        return self.make(at)


class Shards(io.IterableDataset):
    """Worker 0 has the shorter share."""

    def __iter__(self):
        info = io.get_worker_info()
        return iter(range(7) if info is None else [range(2), range(2, 7)][info.id])


def listed(loader):
    return [batch.tolist() for batch in loader]


def doubled(at):
    return ng.full([2], at) * 2


def stuck_after_two(at):
    return os.getpid() if at < 2 else threading.Event().wait()


@pytest.fixture(autouse=True)
def no_worker_is_left():
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


@pytest.fixture(params=multiprocessing.get_all_start_methods()[:2])
def start_method(request):
    before = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method(request.param, force=True)
    yield
    multiprocessing.set_start_method(before, force=True)


@pytest.mark.parametrize("workers", [0, 2])
def test_ways_to_batch(workers):
    def load(dataset=range(5), **options):
        return io.DataLoader(dataset, num_workers=workers, **options)

    assert listed(load(batch_size=2)()) == [[0, 1], [2, 3], [4]]
    assert listed(load(batch_size=2, drop_last=True)) == [[0, 1], [2, 3]]
    assert listed(load(batch_sampler=[[4, 0], [1]])) == [[4, 0], [1]]
    assert listed(load(np.eye(2), batch_size=None)) == [[1, 0], [0, 1]]
    assert list(load(batch_size=3, collate_fn=sum)) == [3, 7]
    assert (list(load([])), len(load(batch_size=2)), len(iter(load()))) == ([], 3, 5)


@pytest.mark.parametrize(
    ("workers", "drop_last", "due"),
    [
        (0, False, [[0, 1], [2, 3], [4, 5], [6]]),
        (2, False, [[0, 1], [2, 3], [4, 5], [6]]),
        (2, True, [[0, 1], [2, 3], [4, 5]]),
    ],
)
def test_streams(workers, drop_last, due):
    loader = io.DataLoader(
        Shards(), batch_size=2, drop_last=drop_last, num_workers=workers, persistent_workers=True
    )
    assert listed(loader) == listed(loader) == due


def test_rows_of_tensors_are_gathered_as_they_would_be_stacked(device):
    whole = io.TensorDataset([ng.arange(12.0).reshape([2, 6]).T, np.arange(6, dtype="int8")])
    part = io.Subset(io.Subset(whole, [5, -2, 0, 1]), np.array([1, 0, 3]))
    quick = io.DataLoader(part, batch_size=2, num_workers=2)
    slow = io.DataLoader(part, batch_size=2, collate_fn=lambda rows: io.default_collate_fn(rows))
    assert repr(list(quick)) == repr(list(slow))
    assert [x.tolist() for x in next(iter(quick))] == [[[4, 10], [5, 11]], [4, 5]]


def test_a_dataset_that_overrides_rows_is_asked_for_them():
    class Negated(io.TensorDataset):
        def __getitem__(self, at):
            return -self.tensors[0][at]

    assert listed(io.DataLoader(Negated([np.arange(3)]), batch_size=3)) == [[0, -1, -2]]


def test_workers_run_kernels_on_the_cpu_for_any_place(device, start_method):
    place = doubled(1).place
    batches = list(io.DataLoader(Samples(doubled, 2), num_workers=1))
    assert [(x.place, x.tolist()) for x in batches] == [(place, [[0, 0]]), (place, [[2, 2]])]


@posix
def test_a_forked_worker_that_reads_a_gpu_tensor_says_what_to_do(gpu_count):
    x = ng.ones([2], device="gpu")
    with pytest.raises(RuntimeError, match="forked"):
        list(io.DataLoader(Samples(lambda at: x * 2), num_workers=1))


def test_order_holds_when_a_later_batch_is_ready_first():
    later_is_ready = multiprocessing.Event()

    def make(at):
        later_is_ready.wait() if at == 0 else at == 3 and later_is_ready.set()
        return np.full(700_000, at)  # more than a socket holds

    assert [int(x[0, -1]) for x in io.DataLoader(Samples(make), num_workers=2)] == list(range(8))


def test_a_dataset_may_reuse_its_array():
    shared = np.zeros(700_000)
    dataset = Samples(lambda at: shared.fill(at) or shared, 4)
    loader = io.DataLoader(dataset, batch_size=None, num_workers=1)
    assert [x[-1].item() for x in loader] == [0, 1, 2, 3]


def test_the_number_of_workers_changes_neither_the_order_nor_later_draws():
    def run(workers):
        ng.seed(5)
        loader = io.DataLoader(range(20), batch_size=3, shuffle=True, num_workers=workers)
        return listed(loader), listed(loader), ng.get_rng_state()

    assert run(0) == run(3)


def test_every_generator_in_every_worker_is_seeded_anew_for_each_pass():
    def run(persistent):
        ng.seed(5)
        dataset = Samples(lambda at: np.array([random.random(), np.random.rand(), ng.rand([])]), 4)
        loader = io.DataLoader(dataset, num_workers=2, persistent_workers=persistent)
        return [listed(loader), listed(loader)]

    draws = run(True)
    assert draws == run(False)
    assert len(np.unique(draws)) == 24


def test_persistent_workers_are_initialised_once_and_survive_a_break():
    def initialise(number):
        io.get_worker_info().dataset.count += 100 * (number + 1)

    dataset = Samples(lambda at: np.array([at, dataset.count, os.getpid()]), 6)
    loader = io.DataLoader(
        dataset, num_workers=2, worker_init_fn=initialise, persistent_workers=True
    )
    first = listed(loader)
    assert [row[:2] for (row,) in first[:3]] == [[0, 106], [1, 206], [2, 106]]
    next(iter(loader))
    assert listed(loader) == first
    assert all(a[0, 0] == b[0, 0] for a, b in zip(loader, loader, strict=True))
    assert io.get_worker_info() is None


class Unpicklable(Exception):
    def __init__(self, one, two):
        super().__init__(f"{one} and {two}")


@pytest.mark.parametrize(
    ("error", "seen"), [(KeyError("lost"), KeyError), (Unpicklable(1, "lost"), RuntimeError)]
)
def test_an_exception_arrives_in_turn_with_its_traceback(error, seen):
    def fail_at_three(at):
        if at == 3:
            raise error
        return at

    batches = iter(io.DataLoader(Samples(fail_at_three), num_workers=2))
    assert [next(batches).item() for _ in range(3)] == [0, 1, 2]
    with pytest.raises(seen, match=r"(?s)lost.*worker 1.*in fail_at_three"):
        next(batches)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_stray_stop_iteration_does_not_end_the_pass_quietly(workers):
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(io.DataLoader(Samples(lambda at: next(iter(()))), num_workers=workers))


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize(("error", "seen"), [(OSError, OSError), (StopIteration, RuntimeError)])
def test_a_pass_goes_on_after_a_bad_sample(workers, error, seen):
    def fail_at_two(at):
        if at == 2:
            raise error
        return at

    batches = iter(io.DataLoader(Samples(fail_at_two), batch_size=2, num_workers=workers))
    assert next(batches).tolist() == [0, 1]
    with pytest.raises(seen):
        next(batches)
    assert listed(batches) == [[4, 5], [6, 7]]


def test_a_kept_traceback_keeps_no_workers():
    before = set(multiprocessing.active_children())
    with pytest.raises(ZeroDivisionError) as caught:
        list(io.DataLoader(Samples(lambda at: 1 // (at - 1)), num_workers=1))
    assert caught.tb is not None
    assert set(multiprocessing.active_children()) <= before


class Inverses(io.IterableDataset):
    def __iter__(self):
        return (1 // at for at in (1, 0, 1))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_stream_that_failed_does_not_pass_for_finished(workers):
    batches = iter(io.DataLoader(Inverses(), num_workers=workers))
    next(batches)
    with pytest.raises(ZeroDivisionError):
        next(batches)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="cannot go on after ZeroDivisionError"):
            next(batches)


class Rewinding(io.IterableDataset):
    """Its own iterator, which starts again at its end and in ``__iter__``."""

    def __init__(self, items):
        self.items = items

    def __iter__(self):
        self.left = list(self.items)
        return self

    def __next__(self):
        if not self.left:
            iter(self)
            raise StopIteration
        return self.left.pop(0)


@pytest.mark.parametrize("workers", [0, 1])
def test_an_iterator_that_rewinds_is_read_once(workers):
    def load(dataset, **options):
        return listed(itertools.islice(io.DataLoader(dataset, num_workers=workers, **options), 9))

    due = [[0, 1], [2, 3], [4]]
    assert load(Rewinding(range(5)), batch_size=2) == due
    assert load(Rewinding(range(5)), batch_size=2, drop_last=True) == due[:2]
    assert load(range(5), batch_sampler=Rewinding(due)) == due
    by_twos = io.BatchSampler(sampler=Rewinding(range(5)), batch_size=2)
    assert load(range(5), batch_sampler=by_twos) == due


def test_persistent_workers_keep_no_mode_or_setting_after_it_ends():
    def modes(at):
        product = ng.ones([2, 2]) @ ng.ones([2, 2])
        return product.dtype.name, ng.is_grad_enabled(), ng.autograd.is_anomaly_enabled()

    options = {"batch_size": None, "num_workers": 1, "persistent_workers": True}
    loader = io.DataLoader(Samples(modes, 1), **options)
    with ng.amp.auto_cast(dtype="bfloat16"), ng.no_grad(), ng.autograd.detect_anomaly():
        list(loader)
    assert list(loader) == [["float32", True, False]]
    try:
        ng.autograd.set_detect_anomaly(True)
        assert list(loader) == [["float32", True, True]]
    finally:
        ng.autograd.set_detect_anomaly(False)
    assert list(loader) == [["float32", True, False]]


def test_failures_outside_the_dataset_are_reported():
    with pytest.raises(ZeroDivisionError):
        list(io.DataLoader(range(4), num_workers=1, worker_init_fn=lambda number: 1 / number))
    with pytest.raises(TypeError, match="pickle"):
        list(io.DataLoader(range(4), num_workers=1, collate_fn=lambda batch: threading.Lock()))


@posix
@pytest.mark.parametrize(
    ("die", "message"),
    [
        (lambda: os._exit(3), "exited with code 3"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "killed by signal 9"),
    ],
)
def test_a_death_is_reported(die, message):
    with pytest.raises(RuntimeError, match=f"worker 1 .*{message}"):
        list(io.DataLoader(Samples(lambda at: die() if at == 5 else at), num_workers=2))


def test_a_timeout():
    with pytest.raises(RuntimeError, match="timed out"):
        list(io.DataLoader(Samples(stuck_after_two), num_workers=1, timeout=0.2))


def test_a_break_ends_busy_workers():
    for _ in io.DataLoader(Samples(stuck_after_two), num_workers=2):
        assert len(multiprocessing.active_children()) >= 2
        break


@posix
@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("ending", ["ctrl-c", "kill"])
def test_workers_end_with_their_parent(method, ending):
    code = f"""if True:
        import multiprocessing, signal
        from {__name__} import Samples, io, stuck_after_two
        signal.signal(signal.SIGINT, signal.default_int_handler)
        multiprocessing.set_start_method({method!r})
        for batch in io.DataLoader(Samples(stuck_after_two), num_workers=2):
            print(batch.item(), flush=True)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True, **pipes) as parent:
        assert len({int(parent.stdout.readline()) for _ in range(2)}) == 2
        os.killpg(parent.pid, signal.SIGINT) if ending == "ctrl-c" else parent.kill()
        _, errors = parent.communicate(timeout=120)  # the pipes close when the last worker ends
    assert errors.count("KeyboardInterrupt") == (ending == "ctrl-c")


@pytest.mark.parametrize("streams", [False, True])
def test_a_dataset_may_refill_one_array(streams):
    class Refilling(ng.io.Dataset):
        buffer = np.zeros(1)

        def __len__(self):
            return 4

        def __getitem__(self, at):
            self.buffer[:] = at
            return {"x": self.buffer}

    class Stream(ng.io.IterableDataset):
        def __iter__(self):
            return map(Refilling().__getitem__, range(4))

    loader = ng.io.DataLoader(Stream() if streams else Refilling(), batch_size=2)
    assert [batch["x"].tolist() for batch in loader] == [[[0], [1]], [[2], [3]]]
