"""The contract that a back end fulfils: one ``Device`` object for each place.

Work is split in two. A ``plan_*`` method sees only layouts, may be slow, and its result is
memoised by the caller. The ``Kernel`` that it returns sees only memory, and must be fast.
"""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from numbagrad.backend.layout import Layout

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from numbagrad.backend.along import Along
    from numbagrad.backend.attention import Attention
    from numbagrad.backend.bags import Bags
    from numbagrad.backend.factoring import Factoring
    from numbagrad.backend.formula import Formula
    from numbagrad.backend.fourier import Fourier
    from numbagrad.backend.ordering import Scan
    from numbagrad.backend.reducers import Reducer
    from numbagrad.backend.resampling import Resampling, Spans
    from numbagrad.backend.sampling import Sampling
    from numbagrad.backend.sweep import Sweep
    from numbagrad.backend.sweep_frame import Frame
    from numbagrad.backend.windows import Convolution, Windows

T = TypeVar("T")

# Called with a storage and a byte offset for each output, then the same for each input, then the
# formula's Python scalars. It may be called from several threads at once.
Kernel = Callable[..., object]
Call = tuple[Any, ...]  # a kernel or any other function, followed by its arguments


class Steps(NamedTuple):
    """A matrix product and a map, in turn, at each of ``times``.

    An operand with three axes has a matrix for each time. The rows of all but ``b`` and the bias
    are the batch.
    """

    times: range
    product_first: bool
    product: tuple[Layout, ...]  # the output, a, b, and perhaps a bias
    formula: Formula
    operands: tuple[Layout, ...]  # its outputs, then its inputs, which broadcast to them


class PackedMatmul(NamedTuple):
    """A product in two parts, for a right operand that is used many times."""

    packed: Layout  # of the vector that ``pack`` fills from the right operand
    pack: Kernel
    multiply: Kernel  # as from ``plan_matmul``, but it takes that vector for the right operand


class BoundsError(RuntimeError):
    """A kernel's operand reaches outside its storage; the kernel was not run."""


class Storage:
    """Memory on one device, shared by a tensor and its views."""

    __slots__ = ("__weakref__", "buffer", "saved_at", "version")

    buffer: Any  # only the back end knows what this is
    version: int  # starts at 0 and counts writes, so that a changed saved tensor is noticed
    saved_at: int  # the version that an op last saved for backward; unset until then

    @property
    def nbytes(self) -> int:
        """Of memory that has an address. By default, the buffer tells."""
        return memoryview(self.buffer).nbytes


