"""Making complex numbers, and taking them apart."""

from __future__ import annotations

from numbagrad.backend import maths
from numbagrad.backend.expr import make_complex
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.ops.arguments import tensor_op
from numbagrad.ops.manipulation import stack
from numbagrad.ops.pointwise import FLOATING, Pointwise

__all__ = ["as_complex", "as_real", "complex", "polar", "view_as_complex", "view_as_real"]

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
