"""Plans the products with bags of rows."""

from __future__ import annotations

from kernels_cuda.codegen.geometry import BLOCK, WARP, WIDE_BYTES, Axis, axis_words, log2_ceil
from kernels_cuda.driver.binding import bind
from kernels_cuda.driver.context import Context
from kernels_cuda.driver.launch import load
from kernels_cuda.driver.recipe import Recipe
from numbagrad.backend.bags import Bags, Factor, bag_programs
from numbagrad.backend.device import Kernel
from numbagrad.backend.dtypes import DType
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import ceil_div
from numbagrad.backend.seam import Signature

_BUILDERS = {Factor.TABLE: "spread", Factor.SAMPLES: "sums", Factor.WEIGHTS: "dots"}


def bag_recipe(wanted: Factor, dtype: DType) -> Recipe:
    arguments = bag_programs(dtype, Formula.lower), WIDE_BYTES // dtype.itemsize
    return Recipe("kernels_cuda.rows.bags_jit", _BUILDERS[wanted], arguments)


def plan_bags(context: Context, bags: Bags) -> Kernel | None:
    if not bags.weighted:  # a fill and a scatter do as well, with no search for each row
        return None
    (height, width), (samples, bag), dtype = bags.table.shape, bags.rows.shape, bags.table.dtype
    output, lanes = bags.operands[0], WIDE_BYTES // dtype.itemsize
    across, down = ceil_div(width, lanes), output.shape[0]
    if bags.wanted is Factor.WEIGHTS:
        across, down = min(1 << log2_ceil(across), WARP), output.size
    # A thread's coordinates are its row of the output, or its term, and its first column.
    threads = [Axis(across, [0, lanes]), Axis(down, [1, 0])]
    terms = [Axis(bag, [0]), Axis(samples, [1])]  # from a term to its sample
    constants = [height, width, samples * bag, bag, *axis_words(threads), *axis_words(terms)]
    function = load(context, bag_recipe(bags.wanted, dtype))
    return bind(
        function.launcher(ceil_div(across * down, BLOCK), BLOCK, constants),
        Signature("bags", bags.operands),
    )
