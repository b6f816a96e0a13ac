"""The host's time for small GPU ops, against a driver that does nothing. Needs no GPU."""

from __future__ import annotations

import argparse
import statistics
import sys

from bench import report
from bench.cases import Expression, Input
from bench.libraries import OURS
from bench.worker import Worker
from tests import emulator

_ADD_TARGET = 6e-6
_ROUNDS = 7
_TURN_SECONDS = 0.1

_PLAIN, _LEAF, _MATRIX = Input((16,)), Input((16,), requires_grad=True), Input((16, 16))
_ADD = Expression("add", "a + b", {"a": _PLAIN, "b": _PLAIN})
_CASES = (
    _ADD,
    Expression("recorded multiply", "a * b", {"a": _LEAF, "b": _LEAF}),
    Expression("sum", "a.sum()", {"a": _PLAIN}),
    Expression("matmul", "a @ b", {"a": _MATRIX, "b": _MATRIX}),
)


def main() -> None:
    argparse.ArgumentParser(prog="python -m bench.gpu_host_time", description=__doc__).parse_args()
    if reason := emulator.install(null=True):
        sys.exit(reason)
    with Worker(OURS, "gpu", threads=1) as worker:
        for case in _CASES:
            worker.prepare(case).result()
            seconds = statistics.median(worker.take_turn(_TURN_SECONDS) for _ in range(_ROUNDS))
            line = f"{case.name:<20}{report.duration(seconds):>10}"
            if case is _ADD:
                verdict = report.VERDICTS[seconds <= _ADD_TARGET]
                line += f"   target, at most {report.duration(_ADD_TARGET)}: {verdict}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
