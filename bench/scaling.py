"""How the time of a step changes with threads, beside a busy process, and with the batch.

With ``--growth``: where the time or memory of an op grows faster than its job. The exit status is
then 1 if there is such a place.
"""

from __future__ import annotations

import argparse
import contextlib
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace

from bench import contest, kernels, machine, suite
from bench.cases import Timed
from bench.libraries import OURS
from bench.training import Training
from bench.worker import Worker, configure_children, in_fresh_process

_ROUNDS, _TURN_SECONDS = 15, 0.1
_COLUMNS = {
    "one": "One thread",
    "best": "The same, in their best turns",
    "busy": "Beside a busy process",
    "larger": "10x batch",
}


@contextlib.contextmanager
def busy_process() -> Iterator[None]:
    spin = "print(flush=True)\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            process.stdout.readline()
            yield
        finally:
            process.kill()


def ratios(case: Timed, workers: dict[str, Worker]) -> dict[str, float]:
    """Each setting's time over that of all threads on a quiet machine."""
    cases = dict.fromkeys(("quiet", "one"), case)
    if isinstance(case, Training):
        cases["larger"] = Training(replace(case.model, batch=10 * case.model.batch))
    for name, each in cases.items():
        workers[name].prepare(each).result()

    def turn(name: str) -> float:
        with busy_process() if name == "busy" else contextlib.nullcontext():
            return workers["quiet" if name == "busy" else name].take_turn(_TURN_SECONDS)

    times = contest.in_turns([*cases, "busy"], _ROUNDS, turn)
    pairs = {name: zip(each, times["quiet"], strict=True) for name, each in times.items()}
    medians = {name: statistics.median(a / b for a, b in each) for name, each in pairs.items()}
    # On a shared host, a neighbour is likelier to slow one of several cores than a single one.
    return medians | {"best": min(times["one"]) / min(times["quiet"])}


def report_steps() -> None:
    cores, workers = machine.usable_cores(), {}
    cases = [*map(Training, suite.models()), kernels.product((2048, 2048), (2048, 2048))]
    print(f"| Time over that on {cores} threads | {' | '.join(_COLUMNS.values())} |")
    print("|---" * (1 + len(_COLUMNS)) + "|")
    with contextlib.ExitStack() as stack:
        for name, threads in {"quiet": cores, "larger": cores, "one": 1}.items():
            configure_children(threads)
            workers[name] = stack.enter_context(Worker(OURS, "cpu", threads))
        for case in cases:
            found = ratios(case, workers)
            cells = [f"{found[x]:.2f}" if x in found else "" for x in _COLUMNS]
            print("|", " | ".join([case.name, *cells]), "|", flush=True)


def report_growth(names: list[str]) -> int:
    """The number of faults. Libraries are loaded only after their threads have been set."""
    from bench import growth
    from bench.growth_cases import FAMILIES

    if unknown := set(names) - {family.name for family in FAMILIES}:
        sys.exit(f"no such family: {', '.join(sorted(unknown))}")
    return growth.report([family for family in FAMILIES if family.name in names or not names])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scaling", description=__doc__)
    parser.add_argument("--growth", nargs="*", metavar="FAMILY", help="default: every family")
    names = parser.parse_args().growth
    if names is None:
        report_steps()
    else:
        configure_children(1)
        sys.exit(bool(in_fresh_process(report_growth, names)))


if __name__ == "__main__":
    main()
