"""Symbolic scalars. Calling a Python function on them records its arithmetic as an expression.

Expressions are typed and interned: equal subexpressions are one object, so they are computed once.
A literal takes the type of what it meets, which keeps ``x * 0.5`` in float32.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, TypeAlias

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.weak import WeakValues

Operand: TypeAlias = "Expr | complex"


def _operator(op: str, swap: bool = False) -> Callable[[Expr, Operand], Expr]:
    def apply(self: Expr, other: Operand) -> Expr:
        a, b = unify(other, self) if swap else unify(self, other)
        return Expr(op, dtypes.bool_ if op in ("lt", "le", "eq", "ne") else a.dtype, (a, b))

    return apply


class Expr:
    """The result of ``op``, a machine operation or a ``Function``, on ``args``."""

    __slots__ = ("__weakref__", "args", "detail", "dtype", "literal", "op")
    op: str | Function
    dtype: DType
    args: tuple[Expr, ...]
    detail: Any  # a constant's value, an operand's position, or a library routine's name
    literal: bool  # made of Python literals alone, so its dtype is provisional

    __array_ufunc__ = None  # a NumPy scalar on the left defers to us

    def __new__(
        cls,
        op: str | Function,
        dtype: DType,
        args: Sequence[Expr] = (),
        detail: Any = None,
        literal: bool = False,
    ) -> Expr:
        # repr tells -0.0 from 0.0 and finds nan. The ids are safe: a live entry holds its args.
        key = (op, dtype, tuple(map(id, args)), repr(detail), literal)
        self = _interned.get(key)
        if self is None:
            self = super().__new__(cls)
            self.op, self.dtype, self.args = op, dtype, tuple(args)
            self.detail, self.literal = detail, literal
            self = _interned.setdefault(key, self)
        return self

    @property
    def is_complex(self) -> bool:
        return self.dtype.kind is Kind.COMPLEX

    @property
    def is_inexact(self) -> bool:
        return self.dtype.kind >= Kind.FLOAT

    def __bool__(self) -> NoReturn:
        raise TypeError("a formula cannot branch on a value; use where(condition, a, b)")

    def __neg__(self) -> Expr:
        return Expr("neg", self.dtype, (self,))

    def __invert__(self) -> Expr:
        return Expr("not", self.dtype, (self,))

    __add__, __radd__ = _operator("add"), _operator("add", swap=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swap=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", swap=True)
    # On integers this truncates, and the formula must keep the divisor from being 0 or -1.
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", swap=True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("shr")
    __lt__, __gt__ = _operator("lt"), _operator("lt", swap=True)
    __le__, __ge__ = _operator("le"), _operator("le", swap=True)
    __eq__, __ne__ = _operator("eq"), _operator("ne")  # type: ignore[assignment]
    __hash__ = object.__hash__


_interned = WeakValues[object, Expr]()

Gradient = Callable[..., "Operand | Sequence[Operand | None] | None"]


class Function:
    """A formula with a stated gradient, so that its body is never differentiated.

    ``gradient(grad, out, *args)`` gives each argument's gradient, or None for one that is zero.
    """

    def __init__(self, body: Callable[..., Expr], gradient: Gradient, real: bool) -> None:
        self.body, self.gradient, self.real = body, gradient, real
        self.__doc__ = body.__doc__

    def __call__(self, *operands: Operand) -> Expr:
        args = unify(*operands)
        return Expr(self, dtypes.real_part(args[0].dtype) if self.real else args[0].dtype, args)


def with_gradient(
    gradient: Gradient, real: bool = False
) -> Callable[[Callable[..., Expr]], Function]:
    """Make a ``Function``. With ``real``, complex arguments give a real result."""
    return lambda body: Function(body, gradient, real)


def with_slope(slope: Callable[[Expr, Expr], Expr]) -> Callable[[Callable[..., Expr]], Function]:
    """Make a ``Function`` of one argument whose derivative is ``slope(x, out)``."""
    return with_gradient(lambda grad, out, x: grad * conj(slope(x, out)))


def constant(value: complex, dtype: DType) -> Expr:
    """A number of a definite type."""
    if dtype.kind is Kind.COMPLEX:
        part = dtypes.real_part(dtype)
        return make_complex(constant(value.real, part), constant(value.imag, part))
    convert = {Kind.BOOL: bool, Kind.INTEGER: int, Kind.FLOAT: float}[dtype.kind]
    return Expr("constant", dtype, (), convert(value))


def as_expr(operand: Operand) -> Expr:
    """An expression as it is, or a literal for a Python number."""
    if isinstance(operand, Expr):
        return operand
    for python_type, dtype in _LITERAL_TYPES:
        if isinstance(operand, python_type):
            return Expr("constant", dtype, (), python_type(operand), literal=True)
    raise TypeError(f"a formula cannot use a value of type {type(operand).__name__}")


_LITERAL_TYPES: list[tuple[Any, DType]] = [
    (bool, dtypes.bool_),
    (int, dtypes.int64),
    (float, dtypes.float64),
    (complex, dtypes.complex128),
]


def unify(*operands: Operand) -> list[Expr]:
    """The operands, cast to the type in which they meet."""
    values = [as_expr(operand) for operand in operands]
    typed = [value for value in values if not value.literal] or values
    dtype = typed[0].dtype
    for value in typed:
        dtype = dtypes.promote(dtype, value.dtype)
    for value in values:
        if value.dtype.kind > dtype.kind:
            narrowest = {Kind.FLOAT: dtypes.float32, Kind.COMPLEX: dtypes.complex64}
            dtype = dtypes.promote(dtype, narrowest.get(value.dtype.kind, value.dtype))
    return [cast(value, dtype) for value in values]


def cast(operand: Operand, dtype: DType) -> Expr:
    """Convert to ``dtype``. Complex to real keeps the real part; float to integer truncates."""
    x = as_expr(operand)
    if x.literal and dtype not in dtypes.HALVES:
        if x.op == "select":
            return where(x.args[0], cast(x.args[1], dtype), cast(x.args[2], dtype))
        return constant(x.detail, dtype)
    if x.dtype is dtype:
        return x
    if x.op == "cast" and x.dtype is dtypes.float32 and x.args[0].dtype is dtype in dtypes.HALVES:
        return x.args[0]
    return Expr("cast", dtype, (x,))


def bitcast(x: Expr, dtype: DType) -> Expr:
    """The same bits, read as another type of the same size."""
    return Expr("bitcast", dtype, (x,))


def where(condition: Operand, a: Operand, b: Operand) -> Expr:
    """``a`` if ``condition`` else ``b``. Nothing of the other one reaches the value or gradient."""
    test, a, b = cast(condition, dtypes.bool_), as_expr(a), as_expr(b)
    if a.literal and b.literal:
        return Expr("select", dtypes.promote(a.dtype, b.dtype), (test, a, b), literal=True)
    a, b = unify(a, b)
    return Expr("select", a.dtype, (test, a, b))


def fma(a: Operand, b: Operand, c: Operand) -> Expr:
    """``a * b + c`` with one rounding, on every machine. Nothing else is ever fused."""
    args = unify(a, b, c)
    if args[0].dtype.kind is not Kind.FLOAT:
        return args[0] * args[1] + args[2]
    return Expr("fma", args[0].dtype, args)


def machine(op: str, x: Expr) -> Expr:
    """An exact float instruction: sqrt, fabs, floor, ceil, trunc or rint."""
    return Expr(op, x.dtype, (x,))


def rarely(condition: Expr, routine: str, args: Sequence[Expr], otherwise: Expr) -> Expr:
    """The C maths library's ``routine`` where ``condition`` holds; only there is it called."""
    return Expr("library", otherwise.dtype, (condition, otherwise, *args), routine)


