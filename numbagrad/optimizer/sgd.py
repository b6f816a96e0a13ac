"""Stochastic gradient descent: plain, with momentum, and with averaged gradients."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from numbagrad.backend import dtypes
from numbagrad.backend.device import Call
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr
from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.tensor import Tensor
from numbagrad.optimizer.groups import Clip, Decay, Group, Parameters, Rate
from numbagrad.optimizer.optimizer import Optimizer, call_with, setting
from numbagrad.optimizer.update import Slope, State, Step, Update, flushed


def _descend(grad: Expr, param: Expr, rate: Expr) -> list[Expr]:
    return [param - rate * grad]


class SGD(Optimizer):
    """``param -= learning_rate * (grad + weight_decay * param)``

    With ``multi_precision``, a half-precision parameter is updated through a float32 copy.
    """

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        self._configure(
            learning_rate,
            parameters,
            weight_decay=weight_decay,
            grad_clip=grad_clip,
            multi_precision=multi_precision,
        )

    def _update(self, group: Group, step: Step) -> Update:
        return Update(_descend, [step.rate])

    def _skips_absent_rows(self, group: Group, penalty: float) -> bool:
        return not penalty  # they would not move anyway


def _coast(grad: Expr, param: Expr, velocity: Expr, rate: Expr, momentum: Expr) -> list[Expr]:
    velocity = flushed(momentum * velocity + grad)
    return [param - rate * velocity, velocity]


def _nesterov(grad: Expr, param: Expr, velocity: Expr, rate: Expr, momentum: Expr) -> list[Expr]:
    velocity = flushed(momentum * velocity + grad)
    return [param - rate * (grad + momentum * velocity), velocity]


class Momentum(Optimizer):
    """``velocity = momentum * velocity + grad``, then ``param -= learning_rate * velocity``.

    With ``use_nesterov`` the step is along ``grad + momentum * velocity``. ``rescale_grad``
    multiplies the gradient before the decay is added. ``use_multi_tensor`` changes nothing.
    """

    _momentum = setting("momentum")

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        momentum: float = 0.9,
        parameters: Parameters | None = None,
        use_nesterov: bool = False,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        self._configure(
            learning_rate,
            parameters,
            momentum=momentum,
            use_nesterov=use_nesterov,
            weight_decay=weight_decay,
            grad_clip=grad_clip,
            multi_precision=multi_precision,
            rescale_grad=rescale_grad,
        )

    def _slots(self, group: Group) -> Mapping[str, float]:
        return {"velocity": 0}

    def _update(self, group: Group, step: Step) -> Update:
        return Update(
            _nesterov if group["use_nesterov"] else _coast, [step.rate, group["momentum"]]
        )


def _average(grad: Expr, param: Expr, total: Expr, oldest: Expr, rate: Expr) -> list[Expr]:
    total = total - oldest + grad
    return [param - rate * total, total, grad]


class ASGD(Optimizer):
    """Steps along the mean of the last ``batch_num`` gradients, all of which it keeps."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        batch_num: int = 1,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        self._configure(
            learning_rate,
            parameters,
            batch_num=batch_num,
            weight_decay=weight_decay,
            grad_clip=grad_clip,
            multi_precision=multi_precision,
        )

    def _slots(self, group: Group) -> Mapping[str, float]:
        return {"d": 0, "y": 0}

    def _slot_layout(self, name: str, group: Group, param: Layout) -> Layout:
        layout = super()._slot_layout(name, group, param)
        return layout.dense((group["batch_num"], *param.shape)) if name == "y" else layout

    def _counters(self, group: Group) -> Mapping[str, float]:
        return {"m": 0}

    def _counter_form(self, param: Layout) -> tuple[Shape, DType]:
        return (1,), dtypes.int64

    def _update(self, group: Group, step: Step) -> Update:
        count = step.counters[0] + 1
        return Update(_average, [step.rate / min(count, group["batch_num"])], (count,))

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
        total, history = state.slots or ()
        written = state.written(param, [total, history[int(state.counters[0]) % len(history)]])
        return call_with(state, update, slope, scalars, written, [grad.to_dense()])
