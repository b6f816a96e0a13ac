"""The base class of all layers and models."""

from __future__ import annotations

import builtins
import re
import reprlib
import textwrap
import warnings
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import (
    Any,
    ClassVar,
    ParamSpec,
    Protocol,
    Self,
    TypeAlias,
    TypeVar,
)

from numbagrad.autograd.journal import current_journal
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.core.dtype import DTypeLike, as_dtype, dtype_or_default, get_default_dtype
from numbagrad.core.errors import named_in_errors
from numbagrad.core.modules import publish
from numbagrad.core.place import CUDAPlace, Place, PlaceLike, default_place
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.dispatch.grad_mode import no_grad
from numbagrad.nn.layer.hooks import Hook, Hooks, call_with_hooks
from numbagrad.nn.layer.state import (
    IncompatibleKeys as IncompatibleKeys,
    compare_keys,
    copy_state,
    gather_state,
)
from numbagrad.nn.layer.tree import LayerTree
from numbagrad.nn.parameter import AttrLike, Initializes, never_train, new_parameter, plan_move
from numbagrad.ops.convert.casts import destination
from numbagrad.utils import unique_name

_Classes: TypeAlias = "type[Layer] | Sequence[type[Layer]] | None"
_P = ParamSpec("_P")
_R = TypeVar("_R", covariant=True)


class _Forwards(Protocol[_P, _R]):
    """Through this, type checkers give a call of a layer the signature of its ``forward``."""

    _forward_pre_hooks: Hooks
    _forward_post_hooks: Hooks

    def _registries(self) -> list[dict[str, Any]]: ...

    def forward(self, *inputs: _P.args, **kwargs: _P.kwargs) -> _R: ...


