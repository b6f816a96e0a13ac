"""Large helpers, which are compiled once however they are called."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba import types

from kernels_cpu.codegen.native import Native, helper


def routine(function: Callable[..., Any]) -> Native:
    """Like ``helper``, for which Numba would compile a copy for each set of constant arguments."""
    dispatcher = helper(function)
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, named: template_for(_plain(args), named)
    return dispatcher


def _plain(kinds: Any) -> tuple[Any, ...]:
    return tuple(
        types.Tuple(_plain(kind))
        if isinstance(kind, types.BaseAnonymousTuple)
        else types.unliteral(kind)
        for kind in kinds
    )
