"""Turning recording off and on."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import numbagrad as ng
from tests.autograd.support import check, leaf


def records():
    return not (leaf([1]) * 2.0).stop_gradient


def test_modes_nest_and_unwind_after_an_error():
    with ng.no_grad():
        with ng.enable_grad():
            assert records()
        with pytest.raises(KeyError), ng.set_grad_enabled(True):
            raise KeyError
        assert not records()
    assert records()


@pytest.mark.parametrize(
    "decorate", [ng.no_grad, ng.no_grad(), lambda function: ng.set_grad_enabled(False)(function)]
)
def test_a_decorator_acts_only_inside_the_call(decorate):
    assert [decorate(records)(), records()] == [False, True]


def test_a_paused_generator_does_not_leak_its_mode():
    @ng.no_grad()
    def steps():
        yield records()
        yield records()

    assert [(inside, records()) for inside in steps()] == [(False, True)] * 2


def test_each_thread_has_its_own_mode():
    with ThreadPoolExecutor(1) as other:
        with ng.no_grad():
            assert other.submit(records).result()
        other.submit(ng.set_grad_enabled, False).result()
        assert (records(), other.submit(records).result()) == (True, False)


def test_backward_works_while_recording_is_off():
    x = leaf([3])
    y = x * x
    with ng.no_grad():
        y.backward()
    check(x.grad, [6])
