"""A table of a network's layers, with their shapes and sizes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias, TypedDict

from numbagrad.core.dtype import DTypeLike
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.hapi.trial import check_layer, layer_table, own_parameter_count, shapes_of, watch
from numbagrad.nn import Layer, LayerList, Sequential
from numbagrad.ops.create.creation import zeros
from numbagrad.static import InputSpec
from numbagrad.utils import flatten

InputSize: TypeAlias = "int | InputSpec | Sequence[InputSize | None]"


class ModelSummary(TypedDict):
    """How many numbers a network's parameters hold."""

    total_params: int
    trainable_params: int


def _is_nested(size: Any) -> bool:
    parts = size if isinstance(size, list | tuple) else ()
    return any(isinstance(part, list | tuple | InputSpec) for part in parts)


def blank_input(size: Any, dtype: Any = None) -> Any:
    """Zeros, which are also valid as indices, nested as ``size`` is."""
    many = isinstance(dtype, list | tuple)
    count = len(size) if _is_nested(size) else 1
    if many and len(dtype) != count:
        raise ValueError(f"got {len(dtype)} dtypes for {count} inputs")
    if _is_nested(size):
        return list(map(blank_input, size, dtype if many else [dtype] * count))
    if not isinstance(size, InputSpec):
        size = InputSpec(size if isinstance(size, list | tuple) else [size])
    if size.shape.count(-1) > 1 or 0 in size.shape:
        raise ValueError(f"sizes must be positive, and only one may be open; got {size.shape}")
    return zeros([abs(n) for n in size.shape], (dtype[0] if many else dtype) or size.dtype)


def _label(layer: Layer) -> str:
    number = layer.full_name().rpartition("_")[2]
    return f"{type(layer).__name__}-{int(number) + 1}" if number.isdigit() else layer.full_name()


def _megabytes(nest: Any) -> float:
    tensors = (x for x in flatten(nest) if isinstance(x, Tensor))
    return sum(int(x.size) * x.element_size() for x in tensors) / 2**20


@named_in_errors
def summary(
    net: Layer,
    input_size: InputSize | None = None,
    dtypes: DTypeLike | Sequence[DTypeLike] | None = None,
    input: Any = None,
) -> ModelSummary:
    """Run ``net`` once, and print each layer's shapes and how many parameters it has.

    ``input_size`` is a shape or an ``InputSpec``, or a list of them for several arguments; None or
    -1 in a shape counts as 1. ``input`` is an actual argument to use instead. The network and the
    random state stay as they were.
    """
    check_layer(net)
    if input is not None:
        inputs = [input]
    elif input_size is not None:
        inputs = blank_input(input_size, dtypes)
        inputs = inputs if _is_nested(input_size) else [inputs]
    else:
        raise ValueError("input_size or input must be given")
    rows: list[Sequence[Any]] = [("Layer (type)", "Input Shape", "Output Shape", "Param #")]
    outputs: list[float] = []
    seen: set[int] = set()

    def note(layer: Layer, given: tuple[Any, ...], output: Any) -> None:
        # The recurrent networks are lists whose members are never called.
        whole = not any(id(below) in seen for below in layer.sublayers())
        count = (
            sum(int(x.size) for x in layer.parameters()) if whole else own_parameter_count(layer)
        )
        seen.add(id(layer))
        if whole or count or not (layer is net or isinstance(layer, Sequential | LayerList)):
            rows.append((_label(layer), shapes_of(given), shapes_of(output), count))
            outputs.append(_megabytes(output))

    watch(net, inputs, net.sublayers(include_self=True), note)
    total = sum(int(x.size) for x in net.parameters())
    trainable = sum(int(x.size) for x in net.parameters() if not x.stop_gradient)
    sizes = {
        "Input size": _megabytes(inputs),
        "Forward/backward pass size": 2 * sum(outputs),
        "Params size": _megabytes(net.parameters()),
    }
    print(layer_table(rows))
    print(f"Total params: {total:,}\nTrainable params: {trainable:,}")
    print(f"Non-trainable params: {total - trainable:,}")
    for name, size in (*sizes.items(), ("Estimated Total Size", sum(sizes.values()))):
        print(f"{name} (MB): {size:.2f}")
    return {"total_params": total, "trainable_params": trainable}
