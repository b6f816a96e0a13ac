"""Counting the multiply-adds of matrix products, convolutions and attention as they run."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from typing import Any

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.interceptors import Interceptor, Proceed
from numbagrad.nn import functional as F
from numbagrad.primitives.nn.recurrence import Recurrence

_CONVOLUTIONS = {F.conv1d, F.conv2d, F.conv3d}
_TRANSPOSED = {F.conv1d_transpose, F.conv2d_transpose, F.conv3d_transpose}


def convolution_cost(weight: Tensor, bias: Tensor | None) -> int:
    """For each output, by Paddle's rule."""
    return math.prod(weight.shape[1:]) + (bias is not None)


def transposed_cost(weight: Tensor, bias: Tensor | None, groups: int) -> int:
    """For each output, by Paddle's rule."""
    channels, _, *kernel = weight.shape
    return channels // groups * math.prod(kernel) + (bias is not None)


def _multiply_adds(op: Any, inputs: list[Tensor], result: Any) -> int:
    if isinstance(op, Recurrence):
        x, weight_ih, weight_hh = inputs[:3]
        return math.prod(x.shape[:2]) * int(weight_ih.size + weight_hh.size)
    if op.name == "matmul":
        return int(result.size) * inputs[0].shape[-2 if op.flip_x else -1]
    if op.name == "attention":
        query, key, value = (x.shape for x in op.attention.inputs[:3])
        return int(math.prod(query[:3]) * key[1] * (query[3] + value[3]))
    return int(inputs[0].size) if op.name == "dot" else 0


class ProductCounter(Interceptor):
    """Calls ``report`` with the cost of each product."""

    def __init__(self, report: Callable[[int], None]) -> None:
        self._report = report
        self._in_convolution = False  # which may be made of products

    def call(self, proceed: Proceed, definition: Any, args: Any, kwargs: Any) -> Any:
        is_transposed = definition.public in _TRANSPOSED
        if self._in_convolution or not (is_transposed or definition.public in _CONVOLUTIONS):
            return proceed(definition, args, kwargs)
        try:
            self._in_convolution = True
            result = proceed(definition, args, kwargs)
        finally:
            self._in_convolution = False
        given = inspect.signature(definition.body).bind(*args, **kwargs).arguments
        weight, bias, groups = given["weight"], given.get("bias"), given.get("groups", 1)
        cost = (
            transposed_cost(weight, bias, groups)
            if is_transposed
            else convolution_cost(weight, bias)
        )
        self._report(int(result.size) * cost)
        return result

    def run(self, proceed: Proceed, op: Any, inputs: Any, scalars: Any) -> Any:
        result = proceed(op, inputs, scalars)
        if not self._in_convolution:
            self._report(_multiply_adds(op, inputs, result))
        return result
