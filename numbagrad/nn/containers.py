"""Layers that hold other layers in order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from numbagrad.nn.layer import Layer

__all__ = ["LayerList", "Sequential"]


class _Ordered(Layer):
    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._sub_layers.values())

    def _key(self, index: int | str) -> str:
        if isinstance(index, str):
            if index not in self._sub_layers:
                raise KeyError(f"{type(self).__name__} has no layer named {index!r}")
            return index
        if not -len(self) <= index < len(self):
            raise IndexError(f"{type(self).__name__} has {len(self)} layers, so none at {index}")
        return list(self._sub_layers)[index]

    def __setitem__(self, index: int | str, layer: Layer) -> None:
        self.add_sublayer(self._key(index), layer)

    def append(self, layer: Layer) -> Self:
        """Add a layer at the end."""
        number = len(self)
        while str(number) in self._sub_layers:
            number += 1
        self.add_sublayer(str(number), layer)
        return self

    def extend(self, layers: Iterable[Layer]) -> Self:
        """Add layers at the end."""
        for layer in list(layers):
            self.append(layer)
        return self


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
                self.append(item)

    def __getitem__(self, index: int | str | slice) -> Any:
        if isinstance(index, slice):
            return Sequential(*list(self._sub_layers.items())[index])  # type: ignore[arg-type]
        return self._sub_layers[self._key(index)]

    def forward(self, input: Any) -> Any:
        for layer in self._sub_layers.values():
            if layer is not None:
                input = layer(input)
        return input


class LayerList(_Ordered):
    """A list whose layers are registered."""

    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        self.extend(sublayers or ())

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return LayerList(list(self)[index])
        return self._sub_layers[self._key(index)]

    def __delitem__(self, index: int | slice) -> None:
        keys = list(self._sub_layers)
        gone = keys[index] if isinstance(index, slice) else [self._key(index)]
        kept = [self[at] for at, key in enumerate(keys) if key not in gone]
        for key in keys:
            delattr(self, key)
        self.extend(kept)  # numbered from 0 again, as the paths in a state dict are
