"""Chooses how to multiply matrices. For floats the choice never changes a bit of the result."""

from __future__ import annotations

import functools

from kernels_cpu.map.plan import plan_map
from kernels_cpu.matmul.complex_parts import plan_complex_matmul
from kernels_cpu.matmul.deep import plan_deep_matmul
from kernels_cpu.matmul.thin import plan_thin_matmul
from kernels_cpu.matmul.tiled import plan_tiled_matmul
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, Kind, computed_in
from numbagrad.backend.expr import Expr, cast, fma
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.backend.staging import plan_matmul_by_reduction


def plan_matmul(output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel:
    """Beyond the contract, for real floats: the bias may be anything that broadcasts to a matrix
    of the output, and the output may have the dtype that the operands are computed in."""
    if output.dtype.kind is Kind.COMPLEX:
        return plan_complex_matmul(output, a, b, bias)
    if output.dtype.kind is not Kind.FLOAT:
        return plan_matmul_by_reduction(output, a, b, bias)
    if a.shape[-1] == 1:
        return _plan_outer_product(output, a, b, bias)
    special = plan_deep_matmul(output, a, b, bias) or plan_thin_matmul(output, a, b, bias)
    return special or plan_tiled_matmul(output, a, b, bias)


@functools.cache
def _one_term(dtype: DType, result: DType, operands: int) -> Formula:
    def term(*given: Expr) -> Expr:
        a, b, *bias = (cast(x, computed_in(dtype)) for x in given)
        product = fma(a, b, 0)  # as in the tile, where -1 * 0 is +0
        return cast(product + bias[0] if bias else product, result)

    return Formula.trace(term, [dtype] * operands)


def _plan_outer_product(output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel:
    """It only writes, and a map does that in the order of memory."""
    inputs = [x.broadcast_to(output.shape) for x in (a, b, bias) if x is not None]
    return plan_map(_one_term(a.dtype, output.dtype, len(inputs)), [output], inputs)
