"""A weight that is divided by its largest singular value."""

from __future__ import annotations

import dataclasses

from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_axis, as_int, as_real
from numbagrad.dispatch.grad_mode import no_grad
from numbagrad.nn.layer.common import Linear
from numbagrad.nn.layer.conv import Conv1DTranspose, Conv2DTranspose, Conv3DTranspose
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.utils.computed import Computed, L, own_parameter, widened
from numbagrad.ops.create.random import randn
from numbagrad.ops.linalg.norms import vector_norm


@dataclasses.dataclass
class SpectralNorm(Computed):
    axis: int
    iterations: int
    epsilon: float

    def unit(self, x: Tensor) -> Tensor:
        return (x / vector_norm(widened(x)).clip(self.epsilon)).astype(x.dtype)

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
        own_parameter(layer, name),
        as_int("n_power_iterations", n_power_iterations),
    )
    if iterations < 1:
        raise ValueError(f"n_power_iterations must be positive, got {iterations}")
    if dim is None:
        dim = int(isinstance(layer, Linear | Conv1DTranspose | Conv2DTranspose | Conv3DTranspose))
    hook = SpectralNorm(name, as_axis(dim, weight.ndim), iterations, as_real("eps", eps))
    rows = weight.shape[hook.axis]
    for part, size in (("u", rows), ("v", weight.size // max(rows, 1))):
        start = randn([size], weight.dtype, device=weight.place)
        layer.register_buffer(f"{name}_{part}", hook.unit(start))
    delattr(layer, name)
    layer.add_parameter(f"{name}_orig", weight)
    setattr(layer, name, weight.clone())
    layer.register_forward_pre_hook(hook)
    return layer
