"""What all optimizers share: the parameters, their state, and the launch of an update rule."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from numbagrad.autograd.selected_rows import selected_rows_of
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import Expr, cast
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import copy_of, filled, map_into
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import as_real
from numbagrad.ops.rows import put_rows_into, take_rows

# (grad, param, *state, *scalars) -> (param, *state), on one element
Rule = Callable[..., Sequence[Expr]]


@functools.cache
def _update(
    rule: Rule, param: DType, grad: DType, states: int, scalars: int, master: bool
) -> Formula:
    """Its operands are the parameter, its master copy if any, its state, and then the gradient."""
    wide = dtypes.computed_in(param)

    def update(*values: Expr) -> list[Expr]:
        *tensors, slope = values[: len(values) - scalars]
        settings = [cast(x, dtypes.real_part(wide)) for x in values[len(values) - scalars :]]
        new = rule(cast(slope, wide), *(cast(x, wide) for x in tensors[master:]), *settings)
        return [cast(new[0], param), *new[not master :]]

    return Formula.trace(
        update, [param, *[wide] * (master + states), grad], [dtypes.float64] * scalars
    )


class _State:
    """What an optimizer remembers about one parameter; in float32 for a half type."""

    def __init__(self) -> None:
        self.layout: Layout | None = None
        self.tensors: list[Tensor] = []
        self.master: Tensor | None = None
        self.version = -1  # of the parameter, when it last agreed with its master copy
        self.numbers: list[float] = []

    def follow(self, param: Tensor, count: int) -> None:
        """Make the tensors, or move them to the parameter's new place and dtype."""
        wide = param._layout.dense(dtype=dtypes.computed_in(param.dtype))

        def moved(x: Tensor) -> Tensor:
            return x.to(place_of(wide.device), wide.dtype)

        self.tensors = [*map(moved, self.tensors)] or [filled(wide, 0) for _ in range(count)]
        if self.master is not None:
            same_values = self.layout is not None and self.layout.dtype is param.dtype
            self.master = moved(self.master) if same_values else None
        self.layout = param._layout


class Optimizer:
    """The base class of optimizers."""

    _state_tensors = 0

    def __init__(
        self,
        learning_rate: float,
        parameters: Iterable[Tensor] | None = None,
        weight_decay: float | None = None,
        grad_clip: None = None,
        name: str | None = None,
    ) -> None:
        who = type(self).__name__
        if grad_clip is not None:
            raise NotImplementedError(f"{who}: grad_clip is not supported")
        if not isinstance(parameters, Iterable) or isinstance(parameters, Tensor):
            raise TypeError(
                f"{who}: parameters must be a list, got {type(parameters).__name__}; "
                f"write {who}(learning_rate, parameters=model.parameters())"
            )
        given = list(parameters)
        for param in given:
            if not isinstance(param, Tensor) or not param.is_leaf:
                found = "the result of an op" if isinstance(param, Tensor) else type(param).__name__
                raise TypeError(f"{who}: each parameter must be a leaf Tensor, got {found}")
        if not given:
            raise ValueError(f"{who}: parameters is empty")
        self._parameter_list = list({id(param): param for param in given}.values())
        self._states = [_State() for _ in self._parameter_list]
        self._learning_rate = self._checked("learning_rate", learning_rate)
        self._weight_decay = self._checked("weight_decay", weight_decay or 0.0)
        self._multi_precision = False
        self._skips_absent_rows = False  # of a sparse gradient; otherwise they count as zeros

    def _checked(self, what: str, value: Any, below: float = math.inf) -> float:
        number = as_real(f"{type(self).__name__}: {what}", value)
        if not 0 <= number < below:
            raise ValueError(f"{type(self).__name__}: {what} must be in [0, {below}), got {number}")
        return number

    def get_lr(self) -> float:
        """The learning rate."""
        return self._learning_rate

    def set_lr(self, value: float) -> None:
        """Change the learning rate. Nothing is compiled again."""
        self._learning_rate = self._checked("learning_rate", value)

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Set every parameter's existing gradient to zeros, or to None."""
        for param in self._parameter_list:
            param.clear_gradient(set_to_zero)

    def step(self) -> None:
        """Update each parameter that has a gradient and is not stopped."""
        for param, state in zip(self._parameter_list, self._states, strict=True):
            grad = None if param._edge is None else param._edge.visible_grad()
            if grad is not None:
                if state.layout is not param._layout:
                    state.follow(param, self._state_tensors)
                scale = getattr(param, "optimize_attr", {}).get("learning_rate", 1.0)
                rule, scalars = self._prepare(param, state.numbers, self._learning_rate * scale)
                self._apply(rule, scalars, param, grad, state)

    def _prepare(
        self, param: Tensor, numbers: list[float], rate: float
    ) -> tuple[Rule, Sequence[float]]:
        """This step's rule and scalars. ``numbers`` is kept for the parameter from step to step."""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def _apply(
        self, rule: Rule, scalars: Sequence[float], param: Tensor, grad: Tensor, state: _State
    ) -> None:
        dtype, written = param._layout.dtype, [param, *state.tensors]
        master = self._multi_precision and dtype in dtypes.HALVES
        if master:
            if state.master is None or state.version != param._storage.version:
                state.master = copy_of(param, param._layout.dense(dtype=dtypes.float32))
            written.insert(1, state.master)
        formula = _update(rule, dtype, grad._layout.dtype, len(state.tensors), len(scalars), master)
        selected = selected_rows_of(grad)
        if selected is None or not self._skips_absent_rows:
            map_into(formula, [*written, *written, grad.to_dense()], *scalars)
        else:
            selected = selected.merged()
            parts = [take_rows(x.detach(), selected._rows) for x in written]
            map_into(formula, [*parts, *parts, selected.value], *scalars)
            for x, part in zip(written, parts, strict=True):
                put_rows_into(x, selected._rows, part)
        param._storage.version = state.version = param._storage.version + 1
