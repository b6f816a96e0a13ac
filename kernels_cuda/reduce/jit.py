"""One pass of a reduction, in an order that is fixed by the plan.

The threads of a team take turns along the reduced axis. Each combines short runs of values and
carries them into a total, and the team then merges its totals in a butterfly. A thread's lanes lie
along a row, and are folded into one total, or across columns, and have a total each.
"""

from __future__ import annotations

from typing import Any

from numba import cuda

from kernels_cuda.codegen import packs
from kernels_cuda.codegen.geometry import BLOCK, WARP, ReduceJob
from kernels_cuda.codegen.native import (
    Native,
    advance,
    axes_type,
    device_function,
    kernel,
    locate,
    record_type,
    words,
)
from kernels_cuda.codegen.packs import function_of, shuffle_xor
from numbagrad.backend.reducers import Reduction

RUN = 8  # values that a lane combines before they join the wider total; an even number


def thread_reducer(reduction: Reduction, lanes: int, along_rows: bool) -> Native:
    """One thread's total, of the loads at ``position`` and then every ``stride`` until ``stop``."""
    kept = 1 if along_rows else lanes
    index_step = int(along_rows)
    fetch, evaluate = packs.fetcher(reduction.value, lanes), packs.evaluator(reduction.value, lanes)
    start_run = function_of(reduction.start_run, lanes)
    combine, fold = function_of(reduction.combine, lanes), packs.folder(reduction.combine, kept)
    start_total, carry = (
        function_of(reduction.start_total, kept),
        function_of(reduction.carry, kept),
    )
    mask = packs.masker(reduction.value.outputs[0])

    def thread_total(
        inputs: Native,
        along: Native,
        across: Native,
        scalars: Native,
        position: int,
        stride: int,
        stop: int,
        columns: int,
    ) -> Native:
        total, steps = start_total(), along if along_rows else across
        while position < stop:
            run, run_stop = start_run(), min(position + RUN * stride, stop)
            while position < run_stop:
                # One load at a time would not keep memory busy. An odd one out is fetched twice.
                later = position + stride if position + stride < stop else position
                count = stop - position if along_rows else columns
                later_count = stop - later if along_rows else columns
                first = fetch(advance(inputs, along, position), steps, count)
                second = fetch(advance(inputs, along, later), steps, later_count)
                values = evaluate(first, scalars, position, index_step)[0]
                run = combine(run, mask(values, count, start_run()) if along_rows else values)
                values = evaluate(second, scalars, later, index_step)[0]
                run = combine(run, mask(values, later_count * (later != position), start_run()))
                position += 2 * stride
            total = carry(total, fold(run))
        return total

    return device_function(thread_total)


def team_merger(reduction: Reduction, lanes: int) -> Native:
    """Gives each thread its team's total. The whole block must call it.

    A team's threads are ``width`` apart, within an aligned group of ``group_size``.
    """
    merge = function_of(reduction.merge, lanes)
    board = packs.SharedArray("totals", reduction.merge.outputs[0], BLOCK * lanes)
    read, write = board.reader(lanes), board.writer()

    def team_total(total: Native, width: int, group_size: int) -> Native:
        thread, distance = cuda.threadIdx.x, group_size >> 1
        while distance >= WARP:
            write(thread * lanes, total)
            cuda.syncthreads()
            total = merge(total, read((thread ^ distance) * lanes))
            cuda.syncthreads()
            distance >>= 1
        while distance >= width:
            total = merge(total, shuffle_xor(total, distance))
            distance >>= 1
        return total

    return device_function(team_total)


def reduce(reduction: Reduction, lanes: int, along_rows: bool) -> tuple[Any, list[Any]]:
    """The coordinates are the output, the inputs, and the group's first column and first row."""
    count, [dtype] = len(reduction.value.tensors), reduction.finish.outputs
    kept, rows_per_load = (1, lanes) if along_rows else (lanes, 1)
    thread_total = thread_reducer(reduction, lanes, along_rows)
    team_total = team_merger(reduction, kept)
    finish, store = function_of(reduction.finish, kept), packs.storer(dtype, kept)
    size = dtype.itemsize

    def one_pass(
        addresses: Native, scalars: Native, job: ReduceJob, along: Native, across: Native, axes: Any
    ) -> None:
        thread, group_bits = cuda.grid(1), job.width_bits + job.team_bits
        width, team = 1 << job.width_bits, 1 << job.team_bits
        group, member = thread >> group_bits, thread >> job.width_bits & team - 1
        column = 0 if along_rows else (thread & width - 1) * lanes
        places = locate(addresses, axes, group)
        columns, start = job.inner - places[-2] - column, places[-1]
        # A thread without work stays, because the others wait for it when they merge.
        has_work = group < job.groups and columns > 0
        stop = min(start + job.segment, job.length) if has_work else 0
        inputs = advance(places[1:-2], across, column)
        position, stride = start + member * rows_per_load, team * rows_per_load
        total = thread_total(inputs, along, across, scalars, position, stride, stop, columns)
        total = team_total(total, width, 1 << group_bits)
        if has_work and member == 0:
            store(places[0] + column * size, columns, finish(total, job.divisor))

    dynamic = [words(1 + count), packs.scalars_type(reduction.value)]
    planned = [record_type(ReduceJob), words(count), words(count), axes_type(3, count + 3)]
    return kernel(one_pass), dynamic + planned
