"""Places, and the back ends behind them, which are imported when first used."""

from __future__ import annotations

import os
import re
from typing import TypeAlias

from numbagrad.backend.device import Device
from numbagrad.core import back_ends, job

_NAME = re.compile(r"(?!cpu:)(\w+)(?::([0-9]{1,9}))?")


class Place:
    """Where a tensor's memory is. Making a place does not touch its device."""

    __slots__ = ("_index", "_kind")

    def __init__(self, kind: str, index: int | None = None) -> None:
        self._kind, self._index = kind, index

    @property
    def _name(self) -> str:
        return self._kind if self._index is None else f"{self._kind}:{self._index}"

    def __repr__(self) -> str:
        return f"Place({self._name})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def is_cpu_place(self) -> bool:
        """Whether this is the CPU."""
        return self._kind == "cpu"

    def is_gpu_place(self) -> bool:
        """Whether this is a GPU."""
        return self._kind == "gpu"

    def is_custom_place(self) -> bool:
        """Whether another package provides this place."""
        return self._kind not in back_ends.BUILT_IN

    def gpu_device_id(self) -> int:
        """The number of this GPU."""
        if not self.is_gpu_place():
            raise ValueError(f"gpu_device_id: {self} is not a GPU")
        return self._index or 0


class CPUPlace(Place):
    """The CPU."""

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__("cpu")


class CUDAPlace(Place):
    """The GPU with this number."""

    __slots__ = ()

    def __init__(self, id: int) -> None:
        super().__init__("gpu", _checked_id("CUDAPlace", id))


class CustomPlace(Place):
    """A device of a kind that another package provides, such as ``CustomPlace("npu", 0)``."""

    __slots__ = ()

    def __init__(self, type: str, id: int = 0) -> None:
        if not back_ends.is_plug_in(type):
            raise ValueError(
                f"CustomPlace: no package provides {type!r}; installed are {back_ends.plug_ins()}"
            )
        super().__init__(type, _checked_id("CustomPlace", id))

    def get_device_type(self) -> str:
        """The kind of device."""
        return self._kind

    def get_device_id(self) -> int:
        """The device's number."""
        return self._index or 0


def _checked_id(place: str, id: int) -> int:
    if not isinstance(id, int) or isinstance(id, bool) or id < 0:
        raise ValueError(f"{place}: id must be an integer from 0 up, got {id!r}")
    return id


PlaceLike: TypeAlias = Place | str


class DeviceName(str):
    """A place's name as PyTorch writes it: ``"cpu"`` or ``"cuda:0"``."""

    def __new__(cls, type: PlaceLike | int | None = None, index: int | None = None) -> DeviceName:
        given = CUDAPlace(type) if isinstance(type, int) else type or default_place()
        place = as_place(given if index is None else f"{given}:{index}")
        return super().__new__(cls, re.sub("^gpu:", "cuda:", place._name))

    @property
    def type(self) -> str:
        """The kind of device."""
        return self.partition(":")[0]

    @property
    def index(self) -> int | None:  # type: ignore[override]
        """The device's number, if it has one."""
        return as_place(self)._index


_devices: dict[Place, Device] = {}
_places: dict[Device, Place] = {}
_default_place: Place | None = None
_default_device: Device | None = None


def as_place(place: PlaceLike) -> Place:
    if isinstance(place, Place):
        return place
    if not isinstance(place, str):
        raise TypeError(f"a device must be a place or its name, got {place!r}")
    match = _NAME.fullmatch(place.lower())
    kind, index = (match[1], int(match[2] or 0)) if match else ("", 0)
    if kind == "cpu":
        return CPUPlace()
    if kind in ("gpu", "cuda"):
        return CUDAPlace(index if match and match[2] else _own_gpu())
    if back_ends.is_plug_in(kind):
        return CustomPlace(kind, index)
    others = "".join(f"{name!r}, " for name in back_ends.plug_ins())
    raise ValueError(f"a device must be {others}'cpu', 'gpu' or 'gpu:<number>', got {place!r}")


def _own_gpu() -> int:
    """The ranks on a machine take its GPUs in turn."""
    rank = job.local_rank()
    return rank and rank % max(back_ends.gpu_count(), 1)


def place_of(device: Device) -> Place:
    return _places.get(device) or as_place(repr(device))


def register(device: Device, place: Place) -> Place:
    """Make ``device`` that of ``place``, unless another thread has just given it one."""
    _places[device] = place
    _devices.setdefault(place, device)
    return place


def default_place() -> Place:
    if _default_place is not None:
        return _default_place
    try:
        return as_place(os.environ.get("NUMBAGRAD_DEVICE") or "cpu")
    except ValueError as error:
        raise ValueError(f"NUMBAGRAD_DEVICE: {error}") from None


def set_default_place(place: Place) -> None:
    global _default_place, _default_device
    _default_device, _default_place = device_at(place), place


def chosen_device() -> Device | None:
    """The current device, unless none has been needed yet."""
    return _default_device


def device_at(place: PlaceLike | None = None) -> Device:
    """The device of a place, by default of the current one."""
    if place is None:
        if _default_device is None:
            set_default_place(default_place())
        assert _default_device is not None
        return _default_device
    place = as_place(place)
    if place not in _devices:
        register(back_ends.open_device(place._kind, place._index), as_place(place._name))
    return _devices[place]


def open_devices() -> list[Device]:
    """Those that have been used so far."""
    return list(_devices.values())
