"""Turning automatic mixed precision on, and asking about it. Each thread has its own setting."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from numbagrad.amp.casting import Autocast
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.core.dtype import DTypeLike, as_dtype
from numbagrad.core.errors import named_in_errors
from numbagrad.core.place import PlaceLike
from numbagrad.dispatch.arguments import one_of
from numbagrad.dispatch.interceptors import intercepting, rewriters

_setting = functools.lru_cache(64)(Autocast)


def as_half(dtype: DTypeLike) -> DType:
    half = as_dtype(dtype)
    if half not in dtypes.HALVES:
        raise ValueError(f"dtype must be float16 or bfloat16, got {half.name}")
    return half


def _as_names(what: str, names: Any) -> frozenset[str]:
    if isinstance(names, Iterable | None) and not isinstance(names, str):
        listed = list(names or ())
        if all(isinstance(name, str) for name in listed):
            return frozenset(listed)
    raise TypeError(f"{what} must be a list of the names of ops, got {names!r:.60}")


@named_in_errors
def auto_cast(
    enable: bool = True,
    custom_white_list: Iterable[str] | None = None,
    custom_black_list: Iterable[str] | None = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    use_promote: bool = True,
) -> intercepting:
    """A context manager and decorator in which ops cast their float32 and half operands.

    Ops on the white list, such as matmul and convolution, run in ``dtype``, and those on the black
    list in float32. That list is long at level ``"O1"`` and short at ``"O2"``. Any other op runs in
    its widest operand's dtype; in ``dtype`` at O2 without ``use_promote``; in float32 at ``"OD"``.
    The custom lists take our functions' names and those of Paddle's kernels.
    """
    level = one_of("level", str(level).upper(), ["O0", "OD", "O1", "O2"])
    white = _as_names("custom_white_list", custom_white_list)
    black = _as_names("custom_black_list", custom_black_list)
    if white & black:
        raise ValueError(f"{min(white & black)!r} is on both the white and the black list")
    if not enable or level == "O0":
        return intercepting(without=Autocast)
    setting = _setting(level, as_half(dtype), bool(use_promote), white, black)
    return intercepting(setting, without=Autocast)


def autocast(
    device_type: str | None,
    dtype: DTypeLike = "float16",
    enabled: bool = True,
    cache_enabled: bool = True,
) -> intercepting:
    """``auto_cast`` at level O1, for every device. ``cache_enabled`` changes no result."""
    return auto_cast(enabled, dtype=dtype)


def is_autocast_enabled(device_type: PlaceLike | None = None) -> bool:
    """Whether this thread is inside ``auto_cast``, which holds for every device."""
    return bool(rewriters(Autocast))


def get_autocast_dtype(device_type: PlaceLike | None = None) -> str:
    """The name of the dtype that ``auto_cast`` casts to; ``"float16"`` outside it."""
    return next((setting.dtype.name for setting in rewriters(Autocast)), "float16")


get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype


def is_float16_supported(device: PlaceLike | None = None) -> bool:
    """True: every device has float16."""
    return True


def is_bfloat16_supported(device: PlaceLike | None = None) -> bool:
    """True: every device has bfloat16."""
    return True