class Layer(LayerTree):
    """Owns parameters and other layers, which are registered by assigning them to attributes.

    Any other tensor that is assigned becomes a buffer: it moves with the layer, but is not saved.
    A subclass calls ``super().__init__()`` first, and defines ``forward``.
    """

    # For a layer that owns nothing, and never calls __init__.
    _forward_pre_hooks: Hooks = None  # type: ignore[assignment]
    _forward_post_hooks: Hooks = None  # type: ignore[assignment]
    # The names of parameters that hold state, and stay frozen when the layer is unfrozen.
    _state_parameters: ClassVar[Sequence[str]] = ()
    # Paddle's model zoos ask this for the dtype of the parameters that they create.
    _helper = SimpleNamespace(get_default_dtype=get_default_dtype)

    def __init__(self, name_scope: str | None = None, dtype: DTypeLike | None = None) -> None:
        super().__init__()
        self.training = True
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", type(self).__name__)
        self._full_name = unique_name.generate(name_scope or words.lower())
        self._dtype = dtype_or_default(dtype).name
        self._forward_pre_hooks, self._forward_post_hooks = OrderedDict(), OrderedDict()
        self._state_dict_hooks: Hooks = OrderedDict()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._freeze_state_parameters()

    def _freeze_state_parameters(self) -> None:
        found = (self._parameters.get(name) for name in self._state_parameters)
        never_train(*(x for x in found if x is not None))

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """What calling the layer computes."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    def __call__(self: _Forwards[_P, _R], *inputs: _P.args, **kwargs: _P.kwargs) -> _R:
        if journal := current_journal():
            journal.before_use(vars(self), *self._registries())
        if self._forward_pre_hooks or self._forward_post_hooks:
            return call_with_hooks(self, inputs, kwargs)  # type: ignore[arg-type, no-any-return]
        return self.forward(*inputs, **kwargs)

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> HookRemoveHelper:
        """Call ``hook(layer, inputs)`` before each ``forward``; a result replaces the inputs.

        ``with_kwargs``, it is ``hook(layer, inputs, kwargs)``, and a result is a pair of the two.
        """
        return HookRemoveHelper(self._forward_pre_hooks, (hook, with_kwargs, False), prepend)

    def register_forward_post_hook(
        self,
        hook: Callable[..., Any],
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> HookRemoveHelper:
        """Call ``hook(layer, inputs, output)`` after ``forward``; a result replaces the output.

        ``with_kwargs``, it is ``hook(layer, inputs, kwargs, output)``. With ``always_call`` it
        also runs when the call fails.
        """
        entry = hook, with_kwargs, always_call
        return HookRemoveHelper(self._forward_post_hooks, entry, prepend)

    register_forward_hook = register_forward_post_hook

    def register_state_dict_hook(
        self, hook: Callable[[dict[str, Tensor]], Any]
    ) -> HookRemoveHelper:
        """Call ``hook(state)`` once this layer is in a ``state_dict``; a result replaces it."""
        return HookRemoveHelper(self._state_dict_hooks, (hook, False, False))

    def full_name(self) -> str:
        """This layer's numbered name, such as ``linear_0``."""
        return self._full_name

    @named_in_errors
    def create_parameter(
        self,
        shape: Ints,
        attr: AttrLike = None,
        dtype: DTypeLike | None = None,
        is_bias: bool = False,
        default_initializer: Initializes | None = None,
        device: PlaceLike | None = None,
    ) -> Any:
        """A new parameter named after this layer, or None if ``attr`` is False."""
        if attr is False:
            return None
        dtype = dtype or self._dtype
        return new_parameter(
            self._full_name, shape, dtype, attr, is_bias, default_initializer, device
        )

    def state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool | None = None,
        *,
        prefix: str | None = None,
    ) -> dict[str, Tensor]:
        """The parameters and persistable buffers themselves, under every path that leads to one.

        They are detached if ``keep_vars`` is false, which is its default when the prefix is given
        as PyTorch's ``prefix``.
        """
        state = OrderedDict() if destination is None else destination
        keep = prefix is None if keep_vars is None else keep_vars
        start = prefix or structured_name_prefix
        return gather_state(self, state, start, include_sublayers, use_hook, keep)

    @named_in_errors
    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> IncompatibleKeys:
        """Copy in values, all or none; returns the missing and the unexpected keys.

        A key is a dotted path or, without ``use_structured_name``, a tensor's ``name``. Missing
        keys cause a warning.
        """
        own = gather_state(self, {})
        own = own if use_structured_name else {x.name: x for x in own.values()}
        keys = compare_keys(own, state_dict)
        copy_state(own, state_dict)
        if keys.missing_keys:
            listed = reprlib.repr(keys.missing_keys)
            warnings.warn(f"set_state_dict: no values were given for {listed}", stacklevel=3)
        return keys

    set_dict = load_dict = set_state_dict

    @named_in_errors
    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """``set_state_dict``, but if ``strict`` the keys must match, or nothing is changed.

        With ``assign``, the layer's tensors take the dtype and place of the given ones.
        """
        own = gather_state(self, {})
        keys = compare_keys(own, state_dict)
        if strict and any(keys):
            raise RuntimeError("load_state_dict: missing keys {}, unexpected keys {}".format(*keys))
        copy_state(own, state_dict, assign)
        return keys

    def apply(self, fn: Callable[[Layer], object]) -> Self:
        """Call ``fn`` on every layer below this one, children first, and then on this one."""
        for layer in self.children():
            layer.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        """Set ``training`` to ``mode`` here and in every layer below."""
        for layer in self.sublayers(include_self=True):
            layer.training = bool(mode)
        return self

    def eval(self) -> Self:
        """Clear ``training`` here and in every layer below."""
        for layer in self.sublayers(include_self=True):
            layer.training = False
        return self

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        """Set every parameter's existing gradient to zeros, or to None."""
        for param in self.parameters():
            param.clear_gradient(set_to_zero)

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Set every parameter's existing gradient to None, or to zeros."""
        self.clear_gradients(not set_to_none)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Make the weights trainable, or freeze them all. Running statistics stay frozen."""
        for param in self.parameters():
            param.trainable = requires_grad and param.dtype.kind >= Kind.FLOAT
        return self

    def _convert(self, place: Place | None, dtype: DType | None, layers: Sequence[Layer]) -> Self:
        """Every copy is made before the first takes effect, so a lack of memory changes nothing."""
        owned = {id(x): x for it in layers for x in (*it.parameters(False), *it.buffers(False))}
        with no_grad():
            moves = [plan_move(x, place, dtype) for x in owned.values()]
        for commit in moves:
            commit()
        for layer in layers:
            layer._dtype = dtype.name if dtype else layer._dtype
        return self

    @named_in_errors
    def to(
        self,
        device: PlaceLike | DTypeLike | None = None,
        dtype: DTypeLike | None = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
    ) -> Self:
        """Move the parameters, their gradients and the buffers, and cast the floating-point ones.

        They stay the same objects, so an optimizer goes on with them. ``blocking`` and
        ``non_blocking`` are hints with no effect on any result.
        """
        place, target = destination(device, dtype)
        if target is not None and target.kind is not Kind.FLOAT:
            raise TypeError(f"dtype must be a floating-point type, got {target.name}")
        return self._convert(place, target, self.sublayers(include_self=True))

    def cpu(self) -> Self:
        """``to("cpu")``"""
        return self.to("cpu")

    def cuda(self, device: int | PlaceLike | None = None) -> Self:
        """Move to a GPU; by default the current one, or else the first."""
        if device is None:
            device = default_place() if default_place().is_gpu_place() else "gpu"
        return self.to(CUDAPlace(device) if isinstance(device, int) else device)

    @named_in_errors
    def astype(self, dtype: DTypeLike | None = None) -> Self:
        """Cast the floating-point parameters and buffers. As integers, they cannot be trained."""
        return self._convert(None, as_dtype(dtype), self.sublayers(include_self=True))  # type: ignore[arg-type]

    def type(self, dst_type: DTypeLike) -> Self:
        """``astype`` under PyTorch's name."""
        return self.astype(dst_type)

    def double(self) -> Self:
        """``astype("float64")``"""
        return self.astype("float64")

    def half(self) -> Self:
        """``astype("float16")``"""
        return self.astype("float16")

    def _cast_except(self, dtype: str, excluded: _Classes) -> Self:
        if excluded is None:
            from numbagrad.nn.layer.batch_norm import BatchNorm

            excluded = BatchNorm
        skipped = [excluded] if isinstance(excluded, builtins.type) else list(excluded)
        layers = [x for x in self.sublayers(include_self=True) if type(x) not in skipped]
        return self._convert(None, as_dtype(dtype), layers)

    def float(self, excluded_layers: _Classes = None) -> Self:
        """Cast to float32, except in layers of exactly the classes given."""
        return self._cast_except("float32", excluded_layers or ())

    def float16(self, excluded_layers: _Classes = None) -> Self:
        """Cast to float16, except in layers of exactly these classes; by default ``BatchNorm``."""
        return self._cast_except("float16", excluded_layers)

    def bfloat16(self, excluded_layers: _Classes = None) -> Self:
        """Cast to bfloat16, except in layers of exactly these classes; by default ``BatchNorm``."""
        return self._cast_except("bfloat16", excluded_layers)

    def extra_repr(self) -> str:
        """The settings to show in this layer's ``repr``."""
        return ""

    @reprlib.recursive_repr()
    def __repr__(self) -> str:
        lines = [f"({name}): {layer!r}" for name, layer in self._sub_layers.items()]
        extra = self.extra_repr()
        if "\n" in extra:
            extra, lines = "", [extra, *lines]
        below = "".join(f"\n{textwrap.indent(line, '  ')}" for line in lines) + "\n" * bool(lines)
        return f"{type(self).__name__}({extra}{below})"


Module = Layer


class HookRemoveHelper:
    """What registering a hook on a layer returns."""

    def __init__(self, hooks: Hooks, hook: Hook, prepend: bool = False) -> None:
        if not callable(hook[0]):
            raise TypeError(f"a hook must be callable, got {type(hook[0]).__name__}")
        self._hooks, self._key = hooks, object()  # a number could recur in an unpickled layer
        hooks[self._key] = hook
        hooks.move_to_end(self._key, last=not prepend)

    def remove(self) -> None:
        """Take the hook off, if it is still on."""
        self._hooks.pop(self._key, None)


publish(__name__, IncompatibleKeys)
