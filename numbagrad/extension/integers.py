"""Exact arithmetic on the integers that an ``elementwise`` function sees as floats.

A float32 cannot tell 2**24 from its successor. So whatever is made of integers alone, by steps that
give integers, is computed in int64 and rounded only where it meets a float.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from numbagrad.backend import maths
from numbagrad.backend.dtypes import Kind, float32, float64, int64
from numbagrad.backend.expr import Expr, cast, walk, where
from numbagrad.extension.tracing import stopped

_COMPARISONS = ("lt", "le", "eq", "ne")
_MAY_OVERFLOW = ("add", "sub", "mul", "neg", maths.absolute)
_DIVISIONS = (maths.floor_divide, maths.remainder)
_CHOICES = (maths.maximum, maths.minimum, stopped)
_NEARLY_TOO_LARGE = 2.0**63 - 2.0**13  # leaves room for the rounding of an estimate in float64


class _Exact(NamedTuple):
    value: Expr  # an int64
    is_large: bool  # whether it comes of a variable that a float32 may not hold
    conditions: tuple[Expr, ...] = ()  # unless all hold, the float stands


def _applied(op: Any, args: Sequence[Expr]) -> Expr:
    return Expr(op, args[-1].dtype, args)


def _exact(node: Expr, args: Sequence[Expr], parts: Sequence[_Exact | None]) -> _Exact | None:
    """The integer that ``node`` stands for, given its new arguments and their integers."""
    if node.op == "cast" and node.dtype in (float32, float64):
        (x,) = args
        is_large = x.dtype.itemsize >= 4 and x.op != "constant"
        return parts[0] if x.is_inexact else _Exact(cast(x, int64), is_large)
    chooser = list(args[:1]) if node.op == "select" else []
    known = [part for part in parts[len(chooser) :] if part is not None]
    if not known or len(chooser) + len(known) < len(args):
        return None
    values, conditions = [x.value for x in known], [c for x in known for c in x.conditions]
    is_large = any(x.is_large for x in known)
    if node.op in _COMPARISONS:
        return _Exact(Expr(node.op, node.dtype, values), is_large, tuple(conditions))
    if node.op == "cast" and node.dtype.kind is Kind.INTEGER:
        fits = cast(cast(values[0], node.dtype), int64) == values[0]
        return _Exact(values[0], is_large, (*conditions, fits))
    if node.op in _MAY_OVERFLOW:
        estimate = _applied(node.op, [cast(value, float64) for value in values])
        conditions.append(maths.absolute(estimate) < _NEARLY_TOO_LARGE)
    elif node.op in _DIVISIONS:
        conditions.append(values[1] != 0)
    elif not chooser and node.op not in _CHOICES:
        return None
    return _Exact(_applied(node.op, chooser + values), is_large, tuple(dict.fromkeys(conditions)))


def with_exact_integers(outputs: Sequence[Expr]) -> list[Expr]:
    """The outputs, with their steps on integers done in int64 wherever that can hold them."""
    new: dict[Expr, Expr] = {}
    exact: dict[Expr, _Exact | None] = {}
    for node in walk(outputs):
        args = [new[arg] for arg in node.args]
        new[node] = Expr(node.op, node.dtype, args, node.detail, node.literal)
        found = None if node.literal else _exact(node, args, [exact[arg] for arg in node.args])
        exact[node] = found if node.dtype.kind is Kind.FLOAT else None
        if found is None or not found.is_large or not args[-1].is_inexact:
            continue
        rounded = cast(found.value, node.dtype)
        if found.conditions:
            rounded = where(functools.reduce(operator.and_, found.conditions), rounded, new[node])
        new[node] = rounded
    return [new[output] for output in outputs]
