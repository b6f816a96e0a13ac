"""Adam (Kingma and Ba, 2015) and AdamW (Loshchilov and Hutter, 2019)."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

from numbagrad.backend import maths
from numbagrad.backend.expr import Expr
from numbagrad.backend.layout import Layout
from numbagrad.core.tensor import Tensor
from numbagrad.optimizer.groups import Clip, Decay, Group, Parameters, Rate
from numbagrad.optimizer.optimizer import Optimizer, setting
from numbagrad.optimizer.update import Step, Update, blend


def betas(group: Group, step: Step) -> tuple[float, float]:
    """Rounded like their powers, so that the first step's bias correction is exact."""
    beta1, beta2 = step.rounded(float(group["beta1"])), step.rounded(float(group["beta2"]))
    if beta1 >= 1 or beta2 >= 1:
        raise ValueError(f"step: beta1 and beta2 must be below 1 in {step.dtype.name}")
    return beta1, beta2


def _adam(grad: Expr, param: Expr, mean: Expr, square: Expr, *rest: Expr) -> list[Expr]:
    *peak, step, epsilon, gain1, gain2, shrink = rest
    mean, square = blend(mean, grad, gain1), blend(square, grad * grad, gain2)
    peak = [maths.maximum(largest, square) for largest in peak]
    size = maths.sqrt(peak[0] if peak else square) + epsilon
    return [param * shrink - step * (mean / size), mean, square, *peak]


class Adam(Optimizer):
    """Steps by the running mean of the gradient over the root of that of its square.

    ``amsgrad`` divides by the largest mean square so far. With ``multi_precision``, a
    half-precision parameter is updated through a float32 copy. With ``lazy_mode``, rows that a
    sparse gradient lacks are left alone, moments and all. ``use_multi_tensor`` changes nothing.
    """

    _beta1, _beta2, _epsilon = setting("beta1"), setting("beta2"), setting("epsilon")

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: Decay = None,
        grad_clip: Clip = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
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
            lazy_mode=lazy_mode,
            multi_precision=multi_precision,
            amsgrad=amsgrad,
        )

    def _slots(self, group: Group) -> Mapping[str, float]:
        return dict.fromkeys(["moment1", "moment2", "moment2_max"][: 2 + group["amsgrad"]], 0)

    def _counters(self, group: Group) -> Mapping[str, float]:
        return {"beta1_pow_acc": float(group["beta1"]), "beta2_pow_acc": float(group["beta2"])}

    def _update(self, group: Group, step: Step) -> Update:
        (beta1, beta2), (power1, power2) = betas(group, step), step.counters
        root, shrink = math.sqrt(1 - power2), 1 - step.rate * step.decay
        size = step.rate * root / (1 - power1)
        scalars = size, group["epsilon"] * root, 1 - beta1, 1 - beta2, shrink
        return Update(_adam, scalars, (step.rounded(power1 * beta1), step.rounded(power2 * beta2)))

    def _skips_absent_rows(self, group: Group, penalty: float) -> bool:
        return bool(group["lazy_mode"])


class AdamW(Adam):
    """Adam, where each step also shrinks a parameter by ``learning_rate * weight_decay``.

    ``apply_decay_param_fun(param.name)`` says whether a parameter decays, and ``lr_ratio(param)``
    scales its learning rate. With ``use_lowprecision_moment``, the moments of a half-precision
    parameter are kept in its own dtype.
    """

    _decays_by_itself = True
    _weight_decay = setting("weight_decay")

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: float = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: Clip = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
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
            lazy_mode=lazy_mode,
            multi_precision=multi_precision,
            amsgrad=amsgrad,
        )
        self._lr_ratio, self._decays = lr_ratio, apply_decay_param_fun
        self._narrow_moments = bool(use_lowprecision_moment)

    def _slot_layout(self, name: str, group: Group, param: Layout) -> Layout:
        return param.dense() if self._narrow_moments else super()._slot_layout(name, group, param)

    def _tuning(self, group: Group, param: Tensor) -> tuple[float, float]:
        factor = 1.0 if self._lr_ratio is None else float(self._lr_ratio(param))
        decays = self._decays is None or self._decays(param.name)
        return factor, group["weight_decay"] if decays else 0.0
