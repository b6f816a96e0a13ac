"""The first rates of each scheduler, worked out from its definition."""

import math
import pickle

import pytest

import numbagrad as ng
from numbagrad.optimizer import SGD, lr

SCHEDULES = [
    (lambda: lr.NoamDecay(4, 4), [0, 1 / 16, 1 / 8, 3 / 16, 1 / 4, 0.5 / math.sqrt(5)]),
    (lambda: lr.PiecewiseDecay([1, 3], [4, 2, 1]), [4, 2, 2, 1, 1]),
    (lambda: lr.NaturalExpDecay(8, math.log(2)), [8, 4, 2, 1]),
    (lambda: lr.InverseTimeDecay(6, 1), [6, 3, 2, 1.5]),
    (lambda: lr.ExponentialDecay(8, 0.5), [8, 4, 2, 1]),
    (lambda: lr.StepDecay(8, 2, 0.5, last_epoch=0), [8, 4, 4, 2]),
    (lambda: lr.MultiStepDecay(8, [1, 3], 0.5), [8, 4, 4, 2, 2]),
    (lambda: lr.PolynomialDecay(5, 2, 1, power=2), [5, 2, 1, 1]),
    (lambda: lr.PolynomialDecay(5, 2, 1, cycle=True), [5, 3, 1, 2, 1]),
    (lambda: lr.LinearLR(8, 2, 0.5), [4, 6, 8, 8]),
    (lambda: lr.LinearWarmup(lr.ExponentialDecay(8, 0.5), 2, 0, 6), [0, 3, 8, 4, 2]),
    (lambda: lr.LambdaDecay(2, abs), [0, 2, 4, 6]),
    (lambda: lr.MultiplicativeDecay(1, abs), [1, 1, 2, 6, 24]),
    (lambda: lr.CosineAnnealingDecay(5, 3, 1), [5, 4, 2, 1, 2, 4, 5]),
    (lambda: lr.CosineAnnealingWarmRestarts(4, 1, 3), [4, 4, 3, 1, 4]),
    (lambda: lr.OneCycleLR(5, 8, 5, 0, 0.375, "linear"), [1, 3, 5, 4, 3, 2, 1, 0]),
    (lambda: lr.OneCycleLR(5, 8, 5, 0, 0.375, three_phase=True), [1, 3, 5, 3, 1, 0.75, 0.25]),
    (lambda: lr.CyclicLR(1, 5, 1, 2, "triangular2"), [1, 5, 3, 1, 3, 2, 1]),
    (lambda: lr.CyclicLR(1, 5, 1, mode="exp_range", exp_gamma=0.5), [1, 3, 1, 1.5]),
    (lambda: lr.CyclicLR(1, 5, 1, scale_fn=abs), [1, 5, 1, 9]),
]


@pytest.mark.parametrize(("make", "expected"), SCHEDULES)
@pytest.mark.parametrize("resumes", [False, True])
def test_rates(make, expected, resumes):
    scheduler, found = make(), []
    for _ in expected:
        found.append(scheduler())
        if resumes:
            state, scheduler = scheduler.state_dict(), pickle.loads(pickle.dumps(make()))
            scheduler.set_state_dict(state)
        scheduler.step()
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_plateau_waits_cuts_and_cools_down(sign):
    scheduler, found = lr.ReduceOnPlateau(8, factor=0.5, patience=1, cooldown=1, min_lr=3), []
    for _ in range(9):
        scheduler.step(ng.to_tensor(sign * 1.0))
        found.append(scheduler())
    assert found == [8, 8, 4, 4, 4, 3, 3, 3, 3]


def test_an_optimizer_follows_its_scheduler():
    optimizer, scheduler = SGD(1.0, [ng.ones([1])]), lr.ExponentialDecay(8, 0.5)
    optimizer.set_lr_scheduler(scheduler)
    scheduler.step(2)
    assert optimizer.get_lr() == 2
    with pytest.raises(RuntimeError, match="set_lr: a scheduler"):
        optimizer.set_lr(1)


def test_a_refused_step_or_state_changes_nothing():
    scheduler = lr.OneCycleLR(1, 10)
    before = scheduler.state_dict()
    with pytest.raises(ValueError, match="past total_steps"):
        scheduler.step(11)
    with pytest.raises(ValueError, match="'last_lr' is missing"):
        scheduler.set_state_dict({"last_epoch": 5})
    assert scheduler.state_dict() == before
