"""No Python code runs when our objects die: it would swallow a Ctrl-C that came just then."""

import gc
import sys

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.backend import memo


def graph():
    x = ng.ones([300, 37])
    x.stop_gradient = False
    y = x * 2
    y.register_hook(print)
    return [x, y.sum(), x[5:]]


def python_calls_during(work):
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code))
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize(
    "make",
    [
        graph,
        lambda: [ng.empty([123, 457, 3])],
        lambda: [ng.elementwise(lambda x: x * 2)],
    ],
)
def test_dropping_and_collecting(device, make):
    gc.collect()
    things = make()
    memo.forget_all()
    assert python_calls_during(things.clear) + python_calls_during(gc.collect) == []


def test_a_claim_on_another_librarys_memory():
    from numbagrad.core.capsules import Claim

    array = np.ones(3)
    before = sys.getrefcount(array)
    claims = [Claim(array.__dlpack__())]
    assert sys.getrefcount(array) > before
    assert python_calls_during(claims.clear) == []
    assert sys.getrefcount(array) == before
