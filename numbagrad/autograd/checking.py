"""Testing gradients against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.autograd.backward_mode import as_tensors
from numbagrad.autograd.functional import pull_back
from numbagrad.backend.dtypes import Kind, complex128, float64
from numbagrad.core.host import from_host
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import GradMode

Function = Callable[[list[Tensor]], list[Tensor]]


def gradcheck(
    func: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    *,
    order: int = 1,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-4,
    raise_exception: bool = True,
) -> bool:
    """Whether the derivatives of ``func(*inputs)``, up to ``order``, match central differences.

    Each input with ``stop_gradient=False`` is checked, and must be float64 or complex128. The
    outputs get fixed random weights. A mismatch raises AssertionError and says where it is, unless
    ``raise_exception`` is false. The inputs and their ``.grad`` are left alone.
    """
    args = [inputs] if isinstance(inputs, Tensor) else list(inputs)
    checked = [at for at, x in enumerate(args) if isinstance(x, Tensor) and not x.stop_gradient]
    if not checked:
        raise ValueError("gradcheck: no input has stop_gradient=False")
    if order < 1 or not eps > 0:
        raise ValueError(f"gradcheck: order and eps must be positive, got {order} and {eps}")
    for at in checked:
        if args[at].dtype not in (float64, complex128):
            raise TypeError(
                f"gradcheck: input {at} must be float64 or complex128, got {args[at].dtype.name}"
            )

    def outputs(xs: list[Tensor]) -> list[Tensor]:
        given = dict(zip(checked, xs, strict=True))
        result = func(*[given[at].clone() if at in given else x for at, x in enumerate(args)])
        ys = [
            y for y in as_tensors("gradcheck", "the result", result) if y.dtype.kind >= Kind.FLOAT
        ]
        if not ys:
            raise ValueError("gradcheck: func returned nothing that can have a gradient")
        return ys

    function: Function = outputs
    points = [args[at] for at in checked]
    with GradMode(True):
        for level in range(1, order + 1):
            # An op may take a faster way when no graph is made, and that is the one in common use.
            slopes = _slopes_of(function, level, create_graph=False)
            for which, found in enumerate(slopes(_leaves(points))):
                actual, expected = found.numpy(), _differences(function, level, points, which, eps)
                wrong = np.argwhere(~np.isclose(actual, expected, rtol, atol))
                if len(wrong) and raise_exception:
                    where = tuple(wrong[0].tolist())
                    raise AssertionError(
                        f"gradcheck: order {level}, input {checked[which]} at {list(where)}: found "
                        f"{actual[where]}, but finite differences give {expected[where]}"
                    )
                if len(wrong):
                    return False
            function = _slopes_of(function, level, create_graph=True)
    return True


def _leaves(points: list[Tensor], which: int = -1, values: Any = None) -> list[Tensor]:
    leaves = [
        from_host(values, x.dtype, x._layout.device) if at == which else x.detach()
        for at, x in enumerate(points)
    ]
    for leaf in leaves:
        leaf.stop_gradient = False
    return leaves


def _weights(ys: list[Tensor], seed: int) -> list[NDArray[Any]]:
    rng = np.random.default_rng(seed)
    draws = [rng.standard_normal((2, *y._layout.shape)) for y in ys]
    return [re + 1j * im if y.is_complex() else re for y, (re, im) in zip(ys, draws, strict=True)]


def _slopes_of(function: Function, seed: int, create_graph: bool) -> Function:
    def slopes(xs: list[Tensor]) -> list[Tensor]:
        ys = function(xs)
        pairs = zip(_weights(ys, seed), ys, strict=True)
        weights = [from_host(w, y.dtype, y._layout.device) for w, y in pairs]
        return pull_back(ys, xs, weights, create_graph)

    return slopes


def _differences(
    function: Function, seed: int, points: list[Tensor], which: int, eps: float
) -> NDArray[Any]:
    centre = points[which].numpy()

    def weighted(at: tuple[int, ...], step: complex) -> float:
        moved = centre.copy()
        moved[at] += step
        ys = function(_leaves(points, which, moved))
        return float(
            sum(np.vdot(w, y.numpy()).real for w, y in zip(_weights(ys, seed), ys, strict=True))
        )

    slopes = np.zeros_like(centre)
    for at in np.ndindex(centre.shape):
        for unit in (1, 1j) if points[which].is_complex() else (1,):
            slopes[at] += unit * (weighted(at, unit * eps) - weighted(at, -unit * eps)) / (2 * eps)
    return slopes
