"""From expressions to a straight-line program of machine operations on real numbers.

Functions are expanded, complex numbers become pairs, and casts get one defined result for every
input, so that a back end has only a few operations to translate and all agree on each bit.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numbagrad.backend import dtypes
from numbagrad.backend.conversions import convert
from numbagrad.backend.dtypes import DType
from numbagrad.backend.expr import (
    Expr,
    Function,
    cast,
    imag,
    machine,
    make_complex,
    real,
    walk,
    where,
)


class Instruction(NamedTuple):
    """One operation. Those named tensor and scalar read part ``detail = (operand, part)``."""

    op: str
    dtype: DType
    args: tuple[int, ...]  # positions of earlier instructions
    detail: Any


@dataclasses.dataclass(frozen=True, eq=False)
class Program:
    """A lowered formula. Its ``repr`` states all of it, and so serves as a cache key."""

    tensors: tuple[DType, ...]
    scalars: tuple[DType, ...]
    outputs: tuple[DType, ...]
    instructions: tuple[Instruction, ...]
    results: tuple[tuple[int, ...], ...]  # for each output, the instruction of each part

    @functools.cached_property
    def uses_index(self) -> bool:
        return any(instruction.op == "index" for instruction in self.instructions)

    @functools.cached_property
    def _text(self) -> str:
        steps = [tuple(instruction) for instruction in self.instructions]
        return repr((self.tensors, self.scalars, self.outputs, steps, self.results))

    def __repr__(self) -> str:
        return self._text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)


def lower(
    tensors: tuple[DType, ...],
    scalars: tuple[DType, ...],
    outputs: Sequence[Expr],
    native_half: bool,
) -> Program:
    """The program that computes ``outputs``."""
    lowered: dict[Expr, Expr] = {}

    def visit(root: Expr) -> Expr:
        for node in walk([root], skip=lowered.__contains__):
            args = [lowered[arg] for arg in node.args]
            expansion = _expand(node, args, native_half)
            if expansion is None:
                result = Expr(node.op, node.dtype, args, node.detail)
            else:
                result = visit(expansion)
            lowered[node] = lowered[result] = result
        return lowered[root]

    results = [_parts(visit(output)) for output in outputs]
    order = walk(part for parts in results for part in parts)
    position = {node: at for at, node in enumerate(order)}
    return Program(
        tensors,
        scalars,
        tuple(output.dtype for output in outputs),
        tuple(
            Instruction(str(n.op), n.dtype, tuple(position[arg] for arg in n.args), n.detail)
            for n in order
        ),
        tuple(tuple(position[part] for part in parts) for parts in results),
    )


def _parts(value: Expr) -> tuple[Expr, ...]:
    return value.args if value.is_complex else (value,)


def _expand(node: Expr, args: list[Expr], native_half: bool) -> Expr | None:
    """``node`` on ``args`` in simpler terms, or None if it is a machine operation."""
    op, dtype = node.op, node.dtype
    if isinstance(op, Function):
        return cast(op.body(*args), dtype)
    if op in ("tensor", "scalar") and isinstance(node.detail, int):
        part = dtypes.real_part(dtype)
        re, im = (Expr(op, part, (), (node.detail, half)) for half in (0, 1))
        return make_complex(re, im) if node.is_complex else re
    if node.literal:
        return cast(node, dtype)
    if op == "cast":
        return convert(args[0], dtype, native_half)
    if args and args[-1].is_complex:
        return _COMPLEX[op](*args)
    if dtype is dtypes.bool_ and op in ("add", "mul"):
        return args[0] | args[1] if op == "add" else args[0] & args[1]
    return None


def _multiply(x: Expr, y: Expr) -> Expr:
    a, b, c, d = *x.args, *y.args
    return make_complex(a * c - b * d, a * d + b * c)


def _divide(x: Expr, y: Expr) -> Expr:
    # Smith's method: dividing through by the larger part of y avoids overflow in |y|^2.
    a, b, c, d = *x.args, *y.args
    flat = machine("fabs", c) >= machine("fabs", d)
    large, small = where(flat, c, d), where(flat, d, c)
    ratio = where(small == 0, 0, small / large)
    scale = large + small * ratio
    re = where(flat, a + b * ratio, a * ratio + b)
    im = where(flat, b - a * ratio, b * ratio - a)
    return make_complex(re / scale, im / scale)


_COMPLEX: dict[str, Callable[..., Expr]] = {
    "add": lambda x, y: make_complex(real(x) + real(y), imag(x) + imag(y)),
    "sub": lambda x, y: make_complex(real(x) - real(y), imag(x) - imag(y)),
    "neg": lambda x: make_complex(-real(x), -imag(x)),
    "mul": _multiply,
    "div": _divide,
    "eq": lambda x, y: (real(x) == real(y)) & (imag(x) == imag(y)),
    "ne": lambda x, y: (real(x) != real(y)) | (imag(x) != imag(y)),
    "select": lambda c, x, y: make_complex(where(c, real(x), real(y)), where(c, imag(x), imag(y))),
    "real": real,
    "imag": imag,
}
