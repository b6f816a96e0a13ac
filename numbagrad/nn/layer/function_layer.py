"""The base of layers that only remember the settings of a function."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable
from typing import Any, ClassVar

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.keywords import Keywords, respell
from numbagrad.dispatch.registry import DEFINITIONS
from numbagrad.nn.layer.layers import Layer


def second_name(name: str) -> Any:
    """An attribute that reads and writes the one called ``name``."""
    return property(operator.attrgetter(name), lambda layer, value: setattr(layer, name, value))


class FunctionLayer(Layer):
    """Its constructor takes what the function takes after its ``inputs``, less any ``omitted``.

    Each setting is an attribute, which may be changed between calls. With one input it also
    has a leading underscore, as in Paddle. The generated ``nn/__init__.pyi`` shows the signatures
    to type checkers.
    """

    _function: ClassVar[Callable[..., Tensor]]
    _input_count: ClassVar[int]
    _defaults: ClassVar[dict[str, Any]]
    _spellings: ClassVar[Keywords]
    __signature__: ClassVar[inspect.Signature]

    def __init_subclass__(
        cls, of: Callable[..., Tensor] | None = None, inputs: int = 1, omitted: str = ""
    ) -> None:
        if of is not None:
            settings = list(inspect.signature(of).parameters.values())[inputs:]
            cls.__signature__ = inspect.Signature(
                [p for p in settings if p.name not in omitted.split()]
            )
            cls._defaults = {p.name: p.default for p in cls.__signature__.parameters.values()}
            cls._function, cls._input_count = staticmethod(of), inputs
            keywords = DEFINITIONS[of].keywords.items()
            cls._spellings = {key: name for key, name in keywords if name in cls._defaults}
            for name in cls._defaults if inputs == 1 else ():
                setattr(cls, f"_{name}", second_name(name))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()
        try:
            given = self.__signature__.bind(*args, **respell(kwargs, self._spellings)).arguments
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}: {error}") from None
        for name, value in {**self._defaults, **given}.items():
            setattr(self, name, value)

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults}

    def forward(self, *inputs: Tensor, **named: Tensor) -> Tensor:
        return type(self)._function(*inputs, **named, **self._settings())

    def extra_repr(self) -> str:
        return ", ".join(
            f"{name}={value!r}"
            for name, value in self._settings().items()
            if repr(value) != repr(self._defaults[name])  # == on a tensor is elementwise
        )
