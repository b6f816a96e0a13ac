"""Time training steps in two ranks against one process, on the same cores and the same batch.

python -m bench.ranks [--rounds 3] [--seconds 1] [--only MLP]
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numbagrad as paddle
from bench import libraries, machine, suite
from bench.models import Model
from bench.training import Trainer, batches
from numbagrad import distributed

RANKS = 2


def seconds_per_step(model: Model, seconds: float) -> float:
    """The median step of this rank, which takes its part of each batch."""
    library = libraries.load(libraries.OURS, "cpu", paddle.get_num_threads())
    part = replace(model, batch=model.batch // distributed.get_world_size())
    trainer, data = Trainer(library, part), batches(library, part)
    paddle.DataParallel(paddle.nn.ParameterList([x for x, _ in trainer.parameters]))
    data = data[distributed.get_rank() :: distributed.get_world_size()]  # so that rows differ

    def median_of(steps: int) -> float:
        ends = [time.perf_counter()]
        for batch in itertools.islice(itertools.cycle(data), steps):
            trainer(*batch)
            ends.append(time.perf_counter())
        return statistics.median(end - start for start, end in itertools.pairwise(ends))

    steps = paddle.to_tensor(max(5, int(seconds / median_of(5))))
    distributed.broadcast(steps, 0)
    return median_of(int(steps))


def work(only: str, seconds: float) -> None:
    distributed.init_parallel_env()
    chosen = [x for x in suite.models() if x.batch % RANKS == 0 and only in str(x)]
    times = {str(model): seconds_per_step(model, seconds) for model in chosen}
    if distributed.get_rank() == 0:
        print(json.dumps(times))


def launch(ranks: int, threads: int) -> dict[str, float]:
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    mpiexec = shutil.which("mpiexec", path=folders) or sys.exit("install the extra `mpi` first")
    command = [sys.executable, "-m", "bench.ranks", *sys.argv[1:], "--worker"]
    output = subprocess.check_output(
        [mpiexec, "-n", str(ranks), *command] if ranks > 1 else command,
        env={**os.environ, "NUMBA_NUM_THREADS": str(threads)},
        stdin=subprocess.DEVNULL,
    )
    return json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3, help="each case keeps its best")
    parser.add_argument("--seconds", type=float, default=1.0, help="for a case in a round")
    parser.add_argument("--only", default="", help="the cases whose names contain this")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        return work(args.only, args.seconds)

    each = max(machine.usable_cores() // RANKS, 1)
    rounds = [(launch(1, each * RANKS), launch(RANKS, each)) for _ in range(args.rounds)]
    print(f"| Step | 1 rank, {each * RANKS} threads | {RANKS} ranks, {each} each | Speed-up |")
    print("|---|---:|---:|---:|")
    for name in rounds[0][0]:
        alone, shared = (min(times[name] for times in runs) for runs in zip(*rounds, strict=True))
        print(f"| {name} | {alone * 1e3:.2f} ms | {shared * 1e3:.2f} ms | {alone / shared:.2f} |")


if __name__ == "__main__":
    main()
