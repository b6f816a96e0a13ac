"""NumPy's functions, written with tensor ops so that gradients pass through them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from numbagrad.core.tensor import Tensor
from numbagrad.ops.linalg.norms import vector_norm
from numbagrad.ops.shape.joining import concat, stack

Rule = Callable[..., Any]


def _named(names: str) -> list[Any]:
    return [getattr(np, name) for name in names.split() if hasattr(np, name)]


# The method of the right operand that computes `array <operator> tensor`.
COMPARISONS = {
    np.equal: "__eq__",
    np.not_equal: "__ne__",
    np.less: "__gt__",
    np.less_equal: "__ge__",
    np.greater: "__lt__",
    np.greater_equal: "__le__",
}
REFLECTED: dict[Any, str] = {
    **COMPARISONS,
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.divide: "__rtruediv__",
    np.floor_divide: "__rfloordiv__",
    np.remainder: "__rmod__",
    np.power: "__rpow__",
    np.matmul: "__rmatmul__",
    np.bitwise_and: "__rand__",
    np.bitwise_or: "__ror__",
    np.bitwise_xor: "__rxor__",
    np.left_shift: "__rlshift__",
    np.right_shift: "__rrshift__",
}

# The Tensor method that computes each ufunc, given operands of one dtype.
UFUNC_METHODS: dict[Any, str] = {
    ufunc: ufunc.__name__.replace("arc", "a")
    for ufunc in _named(
        """add subtract multiply divide remainder matmul maximum minimum fmax fmin hypot logaddexp
        square sqrt reciprocal exp expm1 log log2 log10 log1p deg2rad rad2deg
        sin cos tan sinh cosh tanh arcsin arccos arctan arctan2 arcsinh arccosh arctanh"""
    )
}
UFUNC_METHODS[np.positive] = "clone"
UFUNC_METHODS |= {np.power: "pow", np.negative: "neg", np.absolute: "abs", np.conjugate: "conj"}

# These have no gradient to pass to their first argument.
PIECEWISE_CONSTANT = frozenset(
    _named(
        """around round rint fix floor ceil trunc empty_like zeros_like ones_like full_like
        histogram histogram_bin_edges"""
    )
)

# NumPy's own code for these only transposes and slices, and so works on a tensor.
DUCK_TYPED = frozenset(
    _named("swapaxes moveaxis rollaxis flip split array_split hsplit vsplit dsplit unstack")
)

# In Paddle, NumPy hands these to a tensor's methods, so programs expect tensors from them.
GIVE_TENSORS = DUCK_TYPED.union(
    _named(
        """all any amax amin max min argmax argmin sum mean prod cumsum cumprod
        around round clip squeeze transpose"""
    )
)

VIEWS = DUCK_TYPED | {np.squeeze, np.transpose}


def _reduction(name: str) -> Rule:
    return lambda a, axis=None, dtype=None, *, keepdims=False: getattr(a, name)(axis)


def _spread(name: str) -> Rule:
    def rule(a: Tensor, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Any:
        return getattr(a, name)(axis, unbiased=bool(ddof)) if ddof in (0, 1) else None

    return rule


def _norm(x: Tensor, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Tensor | None:
    if ord in (None, "fro"):
        return vector_norm(x, 2, axis)
    return vector_norm(x, ord, axis) if x.ndim == 1 or isinstance(axis, int) else None


def _concatenate(arrays: Sequence[Tensor], axis: int | None = 0) -> Tensor:
    return concat([x.flatten() for x in arrays] if axis is None else list(arrays), axis or 0)


def _dot(a: Tensor, b: Tensor) -> Tensor | None:
    return a @ b if a.ndim and b.ndim in (1, 2) else None


def _transpose(a: Tensor, axes: Any = None) -> Tensor:
    return a.transpose([*range(a.ndim)][::-1] if axes is None else axes)


def _same_elements(a: Tensor, shape: Any = None, *, axis: Any = None) -> Tensor:
    return a


# The parameters of rules that get tensors, at least as wide as the result; so does `arrays`.
OPERANDS = frozenset({"a", "b", "x", "y", "condition", "a_min", "a_max"})

# A rule takes the arguments of NumPy's that it supports, and may still decline with None. Its
# result is then given the shape and dtype of NumPy's, which is all that `keepdims` needs.
RULES: dict[Any, Rule] = {
    **{getattr(np, name): _reduction(name) for name in ("sum", "mean", "prod")},
    **{getattr(np, name): _spread(name) for name in ("std", "var")},
    **dict.fromkeys(_named("max amax"), _reduction("amax")),
    **dict.fromkeys(_named("min amin"), _reduction("amin")),
    **dict.fromkeys(_named("reshape squeeze expand_dims"), _same_elements),
    **dict.fromkeys(_named("ravel atleast_1d atleast_2d atleast_3d"), lambda a: a),
    np.cumsum: lambda a, axis=None, dtype=None: a.cumsum(axis),
    np.cumprod: lambda a, axis=None, dtype=None: a.cumprod(axis),
    np.linalg.norm: _norm,
    np.concatenate: _concatenate,
    np.stack: lambda arrays, axis=0: stack(list(arrays), axis),
    np.where: lambda condition, x, y: condition.astype("bool").where(x, y),
    np.clip: lambda a, a_min=None, a_max=None: a.clip(a_min, a_max),
    np.dot: _dot,
    np.transpose: _transpose,
    np.real: lambda val: val.real(),
    np.imag: lambda val: val.imag() if val.is_complex() else None,
}
