"""Compiling our kernels in a process whose Numba is set up for other code."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any

from numba.core import compiler_lock, config

# Numba's defaults. Under other values a kernel would not be compiled, would call into Numba, which
# a later process has not loaded, or would be many times slower.
_PINNED = {
    "BOUNDSCHECK": None,
    "DEBUG_JIT": 0,
    "DEBUGINFO_DEFAULT": 0,
    "DISABLE_JIT": 0,
    "EXTEND_VARIABLE_LIFETIMES": 0,
    "JIT_COVERAGE": 0,
    "LOOP_VECTORIZE": 1,
    "OPT": config._OptLevel(3),
}


@contextlib.contextmanager
def our_settings() -> Iterator[None]:
    """Other code that Numba compiles, before or after, keeps the user's settings."""
    with compiler_lock.global_compiler_lock:
        config.reload_config()  # or a changed environment would be read in the middle
        _import_array_math()
        with _replaced(config, **_PINNED):
            yield


def _import_array_math() -> None:
    """Numba's first compilation imports this, which loads SciPy's BLAS only to see if it is there.

    That starts a thread for each core, and each tries for ever if it cannot get its buffer.
    """
    linalg = importlib.import_module("numba.np.linalg")
    with _replaced(linalg, ensure_blas=lambda: importlib.import_module("scipy")):
        importlib.import_module("numba.np.arraymath")


@contextlib.contextmanager
def _replaced(module: object, **values: Any) -> Iterator[None]:
    before = {name: getattr(module, name) for name in values}
    try:
        vars(module).update(values)
        yield
    finally:
        vars(module).update(before)
