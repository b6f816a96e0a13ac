"""Wherever Ctrl-C strikes, a step was taken whole or not at all."""

import itertools
import sys

import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.nn import functional as F
from numbagrad.optimizer import LBFGS, Adam, update
from tests.faults.test_interruptions import interrupted

pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


class Run:
    def __init__(self, kind="dense"):
        memory = ng.ones([3, 2])
        self.kind = kind
        self.params = [nn.Parameter(memory if kind == "shared" else memory.clone()) for _ in "ab"]
        groups = [{"params": [param]} for param in self.params]
        self.optimizer = Adam(0.1, parameters=groups, lazy_mode=True)
        self.scaler = ng.amp.GradScaler(init_loss_scaling=8, incr_every_n_steps=3)

    def backward(self, scaled=False):
        self.optimizer.clear_grad(False)
        first, second = self.params
        if "sparse" in self.kind:
            second = F.embedding(ng.to_tensor([2, 0]), second, sparse=True)
        loss = first.square().sum() + second.square().sum()
        (self.scaler.scale(loss) if scaled else loss).backward()
        return self

    def state(self):
        tensors = [*self.params, *self.optimizer.state_dict().values()]
        return [x.tolist() for x in tensors], self.scaler.state_dict()["incr_count"]


def ready(kind):
    run = Run(kind).backward()
    run.optimizer.step()
    return run.backward()


@pytest.mark.parametrize("kind", ["dense", "shared", "sparse", "sparse, gathered"])
def test_an_optimizer(kind, monkeypatch):
    if "gathered" in kind:
        monkeypatch.setattr(update, "_row_mapper", lambda *layouts: None)
    run = ready(kind)
    outcomes, seen = [run.state()], set()
    run.optimizer.step()
    outcomes.append(run.state())
    for point in itertools.count(0, 5 if "gathered" in kind else 1):
        run = ready(kind)
        if not interrupted(run.optimizer.step, point):
            break
        seen.add(outcomes.index(run.state()))
    assert seen == {0, 1}


def test_a_signal_handler_saves_the_state_of_a_whole_step():
    run = ready("dense")
    states = [run.state()]
    sys.setprofile(lambda frame, event, _: states.append(run.state()))
    try:
        run.optimizer.step()
    finally:
        sys.setprofile(None)
    assert all(state in (states[0], run.state()) for state in states)
    assert states[0] != run.state()


@pytest.mark.parametrize("then", ["the next iteration", "the same step"])
def test_a_scaler(then):
    run, outcomes, seen = Run(), [], set()
    for _ in range(2):
        run.backward(True).scaler.minimize(run.optimizer)
        outcomes.append(run.state())
    for point in itertools.count():
        run = Run().backward(True)
        if not interrupted(lambda run=run: run.scaler.step(run.optimizer), point):
            break
        if then == "the next iteration":
            run.backward(True).scaler.step(run.optimizer)
        elif run.optimizer not in run.scaler._stepped:
            run.scaler.step(run.optimizer)
        run.scaler.update()
        seen.add(outcomes.index(run.state()))
    assert seen == ({0, 1} if then == "the next iteration" else {0})


def test_lbfgs_within_its_line_search():
    def trained(failing):
        weight, calls = nn.Parameter(ng.to_tensor([3.0, -1.0])), itertools.count()
        optimizer = LBFGS(1, 1, line_search_fn="strong_wolfe", parameters=[weight])

        def closure():
            if next(calls) == failing:
                raise KeyboardInterrupt
            optimizer.clear_grad()
            loss = weight.square().square().sum()
            loss.backward()
            return loss

        while optimizer.state.get("n_iter", 0) < 3:
            interrupted(lambda: optimizer.step(closure), 1 << 30)
        return weight.tolist(), optimizer.state["func_evals"]

    weight, evaluations = trained(None)
    assert all(trained(failing)[0] == weight for failing in range(evaluations))