class Device(abc.ABC):
    """One place where tensors live and kernels run. No plan is asked for an empty operand."""

    stream: int | None = None  # where kernels are queued, as DLPack numbers streams
    in_host_memory = False  # a storage's buffer is a Python buffer, and current after each launch

    def __init__(self, kind: str, index: int | None = None) -> None:
        self.kind = kind
        self.index = index

    def __repr__(self) -> str:
        return self.kind if self.index is None else f"{self.kind}:{self.index}"

    @abc.abstractmethod
    def allocate(self, nbytes: int) -> Storage:
        """Uninitialised memory, freed with the storage. Raises MemoryError."""

    @abc.abstractmethod
    def upload(self, array: NDArray[Any]) -> Storage:
        """New memory that holds a copy of a C-contiguous array."""

    @abc.abstractmethod
    def download(self, storage: Storage, offset: int, array: NDArray[Any]) -> None:
        """Fill a C-contiguous array with the bytes that start at ``offset``."""

    def read_bytes(self, storage: Storage, nbytes: int) -> bytes:
        """``download`` of the first few bytes. A device may have a quicker way."""
        array = np.empty(nbytes, np.uint8)
        self.download(storage, 0, array)
        return array.tobytes()

    def address(self, storage: Storage) -> int:
        """Optional: where the memory starts, for code outside the back end."""
        raise NotImplementedError(f"memory on {self} has no address")

    def adopt(self, address: int, nbytes: int, owner: object) -> Storage:
        """Optional: a storage over memory that lasts as long as ``owner``."""
        raise NotImplementedError(f"{self} cannot use another library's memory")

    def array_view(self, storage: Storage, offset: int, layout: Layout, writable: bool) -> Any:
        """Optional: the array, over these elements, that users' own kernels get on this device."""
        raise NotImplementedError(f"{self} cannot run custom ops")

    def run_custom(
        self, kernel: Callable[..., object], arguments: Sequence[Any], size: int
    ) -> None:
        """Call a user's kernel, in order with ours. Its largest output has ``size`` elements."""
        kernel(*arguments)

    def describe(self) -> dict[str, str]:
        """Optional: facts about the hardware by title, for ``python -m numbagrad info``."""
        return {}

    def synchronize(self) -> None:  # noqa: B027
        """Wait for the kernels launched so far, on a device that queues them."""

    def as_current(self, function: Callable[[], T]) -> T:
        """Call a function of another library, which takes this for the thread's current device."""
        return function()

    def precede(self, stream: int) -> None:
        """Make what another library's stream is given from now on follow our work so far."""
        self.synchronize()

    def follow(self, stream: int) -> None:
        """Make our work from now on follow what another library's stream has been given."""
        raise NotImplementedError(f"{self} has no streams")

    def launch_all(self, calls: list[Call]) -> None:
        """Make calls of which none touches what another writes. A device may merge them."""
        for call in calls:
            call[0](*call[1:])

    @abc.abstractmethod
    def plan_map(
        self, formula: Formula, outputs: Sequence[Layout], inputs: Sequence[Layout]
    ) -> Kernel:
        """Evaluate ``formula`` at each element of operands of one shape and any strides.

        An output may be the very same elements as an input, but overlaps it in no other way.
        The formula's ``index`` is the element's row-major position.
        """

    @abc.abstractmethod
    def plan_reduce(
        self,
        formula: Formula,
        reducer: Reducer,
        output: Layout,
        inputs: Sequence[Layout],
        axes: Sequence[int],
    ) -> Kernel:
        """Combine the one result of ``formula`` along ``axes``, into a contiguous ``output``.

        The inputs have one shape and any strides. The order of combination depends on that shape
        and the axes alone. A formula that uses ``index`` is reduced along one axis, and sees the
        position on it. The mean of integers is truncated.
        """

    @abc.abstractmethod
    def plan_matmul(self, output: Layout, a: Layout, b: Layout, bias: Layout | None) -> Kernel:
        """``[..., M, K] @ [..., K, N]``, plus a contiguous ``[N]`` bias, into a contiguous output.

        All have one dtype; ``a`` and ``b`` have the output's batch shape and any strides.
        """

    def plan_packed_matmul(
        self, output: Layout, a: Layout, b: Layout, bias: Layout | None
    ) -> PackedMatmul | None:
        """Optional: ``plan_matmul`` of two matrices, where it pays to rearrange ``b`` once."""
        return None

    def plan_steps(self, steps: Steps) -> PackedMatmul | None:
        """Optional: all steps in one call, with the product's operands and then the map's."""
        return None

    @abc.abstractmethod
    def plan_gather(self, output: Layout, source: Layout, rows: Layout) -> Kernel:
        """``output[i] = source[rows[i]]``, for ``[N, ...]`` and ``[H, ...]`` of any strides.

        Both have one dtype and the same trailing shape; ``rows`` is a contiguous int64 ``[N]``.
        A row outside ``range(H)`` gives zeros.
        """

    @abc.abstractmethod
    def plan_scatter(self, target: Layout, values: Layout, rows: Layout, add: bool) -> Kernel:
        """``target[rows[i]] = values[order[i]]``, or ``+=``; its inputs are values, rows and order.

        ``target`` is ``[H, ...]`` and ``values`` ``[N, ...]``, of one dtype and any strides.
        ``rows`` and ``order`` are what ``plan_sort`` gives. One worker takes each run of equal
        rows. It writes only the last value; or it starts from the target's, adds the values one by
        one in order, in the type that the dtype is computed in, and rounds once. A row outside
        ``range(H)`` is skipped, and so is an ``order`` outside ``range(N)``.
        """

    @abc.abstractmethod
    def plan_sort(self, keys: Layout, bound: int) -> Kernel:
        """A stable sort of contiguous int64 ``[N]`` keys in ``range(bound)``.

        Its outputs, of the same layout, are the sorted keys and the position that each came from.
        Other keys may come out in any order, but must not lead it outside its buffers.
        """

    @abc.abstractmethod
    def plan_scan(self, counts: Layout) -> Kernel:
        """The inclusive running sum of a contiguous bool or int64 ``[N]``, as int64."""

    def plan_direct_scatter(
        self, target: Layout, values: Layout, rows: Layout, add: bool
    ) -> Kernel | None:
        """Optional: the very result of ``plan_scatter``, from values and rows that are unsorted."""
        return None

    def plan_along(self, along: Along) -> tuple[Kernel, Layout] | None:
        """Optional fused kernel, of the table, the list, the index and bytes of this layout.

        It writes all those bytes, and they are zero unless a position was out of range.
        """
        return None

    def plan_nonzero(self, found: Layout, flags: Layout) -> Kernel | None:
        """Optional: the int64 ``[count, rank]`` coordinates of the true among contiguous bools."""
        return None

    def plan_search(self, lines: Layout, values: Layout) -> Kernel | None:
        """Optional: where contiguous ``[R, M]`` values would go in ascending ``[R, N]`` lines.

        Both have one dtype, and the order is that of ``ordering.sort_key``. The places are int64,
        and before a value's equals unless the one scalar is 1.
        """
        return None

    def plan_bags(self, bags: Bags) -> Kernel | None:
        """Optional fused kernel, of ``bags.operands``. If weighted, for all factors or none."""
        return None

    def plan_order(self, values: Layout, x: Layout) -> Kernel | None:
        """Optional: the first ``K`` of each row of a contiguous ``[R, N]``, stably sorted.

        The order is that of ``ordering.directed_key``, whose ``descending`` is the one scalar. The
        outputs are the contiguous ``[R, K]`` values, and their int64 positions.
        """
        return None

    def plan_running(self, scan: Scan, output: Layout, reverse: bool) -> Kernel | None:
        """Optional: the inclusive ``scan`` along the middle of three axes, maybe from its end.

        The outputs and the inputs are contiguous, in the shape of ``output``, and do not overlap.
        The order of combination depends on that shape alone.
        """
        return None

    def plan_attention(self, attention: Attention) -> Kernel | None:
        """Optional fused kernel. Its outputs are the result and the statistics."""
        return None

    def plan_attention_gradient(self, attention: Attention) -> Kernel | None:
        """The contiguous gradients of query, key and value, wherever attention is fused.

        Its inputs are the result's gradient, the result, the statistics, and attention's own.
        """
        return None

    def plan_row_map(
        self, formula: Formula, tables: Sequence[Layout], values: Layout, rows: Layout
    ) -> Kernel | None:
        """Optional fused kernel: ``formula`` in place, on rows of contiguous ``[H, W]`` tables.

        Its operands are the tables, contiguous ``[N, W]`` values, and ``rows`` and ``order`` as for
        ``plan_scatter``. The formula maps the tables' elements, and the sum of that row's values
        (in order, in their dtype), to the tables' new elements.
        """
        return None

    def plan_convolution(self, convolution: Convolution) -> Kernel | None:
        """Optional fused kernel, for operands of one floating-point dtype and any strides.

        The wanted operand has no gaps; an image or features may have their channels innermost.
        """
        return None

    def plan_max_pool(
        self, windows: Windows, pooled: Layout, winners: Layout, image: Layout
    ) -> Kernel | None:
        """Optional fused kernel: the maximum of each window over ``[N, C, *sizes]``, and its tap.

        A winner is the row-major number of the first tap that holds the maximum or a nan, as a
        value of the type that the image is computed in. Padding is -inf. Strides are as above.
        """
        return None

    def plan_max_pool_grad(
        self, windows: Windows, image: Layout, grad: Layout, winners: Layout
    ) -> Kernel | None:
        """Optional fused kernel: each pixel's sum of ``grad`` over the windows that it won."""
        return None

    def plan_resampling(self, resampling: Resampling) -> Kernel | None:
        """Optional fused kernel. A device that has it declines only to take two axes at once."""
        return None

    def plan_peaks(self, pooled: Layout, image: Layout, spans: Sequence[Spans]) -> Kernel | None:
        """Optional fused kernel: the maxima of windows over contiguous floats ``[planes, *sizes]``.

        Each of up to three axes has its own spans, of which none is empty. The second output is
        each window's first row-major position in its plane that holds the maximum or a nan.
        """
        return None

    def plan_sampling(self, sampling: Sampling) -> Kernel | None:
        """Optional fused kernel. A device that has it for the values has it for both gradients."""
        return None

    def plan_fourier(self, fourier: Fourier) -> Kernel | None:
        """Optional fused kernel: the transform that ``fourier`` describes.

        A back end may decline any transform. If it plans the plain, out-of-place ones whose lengths
        have no prime factor above 7, maps do the rest. Otherwise NumPy does.
        """
        return None

    def plan_factoring(self, factoring: Factoring) -> Kernel | None:
        """Optional fused kernel: the step of a decomposition that ``factoring`` describes."""
        return None

    def plan_sweep(self, sweep: Sweep, frame: Frame) -> Kernel | None:
        """Optional: all the steps of ``sweep`` in one kernel, for operands laid out as ``frame``.

        Whether there is one, and the order of its sums, depend on the frame's sizes alone.
        """
        return None
