"""Learning-rate schedules. ``t`` below is the epoch: the number of calls of ``step`` so far."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numbagrad.core.tensor import Operand
from numbagrad.dispatch.arguments import as_real, one_of, untracked
from numbagrad.optimizer.scheduler import LRScheduler

__all__ = [
    "CosineAnnealingDecay",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LRScheduler",
    "LambdaDecay",
    "LinearLR",
    "LinearWarmup",
    "MultiStepDecay",
    "MultiplicativeDecay",
    "NaturalExpDecay",
    "NoamDecay",
    "OneCycleLR",
    "PiecewiseDecay",
    "PolynomialDecay",
    "ReduceOnPlateau",
    "StepDecay",
]


def _linear(start: float, end: float, fraction: float) -> float:
    return start + (end - start) * fraction


def _cosine(start: float, end: float, fraction: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * fraction)) / 2


class NoamDecay(LRScheduler):
    """``learning_rate / sqrt(d_model) * min(t ** -0.5, t * warmup_steps ** -1.5)``"""

    def __init__(
        self,
        d_model: int,
        warmup_steps: int,
        learning_rate: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.d_model = self._number("d_model", d_model)
        self.warmup_steps = self._number("warmup_steps", warmup_steps)
        self._require(d_model > 0 < warmup_steps, "d_model and warmup_steps must be positive")
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        fall, rise = max(self.last_epoch, 1) ** -0.5, self.last_epoch * self.warmup_steps**-1.5
        return float(self.base_lr * self.d_model**-0.5 * min(fall, rise))


class PiecewiseDecay(LRScheduler):
    """``values[i]`` while ``t < boundaries[i]``, and then the last value."""

    def __init__(
        self,
        boundaries: Sequence[int],
        values: Sequence[float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.boundaries, self.values = list(boundaries), [self._number("values", x) for x in values]
        fits = 0 < len(boundaries) < len(values)
        self._require(fits, "there must be a boundary, and one more value than boundaries")
        super().__init__(0.1, last_epoch, verbose)

    def get_lr(self) -> float:
        pairs = zip(self.boundaries, self.values, strict=False)
        return next((value for end, value in pairs if self.last_epoch < end), self.values[-1])


class NaturalExpDecay(LRScheduler):
    """``learning_rate * exp(-gamma * t)``"""

    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.gamma = self._number("gamma", gamma)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(LRScheduler):
    """``learning_rate / (1 + gamma * t)``"""

    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.gamma = self._number("gamma", gamma)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


class ExponentialDecay(LRScheduler):
    """``learning_rate * gamma ** t``"""

    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.gamma = self._number("gamma", gamma)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


class StepDecay(LRScheduler):
    """``learning_rate * gamma ** (t // step_size)``"""

    def __init__(
        self,
        learning_rate: float,
        step_size: int,
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.step_size = self._count("step_size", step_size)
        self.gamma = self._number("gamma", gamma)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


class MultiStepDecay(LRScheduler):
    """Multiplies the rate by ``gamma`` at each of the ``milestones``."""

    def __init__(
        self,
        learning_rate: float,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.milestones = list(milestones)
        rising = all(a < b for a, b in itertools.pairwise(self.milestones))
        self._require(rising, f"milestones must increase, got {self.milestones}")
        self.gamma = self._number("gamma", gamma)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** bisect.bisect_right(self.milestones, self.last_epoch)


class PolynomialDecay(LRScheduler):
    """Falls to ``end_lr`` as ``(1 - t / decay_steps) ** power``.

    With ``cycle``, ``decay_steps`` grows to its next multiple whenever ``t`` passes it.
    """

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.decay_steps = self._count("decay_steps", decay_steps)
        self.end_lr = self._number("end_lr", end_lr)
        self.power = self._number("power", power)
        self.cycle = cycle
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        cycles = max(math.ceil(self.last_epoch / self.decay_steps), 1) if self.cycle else 1
        left = max(1 - self.last_epoch / (self.decay_steps * cycles), 0)
        return _linear(self.end_lr, self.base_lr, left**self.power)


class LinearLR(LRScheduler):
    """The rate's factor goes from ``start_factor`` to ``end_factor`` in ``total_steps``."""

    def __init__(
        self,
        learning_rate: float,
        total_steps: int,
        start_factor: float = 1.0 / 3,
        end_factor: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.total_steps = self._number("total_steps", total_steps)
        self.start_factor = self._number("start_factor", start_factor)
        self.end_factor = self._number("end_factor", end_factor)
        self._require(total_steps > 0, "total_steps must be positive")
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        fraction = min(self.last_epoch / self.total_steps, 1)
        return self.base_lr * _linear(self.start_factor, self.end_factor, fraction)


class LinearWarmup(LRScheduler):
    """Goes from ``start_lr`` towards ``end_lr`` in ``warmup_steps``, then is ``learning_rate``.

    If that is a scheduler, it then runs from its own epoch 0.
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        if not isinstance(learning_rate, LRScheduler):
            learning_rate = self._number("learning_rate", learning_rate)
        self.learning_rate = learning_rate
        self.warmup_steps = self._count("warmup_steps", warmup_steps)
        self.start_lr = self._number("start_lr", start_lr)
        self.end_lr = self._number("end_lr", end_lr)
        super().__init__(start_lr, last_epoch, verbose)

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            return _linear(self.start_lr, self.end_lr, self.last_epoch / self.warmup_steps)
        if not isinstance(self.learning_rate, LRScheduler):
            return self.learning_rate
        self.learning_rate.step(self.last_epoch - self.warmup_steps)
        return self.learning_rate()

    def state_dict(self) -> dict[str, Any]:
        state = super().state_dict()
        if isinstance(self.learning_rate, LRScheduler):
            state["LinearWarmup_LR"] = self.learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        own = self._checked(state_dict)
        if isinstance(self.learning_rate, LRScheduler):
            self._require("LinearWarmup_LR" in state_dict, "'LinearWarmup_LR' is missing")
            self.learning_rate.set_state_dict(state_dict["LinearWarmup_LR"])
        vars(self).update(own)


class LambdaDecay(LRScheduler):
    """``learning_rate * lr_lambda(t)``"""

    def __init__(
        self,
        learning_rate: float,
        lr_lambda: Callable[[int], float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


class MultiplicativeDecay(LRScheduler):
    """``learning_rate * lr_lambda(1) * ... * lr_lambda(t)``"""

    def __init__(
        self,
        learning_rate: float,
        lr_lambda: Callable[[int], float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.lr_lambda = lr_lambda
        self._known = 0, 1.0  # an epoch, and the product up to it
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        start, product = self._known if self._known[0] <= self.last_epoch else (0, 1.0)
        for epoch in range(start + 1, self.last_epoch + 1):
            product *= self.lr_lambda(epoch)
        self._known = max(self.last_epoch, 0), product
        return self.base_lr * product


class CosineAnnealingDecay(LRScheduler):
    """A cosine wave that falls to ``eta_min`` in ``T_max`` epochs, and then rises again."""

    def __init__(
        self,
        learning_rate: float,
        T_max: int,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.T_max = self._count("T_max", T_max)
        self.eta_min = self._number("eta_min", eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.last_epoch / self.T_max)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Falls towards ``eta_min`` along a cosine for ``T_0`` epochs, and then starts again.

    Each fall lasts ``T_mult`` times as long as the last. ``step`` also takes a fractional epoch.
    """

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.T_0 = self._count("T_0", T_0)
        self.T_mult = self._count("T_mult", T_mult)
        self.eta_min = self._number("eta_min", eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        done, period = self.last_epoch, self.T_0
        self._require(done >= 0, f"the epoch must be at least 0, got {done}")
        while self.T_mult > 1 and done >= period:
            done, period = done - period, period * self.T_mult
        return _cosine(self.base_lr, self.eta_min, done % period / period)

    def step(self, epoch: float | None = None) -> None:
        super().step(epoch)  # type: ignore[arg-type]
        self.last_epoch = math.floor(self.last_epoch)


class OneCycleLR(LRScheduler):
    """Rises to ``max_learning_rate``, then falls to ``end_learning_rate`` by ``total_steps``.

    It starts ``divide_factor`` times lower, and rises for the fraction ``phase_pct`` of the steps.
    With ``three_phase`` it first falls back to the start as fast as it rose.
    """

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.total_steps = self._count("total_steps", total_steps)
        peak = self._number("max_learning_rate", max_learning_rate)
        self._require(
            self._number("divide_factor", divide_factor) > 0, "divide_factor must be positive"
        )
        fits = self._number("phase_pct", phase_pct) < 0.5 if three_phase else 0 <= phase_pct <= 1
        self._require(
            fits, f"phase_pct must be in [0, 1], and below 0.5 for three phases: {phase_pct}"
        )
        strategy = one_of("OneCycleLR: anneal_strategy", anneal_strategy, ["cos", "linear"])
        self._anneal = _cosine if strategy == "cos" else _linear
        start, rise = peak / divide_factor, phase_pct * total_steps - 1
        end = total_steps - 1, self._number("end_learning_rate", end_learning_rate)
        self._corners = [(0, start), (rise, peak), *[(2 * rise, start)] * bool(three_phase), end]
        super().__init__(start, last_epoch, verbose)

    def get_lr(self) -> float:
        now = self.last_epoch
        self._require(
            now <= self.total_steps, f"step {now} is past total_steps, {self.total_steps}"
        )
        phases = list(itertools.pairwise(self._corners))
        (begin, first), (end, last) = next((x for x in phases if now <= x[1][0]), phases[-1])
        return self._anneal(first, last, (now - begin) / (end - begin) if end != begin else 1)


class CyclicLR(LRScheduler):
    """Goes up and down between two rates in straight lines.

    The height is halved for each cycle in mode ``"triangular2"``, and multiplied by ``exp_gamma``
    for each step in ``"exp_range"``. A ``scale_fn`` replaces the mode: it scales the height, given
    the cycle (from 1) or, if ``scale_mode`` is ``"iterations"``, the step.
    """

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.max_lr = self._number("max_learning_rate", max_learning_rate)
        self._up = self._count("step_size_up", step_size_up)
        self._down = (
            self._up if step_size_down is None else self._count("step_size_down", step_size_down)
        )
        if scale_fn is None:
            one_of("CyclicLR: mode", mode, ["triangular", "triangular2", "exp_range"])
        self.mode, self.gamma, self.scale_fn = mode, self._number("exp_gamma", exp_gamma), scale_fn
        self.scale_mode = one_of("CyclicLR: scale_mode", scale_mode, ["cycle", "iterations"])
        super().__init__(base_learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        cycles, at = divmod(self.last_epoch, self._up + self._down)
        height = at / self._up if at <= self._up else 1 - (at - self._up) / self._down
        if self.scale_fn is not None:
            height *= self.scale_fn(cycles + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode != "triangular":
            height *= 0.5**cycles if self.mode == "triangular2" else self.gamma**self.last_epoch
        return _linear(self.base_lr, self.max_lr, height)


class ReduceOnPlateau(LRScheduler):
    """Multiplies the rate by ``factor`` after more than ``patience`` epochs without improvement.

    A metric improves if it beats the best by ``threshold``, which is relative or absolute. After a
    cut, ``cooldown`` epochs are not looked at. Cuts stop at ``min_lr``, or when below ``epsilon``.
    """

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-8,
        verbose: bool = False,
    ) -> None:
        self.mode = one_of("ReduceOnPlateau: mode", str(mode).lower(), ["min", "max"])
        self.threshold_mode = one_of(
            "ReduceOnPlateau: threshold_mode", str(threshold_mode).lower(), ["rel", "abs"]
        )
        self.factor = self._number("factor", factor)
        self.patience = self._number("patience", patience)
        self.threshold = self._number("threshold", threshold)
        self.min_lr = self._number("min_lr", min_lr)
        self.epsilon = self._number("epsilon", epsilon)
        self._require(factor < 1, f"factor must be below 1, got {factor}")
        self.cooldown = int(self._number("cooldown", cooldown))
        self.base_lr = self.last_lr = self._number("learning_rate", learning_rate)
        self.last_epoch = self.cooldown_counter = self.num_bad_epochs = 0
        self.best: float | None = None
        self.verbose = verbose

    def state_keys(self) -> None:
        self.keys = ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]

    def get_lr(self) -> float:
        return self.last_lr

    def step(self, metrics: Operand, epoch: int | None = None) -> None:  # type: ignore[override]
        """End an epoch whose metric, such as the validation loss, was ``metrics``."""
        value = as_real("ReduceOnPlateau: metrics", untracked(metrics))
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter > 0:
            self.cooldown_counter -= 1
        elif self._improves(value):
            self.best, self.num_bad_epochs = value, 0
        elif self.num_bad_epochs + 1 <= self.patience:
            self.num_bad_epochs += 1
        else:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            lower = max(self.last_lr * self.factor, self.min_lr)
            if self.last_lr - lower > self.epsilon:
                self._set(lower)

    def _improves(self, value: float) -> bool:
        if self.best is None or not math.isfinite(self.best):
            return True
        margin = self.threshold * (abs(self.best) if self.threshold_mode == "rel" else 1)
        return value < self.best - margin if self.mode == "min" else value > self.best + margin
