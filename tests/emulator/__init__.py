"""Two emulated GPUs, behind a stand-in for the CUDA driver.

The real host layer runs unchanged. Each kernel's PTX is translated to C and run on the CPU, with
checks for out-of-bounds, misaligned and racing accesses. A fault is reported at once, as the
error of the launch, and the device can still be used after it.

Not checked: speed, ptxas, the error of approximate instructions, and cuBLAS itself. Work is done
when it is queued, so a missing synchronisation goes unseen.
"""

from __future__ import annotations

import ctypes
import importlib.util
import os
import sys
from pathlib import Path

from kernels_cuda.driver.memory import NO_SPARES_VARIABLE
from tests.emulator import build

NULL_VARIABLE = "NUMBAGRAD_EMULATOR_NULL"
MEMORY_VARIABLE = "NUMBAGRAD_EMULATOR_MEMORY"
HARDWARE_VARIABLE = "NUMBAGRAD_TEST_HARDWARE"

_DRIVER = "libcuda.so.1"
ROOT = Path(__file__).parents[2]


def install(*, null: bool = False, memory_limit: int | None = None) -> str | None:
    """Give this process and its children the emulated GPUs. Returns why not, or None.

    Call this before the first use of CUDA; calling it again does no harm. With ``null``, launches,
    copies and allocations do nothing, which leaves only the host's time to be measured.
    ``memory_limit`` is in bytes, for each device.
    """
    if sys.platform != "linux":
        return "the GPU emulator runs only on Linux"
    if importlib.util.find_spec("numba_cuda") is None:
        return "the GPU emulator needs the 'cuda' extra"
    if _real_driver_is_loaded():
        return "the GPU emulator cannot replace a driver that is already loaded"
    try:
        build.runtime_library()
        driver = build.stand_in(_DRIVER)
        ctypes.CDLL(str(driver))  # from now on, its soname finds it
    except (build.BuildError, OSError) as error:
        return f"the GPU emulator cannot be built: {error}"
    _prepend("LD_LIBRARY_PATH", driver.parent)
    _prepend("PYTHONPATH", ROOT)
    if null:
        os.environ[NULL_VARIABLE] = "1"
    if memory_limit is not None:
        os.environ[MEMORY_VARIABLE] = str(memory_limit)
    # A reused block would be neither poisoned nor known to be free.
    os.environ[NO_SPARES_VARIABLE] = "0" if os.environ.get(NULL_VARIABLE) else "1"
    return None


def on_hardware() -> bool:
    """Whether tests are to use a real GPU, and leave the emulator out."""
    return os.environ.get(HARDWARE_VARIABLE) == "1"


def environment_without_emulator() -> dict[str, str]:
    """The environment for a child process that is to see the machine as it really is."""
    ours = (NULL_VARIABLE, MEMORY_VARIABLE, NO_SPARES_VARIABLE)
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    folders = environment.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    kept = (folder for folder in folders if not Path(folder).match("emulator-*/libcuda"))
    return environment | {"LD_LIBRARY_PATH": os.pathsep.join(kept)}


def _real_driver_is_loaded() -> bool:
    try:
        return not hasattr(ctypes.CDLL(_DRIVER, os.RTLD_NOLOAD), "null_call")
    except OSError:
        return False


def _prepend(variable: str, folder: Path) -> None:
    others = [x for x in os.environ.get(variable, "").split(os.pathsep) if x and x != str(folder)]
    os.environ[variable] = os.pathsep.join([str(folder), *others])
