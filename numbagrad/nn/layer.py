"""The base class of all layers and models."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from numbagrad.autograd.mode import no_grad
from numbagrad.backend.dtypes import Kind
from numbagrad.core.dtype import DTypeLike, dtype_or_default
from numbagrad.core.errors import named_in_errors
from numbagrad.core.place import PlaceLike
from numbagrad.core.tensor import Ints, Tensor
from numbagrad.nn.parameter import AttrLike, Initializes, Parameter, create_parameter, plan_move
from numbagrad.ops.conversion import destination
from numbagrad.ops.creation import to_tensor
from numbagrad.utils import unique_name

__all__ = ["Layer"]


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Layer:
    """Owns parameters and other layers, which are registered by assigning them to attributes.

    Any other tensor that is assigned becomes a buffer: it moves with the layer, but is not saved.
    A subclass calls ``super().__init__()`` first, and defines ``forward``.
    """

    # Members are ordinary attributes too, so that reading one costs nothing extra.
    _parameters: dict[str, Parameter | None]
    _sub_layers: dict[str, Layer | None]
    _buffers: dict[str, Tensor | None]

    def __init__(self, name_scope: str | None = None, dtype: DTypeLike | None = None) -> None:
        vars(self).update(_parameters={}, _sub_layers={}, _buffers={})
        self.training = True
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", type(self).__name__)
        self._full_name = unique_name.generate(name_scope or words.lower())
        self._dtype = dtype_or_default(dtype)
        self._unsaved_buffers: set[str] = set()

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """What calling the layer computes."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    def __call__(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.forward(*inputs, **kwargs)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, Parameter):
            self._register("_parameters", name, value)
        elif name in vars(self).get("_parameters", ()) and value is not None:
            raise TypeError(f"{name} is a parameter, and cannot become a {type(value).__name__}")
        elif isinstance(value, Layer):
            self._register("_sub_layers", name, value)
        elif isinstance(value, Tensor) and self._is_free_for_buffer(name):
            self._register("_buffers", name, value)
            self._unsaved_buffers.add(name)
        else:
            for registry in self._registries():
                if name in registry:
                    if value is None or (registry is self._buffers and isinstance(value, Tensor)):
                        registry[name] = value
                    else:
                        del registry[name]
            object.__setattr__(self, name, value)

    def _is_free_for_buffer(self, name: str) -> bool:
        has_setter = hasattr(getattr(type(self), name, None), "__set__")
        return "_buffers" in vars(self) and name not in self._buffers and not has_setter

    def __delattr__(self, name: str) -> None:
        object.__delattr__(self, name)
        for registry in self._registries():
            registry.pop(name, None)

    def _registries(self) -> list[dict[str, Any]]:
        return (
            [self._parameters, self._sub_layers, self._buffers] if "_buffers" in vars(self) else []
        )

    def _register(self, kind: str, name: str, value: Any) -> None:
        if not self._registries():
            raise RuntimeError(f"{type(self).__name__} must call super().__init__() first")
        if not isinstance(name, str) or not name or "." in name:
            raise ValueError(f"a member's name must be a string without dots, got {name!r}")
        for registry in self._registries():
            if registry is not vars(self)[kind]:
                registry.pop(name, None)
        self._unsaved_buffers.discard(name)
        vars(self)[kind][name] = vars(self)[name] = value

    def full_name(self) -> str:
        """This layer's numbered name, such as ``linear_0``."""
        return self._full_name

    def create_parameter(
        self,
        shape: Ints,
        attr: AttrLike = None,
        dtype: DTypeLike | None = None,
        is_bias: bool = False,
        default_initializer: Initializes | None = None,
    ) -> Any:
        """A new parameter named after this layer, or None if ``attr`` is False."""
        if attr is False:
            return None
        name = unique_name.generate(f"{self._full_name}.{'b' if is_bias else 'w'}")
        return create_parameter(
            shape, dtype or self._dtype, name, attr, is_bias, default_initializer
        )

    def add_parameter(self, name: str, parameter: Parameter | None) -> Parameter | None:
        """Register a parameter under ``name``, and return it."""
        if not isinstance(parameter, Parameter | None):
            raise TypeError(f"add_parameter: expected a Parameter, got {type(parameter).__name__}")
        self._register("_parameters", name, parameter)
        return parameter

    def add_sublayer(self, name: str, sublayer: Layer) -> Layer:
        """Register a layer under ``name``, and return it."""
        if not isinstance(sublayer, Layer):
            raise TypeError(f"add_sublayer: expected a Layer, got {type(sublayer).__name__}")
        self._register("_sub_layers", name, sublayer)
        return sublayer

    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        """Own a tensor that is not trained; it is in ``state_dict`` if ``persistable``."""
        if not isinstance(tensor, Tensor | None):
            raise TypeError(f"register_buffer: expected a Tensor, got {type(tensor).__name__}")
        if isinstance(name, str) and (
            hasattr(Layer, name) or any(name in taken for taken in self._registries()[:2])
        ):
            raise KeyError(f"register_buffer: {name!r} is already a method, parameter or sublayer")
        self._register("_buffers", name, tensor)
        if not persistable:
            self._unsaved_buffers.add(name)

    def _walk(self, prefix: str, seen: set[int], once: bool) -> Iterator[tuple[str, Layer]]:
        """This layer and those below it; a shared one under each of its names unless ``once``."""
        if id(self) not in seen:
            seen.add(id(self))
            yield prefix, self
            for name, layer in self._sub_layers.items():
                if layer is not None:
                    yield from layer._walk(_joined(prefix, name), seen if once else set(seen), once)

    def named_children(self) -> Iterator[tuple[str, Layer]]:
        """The layers directly below this one, each once, with their names."""
        return _unique((name, x) for name, x in self._sub_layers.items() if x is not None)

    def children(self) -> Iterator[Layer]:
        """The layers directly below this one, each once."""
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self, prefix: str = "", include_self: bool = False
    ) -> Iterator[tuple[str, Layer]]:
        """All layers below this one, each once, with their dotted paths."""
        found = self._walk(prefix, set(), once=True)
        return (item for item in found if include_self or item[1] is not self)

    def sublayers(self, include_self: bool = False) -> list[Layer]:
        """All layers below this one, each once."""
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def _members(self, kind: str, prefix: str, deep: bool) -> Iterator[tuple[str, Any]]:
        layers = self._walk(prefix, set(), once=True) if deep else [(prefix, self)]
        return _unique(
            (_joined(path, name), member)
            for path, layer in layers
            for name, member in vars(layer)[kind].items()
            if member is not None
        )

    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Each parameter once, with its dotted path."""
        return self._members("_parameters", prefix, include_sublayers)

    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        """Each parameter once."""
        return [param for _, param in self.named_parameters(include_sublayers=include_sublayers)]

    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Each buffer once, with its dotted path."""
        return self._members("_buffers", prefix, include_sublayers)

    def buffers(self, include_sublayers: bool = True) -> list[Tensor]:
        """Each buffer once."""
        return [buffer for _, buffer in self.named_buffers(include_sublayers=include_sublayers)]

    def state_dict(self) -> dict[str, Tensor]:
        """The parameters and persistable buffers themselves, under every path that leads to one."""
        return {
            _joined(path, name): tensor
            for path, layer in self._walk("", set(), once=False)
            for name, tensor in {**layer._parameters, **layer._buffers}.items()
            if tensor is not None and name not in layer._unsaved_buffers
        }

    @named_in_errors
    def set_state_dict(self, state_dict: Mapping[str, Any]) -> tuple[list[str], list[str]]:
        """Copy in values by path, all or none; returns the missing and the unexpected paths."""
        if not hasattr(state_dict, "keys"):
            raise TypeError(f"expected a dict of values by path, got {type(state_dict).__name__}")
        own, values = self.state_dict(), {}
        for key in (key for key in own if key in state_dict):
            values[key] = to_tensor(state_dict[key], own[key].dtype, own[key].place)
            if values[key].shape != own[key].shape:
                raise ValueError(f"{key} has shape {own[key].shape}, but got {values[key].shape}")
        for key, value in values.items():
            own[key].set_value(value)
        return [key for key in own if key not in values], [k for k in state_dict if k not in own]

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

    @named_in_errors
    def to(
        self,
        device: PlaceLike | DTypeLike | None = None,
        dtype: DTypeLike | None = None,
        blocking: bool | None = None,
    ) -> Self:
        """Move the parameters, their gradients and the buffers, and cast the floating-point ones.

        They stay the same objects, so an optimizer goes on with them. ``blocking`` is a hint with
        no effect on any result.
        """
        place, target = destination(device, dtype)
        if target is not None and target.kind is not Kind.FLOAT:
            raise TypeError(f"dtype must be a floating-point type, got {target.name}")
        with no_grad():
            moves = [plan_move(x, place, target) for x in (*self.parameters(), *self.buffers())]
        for commit in moves:
            commit()
        for layer in self.sublayers(include_self=True):
            layer._dtype = target or layer._dtype
        return self

    def extra_repr(self) -> str:
        """The settings to show in this layer's ``repr``."""
        return ""

    def __repr__(self) -> str:
        lines = [f"({name}): {layer!r}" for name, layer in self._sub_layers.items()]
        below = "".join(f"\n{textwrap.indent(line, '  ')}" for line in lines) + "\n" * bool(lines)
        return f"{type(self).__name__}({self.extra_repr()}{below})"


def _unique(named: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, member in named:
        if id(member) not in seen:
            seen.add(id(member))
            yield name, member
