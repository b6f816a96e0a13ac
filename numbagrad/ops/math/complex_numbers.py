"""Making complex numbers, and taking them apart."""

from __future__ import annotations

import numpy as np

from numbagrad.backend import dtypes, expr, maths
from numbagrad.backend.expr import Expr, cast, make_complex, where
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.keywords import INPUT, OUT, UNARY
from numbagrad.dispatch.registry import op
from numbagrad.primitives.pairs import repacked
from numbagrad.primitives.pointwise import ANY, FLOATING, INEXACT, Pointwise, pointwise

_complex = Pointwise("complex", make_complex, FLOATING)
_polar = Pointwise("polar", lambda r, t: make_complex(r * maths.cos(t), r * maths.sin(t)), FLOATING)


@op("tensor.creation", keywords=OUT, replays=True)
def complex(real: Tensor, imag: Tensor, name: str | None = None) -> Tensor:
    """``real + 1j * imag``"""
    return _complex(real, imag)


@op("tensor.creation", method=True, keywords=OUT, replays=True)
def polar(abs: Tensor, angle: Tensor, name: str | None = None) -> Tensor:
    """``abs * exp(1j * angle)``"""
    return _polar(abs, angle)


@op("tensor.manipulation", method=True, replays=True)
def as_complex(x: Tensor, name: str | None = None) -> Tensor:
    """A complex copy of pairs of real and imaginary parts, which lie along the last axis."""
    if x._layout.shape[-1:] != (2,):
        raise ValueError(f"the last axis must have size 2, got shape {x.shape}")
    if x._layout.dtype in (dtypes.float32, dtypes.float64):
        return repacked(x)
    return _complex(x[..., 0], x[..., 1])


@op("tensor.manipulation", method=True, replays=True)
def as_real(x: Tensor, name: str | None = None) -> Tensor:
    """A copy of the real and imaginary parts, along a new last axis."""
    if not x.is_complex():
        raise TypeError(f"expected a complex tensor, got {x.dtype.name}")
    return repacked(x)


@op("tensor.manipulation", method=True, replays=True)
def view_as_complex(input: Tensor) -> Tensor:
    """``as_complex``; despite the name, a copy."""
    return as_complex(input)


@op("tensor.manipulation", method=True, replays=True)
def view_as_real(input: Tensor) -> Tensor:
    """``as_real``; despite the name, a copy."""
    return as_real(input)


@pointwise(ANY, "tensor.attribute", method=True, keywords=INPUT)
def real(x: Expr) -> Expr:
    """The real part."""
    return expr.real(x)


@pointwise(ANY, "tensor.attribute", method=True, keywords=INPUT)
def imag(x: Expr) -> Expr:
    """The imaginary part."""
    return expr.imag(x)


@pointwise(ANY, "tensor.math", method=True, keywords=UNARY)
def conj(x: Expr) -> Expr:
    """The complex conjugate."""
    return expr.conj(x)


@pointwise(INEXACT, "tensor.math", method=True, keywords=UNARY)
def angle(x: Expr) -> Expr:
    """The argument of a complex number; for a real one, 0 or pi."""
    if x.is_complex:
        return maths.atan2(expr.imag(x), expr.real(x))
    return where(maths.isnan(x), maths.sign(x), cast(where(x < 0, np.pi, 0), x.dtype))
