"""Large helpers, which are compiled once however they are called."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from kernels_cpu.codegen.native import Native, helper
from kernels_cpu.codegen.target import without_literals


def routine(function: Callable[..., Any]) -> Native:
    """Like ``helper``, for which Numba would compile a copy for each set of constant arguments."""
    return without_literals(helper(function))
