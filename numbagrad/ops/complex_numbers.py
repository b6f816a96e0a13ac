"""Making complex numbers, and taking them apart."""

from __future__ import annotations

import numpy as np

from numbagrad.backend import expr, maths
from numbagrad.backend.expr import Expr, cast, make_complex, where
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import tensor_op
from numbagrad.ops.joining import stack
from numbagrad.ops.pointwise import ANY, FLOATING, INEXACT, Pointwise, unary

__all__ = [
    "angle",
    "as_complex",
    "as_real",
    "complex",
    "conj",
    "imag",
    "polar",
    "real",
    "view_as_complex",
    "view_as_real",
]

_complex = Pointwise("complex", make_complex, FLOATING)
_polar = Pointwise("polar", lambda r, t: make_complex(r * maths.cos(t), r * maths.sin(t)), FLOATING)


@named_in_errors
def complex(real: Tensor, imag: Tensor, name: str | None = None) -> Tensor:
    """``real + 1j * imag``"""
    return _complex(real, imag)


@tensor_op
def polar(abs: Tensor, angle: Tensor, name: str | None = None) -> Tensor:
    """``abs * exp(1j * angle)``"""
    return _polar(abs, angle)


@tensor_op
def as_complex(x: Tensor, name: str | None = None) -> Tensor:
    """A complex copy of pairs of real and imaginary parts, which lie along the last axis."""
    if x._layout.shape[-1:] != (2,):
        raise ValueError(f"the last axis must have size 2, got shape {x.shape}")
    return _complex(x[..., 0], x[..., 1])


@tensor_op
def as_real(x: Tensor, name: str | None = None) -> Tensor:
    """A copy of the real and imaginary parts, along a new last axis."""
    if not x.is_complex():
        raise TypeError(f"expected a complex tensor, got {x.dtype.name}")
    return stack([x.real(), x.imag()], -1)


@tensor_op
def view_as_complex(input: Tensor) -> Tensor:
    """``as_complex``; despite the name, a copy."""
    return as_complex(input)


@tensor_op
def view_as_real(input: Tensor) -> Tensor:
    """``as_real``; despite the name, a copy."""
    return as_real(input)


@unary(ANY)
def real(x: Expr) -> Expr:
    """The real part."""
    return expr.real(x)


@unary(ANY)
def imag(x: Expr) -> Expr:
    """The imaginary part."""
    return expr.imag(x)


@unary(ANY)
def conj(x: Expr) -> Expr:
    """The complex conjugate."""
    return expr.conj(x)


@unary(INEXACT)
def angle(x: Expr) -> Expr:
    """The argument of a complex number; for a real one, 0 or pi."""
    if x.is_complex:
        return maths.atan2(expr.imag(x), expr.real(x))
    return where(maths.isnan(x), maths.sign(x), cast(where(x < 0, np.pi, 0), x.dtype))
