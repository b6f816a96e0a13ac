"""Brings the kernels of another package's back end to the seam, as the contract describes them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numbagrad.backend.device import Device, Kernel
from numbagrad.backend.dtypes import int64
from numbagrad.backend.seam import Signature, declared, map_signature

_SIGNATURES: dict[str, Callable[..., Signature]] = {
    "plan_map": map_signature,
    "plan_reduce": lambda formula, reducer, output, inputs, axes: Signature(
        "reduce", [output, *inputs], scalars=formula.scalars
    ),
    "plan_matmul": lambda *operands: Signature("matmul", [x for x in operands if x is not None]),
    "plan_gather": lambda *operands: Signature("gather", operands),
    "plan_scatter": lambda target, values, rows, add: Signature(
        "scatter", [target, values, rows, rows], updated=[0]
    ),
    "plan_sort": lambda keys, bound: Signature("sort", [keys] * 3, (0, 1)),
    "plan_scan": lambda counts: Signature("scan", [counts.dense(dtype=int64), counts]),
}


def declare_kernels(device: Device) -> None:
    def declaring(plan: Callable[..., Kernel], state: Callable[..., Signature]) -> Any:
        return lambda *arguments: declared(state(*arguments), plan(*arguments))

    for name, state in _SIGNATURES.items():
        setattr(device, name, declaring(getattr(device, name), state))
