"""Reverse-mode differentiation of expressions.

The gradient of a complex value is dL/dRe + i dL/dIm, so rules multiply by conjugate derivatives.
"""

from __future__ import annotations

import functools
import operator
from collections import defaultdict
from collections.abc import Sequence

from numbagrad.backend.expr import (
    Expr,
    Function,
    Gradient,
    cast,
    conj,
    imag,
    make_complex,
    real,
    walk,
    where,
)

# A gradient that counts only where its guard holds (None: everywhere). Guards are applied last,
# by selection: the untaken side of a `where` may have an infinite slope, and 0 * inf is nan.
Guarded = tuple[Expr | None, Expr]

_RULES: dict[str, Gradient] = {
    "add": lambda grad, out, a, b: (grad, grad),
    "sub": lambda grad, out, a, b: (grad, -grad),
    "mul": lambda grad, out, a, b: (grad * conj(b), grad * conj(a)),
    "div": lambda grad, out, a, b: (grad / conj(b), -(grad / conj(b)) * conj(a / b)),
    "fma": lambda grad, out, a, b, c: (grad * b, grad * a, grad),
    "neg": lambda grad, out, a: -grad,
    "cast": lambda grad, out, a: grad,
    "complex": lambda grad, out, re, im: (real(grad), imag(grad)),
    "real": lambda grad, out, z: make_complex(grad, 0),
    "imag": lambda grad, out, z: make_complex(0, grad),
    **dict.fromkeys(("floor", "ceil", "trunc", "rint"), lambda grad, out, a: None),
}


def pull_back(
    outputs: Sequence[Expr], grads: Sequence[Expr], inputs: Sequence[Expr]
) -> list[Expr | None]:
    """The gradient of each input, given that of each output; None where no path joins them."""
    order = walk(outputs)
    active = set(inputs)
    for node in order:
        if node.is_inexact and not active.isdisjoint(node.args):
            active.add(node)

    received: dict[Expr, list[Guarded]] = defaultdict(list)
    for output, grad in zip(outputs, grads, strict=True):
        received[output].append((None, grad))
    for node in reversed(order):
        if node.args and node in active and node in received:
            for arg, part in _pass_down(node, *_total(received[node])):
                if arg in active:
                    received[arg].append(part)
    return [_apply_guard(*_total(received[x])) if x in received else None for x in inputs]


def _pass_down(node: Expr, guard: Expr | None, grad: Expr) -> list[tuple[Expr, Guarded]]:
    if node.op == "select":
        test, a, b = node.args
        sides = ((a, test), (b, ~test))
        return [(arg, (taken if guard is None else guard & taken, grad)) for arg, taken in sides]
    rule = node.op.gradient if isinstance(node.op, Function) else _RULES[node.op]
    result = rule(grad, node, *node.args)
    parts = result if isinstance(result, Sequence) else [result]
    pairs = zip(node.args, parts, strict=True)
    return [(arg, (guard, cast(part, arg.dtype))) for arg, part in pairs if part is not None]


def _total(parts: list[Guarded]) -> Guarded:
    guards = list(dict.fromkeys(guard for guard, _ in parts))
    if len(guards) == 1:
        return guards[0], functools.reduce(operator.add, [grad for _, grad in parts])
    total = functools.reduce(operator.add, [_apply_guard(*part) for part in parts])
    tests = [guard for guard in guards if guard is not None]
    return (functools.reduce(operator.or_, tests) if len(tests) == len(guards) else None), total


def _apply_guard(guard: Expr | None, grad: Expr) -> Expr:
    return grad if guard is None else where(guard, grad, cast(0, grad.dtype))
