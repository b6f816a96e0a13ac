"""How many threads the CPU's kernels use. Results never depend on it."""

from __future__ import annotations

from typing import Any

from numbagrad.core.errors import named_in_errors
from numbagrad.core.place import device_at
from numbagrad.dispatch.arguments import as_int


def get_num_threads() -> int:
    """At first ``NUMBA_NUM_THREADS``, or else the number of cores that this process may use."""
    cpu: Any = device_at("cpu")
    return int(cpu.get_num_threads())


@named_in_errors
def set_num_threads(count: int) -> None:
    """Let each kernel use up to ``count`` threads, the calling one included."""
    cpu: Any = device_at("cpu")
    count = as_int("count", count)
    if not 1 <= count <= cpu.max_threads:
        raise ValueError(f"count must be from 1 to {cpu.max_threads}, got {count}")
    cpu.set_num_threads(count)
