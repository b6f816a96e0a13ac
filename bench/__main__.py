"""Time the same work on numbagrad and its peers, in turns, after checking that the results agree.

A time is the median over rounds of each turn's median. A ratio is the median of the rounds' ratios,
and above 1 means that numbagrad is faster. The spread is the widest of the libraries' interquartile
ranges over the rounds. The limit is the time that a case's arithmetic or its memory traffic alone
would take at the machine's measured best. The exit status is 1 if results disagree or a case fails;
a missed target is only reported.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench import limits, machine, suite
from bench.libraries import OURS, PEERS, Unavailable
from bench.run import Run
from bench.worker import Worker, configure_children, in_fresh_process

_GPU_TIME_LIMIT = 430  # leaves time for the last case to end within eight minutes


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("--device", choices=("cpu", "gpu"), default="cpu")
    add("--threads", type=positive, default=machine.usable_cores(), help="default: every core")
    add("--peers", nargs="*", choices=PEERS, help="default: both on the CPU, torch on the GPU")
    add("--groups", nargs="+", default=[], metavar="NAME", help="only these groups")
    add("--cases", nargs="+", default=[], metavar="TEXT", help="only cases with this in the name")
    add("--list", action="store_true", help="name the chosen cases, and run nothing")
    add("--rounds", type=positive, default=9, help="turns of each library in each case")
    add("--shrink", type=positive, default=1, help="divide every axis by this, for a smoke test")
    add("--time-limit", type=positive, help=f"seconds; default on the GPU: {_GPU_TIME_LIMIT}")
    add("--json", type=Path, metavar="PATH", help="default: bench/results-DEVICE.json")
    return parser


def start_workers(args: argparse.Namespace, stack: contextlib.ExitStack) -> list[Worker]:
    configure_children(args.threads)
    usual = ("torch",) if args.device == "gpu" else PEERS
    workers = []
    for name in dict.fromkeys((OURS, *(usual if args.peers is None else args.peers))):
        try:
            workers.append(stack.enter_context(Worker(name, args.device, args.threads)))
        except Unavailable as reason:
            if name == OURS:
                sys.exit(f"cannot benchmark on the {args.device.upper()}: {reason}")
            print(f"skipping {name}: {reason}")
    return workers


def main() -> int:
    args, start = parser().parse_args(), time.monotonic()
    on_gpu = args.device == "gpu"
    everything = (suite.gpu_groups if on_gpu else suite.cpu_groups)(args.shrink)
    totals = {group.name: len(group.cases) for group in everything}
    if unknown := [name for name in args.groups if name not in totals]:
        parser().error(f"no group {', '.join(unknown)}; there are {', '.join(totals)}")
    if not (groups := suite.select(everything, args.groups, args.cases)):
        parser().error("no case has such a name; see --list")
    if args.list:
        print(*(f"{x.name}: {case.name}" for x in groups for case in x.cases), sep="\n")
        return 0

    path = args.json or Path(__file__).with_name(f"results-{args.device}.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    limit = args.time_limit or (_GPU_TIME_LIMIT if on_gpu else math.inf)
    with contextlib.ExitStack() as stack:
        workers, limited = start_workers(args, stack), any(group.limited for group in groups)
        best = in_fresh_process(limits.measure, args.threads) if limited else None
        run = Run(workers, args.rounds, start + limit, best)
        record: dict[str, Any] = {
            "machine": machine.describe(),
            "libraries": {worker.name: worker.about for worker in run.workers},
            **{name: getattr(args, name) for name in ("device", "threads", "rounds", "shrink")},
            "limits": best and asdict(best),
            "failures": run.failures,
            "out_of_time": run.out_of_time,
            "groups": {},
        }
        print(*(" ".join([x.name, *x.about.values()]) for x in run.workers), sep=", ")
        print(f"{record['machine']['cpu']}, threads: {args.threads}, device: {args.device}\n")
        for group in groups:
            record["groups"][group.name] = run.group(group, totals[group.name])
            path.write_text(json.dumps(record, indent=1) + "\n")  # an interrupted run keeps these

    print(f"wrote {path} after {time.monotonic() - start:.0f} s")
    if run.out_of_time:
        print(f"the time limit left out {len(run.out_of_time)} cases")
    if run.failures:
        print(f"FAILED: {'; '.join(run.failures)}")
    return 1 if run.failures else 0


if __name__ == "__main__":
    sys.exit(main())
