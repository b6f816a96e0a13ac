"""Compiling our kernels in a process whose Numba is set up for other code."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from numba.core import compiler_lock, config
from numba.core.target_extension import target_override

from kernels_cpu.codegen import target

# Numba's defaults. Under other values a kernel would not be compiled, or would call into Numba,
# which a later process has not loaded.
_PINNED = {
    "BOUNDSCHECK": None,
    "DEBUG_JIT": 0,
    "DEBUGINFO_DEFAULT": 0,
    "DISABLE_JIT": 0,
    "JIT_COVERAGE": 0,
}


@contextlib.contextmanager
def our_settings() -> Iterator[None]:
    """Other code that Numba compiles, before or after, keeps the user's settings."""
    with compiler_lock.global_compiler_lock:
        config.reload_config()  # or a changed environment would be read in the middle
        with _replaced(config, **_PINNED), target_override(target.NAME):
            yield


@contextlib.contextmanager
def _replaced(module: object, **values: Any) -> Iterator[None]:
    before = {name: getattr(module, name) for name in values}
    try:
        vars(module).update(values)
        yield
    finally:
        vars(module).update(before)
