"""Decompositions on the host, by NumPy's LAPACK, and the two routines that NumPy lacks."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.core.host import on_host
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.primitive import Op, Scalars, Tensors
from numbagrad.dispatch.running import on_one_place, run

Array = NDArray[Any]

_WIDENED_FREELY = 32  # rows or columns up to which double precision takes hardly longer

# BLAS's thread count belongs to the process, so one caller at a time may change it.
_turn = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_turn.release
    )


@functools.cache
def _blas_libraries() -> Any:
    import threadpoolctl

    return threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers


def _release_control() -> None:
    """Newer threadpoolctl obeys only the first thread that sets OpenBLAS's count, until this."""
    for library in _blas_libraries():
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread(force=True)
            return


def check_finite(array: Array) -> None:
    if np.count_nonzero(np.isfinite(array)) < array.size:
        raise ValueError("the matrix holds nan or inf")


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
            if max(x._layout.shape, default=0) >= 1 << 31:
                raise ValueError(f"LAPACK takes sizes below 2**31, got shape {x.shape}")
        results = on_host(self.name, self._on_one_thread, *inputs)
        return tuple(results) if len(results) > 1 else results[0]

    def _on_one_thread(self, *arrays: Array) -> tuple[Array, ...]:
        for array in arrays if self.needs_finite else ():
            check_finite(array)
        with _turn, np.errstate(all="ignore"):
            # threadpoolctl's own block describes each library anew, which outlasts a small op.
            counts = [(library, library.get_num_threads()) for library in _blas_libraries()]
            try:
                _release_control()
                for library, _ in counts:
                    library.set_num_threads(1)
                result = self.compute(*arrays)
            except np.linalg.LinAlgError:
                raise ValueError(self.failure) from None
            finally:
                for library, count in counts:
                    library.set_num_threads(count)
                _release_control()
        return result if isinstance(result, tuple) else (result,)


def in_own_precision(routine: str, a: Array, public: Callable[[Array], Any]) -> Any:
    """``public(a)``, by the loop under it if NumPy still has that: it would first widen ``a``."""
    loop = getattr(getattr(np.linalg, "_umath_linalg", None), routine, None)
    if loop is None or min(a.shape[-2:]) <= _WIDENED_FREELY:
        return public(a)
    results = loop(a)
    if np.count_nonzero(np.isnan(results[0])):  # how a loop tells that it failed
        return public(a)
    return results


def substitute(a: Array, b: Array, upper: bool, unit: bool) -> Array:
    """Solve with a triangle of ``a``. Halving keeps the work quadratic for each column."""
    size, step = a.shape[-1], 1 if upper else -1
    if size <= 32:
        # A lower triangle, read backwards, is an upper one, and leaves nothing to eliminate.
        a = np.triu(a[..., ::step, ::step], int(unit))
        a = a + np.eye(size, dtype=a.dtype) if unit else a
        return np.linalg.solve(a, b[..., ::step, :])[..., ::step, :]
    later, sooner = (slice(size // 2), slice(size // 2, None))[::step]
    known = substitute(a[..., sooner, sooner], b[..., sooner, :], upper, unit)
    rest = b[..., later, :] - a[..., later, sooner] @ known
    return np.concatenate([substitute(a[..., later, later], rest, upper, unit), known][::step], -2)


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


def check_pivots(pivots: Array, rows: int) -> None:
    if pivots.size and not 1 <= pivots.min() <= pivots.max() <= rows:
        raise ValueError(f"pivots must be from 1 to {rows}, got {pivots.min()} to {pivots.max()}")


def row_order(pivots: Array, rows: int) -> Array:
    """The original position of each row after the swaps in ``pivots``, which count from 1."""
    check_pivots(pivots, rows)
    *batch, steps = pivots.shape
    order = np.tile(np.arange(rows), (int(np.prod(batch)), 1))
    for k in range(steps):
        _swap_rows(order, k, pivots[..., k].ravel() - 1)
    return order.reshape(*batch, rows)
