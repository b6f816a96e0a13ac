"""The tensor: a window, described by a layout and an offset, onto a storage."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, TypeAlias, TypeVar

from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.layout import Layout
from numbagrad.core.methods import TensorMethods
from numbagrad.core.place import Place, place_of
from numbagrad.core.size import ElementCount, Size, element_count

if TYPE_CHECKING:
    import weakref

    import numpy as np
    from numpy.typing import NDArray

Scalar: TypeAlias = "complex | np.generic"
Operand: TypeAlias = "Tensor | Scalar | NDArray[Any]"
Ints: TypeAlias = "SupportsIndex | Sequence[SupportsIndex]"

_numbers = itertools.count()


class Tensor(TensorMethods):
    """An n-dimensional array on one place, which can record how it was computed.

    Make one with ``to_tensor`` or a creation op such as ``zeros``. ``Tensor(data)`` is like
    ``to_tensor``, but makes floats of Python lists; ``Tensor(2, 3)`` is zeros of that shape.
    """

    __slots__ = ("__dict__", "__weakref__", "_edge", "_layout", "_offset", "_storage")
    _storage: Storage
    _offset: int  # in bytes
    _layout: Layout
    _edge: Any  # the grad node that receives this tensor's gradient; None if it is stopped

    # Few tensors have these, so they cost nothing until they are set.
    _stopped_edge: Any = None  # the grad node, while stop_gradient is set
    _base: Tensor | None = None  # of a view
    _views: list[weakref.ref[Tensor]] | None = None  # of a base
    _name: str | None = None

    persistable = False  # true of parameters

    __array_priority__ = 100  # an array on the left of an operator defers to us

    @property
    def shape(self) -> list[int]:
        """The size of each axis."""
        return Size(self._layout.shape)

    @property
    def strides(self) -> list[int]:
        """How many elements apart the neighbours along each axis lie."""
        return list(self._layout.strides)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._layout.shape)

    @property
    def size(self) -> ElementCount:
        """The number of elements. ``x.size()`` is the shape, and ``x.size(axis)`` one entry."""
        return element_count(self._layout.shape)

    @property
    def dtype(self) -> DType:
        """The type of the elements."""
        return self._layout.dtype

    @property
    def place(self) -> Place:
        """Where the elements are."""
        return place_of(self._layout.device)

    @property
    def name(self) -> str:
        """A name, unique unless it was set."""
        if self._name is None:
            self._name = f"generated_tensor_{next(_numbers)}"
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name
        if (node := self._edge or self._stopped_edge) is not None:
            node.name = name

    @property
    def inplace_version(self) -> int:
        """How often this tensor's memory was written to, through it or any view."""
        return self._storage.version

    def dim(self) -> int:
        """The number of axes."""
        return len(self._layout.shape)

    def element_size(self) -> int:
        """The bytes in one element."""
        return self._layout.dtype.itemsize

    def is_contiguous(self) -> bool:
        """Whether the elements lie in row-major order, without gaps."""
        return self._layout.contiguous

    def is_floating_point(self) -> bool:
        """Whether the dtype is a real floating-point type."""
        return self._layout.dtype.kind is Kind.FLOAT

    def is_complex(self) -> bool:
        """Whether the dtype is complex."""
        return self._layout.dtype.kind is Kind.COMPLEX

    def is_integer(self) -> bool:
        """Whether the dtype is an integer type."""
        return self._layout.dtype.kind is Kind.INTEGER

    def __len__(self) -> int:
        if not self._layout.shape:
            raise TypeError("len() of a 0-d tensor")
        return self._layout.shape[0]


_new = object.__new__


def tensor_over(storage: Storage, offset: int, layout: Layout) -> Tensor:
    """A tensor that tracks nothing, over existing memory."""
    tensor = _new(Tensor)
    tensor._storage = storage
    tensor._offset = offset
    tensor._layout = layout
    tensor._edge = None
    return tensor


class ValuesAndIndices(NamedTuple):
    """Some elements of a tensor, and their positions along an axis."""

    values: Tensor
    indices: Tensor


def base_of(x: Tensor) -> Tensor:
    """The tensor that ``x`` is a view of, or else ``x``."""
    return x if x._base is None else x._base


def allocate(layout: Layout) -> Tensor:
    """An uninitialised tensor."""
    tensor = _new(Tensor)
    tensor._layout, tensor._edge = layout, None
    try:
        if layout.contiguous:
            tensor._storage, tensor._offset = layout.device.allocate(layout.nbytes), 0
        else:
            low, high = layout.span()
            tensor._storage, tensor._offset = layout.device.allocate(high - low), -low
    except MemoryError as error:
        raise no_room_for(layout, error) from None
    return tensor


def no_room_for(layout: Layout, error: MemoryError) -> MemoryError:
    return MemoryError(f"{error} for a {layout.dtype.name} tensor of shape {list(layout.shape)}")


F = TypeVar("F")


def method(*names: str) -> Callable[[F], F]:
    """Attach a function or property to Tensor, under these names or its own."""

    def attach(function: F) -> F:
        for name in names or [getattr(function, "fget", function).__name__]:  # type: ignore[union-attr]
            setattr(TensorMethods, name, function)
        if isinstance(function, FunctionType):  # by these, pickle finds it under a public path
            function.__module__, function.__qualname__ = "numbagrad", f"Tensor.{name}"
        return function

    return attach
