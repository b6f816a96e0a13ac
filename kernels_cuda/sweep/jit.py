"""A sweep: a team of threads reads its group once for each step, after the first from cache.

The ``state`` has a pack of one lane for each place. Those of the grouped places hold what the
group shares, and are the same in every thread of the team.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from numba import cuda
from numba.cuda import types

from kernels_cuda.codegen import packs
from kernels_cuda.codegen.emitter import Chunk, ScalarEmitter
from kernels_cuda.codegen.native import (
    WORD,
    Native,
    axes_type,
    device_function,
    emitted,
    kernel,
    locate,
    words,
)
from kernels_cuda.reduce.jit import RUN, team_merger
from numbagrad.backend.llvm import Parts, Value, scalar_type
from numbagrad.backend.sweep import LoweredStep, Places


def _state_type(places: Places) -> Any:
    return types.Tuple([packs.pack_type(dtype, 1) for dtype in places.dtypes])


def _once(places: Places, step: LoweredStep) -> Native:
    @emitted(_state_type(places))
    def apply(builder: Any, state: list[Parts], scalars: Any, walk: Any) -> list[Parts]:
        results = ScalarEmitter(builder).evaluate(
            step.program, [state[x] for x in step.reads], scalars
        )
        written = dict(zip(step.writes, results, strict=True))
        return [written.get(place, pack) for place, pack in enumerate(state)]

    return apply


def _evaluated(
    builder: Any, places: Places, step: LoweredStep, lanes: int, state: Any, *access: Any
) -> list[list[Value]]:
    """Each lane's value, for each of the step's writes. ``access`` is as for ``Chunk.load``."""
    addresses, along, count = access
    chunks = {x: Chunk(places.dtypes[x], lanes) for x in step.reads if not places.grouped[x]}
    fetched = {x: chunk.load(builder, addresses[x], along[x], count) for x, chunk in chunks.items()}
    values = {x: chunk.values(builder, fetched[x]) for x, chunk in chunks.items()}
    results = [
        ScalarEmitter(builder).evaluate(
            step.program, [[values[x][lane]] if x in values else state[x] for x in step.reads]
        )
        for lane in range(lanes)
    ]
    return [[parts[0] for parts in each] for each in zip(*results, strict=True)]


def _storing(places: Places, step: LoweredStep, lanes: int) -> Native:
    @emitted(types.void)
    def store(builder: Any, state: Any, addresses: Parts, along: Parts, count: Value) -> None:
        results = _evaluated(builder, places, step, lanes, state, addresses, along, count)
        for x, values in zip(step.writes, results, strict=True):
            Chunk(places.dtypes[x], lanes).store(builder, addresses[x], along[x], count, values)

    def visit(state: Native, scalars: Native, walk: Native) -> Native:
        starts, axes, along, load, team, loads, length = walk
        while load < loads:
            at = locate(starts, axes, load)
            store(state, at, along, length - at[-1])
            load += team
        return state

    return device_function(visit)


def _reducing(places: Places, step: LoweredStep, lanes: int) -> Native:
    """The step's totals travel together, as the lanes of one pack."""
    reduction, width = step.reduction, len(step.writes)
    assert reduction is not None
    start_run, _, start_total, carry, _, finish = (
        packs.function_of(x, width) for x in reduction[1:]
    )
    team_total = team_merger(reduction, width)

    @emitted(lambda runs, *rest: runs)
    def add(builder: Any, runs: Parts, state: Any, *access: Any) -> Parts:
        emitter, runs = ScalarEmitter(builder), list(runs)
        for at, values in enumerate(_evaluated(builder, places, step, lanes, state, *access)):
            for lane, value in enumerate(values):
                [[new]] = emitter.evaluate(reduction.combine, [[runs[at]], [value]])
                runs[at] = builder.select(
                    builder.icmp_signed("<", WORD(lane), access[2]), new, runs[at]
                )
        return runs

    @emitted(_state_type(places))
    def remember(builder: Any, state: list[Parts], totals: Parts) -> list[Parts]:
        written = dict(zip(step.writes, totals, strict=True))
        return [[written[x]] if x in written else pack for x, pack in enumerate(state)]

    def visit(state: Native, scalars: Native, walk: Native) -> Native:
        starts, axes, along, load, team, loads, length = walk
        totals = start_total()
        while load < loads:
            runs, stop = start_run(), min(load + RUN * team, loads)
            while load < stop:
                at = locate(starts, axes, load)
                runs = add(runs, state, at, along, length - at[-1])
                load += team
            totals = carry(totals, runs)
        return remember(state, finish(team_total(totals, 1, team), 1))

    return device_function(visit)


def _then(first: Native, second: Native) -> Native:
    def both(state: Native, scalars: Native, walk: Native) -> Native:
        return second(first(state, scalars, walk), scalars, walk)

    return device_function(both)


def sweep(places: Places, steps: Sequence[LoweredStep], lanes: int) -> tuple[Any, list[Any]]:
    shared = {x: Chunk(places.dtypes[x], 1) for x in range(places.operands) if places.grouped[x]}

    def planned(step: LoweredStep) -> Native:
        if places.once(step):
            return _once(places, step)
        return (_reducing if step.reduction else _storing)(places, step, lanes)

    run_steps = functools.reduce(_then, map(planned, steps))

    @emitted(_state_type(places))
    def read_shared(builder: Any, starts: Parts) -> list[Parts]:
        state: list[Parts] = [[scalar_type(dtype)(0)] for dtype in places.dtypes]
        for x, chunk in shared.items():
            if x >= places.outputs:
                state[x] = chunk.values(builder, chunk.load(builder, starts[x], WORD(0), WORD(1)))
        return state

    @emitted(types.void)
    def write_shared(builder: Any, starts: Parts, state: list[Parts]) -> None:
        for x, chunk in shared.items():
            if x < places.outputs:
                chunk.store(builder, starts[x], WORD(0), WORD(1), state[x])

    def each_group(
        addresses: Native, scalars: Native, job: Native, along: Native, between: Any, within: Any
    ) -> None:
        groups, team_bits, loads, length = job
        thread, team = cuda.grid(1), 1 << team_bits
        group, member = thread >> team_bits, thread & team - 1
        # A thread without work stays, because the others wait for it when they merge.
        starts = locate(addresses, between, min(group, groups - 1))
        walk = starts, within, along, member, team, loads if group < groups else 0, length
        state = run_steps(read_shared(starts), scalars, walk)
        if group < groups and member == 0:
            write_shared(starts, state)

    count = places.operands
    scalars = packs.scalars_type(max((x.program for x in steps), key=lambda x: len(x.scalars)))
    geometry = [words(4), words(count), axes_type(2, count), axes_type(2, count + 1)]
    return kernel(each_group), [words(count), scalars, *geometry]
