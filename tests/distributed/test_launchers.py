"""Each launcher tells a process about its job in its own way."""

import pytest

from numbagrad import distributed as dist
from numbagrad.core import job
from tests.distributed.launch import mpiexec, needs_mpi

SRUN = {"SLURM_PROCID": "5", "SLURM_LOCALID": "1", "SLURM_STEP_NUM_TASKS": "8"}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({**SRUN, "PMIX_RANK": "5"}, (5, 8, 1)),
        ({**SRUN, "PMI_RANK": "5", "PMI_SIZE": "8"}, (5, 8, 1)),
        ({**SRUN, "PMI_ID": "2", "MPI_LOCALRANKID": "2", "MPI_LOCALNRANKS": "3"}, (2, None, 2)),
        (
            {**SRUN, "PMIX_RANK": "2", "OMPI_COMM_WORLD_RANK": "2", "OMPI_COMM_WORLD_SIZE": "3"}
            | {"OMPI_COMM_WORLD_LOCAL_RANK": "0"},
            (2, 3, 0),
        ),
        ({"PMIX_RANK": "1"}, (1, None, 0)),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "8"}, (0, 1, 0)),
        (SRUN, (0, 1, 0)),
    ],
    ids=["pmix", "pmi2", "port in Slurm", "Open MPI in Slurm", "prun", "batch script", "no MPI"],
)
def test_rank_size_and_local_rank(variables, expected, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (job.rank(), job.size(), job.local_rank()) == expected


@pytest.mark.parametrize("variables", [SRUN, {"RANK": "0", "WORLD_SIZE": "2"}])
def test_processes_that_mpi_cannot_connect_are_told_so(variables, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.warns(RuntimeWarning, match="each will train alone"):
        assert dist.init_parallel_env() is None


TOTAL = """
import os
import numbagrad as ng
from numbagrad import distributed as dist

size, x = dist.get_world_size(), ng.to_tensor([dist.get_rank() + 1.0])
group = dist.init_parallel_env()
dist.all_reduce(x)
os.write(1, f"{dist.get_rank()},{size},{x.item()},{group is None} ".encode())
"""


@needs_mpi
@pytest.mark.parametrize("expected", [["0,1,1.0,True"], ["0,2,3.0,False", "1,2,3.0,False"]])
def test_mpi_is_asked_for_a_size_that_the_launcher_does_not_give(expected):
    done = mpiexec(len(expected), "-c", TOTAL, options=["-pmi-port"])
    assert (done.returncode, sorted(done.stdout.split())) == (0, expected), done.stderr


@needs_mpi
def test_mpi_must_allow_calls_from_another_thread():
    code = """
import mpi4py
mpi4py.rc.thread_level = "funneled"
from mpi4py import MPI
from numbagrad import distributed as dist
try:
    dist.init_parallel_env()
except RuntimeError as error:
    print(error)
"""
    assert mpiexec(2, "-c", code).stdout.count("thread level 'serialized'") == 2
