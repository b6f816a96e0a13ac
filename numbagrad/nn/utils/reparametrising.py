"""Weights that a layer computes from other parameters, afresh before each call."""

from __future__ import annotations

import dataclasses
from typing import Any, TypeVar

from numbagrad.autograd.mode import no_grad
from numbagrad.backend.dtypes import computed_in
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.nn.common import Linear
from numbagrad.nn.convolution import Conv1DTranspose, Conv2DTranspose, Conv3DTranspose
from numbagrad.nn.initializer import Assign
from numbagrad.nn.layer import Layer
from numbagrad.nn.parameter import ParamAttr, Parameter
from numbagrad.ops.arguments import as_axis, as_int, as_real
from numbagrad.ops.linalg.norms import vector_norm
from numbagrad.ops.logic import where
from numbagrad.ops.random import randn

L = TypeVar("L", bound=Layer)


@dataclasses.dataclass
class _Computed:
    """A pre-hook that sets the attribute ``name``."""

    name: str

    def weight(self, layer: Layer) -> Tensor:
        raise NotImplementedError

    def __call__(self, layer: Layer, inputs: Any) -> None:
        setattr(layer, self.name, self.weight(layer))


def _widened(x: Tensor) -> Tensor:
    return x.astype(computed_in(x.dtype))


def _norms(x: Tensor, axis: int | None) -> Tensor:
    """Of each slice along ``axis``, or of all. Zeros get a small one, so they can learn."""
    others = [each for each in range(x.ndim) if each != axis]
    norms = vector_norm(_widened(x), 2, others, keepdim=True) if others else _widened(x).abs()
    return where(norms == 0, 1e-12, norms)


def _own_parameter(layer: Layer, name: str) -> Parameter:
    weight = layer._parameters.get(name)
    if weight is None:
        raise ValueError(
            f"{type(layer).__name__} has no parameter {name!r}, or computes it already"
        )
    return weight


def _add_like(layer: Layer, name: str, values: Tensor, like: Parameter) -> None:
    """A new parameter, which an optimizer is to treat as it did ``like``."""
    rate = like.optimize_attr["learning_rate"]
    attr = ParamAttr(None, Assign(values), rate, like.regularizer, like.trainable)
    attr.need_clip = like.need_clip
    made = layer.create_parameter(values.shape, attr, like.dtype, device=like.place)
    layer.add_parameter(name, made)


@dataclasses.dataclass
class _WeightNorm(_Computed):
    axis: int | None

    def weight(self, layer: Layer) -> Tensor:
        direction, length = getattr(layer, f"{self.name}_v"), getattr(layer, f"{self.name}_g")
        norms = _norms(direction, self.axis)
        weight: Tensor = _widened(direction) * (_widened(length).reshape(norms.shape) / norms)
        return weight.astype(direction.dtype)


@named_in_errors
def weight_norm(layer: L, name: str = "weight", dim: int | None = 0) -> L:
    """Replace a parameter by a direction ``<name>_v`` and lengths ``<name>_g``: ``g * v / |v|``.

    Each slice along ``dim`` has a length. With None or -1, the whole has one.
    """
    weight = _own_parameter(layer, name)
    axis = None if dim is None or dim == -1 else as_axis(dim, weight.ndim)
    lengths = _norms(weight.detach(), axis).reshape([] if axis is None else [-1])
    _add_like(layer, f"{name}_v", weight, weight)
    _add_like(layer, f"{name}_g", lengths, weight)
    delattr(layer, name)
    hook = _WeightNorm(name, axis)
    hook(layer, ())
    layer.register_forward_pre_hook(hook)
    return layer


@named_in_errors
def remove_weight_norm(layer: L, name: str = "weight") -> L:
    """Undo ``weight_norm``: one parameter takes the weight's present values."""
    for key, hook in layer._forward_pre_hooks.items():
        if isinstance(hook.function, _WeightNorm) and hook.function.name == name:
            _add_like(layer, name, hook.function.weight(layer), getattr(layer, f"{name}_v"))
            del layer._parameters[f"{name}_v"], layer._parameters[f"{name}_g"]
            del layer._forward_pre_hooks[key]
            return layer
    raise ValueError(f"{type(layer).__name__} has no weight_norm on {name!r}")


@dataclasses.dataclass
class _SpectralNorm(_Computed):
    axis: int
    iterations: int
    epsilon: float

    def unit(self, x: Tensor) -> Tensor:
        return (x / vector_norm(_widened(x)).clip(self.epsilon)).astype(x.dtype)

    def weight(self, layer: Layer) -> Tensor:
        weight, u, v = (getattr(layer, f"{self.name}_{part}") for part in ("orig", "u", "v"))
        matrix = weight.moveaxis(self.axis, 0).reshape([u.size, v.size])
        with no_grad():
            for _ in range(self.iterations if layer.training else 0):
                v.set_value(self.unit(u @ matrix))
                u.set_value(self.unit(matrix @ v))
        # Copies, because another call may change the vectors before this one's backward pass.
        result: Tensor = weight / (u.clone() @ (matrix @ v.clone()))
        return result


@named_in_errors
def spectral_norm(
    layer: L,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> L:
    """Divide a parameter, now ``<name>_orig``, by its largest singular value.

    It is seen as a matrix whose rows are along ``dim``, by default the axis of the outputs. Each
    call in training improves the estimate, kept in the buffers ``<name>_u`` and ``<name>_v``.
    """
    weight, iterations = (
        _own_parameter(layer, name),
        as_int("n_power_iterations", n_power_iterations),
    )
    if iterations < 1:
        raise ValueError(f"n_power_iterations must be positive, got {iterations}")
    if dim is None:
        dim = int(isinstance(layer, Linear | Conv1DTranspose | Conv2DTranspose | Conv3DTranspose))
    hook = _SpectralNorm(name, as_axis(dim, weight.ndim), iterations, as_real("eps", eps))
    rows = weight.shape[hook.axis]
    for part, size in (("u", rows), ("v", weight.size // max(rows, 1))):
        start = randn([size], weight.dtype, device=weight.place)
        layer.register_buffer(f"{name}_{part}", hook.unit(start))
    delattr(layer, name)
    layer.add_parameter(f"{name}_orig", weight)
    setattr(layer, name, weight.clone())
    layer.register_forward_pre_hook(hook)
    return layer
