"""Questions about a tensor that do not read its values."""

from __future__ import annotations

import dataclasses
from typing import Any, TypeGuard

from numbagrad.autograd.selected_rows import selected_rows_of
from numbagrad.backend import dtypes
from numbagrad.core.host import from_host
from numbagrad.core.place import DeviceName
from numbagrad.core.tensor import Tensor, method
from numbagrad.dispatch.arguments import as_axis
from numbagrad.dispatch.classes import AS_GIVEN
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.nodes import Node, OpNode, OutputNode
from numbagrad.dispatch.registry import op
from numbagrad.primitives.views import permuted


@op("tensor.logic", method=True, keywords={"obj": "x"}, autocast=AS_GIVEN)
def is_tensor(x: object) -> TypeGuard[Tensor]:
    """Whether ``x`` is a Tensor."""
    return isinstance(x, Tensor)


@op("tensor.attribute", keywords=INPUT, autocast=AS_GIVEN)
def is_complex(x: Tensor) -> bool:
    """Whether the dtype is complex."""
    return Tensor.is_complex(x)


@op("tensor.attribute", keywords=INPUT, autocast=AS_GIVEN)
def is_floating_point(x: Tensor) -> bool:
    """Whether the dtype is a real floating-point type."""
    return Tensor.is_floating_point(x)


@op("tensor.attribute", autocast=AS_GIVEN)
def is_integer(x: Tensor) -> bool:
    """Whether the dtype is an integer type."""
    return Tensor.is_integer(x)


@op("tensor.manipulation", autocast=AS_GIVEN)
def tolist(x: Tensor) -> Any:
    """The values as nested lists of Python numbers."""
    return Tensor.tolist(x)


@op("tensor.logic", method=True, autocast=AS_GIVEN)
def is_empty(x: Tensor, name: str | None = None) -> Tensor:
    """Whether there are no elements, as a 0-d tensor."""
    return from_host(not x._layout.size, None, x._layout.device)


@op("tensor.attribute", method=True, autocast=AS_GIVEN)
def rank(input: Tensor) -> Tensor:
    """The number of axes, as a 0-d int32 tensor."""
    return from_host(len(input._layout.shape), dtypes.int32, input._layout.device)


@op("tensor.attribute", autocast=AS_GIVEN)
def shape(input: Tensor) -> Tensor:
    """The size of each axis, as an int64 tensor."""
    return from_host(input._layout.shape, dtypes.int64, input._layout.device)


@op(method=True, keywords={"axis": "dim"}, autocast=AS_GIVEN)
def stride(x: Tensor, dim: int | None = None) -> Any:
    """``strides``, or its entry for one axis."""
    return x.strides if dim is None else x.strides[as_axis(dim, x.ndim)]


@method()
def get_strides(x: Tensor) -> list[int]:
    """``strides``"""
    return x.strides


@method()
def ndimension(x: Tensor) -> int:
    """The number of axes."""
    return x.ndim


@op(method=True, autocast=AS_GIVEN)
def is_same_shape(x: Tensor, y: Tensor) -> bool:
    """Whether the two shapes are equal."""
    return x._layout.shape == y._layout.shape


@method()
def is_dense(x: Tensor) -> bool:
    """False only for a sparse gradient."""
    return selected_rows_of(x) is None


@method("is_dist", "is_sparse", "is_sparse_coo", "is_sparse_csr")
def _is_of_another_kind(x: Tensor) -> bool:
    """False: there are no distributed, COO or CSR tensors."""
    return False


@method()
def get_device(x: Tensor) -> int:
    """The number of this tensor's GPU, or -1 on the CPU."""
    return -1 if x.place.is_cpu_place() else x.place._index or 0


@method()
def data_ptr(x: Tensor) -> int:
    """The address of the first element, in the memory of this tensor's place."""
    return x._layout.device.address(x._storage) + x._offset


def device(x: Tensor) -> DeviceName:
    """The place as a string such as ``"cpu"`` or ``"cuda:0"``, with ``type`` and ``index``."""
    return DeviceName(x.place)


def is_cuda(x: Tensor) -> bool:
    """Whether this tensor is on a GPU."""
    return x.place.is_gpu_place()


def itemsize(x: Tensor) -> int:
    """The bytes in one element."""
    return x.dtype.itemsize


def offset(x: Tensor) -> int:
    """The bytes in this tensor's memory before its first element."""
    return x._offset


def mT(x: Tensor) -> Tensor:
    """A view with the last two axes exchanged."""
    if x.ndim < 2:
        raise ValueError(f"mT: expected at least 2 axes, got shape {x.shape}")
    return permuted(x, [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])


@dataclasses.dataclass(frozen=True, repr=False)
class GradFunction:
    """A step of the backward pass."""

    _node: Node

    def name(self) -> str:
        """The recorded op's name, or ``"leaf"``."""
        return self._node.op.name if isinstance(self._node, OpNode) else "leaf"

    @property
    def next_functions(self) -> list[GradFunction]:
        """The steps that get this one's gradients."""
        return [_step_of(edge) for edge in self._node.edges if edge is not None]

    def __repr__(self) -> str:
        return f"<GradFunction {self.name()}>"


def _step_of(node: Node) -> GradFunction:
    source = node.edges[0] if isinstance(node, OutputNode) else None
    return GradFunction(source or node)


def grad_fn(x: Tensor) -> GradFunction | None:
    """The step that receives this tensor's gradient, if it gets one."""
    return None if x._edge is None else _step_of(x._edge)


for _getter in (device, is_cuda, itemsize, offset, mT, grad_fn):
    method()(property(_getter))
