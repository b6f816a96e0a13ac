"""Switches for the whole process. Each starts from the environment variable of the same name."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from numbagrad.backend.memo import forget_all
from numbagrad.core.errors import named_in_errors

SORT_SUM_GRADIENT = "FLAGS_sort_sum_gradient"
ACCURACY_COMPATIBLE = "FLAGS_use_accuracy_compatible_kernel"
CHECK_NAN_INF = "FLAGS_check_nan_inf"

_SPELLINGS = {"1": True, "true": True, "0": False, "false": False, "": False}


def _from_environment(name: str) -> bool:
    text = os.environ.get(name, "")
    if text.lower() not in _SPELLINGS:
        raise ValueError(f"the environment's {name} must be true, false, 1 or 0; got {text!r}")
    return _SPELLINGS[text.lower()]


_values = {
    name: _from_environment(name)
    for name in (SORT_SUM_GRADIENT, ACCURACY_COMPATIBLE, CHECK_NAN_INF)
}
# Hints to Paddle's allocator and to cuDNN, which training scripts set. They mean nothing here.
_HINTS = frozenset(
    f"FLAGS_{name}"
    for name in [
        "allocator_strategy",
        "conv_workspace_size_limit",
        "cudnn_batchnorm_spatial_persistent",
        "cudnn_deterministic",
        "cudnn_exhaustive_search",
        "eager_delete_tensor_gb",
        "embedding_deterministic",
        "fraction_of_gpu_memory_to_use",
        "max_inplace_grad_add",
    ]
)
listeners: list[Callable[[], None]] = []  # called after flags are set


def is_set(name: str) -> bool:
    return _values[name]


def _known(name: object) -> str:
    if not isinstance(name, str) or name not in _values:
        raise ValueError(f"there is no flag {name!r}; the flags are {', '.join(_values)}")
    return name


def _as_switch(name: str, value: object) -> bool:
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, got {value!r:.60}")
    return bool(value)


@named_in_errors
def set_flags(flags: Mapping[str, object]) -> None:
    """Set flags by name; if one name or value is bad, none is set. All are False by default.

    - ``FLAGS_sort_sum_gradient`` changes nothing: gradients are always summed in sorted order.
    - ``FLAGS_use_accuracy_compatible_kernel`` makes ``lerp`` round its gradients as PyTorch does.
    - ``FLAGS_check_nan_inf`` puts all threads in anomaly mode; see ``autograd.detect_anomaly``.

    The usual hints to Paddle's allocator and to cuDNN are accepted, and not kept.
    """
    if not isinstance(flags, Mapping):
        raise TypeError(f"flags must be a dict, got {type(flags).__name__}")
    names = [name for name in flags if name not in _HINTS]
    before = dict(_values)
    _values.update({_known(name): _as_switch(name, flags[name]) for name in names})
    if _values != before:
        forget_all()  # a replay may have the primitives that the old values chose
    for listener in listeners:
        listener()


@named_in_errors
def get_flags(flags: str | Sequence[str]) -> dict[str, bool]:
    """The value of one flag, or of each in a list, by name."""
    if not isinstance(flags, str | list | tuple):
        raise TypeError(f"flags must be a name or a list of names, got {type(flags).__name__}")
    return {
        name: _values[name] for name in map(_known, [flags] if isinstance(flags, str) else flags)
    }
