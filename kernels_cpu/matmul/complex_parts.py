"""Plans a complex product as a real one of twice the depth and twice the columns.

A row of A is read as its parts, which lie in turn. The real parts multiply the rows of B, and the
imaginary parts those rows times i.
"""

from __future__ import annotations

import functools

from kernels_cpu.map.plan import plan_map
from numbagrad.backend.device import Kernel, Storage
from numbagrad.backend.dtypes import DType, real_part
from numbagrad.backend.expr import imag, make_complex, real
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.staging import with_copied_operand


def _as_parts(x: Layout) -> Layout:
    """Of a layout whose last axis has no gaps."""
    strides = (*(2 * stride for stride in x.strides[:-1]), 1)
    return Layout(x.device, real_part(x.dtype), (*x.shape[:-1], 2 * x.shape[-1]), strides)


def _once(x: Layout) -> Layout:
    """Less the repeats of its matrices."""
    return x.strided((*x.unbroadcast().shape[:-2], *x.shape[-2:]), x.strides)


@functools.cache
def _with_turned(dtype: DType) -> Formula:
    return Formula.trace(lambda x: (x, make_complex(-imag(x), real(x))), [dtype])


def plan_complex_matmul(output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel:
    batch, source = output.shape[:-2], _once(b)
    doubled = b.dense((*source.shape[:-2], 2 * b.shape[-2], b.shape[-1]))
    every_other = b.strided(source.shape, (*doubled.strides[:-2], 2 * b.shape[-1], 1))
    double = plan_map(_with_turned(b.dtype), [every_other, every_other], [source])
    rows = a if a.strides[-1] == 1 else _once(a).dense().broadcast_to(a.shape)
    factors = _as_parts(rows), _as_parts(doubled.broadcast_to((*batch, *doubled.shape[-2:])))
    multiply = output.device.plan_matmul(_as_parts(output), *factors, bias and _as_parts(bias))
    if rows is not a:
        multiply = with_copied_operand(multiply, 1, _once(a), _once(a).dense())
    allocate, row_bytes = b.device.allocate, b.shape[-1] * b.dtype.itemsize

    def complex_matmul(*args: Storage | int) -> None:
        temporary = allocate(doubled.nbytes)
        double(temporary, 0, temporary, row_bytes, *args[4:6])
        multiply(*args[:4], temporary, 0, *args[6:])

    return complex_matmul
