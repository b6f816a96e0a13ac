"""After Ctrl-C, or an exception in the middle of backward, the next step works."""

import contextlib
import itertools
import signal
import sys

import pytest

import numbagrad as ng
from numbagrad.dispatch.nodes import current_saver
from tests.faults.training import Doubled, Trainer, assert_no_setting_leaked

pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


def interrupted(work, point):
    """Runs ``work`` with Ctrl-C at that one of its points. False if it has too few.

    Python looks for signals on entry to a function, and after a call of a built-in.
    """
    left = point + 1

    def watch(frame, event, argument):
        nonlocal left
        if event in ("call", "c_return"):
            left -= 1
            if not left:
                raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        try:
            sys.setprofile(watch)
            work()
        finally:
            sys.setprofile(None)
    return left <= 0


def twin_of(trainer):
    """With the same parameters, and a past without faults."""
    twin = Trainer(mixed=trainer.mixed)
    twin.model.set_state_dict(trainer.model.state_dict())
    return twin


BLOCKS = {
    "no_grad": ng.no_grad,
    "auto_cast": ng.amp.auto_cast,
    "saved_tensors_hooks": lambda: ng.autograd.saved_tensors_hooks(abs, abs),
}


@pytest.mark.parametrize("block", BLOCKS)
def test_ctrl_c_at_any_point_of_a_with_block(block):
    def work():
        with BLOCKS[block](), BLOCKS[block]():
            current_saver()

    for point in itertools.count():
        if not interrupted(work, point):
            break
        assert_no_setting_leaked()
    assert point > 10


@pytest.mark.parametrize("mixed", [False, True])
def test_ctrl_c_at_any_point_of_a_step(mixed, request):
    trainer = Trainer(mixed=mixed)
    trainer.trained()
    for point in itertools.count(0, 1 if request.config.getoption("full") else 13):
        if not interrupted(trainer.step, point):
            break
        assert_no_setting_leaked()
    assert point > 1000
    assert trainer.gradients() == twin_of(trainer).gradients()
    trainer.trained()


def test_ctrl_c_at_any_point_of_the_optimizers_first_step():
    def fresh():
        weight = ng.nn.Parameter(ng.ones([3]))
        weight.sum().backward()
        return weight, ng.optimizer.Adam(0.5, parameters=[weight])

    fresh()[1].step()
    for point in itertools.count():
        weight, optimizer = fresh()
        if not interrupted(optimizer.step, point):
            break
        before = weight.numpy()
        optimizer.step()
        assert before - weight.numpy() == pytest.approx([0.5] * 3, abs=0.2)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_real_signals(rng):
    trainer = Trainer(mixed=True)
    trainer.trained()
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for delay in rng.uniform(1e-5, 3e-3, 200):
            with contextlib.suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay)
                while signal.getitimer(signal.ITIMER_REAL)[0]:  # a finalizer may swallow it
                    trainer.step()
                signal.pthread_sigmask(signal.SIG_BLOCK, [])  # runs a handler that is due
            assert_no_setting_leaked()
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert trainer.gradients() == twin_of(trainer).gradients()


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
@pytest.mark.parametrize("source", ["hook", "forward", "backward"])
def test_an_exception_from_a_hook_or_a_py_layer(source, error, monkeypatch):
    def fail(*args):
        raise error

    trainer = Trainer()
    with monkeypatch.context() as patch, contextlib.ExitStack() as stack:
        if source == "hook":
            stack.callback(trainer.model.norm.weight.register_hook(fail).remove)
        else:
            patch.setattr(Doubled, source, staticmethod(fail))
        with pytest.raises(error):
            trainer.step()
    assert_no_setting_leaked()
    assert trainer.trained() == Trainer().trained()
