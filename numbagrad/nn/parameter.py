"""Parameters: the tensors that a layer owns and an optimizer trains."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from copy import copy as shallow_copy
from typing import TYPE_CHECKING, Any, TypeAlias

from numbagrad.autograd.accumulator import conform
from numbagrad.autograd.tracking import node_of
from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import DType, Kind, computed_in
from numbagrad.backend.layout import Layout
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.errors import named_in_errors
from numbagrad.core.maps import filled
from numbagrad.core.place import Place, PlaceLike
from numbagrad.core.scopes import Scope
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.arguments import as_real
from numbagrad.dispatch.grad_mode import no_grad
from numbagrad.nn.initializer import Constant, Initializer, XavierUniform
from numbagrad.nn.initializer.initializer import global_initializer
from numbagrad.ops.create.creation import new_layout, zeros
from numbagrad.primitives.views import views_of
from numbagrad.regularizer import WeightDecayRegularizer
from numbagrad.utils import unique_name

Initializes: TypeAlias = Callable[[Tensor], object]


_is_lazy = ContextVar("is_lazy", default=False)


class Parameter(Tensor):
    """A leaf that shares the memory of ``data``. A layer registers it when it is assigned."""

    __slots__ = ()

    regularizer: WeightDecayRegularizer | None = None  # replaces the optimizer's weight decay
    need_clip = True  # whether the optimizer's grad_clip applies
    do_model_average = True
    is_distributed = False
    persistable = True
    _never_trained = False

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        data = zeros([0]) if data is None else data
        if not isinstance(data, Tensor):
            raise TypeError(f"Parameter: expected a Tensor, got {type(data).__name__}")
        self._storage = data._storage
        self._describe(data._offset, data._layout, requires_grad)

    def _describe(self, offset: int, layout: Layout, trainable: bool) -> None:
        self._offset, self._layout, self._edge = offset, layout, None
        self.name = unique_name.generate("_eager_param_base")
        self.optimize_attr = {"learning_rate": 1.0}
        self.trainable = trainable and layout.dtype.kind >= Kind.FLOAT

    def initialize(self) -> None:
        """Give a parameter from ``LazyGuard`` its memory and values, if it has none yet."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        duplicate = Tensor.__deepcopy__(self, memo)
        duplicate.name = self.name + unique_name.generate(
            "_deepcopy"
        )  # optimizer state goes by name
        return duplicate

    @property
    def trainable(self) -> bool:
        """The opposite of ``stop_gradient``."""
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        self.stop_gradient = not trainable

    if not TYPE_CHECKING:

        @Tensor.stop_gradient.setter
        def stop_gradient(self, stop):
            Tensor.stop_gradient.fset(self, stop or self._never_trained)

        @Tensor.requires_grad.setter
        def requires_grad(self, required):
            self.stop_gradient = not required

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


def never_train(*parameters: Parameter) -> None:
    """Freeze these for good, so that a loop that unfreezes a model passes over them.

    They are state, such as running statistics, which Paddle lists among the parameters.
    """
    for parameter in parameters:
        parameter._never_trained = parameter.stop_gradient = True


class _LazyParameter(Parameter):
    """It has no memory, and becomes a plain Parameter when any is needed."""

    __slots__ = ()
    _initializer: Initializes

    @property
    def _storage(self) -> Storage:  # type: ignore[override]
        self.initialize()
        return self._storage

    def initialize(self) -> None:
        self._become(self._initializer)

    def set_value(self, value: Any) -> None:
        self._become(lambda param: param.set_value(value))

    def _become(self, initializer: Initializes) -> None:
        values = Parameter.__new__(Parameter)  # if filling it fails, this one is still lazy
        values._storage = filled(self._layout, 0)._storage
        values._offset, values._layout, values._edge = 0, self._layout, None
        values.name = self.name
        _fill(values, initializer)
        del self._initializer
        self.__class__ = Parameter  # type: ignore[assignment]
        self._storage = values._storage  # type: ignore[misc]


