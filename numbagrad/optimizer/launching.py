"""Changing many tensors and noting that it was done, as one act that Ctrl-C cannot divide.

The CPU runs a batch of calls within one built-in, and Python raises KeyboardInterrupt only before
or after that. A last call in the batch writes a receipt, which tells the two apart. That costs far
less than holding the signal back, which is left for devices that launch call by call.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping

from numbagrad.backend.device import Call, Device
from numbagrad.backend.dtypes import int64
from numbagrad.backend.formula import Formula
from numbagrad.backend.interrupts import interrupt_deferred
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import filled, map_call
from numbagrad.core.place import device_at

_SIGNING = Formula.trace(lambda number: number, [], [int64])


class _Ledger:
    """One thread's batches, numbered."""

    def __init__(self) -> None:
        self.device = device_at("cpu")
        self.receipt = filled(Layout(self.device, int64, (1,)), 0)
        self.signing = map_call(_SIGNING, [self.receipt])
        self.last = 0
        self.commit: Callable[[], None] | None = None  # is due once the last batch has run


_threads = threading.local()


def launch_whole(
    calls: Mapping[Device, list[Call]], apart: bool, commit: Callable[[], None]
) -> None:
    """Make all the calls and ``commit``, or do nothing.

    Unless ``apart``, the calls may touch the same memory, and are made in order. ``commit``, and
    any call that is not a kernel's, must do no harm if it is repeated.
    """
    try:
        ledger = _threads.ledger
    except AttributeError:
        ledger = _threads.ledger = _Ledger()
    cpu = ledger.device
    if len(calls) != 1 or cpu not in calls:
        with interrupt_deferred():
            for device, batch in calls.items():
                device.launch_all(batch) if apart else Device.launch_all(device, batch)
            commit()
        return
    batches = (calls[cpu],) if apart else [[call] for call in calls[cpu]]
    for batch in batches:
        ledger.last += 1
        batch.append(ledger.signing + (ledger.last,))  # noqa: RUF005
    try:
        ledger.commit = commit
        for batch in batches:
            cpu.launch_all(batch)
        commit()
    except MemoryError:
        raise
    except BaseException:
        signed = ledger.receipt.item()
        for batch in batches:
            if batch[-1][-1] > signed:
                cpu.launch_all(batch)
        commit()
        raise
    finally:
        ledger.commit = None


def settle() -> None:
    """Commit what has run. A signal's handler, which may save the state, runs just before that."""
    ledger = getattr(_threads, "ledger", None)
    if ledger and ledger.commit and ledger.receipt.item() == ledger.last:
        ledger.commit()
