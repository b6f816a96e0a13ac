"""Memory that another library can write, and how what backward needs is kept safe from that.

No version counts such a write. So an op saves a copy of exposed memory; and memory that an op has
saved already is copied when it becomes exposed.
"""

from __future__ import annotations

import functools
import weakref
from typing import NamedTuple

from numbagrad.backend.device import Device, Storage
from numbagrad.backend.dtypes import uint8
from numbagrad.backend.layout import Layout
from numbagrad.backend.weak import WeakValues
from numbagrad.core.fingerprint import fingerprint
from numbagrad.core.maps import copy_of
from numbagrad.core.tensor import Tensor, tensor_over

_SMALL = 1 << 12  # bytes, which are sooner copied again than compared


class Loan:
    """Keeps a storage alive, and exposed."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage


class _Snapshot(NamedTuple):
    original: weakref.ref[Storage]  # whose death removes this
    version: int
    copy: Storage


class _Exposure:
    def __init__(self, storage: Storage) -> None:
        self.storage = weakref.ref(storage, functools.partial(exposed.pop, id(storage)))
        self.loan: weakref.ref[Loan] | None = None
        self.lasts = False  # nothing will tell when the other library has let go
        self.copies = WeakValues[tuple[int, Layout], Storage]()


# Both are by the storage's id, and nearly always empty, which is all that an op then tests.
exposed: dict[int, _Exposure] = {}
snapshots: dict[int, _Snapshot] = {}


def is_exposed(storage: Storage) -> bool:
    exposure = exposed.get(id(storage))
    if exposure is None:
        return False
    # While it has a snapshot, a storage stays exposed, so that it never needs a second one.
    if as_saved(storage) is not storage or exposure.lasts or (exposure.loan and exposure.loan()):
        return True
    exposed.pop(id(storage), None)
    return False


def _expose(storage: Storage, device: Device) -> _Exposure:
    key = id(storage)
    if not is_exposed(storage) and getattr(storage, "saved_at", None) == storage.version:
        whole = tensor_over(storage, 0, Layout(device, uint8, (storage.nbytes,)))
        original = weakref.ref(storage, functools.partial(snapshots.pop, key))
        snapshots[key] = _Snapshot(original, storage.version, copy_of(whole)._storage)
    return exposed.get(key) or exposed.setdefault(key, _Exposure(storage))


def expose(storage: Storage, device: Device) -> None:
    """For as long as it lives."""
    _expose(storage, device).lasts = True


def expose_on_loan(storage: Storage, device: Device) -> Loan:
    """For as long as the result lives."""
    exposure = _expose(storage, device)
    loan = (exposure.loan and exposure.loan()) or Loan(storage)
    exposure.loan = weakref.ref(loan)
    return loan


def as_saved(storage: Storage) -> Storage:
    """What the storage held when ops saved it at its present version."""
    snapshot = snapshots.get(id(storage))
    if snapshot is not None and snapshot.version != storage.version:
        snapshots.pop(id(storage), None)
        return storage
    return storage if snapshot is None else snapshot.copy


def safe_to_save(x: Tensor) -> Tensor:
    """A constant that only we can write: ``x``, or else a copy, which may have other strides."""
    storage, layout = x._storage, x._layout
    if not is_exposed(storage):
        storage.saved_at = storage.version
        return tensor_over(storage, x._offset, layout)
    distinct = layout.unbroadcast()
    source, dense = tensor_over(storage, x._offset, distinct), distinct.dense()
    copy = copy_of(source)
    if dense.nbytes > _SMALL and (exposure := exposed.get(id(storage))):
        # A weight that every step of a loop saves is held once.
        earlier = exposure.copies.get((x._offset, distinct))
        previous = None if earlier is None else tensor_over(earlier, 0, dense)
        if previous is not None and fingerprint(previous).item() == fingerprint(copy).item():
            copy = previous
        exposure.copies[x._offset, distinct] = copy._storage
    return tensor_over(copy._storage, 0, dense.broadcast_to(layout.shape))


def may_overlap(x: Tensor, y: Tensor) -> bool:
    """Imports that overlap in part have different storages, so their addresses must tell."""
    if x._storage is y._storage:
        return True
    if not exposed:
        return False
    device = x._layout.device
    if not (id(x._storage) in exposed and id(y._storage) in exposed and y._layout.device is device):
        return False
    (low, high), (other_low, other_high) = (
        [device.address(each._storage) + each._offset + end for end in each._layout.span()]
        for each in (x, y)
    )
    return low < other_high and other_low < high
