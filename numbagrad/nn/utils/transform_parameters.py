"""All of a model's parameters as one vector."""

from __future__ import annotations

from collections.abc import Iterable

from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.ops.shape.joining import concat


@named_in_errors
def parameters_to_vector(parameters: Iterable[Tensor], name: str | None = None) -> Tensor:
    """A copy of all their elements, in order. It is a new leaf, with a gradient of its own."""
    vector = concat([param.detach().reshape([-1]) for param in parameters])
    vector.stop_gradient = not (vector.is_floating_point() or vector.is_complex())
    return vector


@named_in_errors
def vector_to_parameters(
    vec: Tensor, parameters: Iterable[Tensor], name: str | None = None
) -> None:
    """Copy the elements of ``vec`` into the parameters, in order. Any that are left are unused."""
    listed = list(parameters)
    needed = sum(param.size for param in listed)
    if vec.ndim != 1 or vec.size < needed:
        raise ValueError(f"expected a vector of {needed} elements, got shape {vec.shape}")
    rest = vec.detach()
    for param in listed:
        if param.size:
            param.set_value(rest[: param.size].reshape(param.shape))
            rest = rest[param.size :]