class LazyGuard(Scope, variable=_is_lazy):
    """Parameters made inside this block have a shape and a dtype, but no memory yet.

    Each gets its values from ``param.initialize()``, or when it is first read. If it is written
    first, as by ``set_state_dict``, its initializer never runs.
    """

    def __init__(self) -> None:
        super().__init__(True)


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
        regularizer: WeightDecayRegularizer | None = None,
        trainable: bool = True,
        do_model_average: bool = True,
        need_clip: bool = True,
    ) -> None:
        if not isinstance(name, str | None) or name == "":
            raise ValueError(f"ParamAttr: name must be a string with letters in it, got {name!r}")
        if not (initializer is None or callable(initializer)):
            raise TypeError(f"ParamAttr: expected an initializer, got {initializer!r:.60}")
        if not isinstance(regularizer, WeightDecayRegularizer | None):
            raise TypeError(f"ParamAttr: expected an L1Decay or L2Decay, got {regularizer!r:.60}")
        self.regularizer, self.need_clip = regularizer, need_clip
        self.do_model_average = do_model_average
        self.name, self.initializer, self.trainable = name, initializer, trainable
        self.learning_rate = as_real("ParamAttr: learning_rate", learning_rate)


AttrLike: TypeAlias = ParamAttr | Initializes | WeightDecayRegularizer | str | bool | None


def _as_attr(attr: Any) -> ParamAttr:
    if isinstance(attr, ParamAttr):
        return attr
    if attr is None or attr is True or (isinstance(attr, str) and not attr):
        return ParamAttr()
    if isinstance(attr, str):
        return ParamAttr(name=attr)
    if isinstance(attr, WeightDecayRegularizer):
        return ParamAttr(regularizer=attr)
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
    settings = shallow_copy(_as_attr(attr))
    settings.name = settings.name or name
    owner = unique_name.generate("create_parameter")
    return new_parameter(owner, shape, dtype, settings, is_bias, default_initializer)


def new_parameter(
    owner: str,
    shape: Ints,
    dtype: DTypeLike,
    attr: AttrLike,
    is_bias: bool,
    default_initializer: Initializes | None,
    device: PlaceLike | None = None,
) -> Parameter:
    """Unless ``attr`` names it, it is numbered among its owner's weights or biases."""
    settings, layout = _as_attr(attr), new_layout(shape, dtype, device)
    lazy = _LazyParameter.__new__(_LazyParameter)
    lazy._describe(0, layout, settings.trainable)
    lazy.name = settings.name or unique_name.generate(f"{owner}.{'b' if is_bias else 'w'}")
    lazy.optimize_attr["learning_rate"] = settings.learning_rate
    lazy.regularizer, lazy.need_clip = settings.regularizer, settings.need_clip
    lazy.do_model_average = settings.do_model_average
    lazy._initializer = (
        settings.initializer
        or global_initializer(is_bias)
        or default_initializer
        or (Constant() if is_bias or layout.dtype.kind < Kind.FLOAT else XavierUniform())
    )
    if not _is_lazy.get():
        lazy.initialize()
    return lazy


def _fill(param: Parameter, initializer: Callable[..., object]) -> None:
    """An initializer written for Paddle may insist on a second argument, a static graph's block."""
    code = getattr(type(initializer).__call__, "__code__", None)
    takes_block = isinstance(initializer, Initializer) and code and code.co_argcount > 2
    with no_grad():
        initializer(param, *[None] * bool(takes_block))


def plan_move(x: Tensor, place: Place | None, dtype: DType | None) -> Callable[[], None]:
    """Copy ``x`` and its gradient now; the result, which cannot fail, makes ``x`` that copy."""
    dtype = dtype if x.is_floating_point() else None
    copy, node = x.detach().to(place, dtype), node_of(x)
    if copy._storage is x._storage:
        return lambda: None
    if copy.dtype.kind < Kind.FLOAT:
        node = None
    is_master = node is not None and node.layout.dtype is not x.dtype
    layout = copy._layout.dense(dtype=computed_in(copy.dtype) if is_master else None)
    grad = None if node is None or node.grad is None else conform(node.grad, layout)

    def commit() -> None:
        copy._storage.version = x._storage.version  # an optimizer tells changed values by it
        x._storage, x._offset, x._layout = copy._storage, copy._offset, copy._layout
        for view in views_of(x):
            view._base = None
        x._base = x._views = None
        if node is None:
            x._edge = x._stopped_edge = None
        if node is not None and x.is_leaf:
            node.layout, node.grad = layout, grad

    return commit
