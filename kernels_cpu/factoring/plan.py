"""Plans a step of a factorisation. How it is cut into tasks never changes a bit of the result.

Small matrices are interleaved if there are enough of them. Up to ``abi.LEAF`` rows, the blocked
kernels of Cholesky, LU and substitution do the very same arithmetic, so the batch may decide.
Those of QR differ, and there the matrix's shape alone does.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any

from kernels_cpu.factoring import abi
from kernels_cpu.factoring.abi import LINE, PANEL, REFLECTORS, Problem, Schedule
from kernels_cpu.runtime import memory, threads
from kernels_cpu.runtime.abi import SCRATCH_BYTES
from kernels_cpu.runtime.launch import bind, stack_words, task_count
from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.runtime.processor import register_bytes
from numbagrad.backend import dtypes
from numbagrad.backend.device import Kernel
from numbagrad.backend.factoring import Factoring, Triangle
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, merge_axes, round_up
from numbagrad.backend.seam import Signature

# These choose between orders of summation: changing one changes results.
_THIN = 4  # right-hand sides
_SMALL_QR = 1024  # elements
_SMALL_QR_TERMS = 16**3

_ROUTINES = "copy", "update", "combine", "dots"
_TINY = 8  # rows for which even a single matrix is quickest in a group
_TERMS_PER_WORK = 4
_SPREAD_TERMS = 1 << 19  # in a step, for it to be worth a launch of its own


def plan_factoring(factoring: Factoring) -> Kernel | None:
    a = factoring.inputs[0]
    if a.dtype not in (dtypes.float32, dtypes.float64):
        return None
    return _PLANNERS[factoring.step](_Plan(factoring))


def _padded(nbytes: int) -> int:
    """An odd number of cache lines, so that rows this far apart share no cache set."""
    return round_up(nbytes, LINE) | LINE


class _Plan:
    """What the planners of all steps do alike."""

    def __init__(self, factoring: Factoring) -> None:
        self.factoring, self.a = factoring, factoring.inputs[0]
        *batch, self.rows, self.columns = self.a.shape
        self.dtype, self.size, self.count = self.a.dtype, self.a.dtype.itemsize, math.prod(batch)
        self.buffers = [*factoring.outputs, *factoring.inputs]
        strides = [byte_strides(x) for x in self.buffers]
        if factoring.step == "log_determinant":
            del strides[0][0]
        self.stack, self.strides = merge_axes(batch, [each[: len(batch)] for each in strides])

    def suits_groups(self, *sizes: int) -> bool:
        """Whether the matrices fill enough lanes to beat the blocked kernel."""
        largest, lanes = max(sizes), LINE // self.size
        return largest <= _TINY or (largest <= abi.LEAF and 4 * self.stack[-1] >= lanes)

    def problem(self, routines: Sequence[str], **fields: int) -> Problem:
        vector_bytes = register_bytes()
        for name in _ROUTINES:
            builder = "factoring.routines_jit", f"build_{name}"
            fields[name] = name in routines and kernel_address(*builder, self.dtype, vector_bytes)
        fields["a_row"], fields["a_column"] = byte_strides(self.a)[-2:]
        outputs, swaps = len(self.factoring.outputs), self.factoring.swaps
        return Problem(outputs=outputs, rows=self.rows, columns=self.columns, swaps=swaps, **fields)

    def in_groups(self, module: str, terms: int, **fields: int) -> Kernel:
        lanes, run = LINE // self.size, self.stack[-1]
        items = self.count // run * ceil_div(run, lanes)
        task_items = ceil_div(items, task_count(items * (terms + 256) * LINE // 2))
        schedule = Schedule(len(self.stack), len(self.buffers), items, task_items)
        function = kernel_address(f"factoring.{module}", "build_groups", self.dtype)
        return self._bound(function, schedule, self.problem(["copy"], **fields))

    def parts(self, terms: int, steps: int, most: int) -> int:
        """Into how many tasks each step of a matrix is cut; 0 if a task has whole matrices."""
        workers = threads.DEFAULT_COUNT
        is_even = workers == 1 or self.count % workers == 0 or self.count > 4 * workers
        if is_even or terms * self.size < 4 * _SPREAD_TERMS * steps or most < 2:
            return 0
        return min(most, 2 * workers + 2)

    def in_steps(
        self,
        kernel: tuple[Hashable, ...],
        problem: Problem,
        terms: int,
        steps: int = 1,
        parts: int = 0,
        fewest_parts: int = 2,
        workspace: int = 0,
        is_shared: bool = False,
    ) -> Kernel:
        """``workspace`` is in bytes. If it ``is_shared``, all parts and steps have the same one."""
        module, *variant = kernel
        function = kernel_address(f"factoring.{module}", "build", self.dtype, *variant)
        worthwhile = task_count(self.count * (terms // _TERMS_PER_WORK + 256 * problem.rows))
        task_items = 1 if parts else ceil_div(self.count, worthwhile)
        sharers = parts if parts and is_shared else 1
        fits = sharers == 1 and workspace <= SCRATCH_BYTES - abi.PACKING_BYTES
        schedule = Schedule(
            *(len(self.stack), len(self.buffers), self.count, task_items, steps),
            *(parts or fewest_parts, parts > 0, 0 if fits else round_up(workspace, LINE), sharers),
        )
        return self._bound(function, schedule, problem, worthwhile > 1)

    def _bound(
        self, function: int, schedule: Schedule, problem: Problem, lengthy: bool | None = None
    ) -> Kernel:
        tasks = ceil_div(schedule.items, schedule.task_items)
        tasks *= schedule.parts if schedule.spread else 1
        buffers, written = [*self.buffers], [*range(len(self.factoring.outputs))]
        nbytes = tasks // schedule.sharers * schedule.slot
        if nbytes:
            written.append(len(buffers))
            buffers.append(self.a.dense((nbytes,), dtypes.uint8))
        updated, scalars = (written, [dtypes.int64]) if schedule.spread else ([], [])
        signature = Signature(self.factoring.step, buffers, written, updated, scalars)
        job = [*schedule, *problem, *stack_words(self.stack, self.strides)]
        kernel = bind(function, job, tasks, signature, lengthy or None)
        if not (nbytes or schedule.spread):
            return kernel
        steps = [(step,) for step in range(schedule.steps)] if schedule.spread else [()]

        def launch(*arguments: Any) -> None:
            workspace = (memory.allocate(nbytes), 0) if nbytes else ()
            for step in steps:
                kernel(*arguments, *workspace, *step)

        return launch


def _plan_cholesky(plan: _Plan) -> Kernel:
    n = plan.rows
    terms, steps = n**3 // 6 + n * n, ceil_div(n, PANEL)
    if plan.suits_groups(n):
        return plan.in_groups("cholesky_jit", terms)
    problem = plan.problem(["copy", "update", "combine"])
    return plan.in_steps(("cholesky_jit",), problem, terms, steps, plan.parts(terms, steps, steps))


def _plan_lu(plan: _Plan) -> Kernel:
    m, n = plan.rows, plan.columns
    terms, steps = m * n * (min(m, n) + 3) // 3, ceil_div(min(m, n), PANEL) + 1
    if plan.suits_groups(m, n):
        return plan.in_groups("lu_jit", terms)
    problem = plan.problem(["copy", "update", "combine"], pitch=_padded(m * plan.size))
    parts, workspace = plan.parts(terms, steps, ceil_div(n, PANEL)), min(n, PANEL) * problem.pitch
    return plan.in_steps(("lu_jit",), problem, terms, steps, parts, workspace=workspace)


def _plan_qr(plan: _Plan) -> Kernel:
    (r, *q), m, n = plan.factoring.outputs, plan.rows, plan.columns
    height, width = r.shape[-2], q[0].shape[-1] if q else 0
    terms = m * (n + width) * min(m, n)
    if m * max(m if height > n else 0, n) <= _SMALL_QR and m * n * min(m, n) <= _SMALL_QR_TERMS:
        return plan.in_groups("qr_jit", terms, width=width, height=height)
    pitch, strips = _padded(m * plan.size), ceil_div(n, REFLECTORS)
    panels, broadest = ceil_div(min(m, n), REFLECTORS), min(REFLECTORS, max(n, width))
    parts = plan.parts(terms, panels + 1, ceil_div(max(n, width), REFLECTORS))
    slots = strips + 1 + min(parts or 2, ceil_div(width, REFLECTORS))
    workspace = panels * REFLECTORS**2 * plan.size + slots * broadest * pitch
    problem = plan.problem(_ROUTINES, width=width, height=height, pitch=pitch)
    return plan.in_steps(
        ("qr_jit",), problem, terms, panels + 1, parts, workspace=workspace, is_shared=True
    )


def _bits(triangles: Sequence[Triangle]) -> int:
    codes = (
        abi.PRESENT + abi.UPPER * upper + abi.UNIT * unit + abi.TRANSPOSED * transposed
        for upper, unit, transposed in triangles
    )
    return sum(code << at * abi.TRIANGLE_BITS for at, code in enumerate(codes))


def _pivots(pivots: Layout) -> dict[str, int]:
    return {"pivots": pivots.shape[-1], "pivot_step": byte_strides(pivots)[-1]}


def _plan_substitution(plan: _Plan) -> Kernel:
    factoring, size = plan.factoring, plan.size
    n, width = factoring.outputs[0].shape[-2:]
    fields = {"width": width, "triangles": _bits(factoring.triangles)}
    if not factoring.identity:
        b_row, b_column = byte_strides(factoring.inputs[1])[-2:]
        fields |= {"has_b": True, "b_row": b_row, "b_column": b_column}
    if factoring.swaps:
        fields |= _pivots(factoring.inputs[-1])
    terms = n * width + n * n * (width + 2) * len(factoring.triangles) // 2
    if plan.suits_groups(n, width):
        return plan.in_groups("substitute_jit", terms, **fields)
    if width <= _THIN and n > abi.LEAF and 1 in plan.a.strides[-2:]:
        pitch = _padded(n * size)
        problem = plan.problem(["copy", "combine", "dots"], strip=width, pitch=pitch, **fields)
        kernel, workspace = ("substitute_jit", True), width * pitch
        return plan.in_steps(kernel, problem, 4 * terms, fewest_parts=1, workspace=workspace)
    tile = 2 * LINE // size
    parts = plan.parts(terms, 1, ceil_div(width, tile))
    strips = ceil_div(width * size, abi.STRIP_BYTES)
    strips = round_up(strips, threads.DEFAULT_COUNT) if parts else strips
    strip = min(round_up(ceil_div(width, strips), tile), width)
    pitch = _padded(strip * size)
    problem = plan.problem(["copy", "update", "combine"], strip=strip, pitch=pitch, **fields)
    parts = parts and min(ceil_div(width, strip), 8 * threads.DEFAULT_COUNT)
    return plan.in_steps(("substitute_jit", False), problem, terms, 1, parts, 1, n * pitch)


def _plan_determinant(plan: _Plan) -> Kernel:
    second = plan.count * plan.size * (plan.factoring.step == "log_determinant")
    pivots = _pivots(plan.factoring.inputs[1])
    return plan.in_groups("determinant_jit", 32 * plan.rows, second=second, **pivots)


_PLANNERS = {
    "cholesky": _plan_cholesky,
    "lu": _plan_lu,
    "qr": _plan_qr,
    "substitute": _plan_substitution,
    "determinant": _plan_determinant,
    "log_determinant": _plan_determinant,
}
