"""Relatives of Adam: Adamax, NAdam, RAdam and Lamb."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

from numbagrad.backend import maths
from numbagrad.backend.device import Call
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, where
from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.maps import filled, map_into
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.optimizer.adam import betas
from numbagrad.optimizer.groups import Clip, Decay, Group, Parameters, Rate
from numbagrad.optimizer.optimizer import Optimizer, call_with
from numbagrad.optimizer.totals import joint_norm
from numbagrad.optimizer.update import Slope, State, Step, Update, blend, update_formula


def _adamax(grad: Expr, param: Expr, mean: Expr, peak: Expr, *scalars: Expr) -> list[Expr]:
    rate, gain1, beta2, epsilon = scalars
    mean = blend(mean, grad, gain1)
    peak = maths.maximum(beta2 * peak + epsilon, maths.absolute(grad))
    return [param - rate * (mean / peak), mean, peak]


class Adamax(Optimizer):
    """Adam that divides by a decaying maximum: ``max(beta2 * maximum + epsilon, abs(grad))``."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        self._configure(
            learning_rate,
            parameters,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            weight_decay=weight_decay,
            grad_clip=grad_clip,
        )

    def _slots(self, group: Group) -> Mapping[str, float]:
        return {"moment": 0, "inf_norm": 0}

    def _counters(self, group: Group) -> Mapping[str, float]:
        return {"beta1_pow_acc": float(group["beta1"])}

    def _update(self, group: Group, step: Step) -> Update:
        (beta1, beta2), (power,) = betas(group, step), step.counters
        scalars = step.rate / (1 - power), 1 - beta1, beta2, group["epsilon"]
        return Update(_adamax, scalars, (step.rounded(power * beta1),))


class _TwoMoments(Optimizer):
    """Paddle saves the counters of these in the parameter's shape."""

    def _slots(self, group: Group) -> Mapping[str, float]:
        return {"moment1": 0, "moment2": 0}

    def _counter_form(self, param: Layout) -> tuple[Shape, DType]:
        return param.shape, super()._counter_form(param)[1]


def _nadam(grad: Expr, param: Expr, mean: Expr, square: Expr, *scalars: Expr) -> list[Expr]:
    of_mean, of_grad, gain1, gain2, epsilon = scalars
    mean, square = blend(mean, grad, gain1), blend(square, grad * grad, gain2)
    move = (of_mean * mean + of_grad * grad) / (maths.sqrt(square) + epsilon)
    return [param - move, mean, square]


