"""Ops that run on a device's factoring kernels where it has them, and on the host elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from numbagrad.backend import seam
from numbagrad.backend.dtypes import DType, Kind, int32
from numbagrad.backend.factoring import Factoring
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import memoised
from numbagrad.core.host import item
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Scalars, Tensors
from numbagrad.primitives.linalg.lapack import HostOp
from numbagrad.primitives.linalg.matrices import transposed

Launch = Callable[[Tensors, Scalars], Any]


def planned(factoring: Factoring) -> Launch | None:
    """None if it is left to the host."""
    operands = (*factoring.outputs, *factoring.inputs)
    if not all(x.size and max(x.shape, default=0) < 1 << 30 for x in operands):
        return None
    kernel = operands[0].device.plan_factoring(factoring)
    return kernel and launcher(kernel, factoring.outputs, len(factoring.inputs))


def has_fault(info: Tensor) -> bool:
    if info._layout.size == 1:
        return bool(item(info))
    found = np.empty(info._layout.shape, np.int32)
    seam.download(info._storage, 0, info._layout, found)
    return bool(np.count_nonzero(found))


class KernelOp(HostOp):
    """``launch`` is its kernel, if it has one, whose inputs may be just some of the op's."""

    launch: Launch | None = None

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        if self.launch is None:
            return super().forward(inputs, scalars)
        return self.on_device(self.launch, inputs)

    def on_device(self, launch: Launch, inputs: Tensors) -> Any:
        return launch(inputs, ())


@memoised
def plan_lu(pivot: bool, a: Layout) -> Launch | None:
    *batch, rows, columns = a.shape
    outputs = a.dense(), a.dense((*batch, min(rows, columns)), int32), a.dense((*batch,), int32)
    return planned(Factoring("lu", outputs, (a,), pivot))


@memoised
def plan_qr(mode: str, a: Layout) -> Launch | None:
    """It gives ``R`` and then ``Q``; in mode ``"r"``, only ``R``."""
    *batch, rows, columns = a.shape
    inner = rows if mode == "complete" else min(rows, columns)
    outputs = a.dense((*batch, inner, columns)), a.dense((*batch, rows, inner))
    return planned(Factoring("qr", outputs[: 1 if mode == "r" else 2], (a,)))


def tall_qr(x: Tensor, mode: str, dtype: DType) -> Any:
    """Of ``x`` or, if that is wide, its transpose, as constants; or None if there is no kernel."""
    if x._layout.dtype.kind is not Kind.FLOAT:
        return None
    x = x.detach().astype(dtype)
    x = transposed(x) if x.shape[-2] < x.shape[-1] else x
    launch = plan_qr(mode, x._layout)
    return launch and launch((x,), ())


def lu_factors(a: Tensor) -> Sequence[Tensor]:
    """The packed factors and the pivots, as constants; or nothing, if there is no kernel.

    An op takes them as further inputs after ``a``, which is then there for its gradient alone.
    """
    launch = plan_lu(True, a._layout)
    return launch((a,), ())[:2] if launch else ()
