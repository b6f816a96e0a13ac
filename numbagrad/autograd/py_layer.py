"""Ops whose forward and backward a user writes in Python."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numbagrad.backend.layout import Layout
from numbagrad.core.maps import copy_of, filled
from numbagrad.core.nests import tensors_in
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import GradMode, is_recording
from numbagrad.dispatch.interceptors import in_use, intercept
from numbagrad.dispatch.nodes import record
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Wanted


class PyLayerContext:
    """Carries tensors, and any attribute set on it, from ``forward`` to ``backward``."""

    def __init__(self) -> None:
        self._saved: tuple[Tensor | None, ...] = ()
        self._constant_outputs: tuple[Tensor, ...] = ()
        self._materializes = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for ``saved_tensor``; changing one in place before then is an error.

        Higher derivatives flow through saved inputs and outputs. Any other tensor is a constant.
        """
        for x in tensors:
            if not isinstance(x, Tensor | None):
                raise TypeError(f"save_for_backward: expected Tensors, got {type(x).__name__}")
        self._saved = tensors

    def saved_tensor(self) -> tuple[Any, ...]:
        """What ``save_for_backward`` was given."""
        return self._saved

    def mark_non_differentiable(self, *outputs: Tensor) -> None:
        """These outputs get no gradient."""
        self._constant_outputs = outputs

    def mark_not_inplace(self, *inputs: Tensor) -> None:
        """A hint with no effect: an input that ``forward`` returns is always copied."""

    def set_materialize_grads(self, value: bool) -> None:
        """Whether ``backward`` gets zeros, as by default, or None for an unused output."""
        self._materializes = bool(value)


class _UserOp(Op):
    shares_grads = True

    def __init__(
        self,
        layer: type[PyLayer],
        context: PyLayerContext,
        inputs: list[Layout],
        outputs: list[Layout],
        positions: list[int | None],
    ) -> None:
        self.name, self.layer, self.context = layer.__name__, layer, context
        self.inputs, self.outputs, self.positions = inputs, outputs, positions

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return list({position: None for position in self.positions if position is not None})

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        def upstream(position: int, layout: Layout) -> Tensor | None:
            if position in grad:
                given: Tensor = grad[position].clone()  # the user may write to it
                return given
            return filled(layout.dense(), 0) if self.context._materializes else None

        for at, x in saved.items():
            if at < len(wanted) and wanted[at]:
                x.stop_gradient = False  # users read this to see which gradients are needed
        self.context._saved = tuple(None if at is None else saved[at] for at in self.positions)
        try:
            result = self.layer.backward(
                self.context, *map(upstream, range(len(self.outputs)), self.outputs)
            )
        finally:
            self.context._saved = ()
        return [*self._checked(result), *[None] * (len(wanted) - len(self.inputs))]

    def _checked(self, result: Any) -> list[Tensor | None]:
        items = result if isinstance(result, list | tuple) else [result]
        grads = [x for item in items for x in (item if isinstance(item, list | tuple) else [item])]
        who = f"{self.name}.backward"
        if len(grads) != len(self.inputs):
            raise ValueError(
                f"{who}: returned {len(grads)} gradients for {len(self.inputs)} tensor inputs"
            )
        for position, (grad, layout) in enumerate(zip(grads, self.inputs, strict=True)):
            if not isinstance(grad, Tensor | None):
                raise TypeError(f"{who}: expected Tensors or None, got {type(grad).__name__}")
            if grad is not None and grad._layout.shape != layout.shape:
                raise ValueError(
                    f"{who}: input {position} has shape {list(layout.shape)}, "
                    f"but its gradient has shape {grad.shape}"
                )
        return grads


class PyLayer:
    """An op with its own gradient. Define the two static methods, and call ``apply``."""

    @staticmethod
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        """Returns a tensor, or a tuple or list that holds some. Nothing in it is recorded."""
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        """Gets a gradient for each tensor output; returns one, or None, for each tensor input."""
        raise NotImplementedError("a PyLayer must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run ``forward``, and record the call."""
        if in_use:
            return intercept("custom", cls._apply_as, cls.__name__, args, kwargs)
        return cls._apply_as(cls.__name__, args, kwargs)

    @classmethod
    def _apply_as(cls, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        operands = [x for x in (*args, *kwargs.values()) if not isinstance(x, dict)]  # as in Paddle
        context, inputs = PyLayerContext(), tensors_in(operands, depth=2)
        with GradMode(False):
            result = cls.forward(context, *args, **kwargs)
        items = list(result) if isinstance(result, list | tuple) else [result]
        made = [x for x in items if isinstance(x, Tensor)]
        if not made or any(isinstance(x, list | tuple) and tensors_in(x) for x in items):
            raise TypeError(
                f"{name}.forward: must return a Tensor, or a flat tuple or list with some"
            )
        # An output that shared memory with an input, or another output, would hide writes.
        outputs: list[Tensor] = []
        for x in made:
            shared = any(x._storage is other._storage for other in (*inputs, *outputs))
            outputs.append(copy_of(x) if shared else x.detach())
        if is_recording() and any(x._edge is not None for x in inputs):
            _record(cls, context, inputs, made, outputs)
        fresh = iter(outputs)
        items = [next(fresh) if isinstance(x, Tensor) else x for x in items]
        return (
            items
            if isinstance(result, list)
            else tuple(items)
            if isinstance(result, tuple)
            else items[0]
        )


def _record(
    layer: type[PyLayer],
    context: PyLayerContext,
    inputs: list[Tensor],
    made: list[Tensor],
    outputs: list[Tensor],
) -> None:
    saved, constant = context._saved, set(map(id, context._constant_outputs))
    context._saved = context._constant_outputs = ()
    # Other saved tensors travel as further inputs, which want no gradient.
    known = {id(x) for x in (*inputs, *made)} - constant
    others = [x for x in saved if x is not None and id(x) not in known]
    places = {id(x): at for at, x in reversed([*enumerate([*inputs, *others, *made])])}
    positions = [None if x is None else places[id(x)] for x in saved]
    op = _UserOp(
        layer, context, [x._layout for x in inputs], [x._layout for x in outputs], positions
    )
    record(op, [*inputs, *(x.detach() for x in others)], (), tuple(outputs))
    for original, output in zip(made, outputs, strict=True):
        if id(original) in constant:
            output._edge = None
