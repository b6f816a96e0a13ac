"""The one place that all work on tensors' memory passes: launches, host reads and host calls.

Each is a ``Step``, which a thread may watch. A back end's launcher tests ``watchers`` after each
launch, and does no more while that is empty. Kernels that are composed in Python need do nothing,
since their parts are launches.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import numpy as np

from numbagrad.backend.device import Call, Kernel, Storage
from numbagrad.backend.dtypes import BY_NAME, DType
from numbagrad.backend.layout import Layout

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from numbagrad.backend.formula import Formula

T = TypeVar("T")


class Signature(NamedTuple):
    """What a kernel states when it is planned. It reads the buffers that are not ``written``."""

    name: str
    buffers: Sequence[Layout]
    written: Collection[int] = (0,)
    updated: Collection[int] = ()  # both read and written
    scalars: Sequence[DType] = ()  # which may change from call to call
    formula: Formula | None = None  # of a kernel that applies one to each element


def map_signature(
    formula: Formula, outputs: Sequence[Layout], inputs: Sequence[Layout]
) -> Signature:
    return Signature("map", [*outputs, *inputs], range(len(outputs)), (), formula.scalars, formula)


class Memory(NamedTuple):
    """The elements of one operand."""

    storage: Storage
    offset: int
    layout: Layout


class Step(NamedTuple):
    """Work that has been done, or queued on its device.

    - ``launch``: a kernel. ``call`` is that and its arguments, and repeats the step.
    - ``download``, ``upload``: the host read or made the values, which are the array in ``call``.
    - ``host call``: NumPy, MPI or a user's kernel worked on them.
    - ``loan``: another library has their address, and may use it at any time.
    """

    kind: Literal["launch", "download", "upload", "host call", "loan"]
    name: str
    reads: Sequence[Memory]
    writes: Sequence[Memory]
    call: Call = ()
    formula: Formula | None = None


Watcher = Callable[[Step], object]

watchers: list[Watcher] = []  # of any thread. Native code holds this very list.
_own: ContextVar[tuple[Watcher, ...]] = ContextVar("watchers", default=())


@contextlib.contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Show ``watcher`` each step of this thread, in order, except those that it takes itself."""
    token = _own.set((*_own.get(), watcher))
    watchers.append(watcher)
    try:
        yield
    finally:
        watchers.remove(watcher)
        _own.reset(token)


def _seen_by(chosen: tuple[Watcher, ...], work: Callable[..., T], *args: Any) -> T:
    token = _own.set(chosen)
    try:
        return work(*args)
    finally:
        _own.reset(token)


def on_behalf(work: Callable[..., T]) -> Callable[..., T]:
    """``work``, for another thread to do in sight of this one's watchers."""
    own = _own.get()
    return (lambda *args: _seen_by(own, work, *args)) if own else work


def report(step: Step) -> None:
    for watcher in _own.get():
        _seen_by((), watcher, step)


def report_launch(signature: Signature, kernel: Kernel, *arguments: Any) -> None:
    name, layouts, written, updated, _, formula = signature
    buffers = list(map(Memory, arguments[::2], arguments[1::2], layouts))
    reads = [x for at, x in enumerate(buffers) if at not in written or at in updated]
    writes = [x for at, x in enumerate(buffers) if at in written or at in updated]
    report(Step("launch", name, reads, writes, (kernel, *arguments), formula))


def declared(signature: Signature, kernel: Kernel) -> Kernel:
    """For a kernel whose back end knows nothing of the seam."""

    def launch(*arguments: Any) -> None:
        kernel(*arguments)
        if watchers:
            report_launch(signature, launch, *arguments)

    return launch


def download(storage: Storage, offset: int, layout: Layout, array: NDArray[Any]) -> None:
    """Fill a C-contiguous array from contiguous elements."""
    layout.device.download(storage, offset, array)
    if watchers:
        report(Step("download", "download", [Memory(storage, offset, layout)], [], (array,)))


def upload(layout: Layout, array: NDArray[Any]) -> Storage:
    """New memory, in a contiguous layout, that holds a copy of a C-contiguous array."""
    storage = layout.device.upload(array)
    if watchers:
        report(Step("upload", "upload", [], [Memory(storage, 0, layout)], (array,)))
    return storage


@functools.cache  # NumPy works a dtype's name out anew each time
def _dtype_of(dtype: np.dtype[Any]) -> DType:
    return BY_NAME[dtype.name]


def compute_on_host(
    name: str, compute: Callable[..., Sequence[Any]], reads: Sequence[Memory]
) -> list[Memory]:
    """From contiguous operands to new ones on their device, by a function of arrays."""
    device, writes = reads[0].layout.device, []
    arrays = [np.empty(x.layout.shape, x.layout.dtype.numpy) for x in reads]
    for x, array in zip(reads, arrays, strict=True):
        if array.size:
            device.download(x.storage, x.offset, array)
    for result in compute(*arrays):
        array = np.asarray(result, order="C")
        layout = Layout(device, _dtype_of(array.dtype), array.shape)
        writes.append(Memory(device.upload(array), 0, layout))
    if watchers:
        report(Step("host call", name, reads, writes, (compute,)))
    return writes