def make_complex(re: Operand, im: Operand) -> Expr:
    """The complex number with these parts."""
    parts = unify(re, im)
    return Expr("complex", dtypes.complex_of(parts[0].dtype), parts)


def real(z: Expr) -> Expr:
    """The real part."""
    if not z.is_complex:
        return z
    return z.args[0] if z.op == "complex" else Expr("real", dtypes.real_part(z.dtype), (z,))


def imag(z: Expr) -> Expr:
    """The imaginary part."""
    if not z.is_complex:
        return constant(0, z.dtype)
    return z.args[1] if z.op == "complex" else Expr("imag", dtypes.real_part(z.dtype), (z,))


def conj(z: Expr) -> Expr:
    """The complex conjugate."""
    return make_complex(real(z), -imag(z)) if z.is_complex else z


# The position of the element being computed.
index = Expr("index", dtypes.int64)


def walk(roots: Iterable[Expr], skip: Callable[[Expr], bool] = lambda node: False) -> list[Expr]:
    """Each expression under ``roots`` once, after its arguments, leaving out what ``skip`` says."""
    order: dict[Expr, None] = {}
    stack = [(root, False) for root in roots][::-1]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            order[node] = None
        elif node not in order and not skip(node):
            stack.append((node, True))
            stack += [(arg, False) for arg in reversed(node.args)]
    return list(order)


def substitute(roots: Sequence[Expr], replacements: dict[Expr, Expr]) -> list[Expr]:
    """The roots with some subexpressions replaced by others of the same type."""
    new = dict(replacements)
    for node in walk(roots, skip=replacements.__contains__):
        args = [new[arg] for arg in node.args]
        new[node] = Expr(node.op, node.dtype, args, node.detail, node.literal)
    return [new[root] for root in roots]
