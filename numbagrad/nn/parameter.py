"""Parameters: the tensors that a layer owns and an optimizer trains."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from numbagrad.autograd.accumulator import conform
from numbagrad.autograd.tracking import node_of
from numbagrad.backend.dtypes import DType, Kind, computed_in
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.errors import named_in_errors
from numbagrad.core.place import Place
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.nn.initializer import Constant, XavierUniform
from numbagrad.ops.arguments import as_real
from numbagrad.ops.creation import zeros
from numbagrad.ops.views import views_of
from numbagrad.utils import unique_name

Initializes: TypeAlias = Callable[[Tensor], object]


class Parameter(Tensor):
    """A leaf that shares the memory of ``data``. A layer registers it when it is assigned."""

    __slots__ = ()

    regularizer: Any = None  # replaces the optimizer's weight decay
    need_clip = True  # whether the optimizer's grad_clip applies
    do_model_average = True
    is_distributed = False

    def __init__(self, data: Tensor, requires_grad: bool = True) -> None:
        if not isinstance(data, Tensor):
            raise TypeError(f"Parameter: expected a Tensor, got {type(data).__name__}")
        self._storage, self._offset, self._layout = data._storage, data._offset, data._layout
        self._edge = None
        self.optimize_attr = {"learning_rate": 1.0}
        self.trainable = requires_grad and data.dtype.kind >= Kind.FLOAT

    @property
    def trainable(self) -> bool:
        """The opposite of ``stop_gradient``."""
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        self.stop_gradient = not trainable

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class ParamAttr:
    """How to make a parameter, and how an optimizer is to treat it.

    ``learning_rate`` multiplies the optimizer's, ``regularizer`` replaces its weight decay, and
    ``need_clip=False`` exempts the gradient from its clipping. ``do_model_average`` is only kept
    on the parameter.
    """

    def __init__(
        self,
        name: str | None = None,
        initializer: Initializes | None = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = True,
        need_clip: bool = True,
    ) -> None:
        if not isinstance(name, str | None) or name == "":
            raise ValueError(f"ParamAttr: name must be a string with letters in it, got {name!r}")
        if not (initializer is None or callable(initializer)):
            raise TypeError(f"ParamAttr: expected an initializer, got {initializer!r:.60}")
        self.regularizer, self.need_clip = regularizer, need_clip
        self.do_model_average = do_model_average
        self.name, self.initializer, self.trainable = name, initializer, trainable
        self.learning_rate = as_real("ParamAttr: learning_rate", learning_rate)


AttrLike: TypeAlias = ParamAttr | Initializes | str | bool | None


def _as_attr(attr: Any) -> ParamAttr:
    if isinstance(attr, ParamAttr):
        return attr
    if attr is None or attr is True:
        return ParamAttr()
    if isinstance(attr, str):
        return ParamAttr(name=attr)
    if callable(attr):
        return ParamAttr(initializer=attr)
    raise TypeError(f"attr must be a ParamAttr, an initializer or a name, got {attr!r:.60}")


@named_in_errors
def create_parameter(
    shape: Ints,
    dtype: DTypeLike,
    name: str | None = None,
    attr: AttrLike = None,
    is_bias: bool = False,
    default_initializer: Initializes | None = None,
) -> Parameter:
    """A new parameter on the current place.

    Unless ``attr`` or ``default_initializer`` says otherwise, a bias starts at 0 and anything else
    Xavier-uniform.
    """
    settings = _as_attr(attr)
    param = Parameter(zeros(shape, dtype), settings.trainable)
    param.name = settings.name or name or f"{unique_name.generate('create_parameter')}.w_0"
    param.optimize_attr["learning_rate"] = settings.learning_rate
    param.regularizer, param.need_clip = settings.regularizer, settings.need_clip
    param.do_model_average = settings.do_model_average
    fallback = Constant() if is_bias or not param.is_floating_point() else XavierUniform()
    (settings.initializer or default_initializer or fallback)(param)
    return param


def plan_move(x: Tensor, place: Place | None, dtype: DType | None) -> Callable[[], None]:
    """Copy ``x`` and its gradient now; the result, which cannot fail, makes ``x`` that copy."""
    dtype = dtype if x.is_floating_point() else None
    copy, node = x.detach().to(place, dtype), node_of(x)
    if copy._storage is x._storage:
        return lambda: None
    is_master = node is not None and node.layout.dtype is not x.dtype
    layout = copy._layout.dense(dtype=computed_in(copy.dtype) if is_master else None)
    grad = None if node is None or node.grad is None else conform(node.grad, layout)

    def commit() -> None:
        copy._storage.version = x._storage.version  # an optimizer tells changed values by it
        x._storage, x._offset, x._layout = copy._storage, copy._offset, copy._layout
        for view in views_of(x):
            view._base = None
        x._base = x._views = None
        if node is not None and x.is_leaf:
            node.layout, node.grad = layout, grad

    return commit
