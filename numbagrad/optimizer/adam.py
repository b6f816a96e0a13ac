"""Adam (Kingma and Ba, 2015) and AdamW (Loshchilov and Hutter, 2019)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

from numbagrad.backend import maths
from numbagrad.backend.expr import Expr, imag, make_complex, real, where
from numbagrad.core.tensor import Tensor
from numbagrad.optimizer.optimizer import Optimizer, Rule


def _flushed(x: Expr) -> Expr:
    """A moment that gets no gradient decays into the subnormals, which some CPUs crawl through."""
    return where(maths.absolute(x) < 1e-36, 0, x)


def _adam(grad: Expr, param: Expr, mean: Expr, square: Expr, *rest: Expr) -> list[Expr]:
    *peak, step, epsilon, gain1, gain2, penalty, shrink = rest
    if param.is_complex:  # the two parts are independent real parameters
        tensors, scalars = (grad, param, mean, square, *peak), rest[len(peak) :]
        parts = [_adam(*map(part, tensors), *scalars) for part in (real, imag)]
        return list(map(make_complex, *parts))
    grad = grad + penalty * param
    mean = _flushed(mean + gain1 * (grad - mean))
    square = square + gain2 * (grad * grad - square)
    peak = [maths.maximum(largest, square) for largest in peak]
    size = maths.sqrt(peak[0] if peak else square) + epsilon
    return [param * shrink - step * (mean / size), mean, square, *peak]


class Adam(Optimizer):
    """Steps by the running mean of the gradient over the root of that of its square.

    ``weight_decay * param`` is added to the gradient. ``amsgrad`` divides by the largest mean
    square so far. With ``multi_precision``, a half-precision parameter is updated through a float32
    copy. With ``lazy_mode``, rows that a sparse gradient lacks are left alone, moments and all.
    ``use_multi_tensor`` is a hint with no effect on any result.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Iterable[Tensor] | None = None,
        weight_decay: float | None = None,
        grad_clip: None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip)
        self._betas = self._checked("beta1", beta1, below=1), self._checked("beta2", beta2, below=1)
        self._epsilon = self._checked("epsilon", epsilon)
        self._multi_precision = bool(multi_precision)
        self._skips_absent_rows = bool(lazy_mode)
        self._state_tensors = 3 if amsgrad else 2

    def _rate_and_decay(self, param: Tensor, rate: float) -> tuple[float, float, float]:
        """The rate, the share of the parameter to add to its gradient, and its shrink factor."""
        return rate, self._weight_decay, 1.0

    def _prepare(
        self, param: Tensor, numbers: list[float], rate: float
    ) -> tuple[Rule, Sequence[float]]:
        rate, penalty, shrink = self._rate_and_decay(param, rate)
        beta1, beta2 = self._betas
        # Running products, because the C library's pow differs between machines.
        power1, power2 = numbers[:] = (
            (numbers[0] * beta1, numbers[1] * beta2) if numbers else self._betas
        )
        root = math.sqrt(1 - power2)
        step = rate * root / (1 - power1)
        return _adam, (step, self._epsilon * root, 1 - beta1, 1 - beta2, penalty, shrink)


class AdamW(Adam):
    """Adam, where each step also shrinks a parameter by ``learning_rate * weight_decay``.

    ``apply_decay_param_fun(param.name)`` says whether a parameter decays, and ``lr_ratio(param)``
    scales its learning rate.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Iterable[Tensor] | None = None,
        weight_decay: float = 0.01,
        *,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            *(learning_rate, beta1, beta2, epsilon, parameters, weight_decay, grad_clip),
            lazy_mode=lazy_mode,
            multi_precision=multi_precision,
            amsgrad=amsgrad,
        )
        self._lr_ratio, self._decays = lr_ratio, apply_decay_param_fun

    def _rate_and_decay(self, param: Tensor, rate: float) -> tuple[float, float, float]:
        if self._lr_ratio is not None:
            rate *= self._lr_ratio(param)
        decays = self._decays is None or self._decays(param.name)
        return rate, 0.0, 1 - rate * self._weight_decay * decays
