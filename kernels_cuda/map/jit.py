"""The loop of a map. Each thread takes a chunk of a row at a time: 16 bytes, where it can."""

from __future__ import annotations

from typing import Any

from numba import cuda
from numba.cuda import types

from kernels_cuda.codegen.native import Native, axes_type, kernel, locate, words
from kernels_cuda.codegen.packs import evaluator, fetcher, scalars_type, scatterer
from numbagrad.backend.lowering import Program


def pointwise(program: Program, lanes: int, rank: int) -> tuple[Any, list[Any]]:
    """The coordinates are the outputs, the inputs, the formula's index and the column."""
    operands = len(program.outputs) + len(program.tensors)
    fetch = fetcher(program, lanes, first=len(program.outputs))
    evaluate, scatter = evaluator(program, lanes), scatterer(program, lanes)

    def loop(
        addresses: Native, scalars: Native, chunks: int, columns: int, steps: Native, axes: Native
    ) -> None:
        chunk = cuda.grid(1)
        while chunk < chunks:
            places = locate(addresses, axes, chunk)
            count = columns - places[-1]
            if count > 0:  # the last strip of a transposition may overhang the rows
                results = evaluate(fetch(places, steps, count), scalars, places[-2], steps[-1])
                scatter(places, steps, count, results)
            chunk += cuda.gridsize(1)

    dynamic = [words(operands), scalars_type(program)]
    planned = [types.int64, types.int64, words(operands + 1), axes_type(rank, operands + 2)]
    return kernel(loop), dynamic + planned
