"""Decompositions on the host, by NumPy's LAPACK, and the two routines that NumPy lacks."""

from __future__ import annotations

import functools
import os
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.core.host import on_host
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Op, Scalars, Tensors
from numbagrad.dispatch.running import on_one_place, run

Array = NDArray[Any]

# BLAS's thread count belongs to the process, so one caller at a time may change it.
_turn = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_turn.release
    )


@functools.cache
def _blas() -> Any:
    import threadpoolctl

    return threadpoolctl.ThreadpoolController().select(user_api="blas")


class HostOp(Op):
    """An op that NumPy computes. BLAS is held to one thread, since its bits vary with more."""

    failure = "the iteration did not converge"
    needs_finite = False  # iterative routines may never end on nan or inf

    def compute(self, *arrays: Any) -> Any:
        """An array, or a tuple of several."""
        raise NotImplementedError

    def __call__(self, *inputs: Tensor) -> Any:
        return run(self, on_one_place(inputs))

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        for x in inputs:
            if max(x.shape, default=0) >= 1 << 31:
                raise ValueError(f"LAPACK takes sizes below 2**31, got shape {x.shape}")
        results = on_host(self.name, self._on_one_thread, *inputs)
        return tuple(results) if len(results) > 1 else results[0]

    def _on_one_thread(self, *arrays: Array) -> tuple[Array, ...]:
        if self.needs_finite and not all(np.isfinite(array).all() for array in arrays):
            raise ValueError("the matrix holds nan or inf")
        try:
            with _turn, _blas().limit(limits=1), np.errstate(all="ignore"):
                result = self.compute(*arrays)
        except np.linalg.LinAlgError:
            raise ValueError(self.failure) from None
        return result if isinstance(result, tuple) else (result,)


def back_substitute(upper: Array, b: Array) -> Array:
    """Solve an upper-triangular system. Halving keeps the work quadratic for each column."""
    size = upper.shape[-1]
    if size <= 64:  # elimination finds nothing to do, and leaves just the substitution
        return np.linalg.solve(upper, b)
    top, bottom = slice(size // 2), slice(size // 2, None)
    last = back_substitute(upper[..., bottom, bottom], b[..., bottom, :])
    first = back_substitute(upper[..., top, top], b[..., top, :] - upper[..., top, bottom] @ last)
    return np.concatenate([first, last], axis=-2)


def _swap_rows(matrices: Array, row: int, others: Array) -> None:
    every = np.arange(len(matrices))
    matrices[every, row], matrices[every, others] = matrices[every, others], matrices[every, row]


def eliminate(a: Array, pivot: bool) -> tuple[Array, Array, Array]:
    """LAPACK's ``getrf``, by Crout's method: packed factors, pivots, and the first zero pivot."""
    *batch, rows, columns = a.shape
    count, steps = int(np.prod(batch)), min(rows, columns)
    lu = a.reshape(count, rows, columns).astype(np.promote_types(a.dtype, np.float64))
    pivots, info = np.tile(np.arange(steps, dtype=np.int32), (count, 1)), np.zeros(count, np.int32)
    for k in range(steps):
        lu[:, k:, k : k + 1] -= lu[:, k:, :k] @ lu[:, :k, k : k + 1]
        if pivot:
            pivots[:, k] += (abs(lu[:, k:, k].real) + abs(lu[:, k:, k].imag)).argmax(axis=1)
            _swap_rows(lu, k, pivots[:, k])
        lu[:, k : k + 1, k + 1 :] -= lu[:, k : k + 1, :k] @ lu[:, :k, k + 1 :]
        vanishes = lu[:, k, k] == 0
        info[vanishes & (info == 0)] = k + 1
        lu[:, k + 1 :, k] /= np.where(vanishes, 1, lu[:, k, k])[:, None]
    return (
        lu.reshape(a.shape).astype(a.dtype),
        pivots.reshape(*batch, steps) + 1,
        info.reshape(batch),
    )


def row_order(pivots: Array, rows: int) -> Array:
    """The original position of each row after the swaps in ``pivots``, which count from 1."""
    if pivots.size and not 1 <= pivots.min() <= pivots.max() <= rows:
        raise ValueError(f"pivots must be from 1 to {rows}, got {pivots.min()} to {pivots.max()}")
    *batch, steps = pivots.shape
    order = np.tile(np.arange(rows), (int(np.prod(batch)), 1))
    for k in range(steps):
        _swap_rows(order, k, pivots[..., k].ravel() - 1)
    return order.reshape(*batch, rows)
