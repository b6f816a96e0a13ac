"""The profiler: it follows its schedule, and keeps the latest trace."""

from __future__ import annotations

import enum
import json
import os
import platform
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from numbagrad.core.place import device_at
from numbagrad.dispatch.arguments import as_int, one_of
from numbagrad.profiler.chrome import chrome_trace
from numbagrad.profiler.recorder import Recorder, Trace
from numbagrad.profiler.schedule import ProfilerState, Scheduler, as_scheduler
from numbagrad.profiler.tables import NANOSECONDS, SortedKeys, SummaryView, Tables

Member = TypeVar("Member", bound=enum.Enum)


class ProfilerTarget(enum.Enum):
    """With ``GPU``, an op's time lasts until its queued kernels have run."""

    CPU = 0
    GPU = 1


def _member(what: str, kind: type[Member], given: Any) -> Member:
    if not isinstance(given, kind):
        raise TypeError(f"{what} takes members of {kind.__name__}, got {given!r:.60}")
    return given


class Profiler:
    """Records the ops of all threads between ``start`` and ``stop``, or in a ``with`` block.

    ``scheduler`` chooses among the steps that ``step`` counts: ``(start, end)``, or a function
    from ``make_scheduler``. ``on_trace_ready(profiler)`` is called as each trace ends.
    ``record_shapes`` puts the operands' shapes in the trace. ``profile_memory`` also follows when
    memory is freed, for its peak. ``timer_only`` records nothing but what ``step_info`` needs.
    """

    def __init__(
        self,
        *,
        targets: Iterable[ProfilerTarget] | None = None,
        scheduler: Scheduler | tuple[int, int] | None = None,
        on_trace_ready: Callable[[Profiler], None] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        timer_only: bool = False,
        emit_nvtx: bool = False,
        custom_device_types: Sequence[str] = (),
        with_flops: bool = False,
    ) -> None:
        if emit_nvtx or custom_device_types or with_flops:
            raise ValueError(
                "Profiler: emit_nvtx, custom_device_types and with_flops are not supported"
            )
        if on_trace_ready is not None and not callable(on_trace_ready):
            raise TypeError(
                f"Profiler: on_trace_ready must be callable, got {on_trace_ready!r:.60}"
            )
        chosen = targets or ProfilerTarget
        self.targets = {_member("Profiler: targets", ProfilerTarget, each) for each in chosen}
        self.scheduler, self.on_trace_ready = as_scheduler(scheduler), on_trace_ready
        self.record_shapes, self.profile_memory = record_shapes, profile_memory
        self.timer_only = timer_only
        self.step_num, self.current_state = 0, ProfilerState.CLOSED
        self._recorder: Recorder | None = None
        self._trace: Trace | None = None
        self._follows_a_trace = False  # since `start`
        self._step_began: float | None = None  # None unless it is running
        self._seconds, self._steps, self._samples = 0.0, 0, 0  # since the last `step_info`

    def __enter__(self) -> Profiler:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin the current step."""
        if self._step_began is not None:
            raise RuntimeError("start: this profiler is running already")
        device_at()  # or the first op would be charged with importing the back end
        self._follows_a_trace = False
        self._begin_step()

    def step(self, num_samples: int | None = None) -> None:
        """End a step, which dealt with ``num_samples``, and begin the next."""
        if self._step_began is None:
            raise RuntimeError("step: this profiler is not running; call start()")
        self._samples += 0 if num_samples is None else as_int("step: num_samples", num_samples)
        self._seconds += time.perf_counter() - self._step_began
        self._steps += 1
        self._end_step(last=self.current_state is ProfilerState.RECORD_AND_RETURN)
        self.step_num += 1
        self._begin_step()

    def stop(self) -> None:
        """End the current step, and any trace."""
        if self._recorder is not None and self._follows_a_trace and not self._recorder.trace.spans:
            # The loop's last `step` began this trace, which would hide the one that it ended.
            self._recorder.detach()
            self._recorder = None
        self._end_step(last=True)

    def _begin_step(self) -> None:
        try:
            state = _member("Profiler: the scheduler's result", ProfilerState, self._scheduled())
        except BaseException:
            self._end_trace()
            raise
        if state in (ProfilerState.CLOSED, ProfilerState.READY):
            self._end_trace()
        else:
            waits = ProfilerTarget.GPU in self.targets
            if self._recorder is None:
                self._recorder = Recorder(waits, self.record_shapes, self.profile_memory)
            self._step_span = self._recorder.begin(f"ProfileStep#{self.step_num}", "step")
        self.current_state, self._step_began = state, time.perf_counter()

    def _scheduled(self) -> ProfilerState:
        return ProfilerState.CLOSED if self.timer_only else self.scheduler(self.step_num)

    def _end_step(self, last: bool) -> None:
        self.current_state, self._step_began = ProfilerState.CLOSED, None
        try:
            if self._recorder is not None:
                self._recorder.end(*self._step_span)
        finally:
            if last:
                self._end_trace()

    def _end_trace(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder is not None:
            self._trace, self._follows_a_trace = recorder.finish(), True
            if self.on_trace_ready is not None:
                self.on_trace_ready(self)

    def _latest(self, caller: str) -> Trace:
        if self._trace is None:
            raise RuntimeError(f"{caller}: no trace has ended yet; record some steps, and stop()")
        return self._trace

    def step_info(self, unit: str | None = None) -> str:
        """The mean time and rate of the steps since the last call. ``unit`` names the samples."""
        seconds, steps, samples = self._seconds, self._steps, self._samples
        self._seconds, self._steps, self._samples = 0.0, 0, 0
        if not steps:
            return ""
        rate = (samples or steps) / max(seconds, 1e-9)
        counted = (unit or "samples") if samples else "steps"
        return f" batch_cost: {seconds / steps:.5f} s ips: {rate:.3f} {counted}/s"

    def export(self, path: str | os.PathLike[str] = "", format: str = "json") -> None:
        """Write the latest trace as a JSON file that Perfetto and Chrome open."""
        one_of("export: format", format, ["json"])
        if not os.fspath(path):
            raise ValueError("export: path must name a file")
        text = json.dumps(chrome_trace(self._latest("export")))
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="ascii")

    def summary(
        self,
        sorted_by: SortedKeys = SortedKeys.CPUTotal,
        op_detail: bool = True,
        thread_sep: bool = False,
        time_unit: Literal["s", "ms", "us", "ns"] = "ms",
        views: SummaryView | Sequence[SummaryView] | None = None,
    ) -> None:
        """Print the latest trace as tables: all of them, or those in ``views``.

        ``op_detail`` lists a composite's parts under it, and ``thread_sep`` keeps threads apart.
        """
        key = _member("summary: sorted_by", SortedKeys, sorted_by)
        unit = one_of("summary: time_unit", time_unit, list(NANOSECONDS))
        listed = (
            [*SummaryView] if views is None else views if isinstance(views, Sequence) else [views]
        )
        chosen = [_member("summary: views", SummaryView, view) for view in listed]
        tables = Tables(self._latest("summary"), key, unit, op_detail)
        print("\n\n".join(tables.show(chosen, bool(thread_sep))))


def export_chrome_tracing(
    dir_name: str | os.PathLike[str], worker_name: str | None = None
) -> Callable[[Profiler], None]:
    """An ``on_trace_ready`` that writes each trace to a new file in this folder."""
    Path(dir_name).mkdir(parents=True, exist_ok=True)

    def write(profiler: Profiler) -> None:
        worker = worker_name or f"host_{platform.node()}pid_{os.getpid()}"
        moment = f"{datetime.now():%Y_%m_%d_%H_%M_%S_%f}_step_{profiler.step_num}"
        profiler.export(Path(dir_name, f"{worker}_time_{moment}.paddle_trace.json"))

    return write
