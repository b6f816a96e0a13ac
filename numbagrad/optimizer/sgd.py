"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from numbagrad.backend.expr import Expr
from numbagrad.core.tensor import Tensor
from numbagrad.optimizer.optimizer import Optimizer, Rule


def _descend(grad: Expr, param: Expr, rate: Expr, decay: Expr) -> list[Expr]:
    return [param - rate * (grad + decay * param)]


class SGD(Optimizer):
    """``param -= learning_rate * (grad + weight_decay * param)``

    With ``multi_precision``, a half-precision parameter is updated through a float32 copy.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        parameters: Iterable[Tensor] | None = None,
        weight_decay: float | None = None,
        grad_clip: None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip)
        self._multi_precision = bool(multi_precision)
        self._skips_absent_rows = not self._weight_decay  # they would not move anyway

    def _prepare(
        self, param: Tensor, numbers: list[float], rate: float
    ) -> tuple[Rule, Sequence[float]]:
        return _descend, (rate, self._weight_decay)
