"""Weights that a layer computes from other parameters, afresh before each call."""

from __future__ import annotations

import dataclasses
from typing import Any, TypeVar

from numbagrad.backend.dtypes import computed_in
from numbagrad.core.tensor import Tensor
from numbagrad.nn.initializer import Assign
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.parameter import ParamAttr, Parameter

L = TypeVar("L", bound=Layer)


@dataclasses.dataclass
class Computed:
    """A pre-hook that sets the attribute ``name``."""

    name: str

    def weight(self, layer: Layer) -> Tensor:
        raise NotImplementedError

    def __call__(self, layer: Layer, inputs: Any) -> None:
        setattr(layer, self.name, self.weight(layer))


def widened(x: Tensor) -> Tensor:
    return x.astype(computed_in(x.dtype))


def own_parameter(layer: Layer, name: str) -> Parameter:
    weight = layer._parameters.get(name)
    if weight is None:
        raise ValueError(
            f"{type(layer).__name__} has no parameter {name!r}, or computes it already"
        )
    return weight


def add_like(layer: Layer, name: str, values: Tensor, like: Parameter) -> None:
    """A new parameter, which an optimizer is to treat as it did ``like``."""
    rate = like.optimize_attr["learning_rate"]
    attr = ParamAttr(None, Assign(values), rate, like.regularizer, like.trainable)
    attr.need_clip = like.need_clip
    made = layer.create_parameter(values.shape, attr, like.dtype, device=like.place)
    layer.add_parameter(name, made)
