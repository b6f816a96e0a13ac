"""What a layer owns: how members are registered, found by path, and walked."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, cast

from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.keywords import also_takes
from numbagrad.nn.parameter import Parameter

if TYPE_CHECKING:
    from numbagrad.nn.layer.layers import Layer

_KINDS = ("_parameters", "_sub_layers", "_buffers")
_OWN_STATE = {*_KINDS, "training"}


class _Members(dict[str, Any]):
    """The members of one kind. Each is an ordinary attribute too, so reading it costs nothing.

    Programs also write to these dicts directly, so it is the dict that keeps the attribute in step.
    """

    __slots__ = ("_owner",)

    def __init__(self, owner: LayerTree, members: Iterable[tuple[str, Any]] = ()) -> None:
        super().__init__(members)
        self._owner = weakref.ref(owner)  # no cycle, so a dropped model frees its memory at once

    def _attributes(self, name: str) -> dict[str, Any]:
        """Where the attribute belongs; nowhere if it would hide a method or the layer's state."""
        owner = self._owner()
        if owner is None or name in _OWN_STATE:
            return {}
        is_method = hasattr(getattr(type(owner), name, None), "__get__")
        return {} if is_method and name not in vars(owner) else vars(owner)

    def __setitem__(self, name: str, member: Any) -> None:
        self._attributes(name)[name] = member
        super().__setitem__(name, member)
        self._changed(name)

    def __delitem__(self, name: str) -> None:
        super().__delitem__(name)
        self._attributes(name).pop(name, None)
        self._changed(name)

    def pop(self, name: str, *default: Any) -> Any:
        if name not in self:
            return super().pop(name, *default)
        member = self[name]
        del self[name]
        return member

    def _changed(self, name: str) -> None:
        owner = self._owner()
        if owner is not None and name in owner._member_aliases:
            other, alias = owner._member_aliases[name]
            if (layer := other()) is not None:
                _mirror(owner, name, layer, alias)

    if not TYPE_CHECKING:  # dict's own would bypass the methods above
        popitem, clear = MutableMapping.popitem, MutableMapping.clear
        update, setdefault = MutableMapping.update, MutableMapping.setdefault

    def __reduce__(self) -> tuple[Any, ...]:
        return OrderedDict, (), None, None, iter(self.items())


def _mirror(source: LayerTree, name: str, target: LayerTree, alias: str) -> None:
    """Make ``alias`` in ``target`` what ``name`` is in ``source``, or else delete it."""
    if name not in source._buffers:
        target._non_persistable_buffer_names_set.discard(alias)
    elif alias not in target._buffers:
        target._non_persistable_buffer_names_set.add(alias)
    vars(target).pop(alias, None)
    for kind in ("_parameters", "_buffers"):
        # dict's own methods, since ours would mirror the change back.
        if name in vars(source)[kind]:
            vars(target)[alias] = member = vars(source)[kind][name]
            dict.__setitem__(vars(target)[kind], alias, member)
        else:
            dict.pop(vars(target)[kind], alias, None)


def alias_members(first: LayerTree, name: str, second: LayerTree, alias: str) -> None:
    """From now on, setting or deleting the tensor under either name does so under the other.

    A pickle or a copy does not keep the link, so whoever makes it renews it in ``__setstate__``.
    """
    vars(first).setdefault("_member_aliases", {})[name] = weakref.ref(second), alias
    vars(second).setdefault("_member_aliases", {})[alias] = weakref.ref(first), name


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _unique(named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, member in named:
        if id(member) not in seen:
            seen.add(id(member))
            yield name, member


def _check_type(value: Any, kind: type, described: str) -> None:
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"expected a {described}, got {type(value).__name__}")


