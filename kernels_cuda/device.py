"""A GPU, as the back-end contract sees it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from kernels_cuda.attention.plan import plan_attention, plan_attention_gradient
from kernels_cuda.driver import exchange
from kernels_cuda.driver.context import Context, get_context
from kernels_cuda.driver.memory import Pool
from kernels_cuda.fourier.plan import plan_fourier
from kernels_cuda.map.plan import plan_map
from kernels_cuda.matmul.plan import plan_matmul
from kernels_cuda.order.scan import plan_scan
from kernels_cuda.order.sort import plan_sort
from kernels_cuda.reduce.plan import plan_pass
from kernels_cuda.rows.bags import plan_bags
from kernels_cuda.rows.plan import plan_gather, plan_scatter
from kernels_cuda.sweep.plan import plan_sweep
from kernels_cuda.windows.plan import plan_convolution, plan_max_pool, plan_max_pool_grad
from numbagrad.backend.attention import Attention
from numbagrad.backend.bags import Bags
from numbagrad.backend.device import Device, Kernel, Storage
from numbagrad.backend.formula import Formula
from numbagrad.backend.fourier import Fourier
from numbagrad.backend.layout import Layout
from numbagrad.backend.reducers import Reducer
from numbagrad.backend.staging import plan_passes
from numbagrad.backend.sweep import Sweep
from numbagrad.backend.sweep_frame import Frame
from numbagrad.backend.windows import Convolution, Windows

if TYPE_CHECKING:
    from numpy.typing import NDArray

T = TypeVar("T")


class CudaDevice(Device):
    """A storage's buffer is a device address. Kernels are queued; only ``download`` waits."""

    def __init__(self, context: Context) -> None:
        super().__init__("gpu", context.index)
        self.context = context
        self.stream = int(context.stream)
        self.pool = Pool(context)
        # Nearly every op allocates, so its call goes to the pool with no frame in between.
        vars(self)["allocate"] = self.pool.allocate

    def allocate(self, nbytes: int) -> Storage:
        return self.pool.allocate(nbytes)

    def upload(self, array: NDArray[Any]) -> Storage:
        return self.pool.upload(array)

    def address(self, storage: Storage) -> int:
        return int(storage.buffer)

    def adopt(self, address: int, nbytes: int, owner: object) -> Storage:
        return self.pool.lend(address, nbytes, owner)

    def index_holding(self, address: int) -> int:
        """The number of the GPU, this one or another, whose memory has this address."""
        return exchange.index_holding(self.context, address)

    def as_current(self, function: Callable[[], T]) -> T:
        return self.context.call(function)  # type: ignore[no-any-return]

    def precede(self, stream: int) -> None:
        exchange.order_streams(self.context, int(self.context.stream), stream)

    def follow(self, stream: int) -> None:
        exchange.order_streams(self.context, stream, int(self.context.stream))

    def array_view(self, storage: Storage, offset: int, layout: Layout, writable: bool) -> Any:
        return exchange.device_array(self.context, storage, offset, layout)

    def run_custom(
        self, kernel: Callable[..., object], arguments: Sequence[Any], size: int
    ) -> None:
        exchange.run_custom(self.context, kernel, arguments, size)

    def download(self, storage: Storage, offset: int, array: NDArray[Any]) -> None:
        self.pool.download(storage, offset, array)

    def describe(self) -> dict[str, str]:
        return {
            "compute capability": "{}.{}".format(*self.context.capability),
            "multiprocessors": str(self.context.multiprocessors),
        }

    def synchronize(self) -> None:
        self.context.synchronize()
        self.pool.reclaim()

    def plan_map(
        self, formula: Formula, outputs: Sequence[Layout], inputs: Sequence[Layout]
    ) -> Kernel:
        return plan_map(self.context, formula, outputs, inputs)

    def plan_reduce(
        self,
        formula: Formula,
        reducer: Reducer,
        output: Layout,
        inputs: Sequence[Layout],
        axes: Sequence[int],
    ) -> Kernel:
        one_pass = functools.partial(plan_pass, self.context)
        return plan_passes(one_pass, formula, reducer, output, inputs, axes)

    def plan_matmul(self, output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel:
        return plan_matmul(self.context, output, a, b, bias)

    def plan_gather(self, output: Layout, source: Layout, rows: Layout) -> Kernel:
        return plan_gather(self.context, output, source, rows)

    def plan_scatter(self, target: Layout, values: Layout, rows: Layout, add: bool) -> Kernel:
        return plan_scatter(self.context, target, values, rows, add)

    def plan_sort(self, keys: Layout, bound: int) -> Kernel:
        return plan_sort(self.context, keys, bound)

    def plan_scan(self, counts: Layout) -> Kernel:
        return plan_scan(self.context, counts)

    def plan_bags(self, bags: Bags) -> Kernel | None:
        return plan_bags(self.context, bags)

    def plan_attention(self, attention: Attention) -> Kernel | None:
        return plan_attention(self.context, attention)

    def plan_attention_gradient(self, attention: Attention) -> Kernel:
        return plan_attention_gradient(self.context, attention)

    def plan_convolution(self, convolution: Convolution) -> Kernel | None:
        return plan_convolution(self.context, convolution)

    def plan_max_pool(
        self, windows: Windows, pooled: Layout, winners: Layout, image: Layout
    ) -> Kernel:
        return plan_max_pool(self.context, windows, pooled, winners, image)

    def plan_max_pool_grad(
        self, windows: Windows, image: Layout, grad: Layout, winners: Layout
    ) -> Kernel | None:
        return plan_max_pool_grad(self.context, windows, image, grad, winners)

    def plan_fourier(self, fourier: Fourier) -> Kernel | None:
        return plan_fourier(self.context, fourier)

    def plan_sweep(self, sweep: Sweep, frame: Frame) -> Kernel | None:
        return plan_sweep(self.context, sweep, frame)


_devices: dict[Context, CudaDevice] = {}


def open_device(index: int | None) -> CudaDevice:
    """The entry point by which numbagrad loads this back end. Raises CudaUnavailableError."""
    context = get_context(index or 0)
    return _devices.get(context) or _devices.setdefault(context, CudaDevice(context))
