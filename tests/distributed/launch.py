"""Starting real ranks, under a timeout, and leaving none behind."""

import contextlib
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.emulator import ROOT

MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent)
TIMEOUT = 280  # an empty kernel cache on a busy machine

needs_mpi = pytest.mark.skipif(
    not (MPIEXEC and importlib.util.find_spec("mpi4py")), reason="needs the extra `mpi`"
)


def mpiexec(ranks, *arguments, options=(), **environment):
    """Run Python with these arguments. Its output ends only when every rank has."""
    command = [MPIEXEC, *options, "-n", str(ranks), sys.executable, *map(str, arguments)]
    settings = {name: text for name, text in {**os.environ, **environment}.items() if text}
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        command, cwd=ROOT, env=settings, text=True, stdin=subprocess.DEVNULL, **pipes
    ) as job:
        try:
            out, err = job.communicate(timeout=TIMEOUT)
        except BaseException:
            job.send_signal(signal.SIGTERM)  # which it passes on to the ranks
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.wait(10)
            job.kill()
            raise
    return subprocess.CompletedProcess(command, job.returncode, out, err)
