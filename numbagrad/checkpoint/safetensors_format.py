"""Flat dicts of tensors, through the safetensors library."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import ml_dtypes  # noqa: F401  (it teaches NumPy the name "bfloat16", by which the library asks)
import numpy as np
import safetensors
import safetensors.numpy

from numbagrad.checkpoint.limits import checked_shape
from numbagrad.checkpoint.paddle_format import as_loaded
from numbagrad.core import host
from numbagrad.core.tensor import Tensor


def plan_write(obj: Any) -> Callable[[str], None]:
    """Copy the values now; the result writes them to a path."""
    if not isinstance(obj, Mapping):
        raise TypeError(f"safetensors holds a dict of tensors, got {type(obj).__name__}")
    arrays = {}
    for key, value in obj.items():
        if not isinstance(key, str) or key == "__metadata__":
            raise TypeError(f"safetensors cannot have the key {key!r}")
        if not isinstance(value, Tensor | np.ndarray):
            raise TypeError(
                f"safetensors holds only tensors, but {key} is a {type(value).__name__}"
            )
        arrays[key] = host.numpy(value) if isinstance(value, Tensor) else np.array(value, order="C")
        dtype = arrays[key].dtype
        if (dtype.kind not in "biufc" and dtype.name != "bfloat16") or dtype.itemsize > 8:
            raise TypeError(f"safetensors has no {dtype.name}, which is the dtype of {key}")

    def write(path: str) -> None:
        try:
            safetensors.numpy.save_file(arrays, path)
        except safetensors.SafetensorError as error:
            raise OSError(str(error)) from None

    return write


def read(path: str, return_numpy: bool) -> dict[str, Any]:
    with open(path, "rb") as file:
        if not file.read(1):
            raise ValueError("it is empty")
    state = {}
    try:
        with safetensors.safe_open(path, "numpy") as opened:
            for key in sorted(opened.keys()):
                checked_shape(opened.get_slice(key).get_shape(), 1)
                array = opened.get_tensor(key)
                array = array.view(np.uint8) != 0 if array.dtype == bool else array
                state[key] = as_loaded(np.asarray(array), return_numpy)
    except safetensors.SafetensorError as error:
        raise ValueError(f"it is truncated, damaged, or not a safetensors file ({error})") from None
    except (AttributeError, TypeError) as error:
        raise ValueError(f"it holds a dtype that is not supported ({error})") from None
    return state