class NAdam(_TwoMoments):
    """Adam with Nesterov momentum, which rises towards ``beta1`` (Dozat, 2016)."""

    # Paddle's state holds the step as `0.96 ** t`. That stops short of underflow, and this goes on.
    _later_counters = ("steps_beyond_decay_pow",)

    def __init__(
        self,
        learning_rate: Rate = 0.002,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        momentum_decay: float = 0.004,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        self._configure(
            learning_rate,
            parameters,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            momentum_decay=momentum_decay,
            weight_decay=weight_decay,
            grad_clip=grad_clip,
        )

    def _counters(self, group: Group) -> Mapping[str, float]:
        return {"momentum_decay_pow": 1, "beta2_pow": 1, "mu_product": 1}

    def _update(self, group: Group, step: Step) -> Update:
        (beta1, beta2), (fade, power, product, *later) = betas(group, step), step.counters
        if fade > 1e-30:
            fade = step.rounded(fade * 0.96)
        else:
            later = [step.rounded(sum(later) + 1)]
        power, decay = step.rounded(power * beta2), group["momentum_decay"]
        gap = 0.5 * 0.96 ** (sum(later) * decay)
        now, then = (beta1 * (1 - gap * x**decay) for x in (fade, fade * 0.96))
        product, root = step.rounded(product * now), math.sqrt(1 - power)
        shares = then / (1 - product * then), (1 - now) / (1 - product)
        sizes = [step.rate * root * share for share in shares]
        scalars = *sizes, 1 - beta1, 1 - beta2, group["epsilon"] * root
        return Update(_nadam, scalars, (fade, power, product, *later))


def _radam(grad: Expr, param: Expr, mean: Expr, square: Expr, *scalars: Expr) -> list[Expr]:
    rate, gain1, gain2, epsilon, adapts = scalars
    mean, square = blend(mean, grad, gain1), blend(square, grad * grad, gain2)
    size = where(adapts > 0, maths.sqrt(square) + epsilon, 1)
    return [param - rate * (mean / size), mean, square]


class RAdam(_TwoMoments):
    """Adam that trusts the mean square only as its samples add up (Liu and others, 2020)."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        self._configure(
            learning_rate,
            parameters,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            weight_decay=weight_decay,
            grad_clip=grad_clip,
        )

    def _counters(self, group: Group) -> Mapping[str, float]:
        return {"beta1_pow": 1, "beta2_pow": 1, "rho": 1}

    def _update(self, group: Group, step: Step) -> Update:
        (beta1, beta2), (power1, power2, rho) = betas(group, step), step.counters
        power1, power2 = step.rounded(power1 * beta1), step.rounded(power2 * beta2)
        # After t steps, rho is t * beta2**t / (1 - beta2**t).
        rho = step.rounded(step.rounded(rho * (beta2 - power2)) + power2)
        rho, limit = step.rounded(rho / (1 - power2)), step.rounded(2 / (1 - beta2)) - 1
        samples, rate = limit - 2 * rho, step.rate / (1 - power1)
        if adapts := samples > 5:
            trust = (samples - 4) * (samples - 2) * limit / ((limit - 4) * (limit - 2) * samples)
            rate *= math.sqrt(trust * (1 - power2))
        scalars = rate, 1 - beta1, 1 - beta2, group["epsilon"], float(adapts)
        return Update(_radam, scalars, (power1, power2, rho))


def _lamb_direction(
    grad: Expr, param: Expr, mean: Expr, square: Expr, *scalars: Expr
) -> list[Expr]:
    _, gain1, gain2, correction1, correction2, epsilon, decay = scalars
    mean, square = blend(mean, grad, gain1), blend(square, grad * grad, gain2)
    direction = mean * correction1 / (maths.sqrt(square * correction2) + epsilon) + decay * param
    return [direction, mean, square]


def _lamb(grad: Expr, param: Expr, mean: Expr, square: Expr, *rest: Expr) -> list[Expr]:
    param_norm, direction_norm, rate, *scalars = rest
    direction, mean, square = _lamb_direction(grad, param, mean, square, rate, *scalars)
    defined = (param_norm > 0) & (direction_norm > 0)
    trust = where(defined, param_norm / direction_norm, 1)
    return [param - rate * trust * direction, mean, square]


class Lamb(Optimizer):
    """Adam with decay, whose step is scaled to each parameter's norm (You and others, 2020).

    A parameter for which ``exclude_from_weight_decay_fn(param)`` is true does not decay. One that
    does not decay takes an unscaled step, unless ``always_adapt`` is set.
    """

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        parameters: Parameters | None = None,
        grad_clip: Clip = None,
        exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        self._configure(
            learning_rate,
            parameters,
            lamb_weight_decay=lamb_weight_decay,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            grad_clip=grad_clip,
            weight_decay=None,
            multi_precision=multi_precision,
        )
        self._excludes, self._always_adapt = exclude_from_weight_decay_fn, bool(always_adapt)
        if any(param.is_complex() for param in self._parameter_list):
            raise TypeError("Lamb: each parameter must be real, got a complex one")

    def _slots(self, group: Group) -> Mapping[str, float]:
        return {"moment1": 0, "moment2": 0}

    def _counters(self, group: Group) -> Mapping[str, float]:
        return {"beta1_pow_acc": float(group["beta1"]), "beta2_pow_acc": float(group["beta2"])}

    def _tuning(self, group: Group, param: Tensor) -> tuple[float, float]:
        excluded = self._excludes is not None and self._excludes(param)
        return 1.0, 0.0 if excluded else group["lamb_weight_decay"]

    def _update(self, group: Group, step: Step) -> Update:
        (beta1, beta2), (power1, power2) = betas(group, step), step.counters
        corrections = 1 / (1 - power1), 1 / (1 - power2)
        scalars = step.rate, 1 - beta1, 1 - beta2, *corrections, group["epsilon"], step.decay
        return Update(_lamb, scalars, (step.rounded(power1 * beta1), step.rounded(power2 * beta2)))

    def _call(
        self,
        group: Group,
        state: State,
        update: Update,
        slope: Slope,
        scalars: Sequence[float],
        param: Tensor,
        grad: Tensor,
    ) -> Call:
        grad, wide = grad.to_dense(), param._layout.dense(dtype=state.dtype)
        measured: list[Tensor] = []
        if self._always_adapt or scalars[-1]:
            weight = param if state.master is None else state.master
            trial, operands = (
                [allocate(wide) for _ in range(3)],
                [weight, *(state.slots or ()), grad],
            )
            types = [x.dtype for x in operands[1:]]
            formula = update_formula(
                _lamb_direction, slope, False, len(scalars), 3, wide.dtype, *types
            )
            operands[0] = weight.detach().astype(wide.dtype)
            map_into(formula, [*trial, *operands], *scalars)
            measured = [operands[0], trial[0]]
        norms = [joint_norm([x]) for x in measured] or [filled(wide.dense(()), 0)] * 2
        return call_with(state, update, slope, scalars, state.written(param), [grad, *norms])
