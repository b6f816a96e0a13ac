"""The thread pool: the same bits at any count, from several threads, and after a fork."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor

import pytest

import numbagrad as ng
from kernels_cpu.runtime import abi, threads
from tests.kernels_cpu.workload import gradient_digest, multiply_add_digest, training_digest

PRINT_DIGEST = "from tests.kernels_cpu.workload import *; print(training_digest())"


@pytest.fixture(autouse=True)
def _restored_count():
    before = ng.get_num_threads()
    yield
    ng.set_num_threads(before)


def test_any_thread_count_gives_the_same_bits():
    digests = set()
    for count in (1, 2, 3, 8):
        ng.set_num_threads(count)
        assert ng.get_num_threads() == count
        digests.add(training_digest())
    assert len(digests) == 1
    assert threads._state[abi.STARTED] >= 7


def test_plans_cut_for_other_machines_give_the_same_bits(run_python):
    found = {run_python(PRINT_DIGEST, NUMBA_NUM_THREADS=count) for count in ("1", "3", "64")}
    assert found == {training_digest()}


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 CPU")
def test_a_cpu_without_avx_fma_or_half_instructions_gives_the_same_bits(run_python):
    old = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": ""}
    hidden = "glibc.cpu.hwcaps=-FMA,-AVX2,-AVX"
    found = run_python(
        f"{PRINT_DIGEST}; print(multiply_add_digest())", **old, GLIBC_TUNABLES=hidden
    )
    assert found.split() == [training_digest(), multiply_add_digest()]


def test_the_environment_sets_the_first_count(run_python):
    assert (
        run_python("import numbagrad; print(numbagrad.get_num_threads())", NUMBA_NUM_THREADS="5")
        == "5"
    )


@pytest.mark.parametrize(
    ("count", "error"), [(0, ValueError), (10**6, ValueError), (1.5, TypeError)]
)
def test_a_bad_count_is_refused(count, error):
    with pytest.raises(error, match=f"set_num_threads: .*{count}"):
        ng.set_num_threads(count)


def test_python_threads_compute_at_once():
    ng.set_num_threads(3)
    inputs = [ng.randn([size, size]) for size in range(200, 208)] * 6
    with ThreadPoolExecutor(8) as executor:
        found = list(executor.map(gradient_digest, inputs))
    assert found == list(map(gradient_digest, inputs))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_children_forked_in_mid_kernel_compute_with_threads_of_their_own(run_python):
    code = """
        import os, threading, warnings
        import numbagrad as ng
        from kernels_cpu.runtime import abi, threads
        from tests.kernels_cpu.workload import gradient_digest

        warnings.simplefilter("ignore", DeprecationWarning)
        x = ng.randn([300, 300])
        expected, finished = gradient_digest(x), threading.Event()

        def keep_busy():
            while not finished.is_set():
                x @ x

        threading.Thread(target=keep_busy).start()
        for _ in range(5):
            if (child := os.fork()) == 0:
                os._exit(gradient_digest(x) != expected or threads._state[abi.STARTED] != 1)
            print(os.waitpid(child, 0)[1], end="")
        finished.set()
    """
    assert run_python(code, NUMBA_NUM_THREADS="2") == "00000"
