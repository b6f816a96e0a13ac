"""Showing a run's progress, on a terminal or in a log file."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from numbagrad.hapi.callback import Callback, Logs, positive, say

_BAR_WIDTH = 20
_SECONDS_PER_REDRAW = 0.1


def _number(value: Any) -> str:
    if not isinstance(value, float | np.floating):
        return str(value)
    return f"{value:.4f}" if abs(float(value)) > 1e-3 or value == 0 else f"{value:.4e}"


def _duration(seconds: float) -> str:
    if seconds >= 60:
        return f"{seconds // 60:.0f}m{int(seconds % 60):02}s"
    if seconds >= 1:
        return f"{seconds:.0f}s"
    return f"{seconds * 1e3:.0f}ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f}us"


class _Progress:
    """One pass over the data, of ``total`` steps if that is known."""

    def __init__(self, total: int | None, names: Sequence[str], verbose: int, every: int) -> None:
        self._total, self._names, self._verbose, self._every = total, names, verbose, every
        self._on_terminal = sys.stdout is not None and sys.stdout.isatty()
        self._redraws = verbose == 1 and (self._on_terminal or "ipykernel" in sys.modules)
        self.samples = self._steps = self._width = self._last_shown = 0
        self._start = self._batch_end = time.perf_counter()
        self._reading = self._next_redraw = 0.0

    def begin_batch(self) -> None:
        self._reading += time.perf_counter() - self._batch_end

    def end_batch(self, logs: Logs) -> None:
        self._steps += 1
        self.samples += (logs or {}).get("batch_size", 1)
        self._batch_end = now = time.perf_counter()
        if self._steps == self._total:
            return
        if self._redraws and now >= self._next_redraw:
            self._next_redraw = now + _SECONDS_PER_REDRAW
            self._redraw(logs, "")
        elif self._verbose > 1 and self._steps % self._every == 0:
            self._last_shown = self._steps
            say(self._line(logs))

    def finish(self, logs: Logs) -> None:
        if self._redraws:
            self._redraw(logs, "\n")
        elif self._verbose and self._steps != self._last_shown:
            say(self._line(logs))

    def _redraw(self, logs: Logs, end: str) -> None:
        line = self._line(logs).ljust(self._width)
        if self._on_terminal and not end:  # a line that wraps cannot be overwritten
            line = line[: shutil.get_terminal_size().columns - 1]
        self._width = len(line)
        say(f"\r{line}", end)

    def _line(self, logs: Logs) -> str:
        steps, total, elapsed = self._steps, self._total, self._batch_end - self._start
        pace = elapsed / max(steps, 1)
        parts = [f"step {steps:{len(str(total))}}/{total}" if total else f"step {steps}"]
        for name in self._names:
            if logs and name in logs:
                parts.append(f"{name}: {' '.join(map(_number, np.ravel(logs[name])))}")
        if self._redraws and total:
            parts[0] += f" [{'=' * (_BAR_WIDTH * steps // total):.<{_BAR_WIDTH}}]"
            parts += [f"ETA: {_duration(pace * (total - steps))}"] * (steps < total)
        if self._verbose == 3 and elapsed:
            parts.append(f"avg_reader_cost: {self._reading / steps:.5f} sec")
            parts.append(f"avg_batch_cost: {pace - self._reading / steps:.5f} sec")
            parts.append(f"ips: {self.samples / elapsed:.1f} samples/sec")
        return " - ".join([*parts, f"{_duration(pace)}/step"])


class ProgBarLogger(Callback):
    """Prints the loss and the metrics.

    ``verbose`` is 0 for silence; 1 for a bar, of which a log file gets only the last state; 2 for
    a line every ``log_freq`` steps; 3 for those lines with the time spent on reading data.
    """

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        super().__init__()
        if verbose not in (0, 1, 2, 3):
            raise ValueError(f"verbose must be 0, 1, 2 or 3, got {verbose!r}")
        self.log_freq, self.verbose = positive("log_freq", log_freq), verbose

    def _begin(self, heading: str, plan: Logs) -> None:
        if self.verbose:
            say(heading)
        steps, names = (plan or {}).get("steps"), (plan or {}).get("metrics", ())
        self._progress = _Progress(steps, names, self.verbose, self.log_freq)

    def _end(self, kind: str, logs: Logs) -> None:
        self._progress.finish(logs)
        if self.verbose:
            say(f"{kind} samples: {self._progress.samples}")

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._begin(f"Epoch {epoch + 1}/{self.params['epochs']}", self.params)

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        self._progress.finish(logs)

    def on_eval_begin(self, logs: Logs = None) -> None:
        self._begin("Eval begin...", logs)

    def on_eval_end(self, logs: Logs = None) -> None:
        self._end("Eval", logs)

    def on_predict_begin(self, logs: Logs = None) -> None:
        self._begin("Predict begin...", logs)

    def on_predict_end(self, logs: Logs = None) -> None:
        self._end("Predict", logs)

    def on_train_batch_begin(self, step: int, logs: Logs = None) -> None:
        self._progress.begin_batch()

    def on_train_batch_end(self, step: int, logs: Logs = None) -> None:
        self._progress.end_batch(logs)

    on_eval_batch_begin = on_predict_batch_begin = on_train_batch_begin
    on_eval_batch_end = on_predict_batch_end = on_train_batch_end
