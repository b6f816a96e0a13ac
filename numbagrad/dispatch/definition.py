"""What the registry knows about an op."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

from numbagrad.dispatch.classes import Anomaly, Precision
from numbagrad.dispatch.keywords import Keywords, Overload
from numbagrad.dispatch.running import Plans

Function = Callable[..., Any]


class Shortcut(NamedTuple):
    """Given only its operands, the op is one primitive, planned under their layouts and types."""

    plans: Plans
    operands: int


@dataclasses.dataclass(eq=False, slots=True)
class Definition:
    """One name of an op. ``registry.op`` explains the fields."""

    name: str
    original: str  # of an alias or an in-place form, the op's first name
    body: Function  # takes only the keywords in its signature
    namespace: str | None
    is_method: bool
    keywords: Keywords
    overload: Overload | None
    autocast: Precision
    anomaly: Anomaly
    writes: bool
    pointwise: bool
    shortcut: Shortcut | None
    replays: bool
    public: Function  # what users call

    @property
    def path(self) -> str:
        """Its key in the registry, such as ``tensor.math.add`` or ``Tensor.astype``."""
        return f"{self.namespace or ('Tensor' if self.is_method else 'internal')}.{self.name}"
