"""Real ranks on this machine. A launch is slow, so each makes many checks."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bench.machine import usable_cores
from tests.distributed.launch import TIMEOUT, mpiexec, needs_mpi
from tests.emulator import ROOT

pytestmark = needs_mpi

CHECKS = """
    environment sums_in_the_order_of_the_ranks other_reductions broadcasts_and_gathers
    runs_in_the_background cuts_long_messages disagreements forked_children
    trains_like_one_process sends_while_backward_goes_on accumulates shares_and_recomputes
    follows_changes_to_the_model unused_parameters sparse_gradients mixed_precision
    ignores_autocast follows_a_replaced_layer
    survives_a_failed_pass batch_norm_over_uneven_batches batch_norm_twice_differentiated
""".split()  # noqa: SIM905


def run_checks(folder, ranks, names, threads=None):
    """The hash of each check's results, which must be the same on all ranks."""
    cores = str(threads * ranks if threads else usable_cores())
    settings = {"NUMBA_NUM_THREADS": threads and str(threads), "CORES": cores}
    done = mpiexec(ranks, "-m", "tests.distributed.checks", folder, *names, **settings)
    assert done.returncode == 0, done.stderr
    first, *others = (json.loads((folder / f"{rank}.json").read_text()) for rank in range(ranks))
    assert list(first) == names
    assert others == [first] * (ranks - 1)
    return first


def test_ranks_match_one_process_and_a_rerun_repeats_their_bits(tmp_path):
    run_checks(tmp_path, 2, CHECKS)
    assert run_checks(tmp_path, 3, CHECKS) == run_checks(tmp_path, 3, CHECKS, threads=2)


def test_gpu_tensors_go_through_the_host(gpu_count, tmp_path):
    names = ["chooses_its_gpu", "broadcasts_and_gathers", "accumulates", "sparse_gradients"]
    run_checks(tmp_path, 2, names)


@pytest.mark.huge
def test_messages_beyond_two_gibibytes(tmp_path):
    run_checks(tmp_path, 2, ["beyond_two_gibibytes"])


FAILING = """
import os, signal, sys
from pathlib import Path
import numbagrad as ng
from numbagrad.distributed import get_rank
from numbagrad.communication import link

def fail_if(moment):
    if moment == {moment!r} and get_rank() == 1:
        {fault}

os.write(1, b"process %d " % os.getpid())
if {moment!r} == "start":
    link.CONNECT_SECONDS = {patience}
fail_if("start")
ng.distributed.init_parallel_env()
if (maps := Path("/proc/self/maps")).exists():
    print(*[line for line in maps.read_text().splitlines() if "mpich_shm" in line], flush=True)
model = ng.DataParallel(ng.nn.Linear(2, 2), last_comm_buffer_size=0)
for step in range(2):
    loss = model(ng.ones([2])).sum()
    fail_if(step)
    loss.backward()
print("finished")
"""


def is_running(process):
    """A killed process takes a moment to go, and stays a zombie until someone reaps it."""
    for _ in range(100):
        try:
            if ") Z " in Path("/proc", process, "stat").read_text():
                return False
        except OSError:
            return False
        time.sleep(0.1)
    return True


@pytest.mark.parametrize(
    ("moment", "fault", "message"),
    [
        (1, "raise KeyError('lost')", "rank 1 of 2 ends the job: KeyError: 'lost'"),
        (1, "sys.exit(0)", "the end of backward pass 2 .* rank 1 is at the end of its program"),
        (1, "os.kill(os.getpid(), signal.SIGKILL)", "Killed|signal 9"),
        (1, "ng.distributed.barrier()", "the end of backward pass 2 .* rank 1 is at barrier"),
        ("start", "raise KeyError('lost')", "rank 1 of 2 ends the job: KeyError: 'lost'"),
        ("start", "sys.exit(0)", "(?s)Timeout.*in init_parallel_env"),
    ],
    ids=["exception", "exit", "kill", "another collective", "early exception", "early exit"],
)
def test_a_fault_on_one_rank_ends_the_job(moment, fault, message):
    patience = 1 if "Timeout" in message else 2 * TIMEOUT
    done = mpiexec(2, "-c", FAILING.format(moment=moment, fault=fault, patience=patience))
    for leftover in re.findall(r"/dev/shm/mpich_shm_\w+", done.stdout):
        Path(leftover).unlink(missing_ok=True)
    assert done.returncode != 0
    assert re.search(message, done.stdout + done.stderr)
    assert "finished" not in done.stdout
    processes = re.findall(r"process (\d+)", done.stdout)
    assert processes
    assert not any(map(is_running, processes))


@pytest.mark.full
def test_the_digits_example_learns_and_reports_once(tmp_path):
    picture = tmp_path / "digits.png"
    done = mpiexec(2, ROOT / "examples" / "digits.py", "--epochs", 6, "--picture", picture)
    assert done.returncode == 0, done.stderr
    (accuracy,) = re.findall(r"^test accuracy: (.*)$", done.stdout, re.M)
    assert float(accuracy) >= 0.97
    assert picture.exists()


def test_the_benchmark_prints_its_table():
    options = ["--only", "MLP 64", "--rounds", "1", "--seconds", "0"]
    command = [sys.executable, "-m", "bench.ranks", *options]
    table = subprocess.check_output(command, cwd=ROOT, text=True, timeout=TIMEOUT)
    assert re.fullmatch(r"\| MLP 64.* ms \| .* ms \| [\d.]+ \|", table.splitlines()[-1])
