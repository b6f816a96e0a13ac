"""Finding and loading back ends: our two, and those that packages offer by an entry point."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from numbagrad.backend import import_time  # noqa: F401  (now, and not with the first back end)
from numbagrad.backend.device import Device
from numbagrad.backend.plug_ins import declare_kernels

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "numbagrad.backends"
BUILT_IN = {"cpu": "kernels_cpu.device", "gpu": "kernels_cuda.device"}

_seen: set[str] = set()


def _entry_points() -> list[EntryPoint]:
    from importlib.metadata import entry_points  # slow, and most programs name no other place

    return [each for each in entry_points(group=GROUP) if each.name not in (*BUILT_IN, "cuda")]


def plug_ins() -> list[str]:
    """The kinds of place that installed packages offer. None of them is imported."""
    names = sorted({each.name for each in _entry_points()})
    _seen.update(names)
    return names


def is_plug_in(kind: str) -> bool:
    return kind in _seen or kind in plug_ins()


def gpu_count() -> int:
    return int(importlib.import_module("kernels_cuda").device_count())


def open_device(kind: str, index: int | None) -> Device:
    """Raises RuntimeError, with the cause, if a package's back end does not work."""
    if kind in BUILT_IN:
        ours: Device = importlib.import_module(BUILT_IN[kind]).open_device(index)
        return ours
    offers = {each.value: each for each in _entry_points() if each.name == kind}
    if len(offers) != 1:
        raise RuntimeError(f"expected one package to provide {kind!r}, found {sorted(offers)}")
    [(path, entry_point)] = offers.items()
    try:
        device = entry_point.load()(kind, index)
        if not isinstance(device, Device):
            raise TypeError(f"it gave {device!r:.60}, not a numbagrad.extension.Device")
        if (device.kind, device.index) != (kind, index):
            raise ValueError(f"it gave the device {device}")
    except Exception as error:
        raise RuntimeError(
            f"the back end {path} could not open {kind}:{index}: {type(error).__name__}: {error}"
        ) from error
    declare_kernels(device)
    return device
