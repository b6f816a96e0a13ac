"""The node behind a result that NumPy computed from a tracked tensor."""

from __future__ import annotations

from typing import Any

import numpy as np

from numbagrad.core.host import from_host
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted


class WithoutGradient(Op):
    """An answer of NumPy's. It may be read, but a gradient that reaches it is not lost unseen."""

    def __init__(self, name: str, answer: Any) -> None:
        self.name, self.answer = name, answer

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        answer, self.answer = self.answer, None  # the graph keeps this op
        return from_host(np.asarray(answer), None, inputs[0]._layout.device)

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        raise TypeError(
            f"{self.name} was computed by NumPy, which gives no gradient; use numbagrad's op, "
            "or detach() the argument if the result is meant as a constant"
        )
