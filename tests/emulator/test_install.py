"""Getting the emulator into a process, and into its children."""

import subprocess
import sys

import pytest

from tests.emulator import ROOT, environment_without_emulator

pytestmark = pytest.mark.usefixtures("driver")

SCRIPT = """
import multiprocessing, sys
import kernels_cuda

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as child:
        print(sys.argv[1:], kernels_cuda.device_count(), child.apply(kernels_cuda.device_count))
    sys.exit(3)
"""
POOL = """
import numpy as np
from kernels_cuda.driver.context import get_context
from kernels_cuda.driver.memory import Pool
pool = Pool(get_context(0))
"""


def emulate(*arguments, **changes):
    return subprocess.run(
        [sys.executable, "-m", "tests.emulator", *arguments],
        env=environment_without_emulator() | changes,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("as_module", [False, True])
def test_a_script_and_its_child_see_two_gpus(tmp_path, as_module):
    (tmp_path / "sample.py").write_text(SCRIPT)
    target = ["-m", "sample"] if as_module else [str(tmp_path / "sample.py")]
    done = emulate(*target, "--null", "x", PYTHONPATH=str(tmp_path))
    assert (done.stdout, done.stderr, done.returncode) == ("['--null', 'x'] 2 2\n", "", 3)


def test_the_memory_limit_is_an_option():
    done = emulate("--memory-limit", "1000", "-c", POOL + "pool.allocate(1001)")
    assert "1,000 of 1,000 are free" in done.stderr


def test_the_null_driver_runs_nothing_and_never_enters_python():
    code = """
from tests.emulator.machine import get_driver
from tests.emulator.harness import snippet
from kernels_cuda.driver.launch import Function
launch = Function(pool.context, snippet("trap;")).launcher(1, 1)
get_driver().calls.clear()
launch(pool.upload(np.zeros(1 << 20)).buffer)
pool.context.synchronize()
print(get_driver().calls.total())
"""
    done = emulate("--null", "-c", POOL + code)
    assert (done.stdout, done.stderr) == ("0\n", "")


def test_without_a_compiler_there_is_a_reason(tmp_path):
    done = emulate("-c", "pass", CC=str(tmp_path / "absent"), NUMBA_CACHE_DIR=str(tmp_path))
    assert done.returncode == 1
    assert "cannot be built: runtime.so needs a C compiler" in done.stderr


def test_without_a_script_there_is_the_usage():
    assert "usage: python -m tests.emulator" in emulate("--null").stderr
