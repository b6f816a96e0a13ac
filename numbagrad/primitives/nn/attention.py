"""Fused attention, in memory linear in the length."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from numbagrad.backend.attention import SCALARS, Attention
from numbagrad.backend.device import Kernel
from numbagrad.core.maps import copy_of
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.primitives.matmul import product
from numbagrad.primitives.nn.plain_attention import (
    attention_weights,
    by_shared_head,
    dropped,
)
from numbagrad.primitives.views import permuted, reshaped

SWAP = (0, 2, 1, 3)


def check_four_axes(x: Tensor) -> None:
    if len(x._layout.shape) != 4:
        raise ValueError(f"expected shape [batch, length, heads, dim], got {x.shape}")


def swap_heads(x: Tensor) -> Tensor:
    """A view of ``[batch, length, heads, dim]`` with the heads first, or the reverse."""
    check_four_axes(x)
    return permuted(x, SWAP)


class FusedAttention(Op):
    """Results lie with the heads inside the positions, as the next layer wants them.

    Operands and results have the axes ``[batch, length, heads, dim]``, or with ``heads_first`` the
    middle two swapped.
    """

    name = "attention"

    def __init__(self, attention: Attention, kernel: Kernel, heads_first: bool) -> None:
        self.attention, self.count = attention, len(attention.inputs)
        self.heads_first, self.order = heads_first, SWAP if heads_first else range(4)
        self.output = attention.output.permuted(self.order)
        self.launches(kernel, [self.output, attention.statistics], self.count, len(SCALARS))

    @functools.cached_property
    def _pull_back(self) -> Any:
        kernel = self.attention.query.device.plan_attention_gradient(self.attention)
        assert kernel is not None
        grads = [x.permuted(self.order) for x in self.attention.gradients]
        return launcher(kernel, grads, self.count + 3, len(SCALARS))

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return range(self.count + 2)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        *inputs, result, statistics = (saved[at] for at in range(self.count + 2))
        if not is_recording():
            dense = grad[0] if grad[0]._layout is self.output else copy_of(grad[0], self.output)
            return *self._pull_back((dense, result, statistics, *inputs), scalars), None
        if self.heads_first:
            return *self._composite_gradients(grad[0], inputs, scalars), None
        swapped = [*map(swap_heads, inputs[:3]), *inputs[3:]]
        grads = self._composite_gradients(swap_heads(grad[0]), swapped, scalars)
        return *map(swap_heads, grads), None

    def _composite_gradients(self, grad: Tensor, inputs: Tensors, scalars: Scalars) -> Tensors:
        wide, (scale, *dropout) = self.attention.statistics.dtype, scalars
        grad, query, key, value, *masks = (x.astype(wide) for x in (grad, *inputs))
        (batch, heads, length, _), groups = query._layout.shape, key._layout.shape[1]

        def thinned(x: Tensor) -> Tensor:
            return dropped(x, tuple(dropout)) if self.attention.drops else x

        def for_shared_head(x: Tensor, y: Tensor) -> Tensor:
            x, y = (
                reshaped(z, (batch, groups, heads // groups * length, z.shape[3])) for z in (x, y)
            )
            return product(x, y, flip_x=True)

        weights = attention_weights(
            query, key, masks[0] if masks else None, self.attention.reach, scale
        )
        shares = thinned(by_shared_head(grad, value, flip=True)) * weights
        scores = (shares - weights * shares.sum(-1, keepdim=True)) * scale
        for_query = by_shared_head(scores, key, flip=False)
        return for_query, for_shared_head(scores, query), for_shared_head(thinned(weights), grad)
