"""Plans the fused forward pass of softmax cross entropy."""

from __future__ import annotations

from kernels_cuda.binding import bind
from kernels_cuda.driver import Context
from kernels_cuda.geometry import BLOCK, WIDE_BYTES
from kernels_cuda.launch import load
from kernels_cuda.recipe import Recipe
from kernels_cuda.reduce import team_bits
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType, computed_in
from numbagrad.backend.formula import Formula
from numbagrad.backend.fused import cross_entropy_programs
from numbagrad.backend.layout import Layout, ceil_div


def cross_entropy_recipe(dtype: DType) -> Recipe:
    """The kernel for logits of this type."""
    programs = cross_entropy_programs(dtype, Formula.lower)
    return Recipe("kernels_cuda.jit.cross_entropy", "cross_entropy", (programs,))


def plan_cross_entropy(context: Context, logits: Layout, labels: Layout) -> Kernel:
    rows, classes = logits.shape
    bits = team_bits(ceil_div(classes * logits.dtype.itemsize, WIDE_BYTES))
    function = load(context, cross_entropy_recipe(logits.dtype))
    launch = function.launcher(ceil_div(rows << bits, BLOCK), BLOCK, [rows, classes, bits])
    output = labels.dense(dtype=computed_in(logits.dtype))
    return bind(launch, [output] * 3 + [logits, labels])
