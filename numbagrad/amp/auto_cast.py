"""Turning mixed precision on: for a block of one thread, and for models and optimizers."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from numbagrad import nn
from numbagrad.amp.casting import Autocast
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.core.dtype import DTypeLike, as_dtype
from numbagrad.core.errors import named_in_errors
from numbagrad.core.place import PlaceLike
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import one_of
from numbagrad.dispatch.interceptors import intercepting, rewriters
from numbagrad.nn.layer.layers import Layer
from numbagrad.optimizer import Optimizer
from numbagrad.utils.nests import listed

_BATCH_NORMS = (nn.BatchNorm, nn.BatchNorm1D, nn.BatchNorm2D, nn.BatchNorm3D)
_SAMPLE_NORMS = (nn.LayerNorm, nn.InstanceNorm1D, nn.InstanceNorm2D, nn.InstanceNorm3D)
_setting = functools.lru_cache(64)(Autocast)


def as_half(dtype: DTypeLike) -> DType:
    half = as_dtype(dtype)
    if half not in dtypes.HALVES:
        raise ValueError(f"dtype must be float16 or bfloat16, got {half.name}")
    return half


def _as_names(what: str, names: Any) -> frozenset[str]:
    if isinstance(names, Iterable | None) and not isinstance(names, str):
        listed = list(names or ())
        if all(isinstance(name, str) for name in listed):
            return frozenset(listed)
    raise TypeError(f"{what} must be a list of the names of ops, got {names!r:.60}")


@named_in_errors
def auto_cast(
    enable: bool = True,
    custom_white_list: Iterable[str] | None = None,
    custom_black_list: Iterable[str] | None = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    use_promote: bool = True,
) -> intercepting:
    """A context manager and decorator in which ops cast their float32 and half operands.

    Ops on the white list, such as matmul and convolution, run in ``dtype``, and those on the black
    list in float32. That list is long at level ``"O1"`` and short at ``"O2"``. Any other op runs in
    its widest operand's dtype; in ``dtype`` at O2 without ``use_promote``; in float32 at ``"OD"``.
    The custom lists take our functions' names and those of Paddle's kernels.
    """
    level = one_of("level", str(level).upper(), ["O0", "OD", "O1", "O2"])
    white = _as_names("custom_white_list", custom_white_list)
    black = _as_names("custom_black_list", custom_black_list)
    if white & black:
        raise ValueError(f"{min(white & black)!r} is on both the white and the black list")
    if not enable or level == "O0":
        return intercepting(without=Autocast)
    setting = _setting(level, as_half(dtype), bool(use_promote), white, black)
    return intercepting(setting, without=Autocast)


def autocast(
    device_type: str | None,
    dtype: DTypeLike = "float16",
    enabled: bool = True,
    cache_enabled: bool = True,
) -> intercepting:
    """``auto_cast`` at level O1, for every device. ``cache_enabled`` changes no result."""
    return auto_cast(enabled, dtype=dtype)


def is_autocast_enabled(device_type: PlaceLike | None = None) -> bool:
    """Whether this thread is inside ``auto_cast``, which holds for every device."""
    return bool(rewriters(Autocast))


def get_autocast_dtype(device_type: PlaceLike | None = None) -> str:
    """The name of the dtype that ``auto_cast`` casts to; ``"float16"`` outside it."""
    return next((setting.dtype.name for setting in rewriters(Autocast)), "float16")


get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype


def is_float16_supported(device: PlaceLike | None = None) -> bool:
    """True: every device has float16."""
    return True


def is_bfloat16_supported(device: PlaceLike | None = None) -> bool:
    """True: every device has bfloat16."""
    return True


def _instances(what: str, given: Any, kind: type) -> list[Any]:
    for item in listed(given):
        if not isinstance(item, kind):
            found = type(item).__name__
            raise TypeError(f"{what} must be one {kind.__name__} or a list of them, got {found}")
    return listed(given)


def _layers_to_cast(models: list[Layer], half: DType, excluded: Any) -> list[Layer]:
    kinds = [x for x in listed(excluded) if isinstance(x, type) and issubclass(x, Layer)]
    chosen = _instances("excluded_layers", [x for x in listed(excluded) if x not in kinds], Layer)
    spared = {id(layer) for x in chosen for layer in x.sublayers(include_self=True)}
    kept = (*kinds, *_BATCH_NORMS, *(_SAMPLE_NORMS if half is dtypes.float16 else ()))
    layers = [layer for model in models for layer in model.sublayers(include_self=True)]
    return [
        layer
        for layer in layers
        if id(layer) not in spared
        and not isinstance(layer, kept)
        and not hasattr(layer, "_variance")  # any other kind of batch norm
    ]


def _saved_as(dtype: DType, state: dict[str, Tensor]) -> None:
    for key, x in state.items():
        if x.is_floating_point() and x.dtype is not dtype:
            state[key] = x.detach().astype(dtype)
            state[key].name = x.name


@named_in_errors
def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    master_weight: bool | None = None,
    save_dtype: DTypeLike | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """At level ``"O2"``, cast the models to ``dtype`` in place. At ``"O1"`` nothing changes.

    Gives ``models``, or ``(models, optimizers)``; each is one object or a list. Batch norms stay
    float32, for float16 so do layer and instance norms, and so do ``excluded_layers`` (layers or
    their classes). Unless ``master_weight`` is False, the optimizers update float32 copies. With
    ``master_grad``, ``.grad`` is float32. ``state_dict()`` gives ``save_dtype``, if that is set.
    """
    one_of("level", level, ["O1", "O2"])
    half, saved = as_half(dtype), None if save_dtype is None else as_dtype(save_dtype)
    if saved is not None and saved.kind is not Kind.FLOAT:
        raise ValueError(f"save_dtype must be a floating-point type, got {saved.name}")
    if level == "O2":
        roots = _instances("models", [models] if models is None else models, Layer)
        trainers = _instances("optimizers", optimizers, Optimizer)
        if layers := _layers_to_cast(roots, half, excluded_layers):
            layers[0]._convert(None, half, layers)
        for optimizer in trainers:
            optimizer._use_master_weights(master_weight is not False)
        for model in roots:
            for param in model.parameters() if master_grad else ():
                if not param.stop_gradient:
                    param._use_master_grad()
            if saved is not None:
                for layer in model.sublayers(include_self=True):
                    layer.register_state_dict_hook(functools.partial(_saved_as, saved))
    return models if optimizers is None else (models, optimizers)
