"""Runs one case on every library: first the check, then the turns."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from pathlib import Path

from bench.agreement import disagreement
from bench.cases import Case, Startup
from bench.libraries import OURS
from bench.summary import Measurement
from bench.worker import Worker

_ROOT = Path(__file__).parents[1]
# pip compiled the peers when it installed them, so a checkout may keep its bytecode too.
_WITH_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}


class Disagreement(Exception):
    """The libraries did not compute the same thing, so their times cannot be compared."""


def measure(case: Case, workers: Sequence[Worker], rounds: int, seconds: float) -> Measurement:
    by_name = {worker.name: worker for worker in workers}
    if isinstance(case, Startup):
        return _measure_startup(case, [name for name in by_name if name in case.arguments], rounds)

    by_name = {name: worker for name, worker in by_name.items() if name not in case.without}
    pending = {name: worker.prepare(case) for name, worker in by_name.items()}
    wait(pending.values())  # if one fails, the others must not run on into the next case
    results = {name: future.result() for name, future in pending.items()}
    ours = results.pop(OURS)
    for peer, theirs in results.items():
        if difference := disagreement(ours, theirs, case.tolerance):
            raise Disagreement(f"{OURS} and {peer} disagree on {difference}")

    times = in_turns(list(by_name), rounds, lambda name: by_name[name].take_turn(seconds))
    return Measurement(case.name, times, case.cost(ours))


def in_turns(
    names: Sequence[str], rounds: int, turn: Callable[[str], float]
) -> dict[str, list[float]]:
    """Interleaved, and each round led by the next name, so that drift falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in names}
    for round_ in range(rounds):
        first = round_ % len(names)
        for name in (*names[first:], *names[:first]):
            times[name].append(turn(name))
    return times


def _measure_startup(case: Startup, names: Sequence[str], rounds: int) -> Measurement:
    def turn(name: str) -> float:
        with tempfile.TemporaryDirectory() as empty:
            cache = {"NUMBA_CACHE_DIR": empty} if case.empty_cache else {}
            return _time_to_first_line(case.arguments[name], os.environ | cache | _WITH_BYTECODE)

    if not case.empty_cache:
        for name in names:
            turn(name)  # fills the caches of kernels, byte code and files
    return Measurement(case.name, in_turns(names, min(rounds, case.max_rounds), turn))


def _time_to_first_line(arguments: Sequence[str], environment: dict[str, str]) -> float:
    """The time that the process then takes to exit is left out."""
    with tempfile.TemporaryFile("w+") as errors:
        command, start = [sys.executable, *arguments], time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, env=environment, cwd=_ROOT
        ) as process:
            assert process.stdout is not None
            process.stdout.readline()
            elapsed = time.perf_counter() - start
            process.communicate()
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read()}")
    return elapsed
