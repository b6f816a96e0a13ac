"""Jacobians, Hessians and their products with vectors. All can be differentiated again."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.autograd.backward_mode import TensorOrMany, as_tensors, grad, require_used
from numbagrad.autograd.engine import reachable
from numbagrad.core.maps import filled
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import GradMode, is_recording


def _zeros_like(x: Tensor) -> Tensor:
    return filled(x._layout.dense(), 0)


def pull_back(
    ys: Sequence[Tensor], xs: Sequence[Tensor], weights: Any, create_graph: bool
) -> list[Tensor]:
    """``grad``, with zeros for what is unused; a tensor may be listed twice."""
    distinct = list({id(x): x for x in xs}.values())
    with GradMode(True):
        aliases = [y._reshaped(y._layout.shape) for y in ys]
    found = grad(aliases, distinct, weights, True, create_graph, allow_unused=True)
    by_id = dict(zip(map(id, distinct), found, strict=True))
    return [_zeros_like(x) if by_id[id(x)] is None else by_id[id(x)].to_dense() for x in xs]


def _like(given: Any, items: Sequence[Any]) -> Any:
    return items[0] if isinstance(given, Tensor) else tuple(items)


def _jacobians(caller: str, y: Tensor, xs: list[Tensor], batched: bool) -> list[Tensor]:
    lead = y._layout.shape[:1] if batched else ()
    for position, x in enumerate(xs):
        if x.stop_gradient:
            raise ValueError(f"{caller}: input {position} has stop_gradient=True")
        if batched and (not lead or x._layout.shape[:1] != lead):
            raise ValueError(f"{caller}: shapes {y.shape} and {x.shape} have no common batch axis")
    if y.is_complex():
        raise TypeError(f"{caller}: ys must be real; take the real and imaginary parts in turn")
    count = math.prod(y._layout.shape[len(lead) :])
    rows = []
    for position in range(count):
        pick = filled(y._layout.dense((*lead, count)), 0)
        pick[..., position] = 1
        rows.append(pull_back([y], xs, [pick._reshaped(y._layout.shape)], is_recording()))
    shapes = [y._layout.shape + x._layout.shape[len(lead) :] for x in xs]
    if not rows:
        return [filled(x._layout.dense(shape), 0) for x, shape in zip(xs, shapes, strict=True)]
    return [
        first._stacked_with(rest, len(lead))._reshaped(shape)
        for (first, *rest), shape in zip(zip(*rows, strict=True), shapes, strict=True)
    ]


def _is_batched(caller: str, batch_axis: int | None) -> bool:
    if batch_axis not in (None, 0):
        raise ValueError(f"{caller}: batch_axis must be None or 0, got {batch_axis!r}")
    return batch_axis is not None


def _require_connected(caller: str, ys: list[Tensor], xs: list[Tensor]) -> None:
    """Zeros for an input that the graph never met would hide a copy, or a missing graph."""
    edges = [x._edge for x in xs]
    if None not in edges:  # `_jacobians` refuses a stopped input
        oldest = min((edge.trace_id for edge in edges), default=0)
        roots = [y._edge for y in ys if y._edge is not None]
        require_used(caller, edges, set(reachable(roots, (), oldest)), "zeros")


def jacobian(
    ys: TensorOrMany, xs: TensorOrMany, batch_axis: int | None = None, *, allow_unused: bool = False
) -> Any:
    """``d ys / d xs``, of shape ``ys.shape + xs.shape``; for sequences, tuples indexed ``[y][x]``.

    With ``batch_axis=0`` each sample must depend on its own inputs alone, and the batch axis comes
    once: ``[B, M]`` and ``[B, N]`` give ``[B, M, N]``. An input that no output was computed from
    raises ValueError, or gives zeros with ``allow_unused``.
    """
    batched, inputs = _is_batched("jacobian", batch_axis), as_tensors("jacobian", "xs", xs)
    outputs = as_tensors("jacobian", "ys", ys)
    if not allow_unused:
        _require_connected("jacobian", outputs, inputs)
    return _like(ys, [_like(xs, _jacobians("jacobian", y, inputs, batched)) for y in outputs])


def hessian(
    ys: Tensor, xs: TensorOrMany, batch_axis: int | None = None, *, allow_unused: bool = False
) -> Any:
    """The second derivatives of one number, or with ``batch_axis=0`` of one for each sample.

    Its shape is ``xs.shape + xs.shape``; for a sequence, tuples indexed ``[x][x]``. An input that
    ``ys`` was not computed from raises ValueError, or gives zeros with ``allow_unused``.
    """
    batched, inputs = _is_batched("hessian", batch_axis), as_tensors("hessian", "xs", xs)
    if not isinstance(ys, Tensor):
        raise TypeError(f"hessian: ys must be a Tensor, got {type(ys).__name__}")
    if math.prod(ys._layout.shape[batched:]) != 1:
        raise ValueError(f"hessian: ys must hold one number a sample, got shape {ys.shape}")
    if not allow_unused:
        _require_connected("hessian", [ys], inputs)
    with GradMode(True):
        slopes = _jacobians("hessian", ys._reshaped(ys._layout.shape[:batched]), inputs, batched)
    return _like(xs, [_like(xs, _jacobians("hessian", y, inputs, batched)) for y in slopes])


def _traced(
    caller: str, func: Callable[..., Any], xs: TensorOrMany
) -> tuple[list[Tensor], Any, list[Tensor]]:
    """Each argument becomes a tensor of its own, so that only paths through it count."""
    inputs = [x.clone() for x in as_tensors(caller, "xs", xs)]
    with GradMode(True):
        for x in inputs:
            if not (x.is_floating_point() or x.is_complex()):
                raise TypeError(f"{caller}: a tensor of dtype {x.dtype.name} has no gradient")
            x.stop_gradient = False
        result = func(*[x.clone() for x in inputs])
    return inputs, result, as_tensors(caller, "the result of func", result)


def _vectors(caller: str, v: TensorOrMany | None, like: list[Tensor]) -> list[Tensor]:
    if v is None:
        return [filled(x._layout.dense(), 1) for x in like]
    vectors = as_tensors(caller, "v", v)
    expected, found = ([list(x._layout.shape) for x in each] for each in (like, vectors))
    if found != expected:
        raise ValueError(f"{caller}: v must have shapes {expected}, got {found}")
    return vectors


def vjp(
    func: Callable[..., Any], xs: TensorOrMany, v: TensorOrMany | None = None
) -> tuple[Any, Any]:
    """``func(*xs)``, and ``v`` times its Jacobian. ``v`` is like the result; ones by default."""
    inputs, result, outputs = _traced("vjp", func, xs)
    return result, _like(
        xs, pull_back(outputs, inputs, _vectors("vjp", v, outputs), is_recording())
    )


def jvp(
    func: Callable[..., Any], xs: TensorOrMany, v: TensorOrMany | None = None
) -> tuple[Any, Any]:
    """``func(*xs)``, and its Jacobian times ``v``. ``v`` is like ``xs``, and ones by default."""
    inputs, result, outputs = _traced("jvp", func, xs)
    vectors = _vectors("jvp", v, inputs)
    # A backward pass is linear in its weights, and its own backward pass is the transpose.
    weights = list(map(_zeros_like, outputs))
    for weight in weights:
        weight.stop_gradient = not (weight.is_floating_point() or weight.is_complex())
    slopes = pull_back(outputs, inputs, weights, create_graph=True)
    return result, _like(result, pull_back(slopes, weights, vectors, is_recording()))
