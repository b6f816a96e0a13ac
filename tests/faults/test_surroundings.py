"""Settings and limits that the process got from other code."""

import platform
import sys

import pytest

BESIDE_OTHER_NUMBA_CODE = """
import numba, sys
from numba.core.registry import cpu_target
cpu_target.target_context  # as after a compilation of the user's
import numbagrad as ng

print((ng.ones([40]) * 3).numpy().sum(), "scipy.linalg" in sys.modules)
print(numba.config.OPT == 0, numba.njit(ng.batch) is ng.batch)
"""


def test_numbas_settings_are_for_the_users_code(run_python, tmp_path):
    settings = {"OPT": "0", "DISABLE_JIT": "1", "BOUNDSCHECK": "1", "DEBUG_JIT": "1"}
    settings = {f"NUMBA_{name}": value for name, value in settings.items()}
    said = run_python(BESIDE_OTHER_NUMBA_CODE, NUMBA_CACHE_DIR=str(tmp_path), **settings)
    assert said.split() == ["120.0", "False", "True", "True"]


UNDER_A_CAP = """
import random, resource, sys
import numbagrad as ng

x, factor = ng.ones([4]), random.random()
scaled = ng.elementwise(lambda x: x * factor)
with open("/proc/self/statm") as pages:
    used = int(pages.read().split()[0]) * resource.getpagesize()
for room in (8, 40, 112):
    resource.setrlimit(resource.RLIMIT_AS, (used + (room << 20), -1))
    try:
        print(abs(scaled(x).numpy() - factor).max() < 1e-6)
    except MemoryError:
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_compiling_with_too_little_memory_is_refused_and_can_be_tried_again(run_python):
    assert run_python(UNDER_A_CAP).split() == ["refused", "refused", "True"]


OTHER_MODES = """
import ctypes, ctypes.util, struct
import numpy as np
import numbagrad as ng

libm, state = ctypes.CDLL(ctypes.util.find_library("m")), ctypes.create_string_buffer(32)
def mxcsr():
    libm.fegetenv(state)
    return struct.unpack_from("I", state, 28)[0] & ~0x3F

values = np.random.default_rng(0).random(1 << 20, np.float32) * np.float32([1e-30, 1] * (1 << 19))
expected = (values * np.float32(1e-10)).tobytes()
x, factor = ng.to_tensor(values), ng.to_tensor(np.float32([1e-10]))
ng.set_num_threads(1)
x * factor
theirs = mxcsr() | 0x8040 | 0x4000  # flush to zero, and round upwards
struct.pack_into("I", state, 28, theirs)
libm.fesetenv(state)
for threads in (1, 3, 3, 3):
    ng.set_num_threads(threads)
    print((x * factor).numpy().tobytes() == expected and mxcsr() == theirs)
"""


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="sets x86's modes"
)
def test_another_librarys_floating_point_modes_change_no_result_and_are_kept(run_python):
    assert run_python(OTHER_MODES, NUMBA_NUM_THREADS="3").split() == ["True"] * 4


def test_python_without_the_gil_is_refused(run_python):
    code = """
        import sys
        sys._is_gil_enabled = lambda: False
        try:
            import numbagrad
        except ImportError as error:
            print(error)
    """
    assert "PYTHON_GIL=1" in run_python(code)
