"""``pickle`` and ``copy`` of a tensor: a new leaf with its values and attributes."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from numbagrad.autograd.selected_rows import SparseGrad
from numbagrad.core.host import from_host, numpy
from numbagrad.core.place import device_at
from numbagrad.core.tensor import Tensor, method

_LINKS = ("_parked", "_base", "_views")


def _rebuild(kind: type[Tensor], values: NDArray[Any], place: str, stop_gradient: bool) -> Tensor:
    made, x = from_host(values, None, device_at(place)), object.__new__(kind)
    x._storage, x._offset, x._layout, x._edge = made._storage, 0, made._layout, None
    if not stop_gradient:
        x.stop_gradient = False
    return x


@method()
def __reduce_ex__(x: Tensor, protocol: Any) -> tuple[Any, ...]:
    kind = Tensor if type(x) is SparseGrad else type(x)
    attributes = {name: value for name, value in vars(x).items() if name not in _LINKS}
    return _rebuild, (kind, numpy(x), x.place._name, x.stop_gradient), attributes or None
