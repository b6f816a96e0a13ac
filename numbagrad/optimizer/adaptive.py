"""Optimizers that give each element a step size of its own, without Adam's bias correction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from numbagrad.backend import maths
from numbagrad.backend.expr import Expr, where
from numbagrad.dispatch.arguments import as_real
from numbagrad.optimizer.groups import Clip, Decay, Group, Parameters, Rate
from numbagrad.optimizer.optimizer import Optimizer
from numbagrad.optimizer.update import Step, Update, blend, flushed


def _adagrad(grad: Expr, param: Expr, total: Expr, rate: Expr, epsilon: Expr) -> list[Expr]:
    total = total + grad * grad
    return [param - rate * grad / (maths.sqrt(total) + epsilon), total]


class Adagrad(Optimizer):
    """Steps by the gradient over ``sqrt(the sum of its squares so far) + epsilon``."""

    def __init__(
        self,
        learning_rate: Rate,
        epsilon: float = 1e-6,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        self._configure(
            learning_rate,
            parameters,
            epsilon=epsilon,
            weight_decay=weight_decay,
            grad_clip=grad_clip,
            initial_accumulator_value=initial_accumulator_value,
        )

    def _slots(self, group: Group) -> Mapping[str, float]:
        return {"moment": group["initial_accumulator_value"]}

    def _update(self, group: Group, step: Step) -> Update:
        return Update(_adagrad, [step.rate, group["epsilon"]])

    def _skips_absent_rows(self, group: Group, penalty: float) -> bool:
        return not penalty  # they would not move anyway


def _adadelta(grad: Expr, param: Expr, squares: Expr, moves: Expr, *scalars: Expr) -> list[Expr]:
    rate, gain, epsilon = scalars
    squares = blend(squares, grad * grad, gain)
    move = maths.sqrt((moves + epsilon) / (squares + epsilon)) * grad
    return [param - rate * move, squares, blend(moves, move * move, gain)]


class Adadelta(Optimizer):
    """Scales the gradient by the root mean square of recent steps over that of recent gradients."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        self._configure(
            learning_rate,
            parameters,
            epsilon=epsilon,
            rho=rho,
            weight_decay=weight_decay,
            grad_clip=grad_clip,
        )

    def _slots(self, group: Group) -> Mapping[str, float]:
        return {"_avg_squared_grad": 0, "_avg_squared_update": 0}

    def _update(self, group: Group, step: Step) -> Update:
        return Update(_adadelta, [step.rate, 1 - group["rho"], group["epsilon"]])


def _rmsprop(
    grad: Expr, param: Expr, move: Expr, square: Expr, mean: Expr, *scalars: Expr
) -> list[Expr]:
    rate, gain, mean_gain, epsilon, momentum = scalars
    square, mean = blend(square, grad * grad, gain), blend(mean, grad, mean_gain)
    variance = maths.maximum(square - mean * mean, 0)  # rounding can take it below
    move = flushed(momentum * move + rate * grad / maths.sqrt(variance + epsilon))
    return [param - move, move, square, mean]


class RMSProp(Optimizer):
    """Steps by the gradient over ``sqrt(the running mean of its square + epsilon)``.

    ``centered`` takes the variance for the mean square, and ``momentum`` carries steps over.
    """

    def __init__(
        self,
        learning_rate: Rate,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        name: str | None = None,
    ) -> None:
        self._configure(
            learning_rate,
            parameters,
            rho=rho,
            epsilon=epsilon,
            momentum=momentum,
            centered=centered,
            weight_decay=weight_decay,
            grad_clip=grad_clip,
        )

    def _slots(self, group: Group) -> Mapping[str, float]:
        return {"momentum": 0, "mean_square": 0, "mean_grad": 0}

    def _update(self, group: Group, step: Step) -> Update:
        gain = 1 - group["rho"]
        gains = gain, gain * group["centered"]
        return Update(_rmsprop, [step.rate, *gains, group["epsilon"], group["momentum"]])


def _rprop(grad: Expr, param: Expr, previous: Expr, size: Expr, *scalars: Expr) -> list[Expr]:
    least, most, shrink, grow = scalars
    agreement = maths.sign(grad) * maths.sign(previous)
    size = size * where(agreement > 0, grow, where(agreement < 0, shrink, 1))
    size, grad = maths.minimum(maths.maximum(size, least), most), where(agreement < 0, 0, grad)
    return [param - maths.sign(grad) * size, grad, size]


def _as_pair(what: str, pair: Sequence[float]) -> list[float]:
    if not isinstance(pair, Sequence) or len(pair) != 2:
        raise TypeError(f"Rprop: {what} must be two numbers, got {pair!r:.60}")
    return [as_real(f"Rprop: {what}", value) for value in pair]


class Rprop(Optimizer):
    """Steps by the gradient's sign, for whole batches. ``learning_rate`` is the first step size.

    An element's step size is multiplied by ``etas[0]`` when its gradient changes sign, and by
    ``etas[1]`` when it does not, within ``learning_rate_range``. Nothing else changes it.
    """

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        learning_rate_range: tuple[float, float] = (1e-5, 50),
        parameters: Parameters | None = None,
        etas: tuple[float, float] = (0.5, 1.2),
        grad_clip: Clip = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        self._configure(
            learning_rate,
            parameters,
            grad_clip=grad_clip,
            weight_decay=None,
            multi_precision=multi_precision,
        )
        least, most = self._range = _as_pair("learning_rate_range", learning_rate_range)
        shrink, grow = self._etas = _as_pair("etas", etas)
        if not 0 < least <= self.get_lr() <= most:
            raise ValueError(
                f"Rprop: learning_rate must be within a positive range, not {self._range}"
            )
        if not 0 < shrink < 1 < grow:
            raise ValueError(f"Rprop: etas must have 0 < etas[0] < 1 < etas[1], got {etas}")

    def _slots(self, group: Group) -> Mapping[str, float]:
        return {"prevs": 0, "learning_rates": self.get_lr()}

    def _update(self, group: Group, step: Step) -> Update:
        return Update(_rprop, [*self._range, *self._etas])
