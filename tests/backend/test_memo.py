"""Caches that are bounded by bytes."""

import array
import functools
import weakref

import numpy as np
import pytest

import numbagrad as paddle
from kernels_cpu.runtime.memory import pool
from numbagrad.backend import memo

MIB = 1 << 20


@pytest.fixture(autouse=True)
def nothing_held():
    memo.forget_all()
    yield
    memo.forget_all()


class Plan:
    def __init__(self, part):
        self.part = part


def closure_over(part):
    return lambda: part


@pytest.mark.parametrize(
    "make",
    [
        lambda device: bytes(MIB),
        lambda device: np.empty(MIB, np.uint8)[:],
        lambda device: array.array("q", bytes(MIB)),
        lambda device: paddle.empty([MIB // 4], device=device),
        lambda device: list(range(1000, 1000 + MIB // 36)),
    ],
    ids=["bytes", "ndarray", "array", "tensor", "list"],
)
def test_an_entry_weighs_what_it_holds_however_that_is_wrapped(make, device):
    pool.clear()  # or it might lend a larger block
    memo.memoised(lambda: Plan({0: (closure_over(functools.partial(len, make(device))),)}))()
    assert 0.99 * MIB < memo._small.spent + memo._large.spent < 1.1 * MIB


def test_a_plan_does_not_weigh_the_other_plans_that_it_can_reach():
    plans = {}
    for key in range(1000):
        memo.keep(plans, key, Plan(plans))
    assert len(plans) == 1000
    assert memo._small.spent + memo._large.spent < MIB


@pytest.mark.parametrize("memoise", [memo.memoised, memo.memoised_table])
@pytest.mark.parametrize(("size", "count", "limit"), [(32 << 10, 3000, 32), (4 * MIB, 50, 64)])
def test_changing_keys_hold_no_more_than_the_budget(memoise, size, count, limit):
    table, made = memoise(lambda key: np.empty(size, np.uint8)), []
    for key in range(count):
        table(key)
        made.append(weakref.ref(table(key)))
        assert table(key) is made[-1]()
    assert sum(each() is not None for each in made) * size <= limit * MIB


def test_a_large_table_is_held_only_if_it_is_used_again_and_fits():
    table = memo.memoised_table(lambda size: np.empty(size, np.uint8))
    held = [weakref.ref(table(size * MIB))() is not None for size in (3, 3, 65, 65, 65)]
    assert held == [False, True, False, False, False]


def test_large_entries_do_not_push_out_small_ones():
    plan = memo.memoised(lambda: Plan(0))
    first, table = plan(), memo.memoised(lambda key: np.empty(16 * MIB, np.uint8))
    for key in range(20):
        table(key)
    assert plan() is first
