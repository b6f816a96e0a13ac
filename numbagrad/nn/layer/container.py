"""Layers that hold other layers, or parameters, by position or by name."""

from __future__ import annotations

from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, Self

from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int
from numbagrad.dispatch.keywords import also_takes
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.parameter import Parameter


class _Container(Layer):
    """Of sublayers, unless a subclass says otherwise."""

    def _held(self) -> dict[str, Any]:
        return self._sub_layers

    def _put(self, name: str, member: Any) -> None:
        self.add_sublayer(name, member)

    def _named(self, name: str) -> str:
        if name not in self._held():
            raise KeyError(f"{type(self).__name__} has no member named {name!r}")
        return name

    def __len__(self) -> int:
        return len(self._held())


class _OfParameters(_Container):
    def _held(self) -> dict[str, Any]:
        return self._parameters

    def _put(self, name: str, member: Any) -> None:
        self.add_parameter(name, member)


class _Ordered(_Container):
    def __iter__(self) -> Iterator[Any]:
        return iter(self._held().values())

    def _position(self, index: int, spare: int = 0) -> int:
        index, count = as_int(f"{type(self).__name__}: the index", index), len(self)
        if not -count <= index < count + spare:
            what = "layers" if self._held() is self._sub_layers else "parameters"
            raise IndexError(f"{type(self).__name__} has {count} {what}, so none at {index}")
        return index + count if index < 0 else index

    def _key(self, index: int | str) -> str:
        if isinstance(index, str):
            return self._named(index)
        return list(self._held())[self._position(index)]

    def _keys(self, index: int | str | slice) -> list[str]:
        return list(self._held())[index] if isinstance(index, slice) else [self._key(index)]

    def _append(self, *members: Any) -> Self:
        for member in members:
            number = len(self)
            while str(number) in self._held():
                number += 1
            self._put(str(number), member)
        return self

    def _insert(self, index: int, member: Any) -> Self:
        at = self._position(index, spare=1)
        items = list(self._append(member)._held().items())
        items.insert(at, items.pop())
        self._refill(items)
        return self

    def _refill(self, items: list[tuple[str, Any]]) -> None:
        """Members that have only numbers for names are numbered from 0 again."""
        if all(name.isdigit() for name, _ in items):
            items = [(str(at), member) for at, (_, member) in enumerate(items)]
        self._held().clear()
        self._held().update(items)


class Sequential(_Ordered):
    """Feeds each layer's output to the next. Give layers, ``(name, layer)`` pairs, or one dict."""

    def __init__(self, *layers: Layer | tuple[str, Layer] | Mapping[str, Layer]) -> None:
        super().__init__()
        for item in layers:
            if isinstance(item, tuple | list) and not (len(item) == 2 and isinstance(item[0], str)):
                raise TypeError(
                    f"Sequential: expected a Layer or a (name, layer) pair, got {item!r:.60}; "
                    "to give a list of layers, write Sequential(*layers)"
                )
            if isinstance(item, Mapping | tuple | list):
                for name, layer in item.items() if isinstance(item, Mapping) else [item]:
                    self.add_sublayer(name, layer)
            else:
                self._append(item)

    def __getitem__(self, index: int | str | slice) -> Any:
        if isinstance(index, slice):
            return Sequential(*list(self)[index])
        return self._sub_layers[self._key(index)]

    def __setitem__(self, index: int | str, layer: Layer) -> None:
        self.add_sublayer(index if isinstance(index, str) else self._key(index), layer)

    def __delitem__(self, index: int | str | slice) -> None:
        for key in self._keys(index):
            del self._sub_layers[key]

    def append(self, module: Layer) -> Self:
        """Add a layer at the end."""
        return self._append(module)

    def extend(self, sequential: Iterable[Layer]) -> Self:
        """Add layers at the end."""
        return self._append(*sequential)

    def insert(self, index: int, module: Layer) -> Self:
        """Add a layer before the one at ``index``."""
        return self._insert(index, module)

    def forward(self, input: Any) -> Any:
        for layer in self._sub_layers.values():
            if layer is not None:
                input = layer(input)
        return input


