"""A weight that is computed from its length and its direction."""

from __future__ import annotations

import dataclasses

from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_axis
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.utils.computed import Computed, L, add_like, own_parameter, widened
from numbagrad.ops.linalg.norms import vector_norm
from numbagrad.ops.math.logic import where


def _norms(x: Tensor, axis: int | None) -> Tensor:
    """Of each slice along ``axis``, or of all. Zeros get a small one, so they can learn."""
    others = [each for each in range(x.ndim) if each != axis]
    norms = vector_norm(widened(x), 2, others, keepdim=True) if others else widened(x).abs()
    return where(norms == 0, 1e-12, norms)


@dataclasses.dataclass
class WeightNorm(Computed):
    axis: int | None

    def weight(self, layer: Layer) -> Tensor:
        direction, length = getattr(layer, f"{self.name}_v"), getattr(layer, f"{self.name}_g")
        norms = _norms(direction, self.axis)
        weight: Tensor = widened(direction) * (widened(length).reshape(norms.shape) / norms)
        return weight.astype(direction.dtype)


@named_in_errors
def weight_norm(layer: L, name: str = "weight", dim: int | None = 0) -> L:
    """Replace a parameter by a direction ``<name>_v`` and lengths ``<name>_g``: ``g * v / |v|``.

    Each slice along ``dim`` has a length. With None or -1, the whole has one.
    """
    weight = own_parameter(layer, name)
    axis = None if dim is None or dim == -1 else as_axis(dim, weight.ndim)
    lengths = _norms(weight.detach(), axis).reshape([] if axis is None else [-1])
    add_like(layer, f"{name}_v", weight, weight)
    add_like(layer, f"{name}_g", lengths, weight)
    delattr(layer, name)
    hook = WeightNorm(name, axis)
    hook(layer, ())
    layer.register_forward_pre_hook(hook)
    return layer


@named_in_errors
def remove_weight_norm(layer: L, name: str = "weight") -> L:
    """Undo ``weight_norm``: one parameter takes the weight's present values."""
    for key, (hook, _, _) in layer._forward_pre_hooks.items():
        if isinstance(hook, WeightNorm) and hook.name == name:
            add_like(layer, name, hook.weight(layer), getattr(layer, f"{name}_v"))
            del layer._parameters[f"{name}_v"], layer._parameters[f"{name}_g"]
            del layer._forward_pre_hooks[key]
            return layer
    raise ValueError(f"{type(layer).__name__} has no weight_norm on {name!r}")
