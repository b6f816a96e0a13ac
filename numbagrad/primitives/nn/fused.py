"""Ops that have kernels for their value and gradient, and a composite for higher derivatives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.autograd import backward_mode
from numbagrad.backend.layout import Layout
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.primitives.views import reshaped

PullBack = Callable[[Tensors, Scalars], Any]


class Fused(Op):
    """It saves its inputs. A pass that records differentiates ``composite(*inputs, *scalars)``."""

    composite: Callable[..., Tensor]

    def plan_backward(self, grad: Layout, wanted: Wanted) -> PullBack:
        """From the gradient and the inputs, to each input's gradient; bare if there is one."""
        raise NotImplementedError

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return range(len(wanted))

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        if not is_recording():
            key = grad._layout, wanted
            grads = self.gradient_plan(key, self.plan_backward, *key)(
                (grad, *saved.values()), scalars
            )
            return grads if len(wanted) > 1 else (grads,)
        # Each input gets a node of its own, since one may depend on another.
        inputs = [reshaped(x, x._layout.shape) for x in saved.values()]
        targets = [x for x, needed in zip(inputs, wanted, strict=True) if needed]
        result = self.composite(*inputs, *scalars)
        found = iter(
            backward_mode.grad(result, targets, grad, create_graph=True, allow_unused=True)
        )
        return [next(found) if needed else None for needed in wanted]