class LayerList(_Ordered):
    """A list whose layers are registered. It may hold None."""

    @also_takes(modules="sublayers")
    def __init__(self, sublayers: Iterable[Layer | None] | None = None) -> None:
        super().__init__()
        self._append(*(() if sublayers is None else sublayers))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return LayerList(list(self)[index])
        return self._sub_layers[self._key(index)]

    def __setitem__(self, index: int, sublayer: Layer | None) -> None:
        self.add_sublayer(self._key(index), sublayer)

    def __delitem__(self, index: int | slice) -> None:
        gone = self._keys(index)
        self._refill([item for item in self._sub_layers.items() if item[0] not in gone])

    def __add__(self, other: Iterable[Layer | None]) -> LayerList:
        return LayerList([*self, *other])

    def __iadd__(self, other: Iterable[Layer | None]) -> Self:
        return self._append(*other)

    @named_in_errors
    @also_takes(module="sublayer")
    def append(self, sublayer: Layer | None) -> Self:
        """Add a layer at the end."""
        return self._append(sublayer)

    @named_in_errors
    @also_takes(modules="sublayers")
    def extend(self, sublayers: Iterable[Layer | None]) -> Self:
        """Add layers at the end."""
        return self._append(*sublayers)

    @named_in_errors
    @also_takes(module="sublayer")
    def insert(self, index: int, sublayer: Layer | None) -> None:
        """Add a layer before the one at ``index``."""
        self._insert(index, sublayer)

    def pop(self, key: int | slice = -1) -> Any:
        """Remove the layer at a position, and return it."""
        layer = self[key]
        del self[key]
        return layer


class ParameterList(_OfParameters, _Ordered):
    """A list whose parameters are registered."""

    def __init__(self, parameters: Iterable[Parameter] | None = None) -> None:
        super().__init__()
        self._append(*(() if parameters is None else parameters))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return ParameterList(list(self)[index])
        return self._parameters[self._key(index)]

    def __setitem__(self, index: int, param: Tensor) -> None:
        """Copy the values in. The parameter stays the same object, so its optimizer keeps it."""
        self[index].set_value(param)

    def append(self, parameter: Parameter) -> Self:
        """Add a parameter at the end."""
        return self._append(parameter)


class _Keyed(_Container):
    def __getitem__(self, key: str) -> Any:
        return self._held()[self._named(key)]

    def __setitem__(self, key: str, member: Any) -> None:
        self._put(key, member)

    def __delitem__(self, key: str) -> None:
        del self._held()[self._named(key)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._held())

    def __contains__(self, key: object) -> bool:
        return key in self._held()

    def _update(self, members: Any) -> None:
        for key, member in dict(members).items():
            self._put(key, member)

    def keys(self) -> KeysView[str]:
        """The names, in the order in which they were added."""
        return self._held().keys()

    def values(self) -> ValuesView[Any]:
        """The members, in the order in which they were added."""
        return self._held().values()

    def items(self) -> ItemsView[str, Any]:
        """Each name with its member."""
        return self._held().items()

    def pop(self, key: str) -> Any:
        """Remove a member, and return it."""
        return self._held().pop(self._named(key))

    def clear(self) -> None:
        """Remove all members."""
        self._held().clear()


_Layers = Mapping[str, Layer] | Iterable[tuple[str, Layer]]
_Parameters = Mapping[str, Parameter] | Iterable[tuple[str, Parameter]]


class LayerDict(_Keyed):
    """A dict whose layers are registered."""

    @also_takes(modules="sublayers")
    def __init__(self, sublayers: _Layers | LayerDict | None = None) -> None:
        super().__init__()
        self._update(sublayers or {})

    @named_in_errors
    @also_takes(modules="sublayers")
    def update(self, sublayers: _Layers | LayerDict) -> None:
        """Add or replace layers, from a dict or from pairs."""
        self._update(sublayers)


class ParameterDict(_OfParameters, _Keyed):
    """A dict whose parameters are registered."""

    def __init__(self, parameters: _Parameters | ParameterDict | None = None) -> None:
        super().__init__()
        self._update(parameters or {})

    def update(self, parameters: _Parameters | ParameterDict) -> None:
        """Add or replace parameters, from a dict or from pairs."""
        self._update(parameters)


ModuleList = LayerList
ModuleDict = LayerDict