class LayerTree:
    """The part of ``Layer`` that keeps its parameters, sublayers and buffers."""

    _parameters: dict[str, Parameter | None]
    _sub_layers: dict[str, Layer | None]
    _buffers: dict[str, Tensor | None]
    # For a member's name, another layer and its name for that member.
    _member_aliases: Mapping[str, tuple[weakref.ref[LayerTree], str]] = {}

    def __init__(self) -> None:
        vars(self).update({kind: _Members(self) for kind in _KINDS})
        self._non_persistable_buffer_names_set: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_member_aliases"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        vars(self).update({k: _Members(self, state[k].items()) for k in _KINDS if k in state})

    def __setattr__(self, name: str, value: Any) -> None:
        state = vars(self)
        if name in _KINDS and name in state:
            members = dict(value)
            state[name].clear()
            state[name].update(members)
            return
        if name in _OWN_STATE or hasattr(getattr(type(self), name, None), "__set__"):
            object.__setattr__(self, name, value)
            return
        if isinstance(value, Parameter):
            self._register("_parameters", name, value)
        elif name in state.get("_parameters", ()) and value is not None:
            raise TypeError(f"{name} is a parameter, and cannot become a {type(value).__name__}")
        elif isinstance(value, LayerTree):
            self._register("_sub_layers", name, value)
        elif isinstance(value, Tensor) and "_buffers" in state:
            if name in self._buffers:
                self._buffers[name] = value
            else:
                self._register("_buffers", name, value)
                self._non_persistable_buffer_names_set.add(name)
        else:
            for registry in self._registries():
                if name in registry and value is None:
                    registry[name] = None
                elif name in registry:
                    del registry[name]
        state[name] = value

    def __delattr__(self, name: str) -> None:
        holders = [registry for registry in self._registries() if name in registry]
        for registry in holders:
            del registry[name]
        if not holders:
            object.__delattr__(self, name)

    def _registries(self) -> list[dict[str, Any]]:
        return [vars(self)[kind] for kind in _KINDS] if "_buffers" in vars(self) else []

    def _register(self, kind: str, name: str, value: Any) -> None:
        if not self._registries():
            raise RuntimeError(f"{type(self).__name__} must call super().__init__() first")
        # Paddle's model zoos give sublayers names such as "conv.1".
        if not isinstance(name, str) or not name or ("." in name and kind != "_sub_layers"):
            raise ValueError(f"a member's name must be a string without dots, got {name!r}")
        for registry in self._registries():
            if registry is not vars(self)[kind]:
                registry.pop(name, None)
        self._non_persistable_buffer_names_set.discard(name)
        vars(self)[kind][name] = value

    @named_in_errors
    def add_parameter(self, name: str, parameter: Parameter | None) -> Parameter | None:
        """Register a parameter under ``name``, and return it."""
        _check_type(parameter, Parameter, "Parameter")
        self._register("_parameters", name, parameter)
        return parameter

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """``add_parameter`` under PyTorch's name."""
        self.add_parameter(name, param)

    @named_in_errors
    @also_takes(module="sublayer")
    def add_sublayer(self, name: str, sublayer: Layer | None) -> Any:
        """Register a layer under ``name``, and return it. A method of that name stays a method."""
        _check_type(sublayer, LayerTree, "Layer")
        self._register("_sub_layers", name, sublayer)
        return sublayer

    def add_module(self, name: str, module: Layer | None) -> None:
        """``add_sublayer`` under PyTorch's name."""
        self.add_sublayer(name, module)

    register_module = add_module

    @named_in_errors
    @also_takes(persistent="persistable")
    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        """Own a tensor that is not trained; it is in ``state_dict`` if ``persistable``."""
        _check_type(tensor, Tensor, "Tensor")
        if isinstance(name, str) and (
            name in _OWN_STATE
            or callable(getattr(type(self), name, None))
            or any(name in taken for taken in self._registries()[:2])
        ):
            raise KeyError(f"register_buffer: {name!r} is already a method, parameter or sublayer")
        self._register("_buffers", name, tensor)
        if not persistable:
            self._non_persistable_buffer_names_set.add(name)

    def _find(self, kind: str, target: str) -> Any:
        """The member at a dotted path, in which a sublayer's name may itself have dots."""
        member = vars(self)[kind].get(target)
        for name, layer in self._sub_layers.items():
            if member is None and layer is not None and target.startswith(f"{name}."):
                member = layer._find(kind, target[len(name) + 1 :])
        return member

    def _get(self, kind: str, described: str, target: str) -> Any:
        member = self._find(kind, target)
        if member is None:
            raise AttributeError(f"{type(self).__name__} has no {described} {target!r}")
        return member

    def get_sublayer(self, target: str) -> Layer:
        """The layer at a dotted path such as ``"blocks.0.norm"``; this one for ``""``."""
        return cast("Layer", self._get("_sub_layers", "sublayer", target) if target else self)

    def get_parameter(self, target: str) -> Parameter:
        """The parameter at a dotted path."""
        return cast(Parameter, self._get("_parameters", "parameter", target))

    def get_buffer(self, target: str) -> Tensor:
        """The buffer at a dotted path."""
        return cast(Tensor, self._get("_buffers", "buffer", target))

    @named_in_errors
    @also_takes(module="layer")
    def set_sublayer(self, target: str, layer: Layer, strict: bool = False) -> None:
        """Put ``layer`` at a dotted path. If ``strict``, it must replace one that is there."""
        if not isinstance(layer, LayerTree):
            raise TypeError(f"expected a Layer, got {type(layer).__name__}")
        path, _, name = target.rpartition(".")
        parent = self.get_sublayer(path)
        if name not in parent._sub_layers and (strict or hasattr(parent, name)):
            raise AttributeError(f"{type(self).__name__} has no sublayer {target!r}")
        parent.add_sublayer(name, layer)

    get_submodule = get_sublayer
    set_submodule = set_sublayer

    def _walk(self, prefix: str, seen: set[int], once: bool) -> Iterator[tuple[str, Layer]]:
        """This layer and those below it; a shared one under each of its names unless ``once``."""
        if id(self) not in seen:
            seen.add(id(self))
            yield prefix, cast("Layer", self)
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
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Layer] | None = None,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Layer]]:
        """All layers below this one with their dotted paths, each once if ``remove_duplicate``.

        Those in ``layers_set`` are left out, and the others are added to it.
        """
        for path, layer in self._walk(prefix, set(), remove_duplicate):
            if (include_self or layer is not self) and not (layers_set and layer in layers_set):
                if layers_set is not None and remove_duplicate:
                    layers_set.add(layer)
                yield path, layer

    def sublayers(self, include_self: bool = False) -> list[Layer]:
        """All layers below this one, each once."""
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def named_modules(
        self, memo: set[Layer] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Layer]]:
        """``named_sublayers``, beginning with this layer."""
        return self.named_sublayers(prefix, True, memo, remove_duplicate)

    def modules(self) -> Iterator[Layer]:
        """This layer and all below it, each once."""
        return iter(self.sublayers(include_self=True))

    def _members(self, kind: str, prefix: str, deep: bool, once: bool) -> Iterator[tuple[str, Any]]:
        found = (
            (_joined(path, name), member)
            for path, layer in (self._walk(prefix, set(), once) if deep else [(prefix, self)])
            for name, member in vars(layer)[kind].items()
            if member is not None
        )
        return _unique(found) if once else found

    @named_in_errors
    @also_takes(recurse="include_sublayers")
    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters with their dotted paths, each once if ``remove_duplicate``."""
        return self._members("_parameters", prefix, include_sublayers, remove_duplicate)

    @named_in_errors
    @also_takes(recurse="include_sublayers")
    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        """Each parameter once."""
        return [param for _, param in self.named_parameters(include_sublayers=include_sublayers)]

    @named_in_errors
    @also_takes(recurse="include_sublayers")
    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers with their dotted paths, each once if ``remove_duplicate``."""
        return self._members("_buffers", prefix, include_sublayers, remove_duplicate)

    @named_in_errors
    @also_takes(recurse="include_sublayers")
    def buffers(self, include_sublayers: bool = True) -> list[Tensor]:
        """Each buffer once."""
        return [buffer for _, buffer in self.named_buffers(include_sublayers=include_sublayers)]
