"""Penalties on a parameter's size, for an optimizer's ``weight_decay`` or a ``ParamAttr``."""

from __future__ import annotations

from numbagrad.backend import maths
from numbagrad.backend.expr import Expr
from numbagrad.dispatch.arguments import as_real

__all__ = ["L1Decay", "L2Decay", "WeightDecayRegularizer"]


class WeightDecayRegularizer:
    """The base class of ``L1Decay`` and ``L2Decay``."""

    def __init__(self, coeff: float = 0.0) -> None:
        self._coeff = as_real(f"{type(self).__name__}: coeff", coeff)

    @staticmethod
    def _slope(param: Expr) -> Expr:
        raise NotImplementedError("weight_decay must be a number, an L1Decay or an L2Decay")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._coeff})"


class L1Decay(WeightDecayRegularizer):
    """Adds ``coeff * sign(param)`` to the gradient."""

    @staticmethod
    def _slope(param: Expr) -> Expr:
        return maths.sign(param)


class L2Decay(WeightDecayRegularizer):
    """Adds ``coeff * param`` to the gradient."""

    @staticmethod
    def _slope(param: Expr) -> Expr:
        return param
