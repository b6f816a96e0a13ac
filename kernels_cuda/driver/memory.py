"""Device memory: a stream-ordered pool for each device, and copies to and from the host.

Memory may be freed while kernels that use it are still queued, because whatever reuses it is
queued behind them on the same stream. So only a copy, or shrinking the pool, may wait.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from kernels_cuda.driver.context import Context
from numbagrad.backend import shortage
from numbagrad.backend.device import Storage
from numbagrad.backend.weak import Lease

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Set this to 1 under a memory checker, which must see each allocation and each release.
NO_SPARES_VARIABLE = "NUMBAGRAD_CUDA_NO_SPARES"

_LARGEST_SPARE = 1 << 20
_MOST_SPARES = 4096
_MOST_SPARE_BYTES = 64 << 20
_UINT64_MAX = (1 << 64) - 1
_TOKENS = np.empty(0)  # each view of it is a new token for a lease


class DeviceStorage(Storage):
    """Memory from a ``Pool``. Its ``buffer`` is the device address, which is 0 if it is empty."""

    __slots__ = ("nbytes", "token")

    nbytes: int
    token: NDArray[Any]

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("device memory has one owner, and cannot be copied or pickled")


class Pool:
    """The memory of one device.

    The driver's pool does the real work. In front of it, small freed blocks are kept as spares,
    by exact size: a training loop asks for the same sizes at each step, and for a small tensor
    the two driver calls would cost as much as the launch.

    A storage that dies only ends its lease, and the pool takes the memory back when it is next
    used. There is no lock, since a user's finalizer may run in a thread that holds it. Each list
    operation and each update of a counter is atomic under the GIL.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self._api = api = context.api
        self._allocated = 0
        self._peak = 0
        self._leases: dict[int, Lease] = {}  # by id
        self._ended: list[Lease] = []
        self._spares: dict[int, list[int]] = {}
        self._spare_bytes = 0
        self._spare_count = 0
        self._largest_spare = 0 if os.environ.get(NO_SPARES_VARIABLE) == "1" else _LARGEST_SPARE
        # A pool of our own leaves the default pool's settings and statistics to other libraries.
        properties = api.CUmemPoolProps()
        properties.allocType = api.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = api.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = context.index
        result = context.call(api.cuMemPoolCreate, properties)
        self._handle = context.check(result, "creating a memory pool")
        # Otherwise the pool gives its memory back at each synchronisation.
        self._set("RELEASE_THRESHOLD", _UINT64_MAX)

    def allocate(self, nbytes: int) -> DeviceStorage:
        """Uninitialised memory, aligned to 256 bytes. Raises MemoryError."""
        if self._ended:
            self.reclaim()
        try:
            address = self._spares[nbytes].pop()
        except LookupError:
            address = self._take_from_driver(nbytes) if nbytes else 0
        else:
            self._spare_bytes -= nbytes
            self._spare_count -= 1
        storage = self.lend(address, nbytes)
        self._allocated += nbytes
        if self._allocated > self._peak:
            self._peak = self._allocated
        return storage

    def lend(self, address: int, nbytes: int, owner: object = None) -> DeviceStorage:
        """A storage over the pool's own memory, or over memory that lasts as long as ``owner``."""
        storage = DeviceStorage()
        storage.buffer, storage.nbytes, storage.version = address, nbytes, 0
        storage.token = _TOKENS[...]
        lease = Lease(storage.token, self._ended.append)
        lease.lent = address, nbytes, owner
        self._leases[id(lease)] = lease
        return storage

    def reclaim(self) -> None:
        """Take back the memory of the storages that have died."""
        while self._ended:
            try:
                lease = self._ended.pop()
            except IndexError:  # another thread took it
                return
            if lease.lent[2] is None:
                self._release(*lease.lent[:2])
            else:  # its owner knows nothing of our stream, and may reuse the memory at once
                self.context.synchronize()
            del self._leases[id(lease)], lease.lent  # which may end the owner's own lease

    def _release(self, address: int, nbytes: int) -> None:
        self._allocated -= nbytes
        if 0 < nbytes <= self._largest_spare:
            self._spares.setdefault(nbytes, []).append(address)
            self._spare_bytes += nbytes
            self._spare_count += 1
            # Dropping them all, and not refusing this one, keeps stale sizes from staying for ever.
            if self._spare_bytes > _MOST_SPARE_BYTES or self._spare_count > _MOST_SPARES:
                self._drop_spares()
        elif nbytes:
            self._give_to_driver(address)

    def upload(self, array: NDArray[Any]) -> DeviceStorage:
        """New memory that holds a copy of a C-contiguous array."""
        if not array.flags.c_contiguous:
            raise ValueError("only a C-contiguous array can be uploaded")
        storage = self.allocate(array.nbytes)
        if array.nbytes:
            context, source = self.context, array.ctypes.data
            result = context.call(
                self._api.cuMemcpyHtoDAsync, storage.buffer, source, array.nbytes, context.stream
            )
            context.check(result, "copying to the device")
            # The array may change once this returns. The driver has by now staged pageable
            # memory, but it reads pinned memory only when the stream reaches the copy.
            if self._is_pinned(source):
                context.synchronize()
        return storage

    def download(self, storage: Storage, offset: int, array: NDArray[Any]) -> None:
        """Fill a C-contiguous array with the bytes that start at ``offset``. This waits."""
        if not (array.flags.c_contiguous and array.flags.writeable):
            raise ValueError("only a writeable C-contiguous array can be downloaded into")
        if array.nbytes:
            context, source = self.context, storage.buffer + offset
            result = context.call(
                self._api.cuMemcpyDtoHAsync, array.ctypes.data, source, array.nbytes, context.stream
            )
            context.check(result, "copying from the device")
            context.synchronize()

    def empty_cache(self) -> None:
        """Give back to the system the memory that no storage uses."""
        self.reclaim()
        self._drop_spares()
        self.context.synchronize()  # a queued free has not happened yet
        self.context.check(self.context.call(self._api.cuMemPoolTrimTo, self._handle, 0))

    def memory_allocated(self) -> int:
        """The bytes that live storages hold."""
        self.reclaim()
        return self._allocated

    def max_memory_allocated(self) -> int:
        """The peak of ``memory_allocated`` since the last reset."""
        return self._peak

    def reset_max_memory_allocated(self) -> None:
        """Start that peak again from the present value."""
        self._peak = self.memory_allocated()

    def memory_reserved(self) -> int:
        """The bytes that the pool has taken from the system, in use or not."""
        return self._get("RESERVED_MEM_CURRENT")

    def max_memory_reserved(self) -> int:
        """The peak of ``memory_reserved`` since the last reset."""
        # After a reset, the driver's mark may stay at 0 until the pool next grows.
        return max(self._get("RESERVED_MEM_HIGH"), self.memory_reserved())

    def reset_max_memory_reserved(self) -> None:
        """Start that peak again from the present value."""
        self._set("RESERVED_MEM_HIGH", 0)

    def _is_pinned(self, address: int) -> bool:
        """Or managed. The driver refuses to describe any other memory of the host."""
        attribute = self._api.CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE
        return not self.context.call(self._api.cuPointerGetAttribute, attribute, address)[0]

    def _take_from_driver(self, nbytes: int) -> int:
        address = self._try_driver(nbytes)
        if address is None:
            shortage.release_memory()
            self.empty_cache()
            address = self._try_driver(nbytes)
        if address is None:
            _, free, total = self.context.call(self._api.cuMemGetInfo)
            raise MemoryError(
                f"gpu:{self.context.index} is out of memory: {nbytes:,} bytes were asked for, "
                f"{free:,} of {total:,} are free, and tensors hold {self._allocated:,}"
            )
        return address

    def _try_driver(self, nbytes: int) -> int | None:
        context = self.context
        allocate = self._api.cuMemAllocFromPoolAsync
        result = context.call(allocate, nbytes, self._handle, context.stream)
        try:
            return int(context.check(result, "allocating memory"))
        except MemoryError:
            return None

    def _give_to_driver(self, address: int) -> None:
        # This fails only after a kernel's fault, which the next launch or wait reports.
        self.context.call(self._api.cuMemFreeAsync, address, self.context.stream)

    def _drop_spares(self) -> None:
        spares, self._spares = self._spares, {}
        self._spare_bytes = self._spare_count = 0
        for addresses in spares.values():
            while True:
                try:
                    address = addresses.pop()  # another thread may be taking from this list too
                except IndexError:
                    break
                self._give_to_driver(address)

    def _get(self, name: str) -> int:
        context, get = self.context, self._api.cuMemPoolGetAttribute
        return int(context.check(context.call(get, self._handle, self._attribute(name))))

    def _set(self, name: str, value: int) -> None:
        context, put = self.context, self._api.cuMemPoolSetAttribute
        wrapped = self._api.cuuint64_t(value)
        context.check(context.call(put, self._handle, self._attribute(name), wrapped))

    def _attribute(self, name: str) -> Any:
        return getattr(self._api.CUmemPool_attribute, f"CU_MEMPOOL_ATTR_{name}")
