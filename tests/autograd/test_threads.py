"""Threads that add to the same gradient."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numbagrad.nn.functional as F
from tests.autograd.support import check, ids, leaf

THREADS, PASSES = 4, 50
LOSSES = {
    "dense": lambda w: w * 1.0,
    "slice": lambda w: w[:],
    "sparse": lambda w: F.embedding(ids(range(len(w))), w, sparse=True),
}


@pytest.fixture(autouse=True)
def restless_threads():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(before)


def in_threads(work):
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda thread: [work(thread) for _ in range(PASSES)], range(THREADS)))


@pytest.mark.parametrize("kinds", [["dense"], ["slice"], ["sparse"], list(LOSSES)], ids="+".join)
def test_no_contribution_is_lost(kinds):
    weight = leaf(np.zeros((64, 1024)))  # large enough for a kernel to release the GIL
    in_threads(lambda thread: LOSSES[kinds[thread % len(kinds)]](weight).backward())
    check(weight.grad, np.full((64, 1024), THREADS * PASSES))


def test_a_look_at_a_cleared_gradient_loses_nothing():
    weights = [leaf(np.zeros(1 << 16)) for _ in range(PASSES)]
    for weight in weights:
        weight.backward()
        weight.clear_grad()
    with ThreadPoolExecutor(2) as pool:
        for weight in weights:
            list(pool.map(lambda work: work(), [lambda w=weight: w.grad, weight.backward]))
    assert {weight.grad.numpy().min() for weight in weights} == {1}


def test_threads_may_walk_one_retained_graph():
    x = leaf(np.ones(1 << 16))
    hidden = x * x
    hidden.retain_grads()
    loss = hidden * 3.0
    in_threads(lambda thread: loss.backward(retain_graph=True))
    check(x.grad, np.full(1 << 16, 6 * THREADS * PASSES))
    check(hidden.grad, np.full(1 << 16, 3))
