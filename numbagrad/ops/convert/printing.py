"""Tensors as text."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from numbagrad.core.host import readable
from numbagrad.core.tensor import Tensor, method
from numbagrad.dispatch.arguments import as_int
from numbagrad.dispatch.classes import AS_GIVEN
from numbagrad.dispatch.registry import op

_options: dict[str, Any] = {}  # NumPy's own apply to whatever was not set


@op("tensor", autocast=AS_GIVEN)
def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sci_mode: bool | None = None,
    linewidth: int | None = None,
) -> None:
    """Choose how tensors print; None leaves a setting as it is.

    A tensor of more than ``threshold`` elements shows only ``edgeitems`` at each end of an axis.
    """
    given = {"precision": precision, "threshold": threshold}
    given |= {"edgeitems": edgeitems, "linewidth": linewidth}
    counts = {what: as_int(what, value) for what, value in given.items() if value is not None}
    for what, count in counts.items():
        if count < 0:
            raise ValueError(f"{what} must not be negative, got {count}")
    _options.update(counts)
    if sci_mode is not None:
        _options["suppress"] = not sci_mode


@method()
def __repr__(x: Tensor) -> str:
    indent, options = " " * len("Tensor("), dict(_options)
    if options.get("suppress") is False:
        digits = options.get("precision", 8)
        scientific = functools.partial(np.format_float_scientific, precision=digits, unique=False)
        options["formatter"] = {"float_kind": scientific}
    with np.printoptions(**options):
        values = np.array2string(readable(x), separator=", ", prefix=indent)
    return (
        f"Tensor(shape={x.shape}, dtype={x.dtype.name}, place={x.place}, "
        f"stop_gradient={x._edge is None},\n{indent}{values})"
    )
