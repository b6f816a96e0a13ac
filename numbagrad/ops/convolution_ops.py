"""The one op behind every convolution. Each of its three forms has the others as gradients."""

from __future__ import annotations

import math
from collections.abc import Sequence

from numbagrad.autograd.dispatch import dispatch
from numbagrad.autograd.op import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.layout import Layout
from numbagrad.backend.windows import Convolution, Role, Windows, tap_count
from numbagrad.core.maps import copy_of
from numbagrad.core.tensor import Tensor
from numbagrad.ops.matmul import product
from numbagrad.ops.patches import overlap_add, patches, patches_shape
from numbagrad.ops.views import reshaped
from numbagrad.ops.window_arguments import channels_first, image_shape, in_format


class _Convolve(Op):
    """The ``wanted`` operand, from the other two in the order of their roles, and maybe a bias."""

    def __init__(
        self, name: str, wanted: Role, windows: Windows, groups: int, last: bool, *inputs: Layout
    ) -> None:
        self.name, self.wanted, self.last = name, wanted, last
        self.windows, self.groups = windows, groups
        self.roles = [role for role in Role if role is not wanted]
        given = {
            role: self._by_channel(role, x) for role, x in zip(self.roles, inputs, strict=False)
        }
        self.batch = (given.get(Role.IMAGE) or given[Role.FEATURES]).shape[0]
        if wanted is Role.WEIGHT:
            self.channels, self.filters = given[Role.IMAGE].shape[1], given[Role.FEATURES].shape[1]
            shape = (self.filters, self.channels // groups, *(slide.taps for slide in windows))
        else:
            self.filters, depth = given[Role.WEIGHT].shape[:2]
            self.channels = depth * groups
            if wanted is Role.IMAGE:
                shape = image_shape(self.batch, self.channels, [s.size for s in windows], last)
            else:
                shape = image_shape(self.batch, self.filters, [s.count for s in windows], last)
        self.output = inputs[0].dense(shape)
        given[wanted] = self._by_channel(wanted, self.output)
        if all(layout.size for layout in given.values()):
            image, weight, features = (given[role] for role in Role)
            bias = inputs[2] if len(inputs) == 3 else None
            convolution = Convolution(wanted, windows, groups, image, weight, features, bias)
            if kernel := self.output.device.plan_convolution(convolution):
                self.launches(kernel, [self.output], len(inputs))

    def _by_channel(self, role: Role, x: Layout) -> Layout:
        return channels_first(x, self.last and role is not Role.WEIGHT)

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        """Without a fused kernel: for each group, a matrix product with the image's patches."""
        wide, windows, groups = computed_in(self.output.dtype), self.windows, self.groups
        depth = self.channels // groups * tap_count(windows)
        filters, pixels = self.filters // groups, math.prod(slide.count for slide in windows)
        shapes = {
            Role.IMAGE: (self.batch, groups, depth, pixels),
            Role.WEIGHT: (groups, filters, depth),
            Role.FEATURES: (self.batch, groups, filters, pixels),
        }

        def as_matrices(role: Role, x: Tensor) -> Tensor:
            x = channels_first(x.detach().astype(wide), self.last and role is not Role.WEIGHT)
            return reshaped(patches(x, windows) if role is Role.IMAGE else x, shapes[role])

        first, second = map(as_matrices, self.roles, inputs)
        if self.wanted is Role.WEIGHT:
            result = reshaped(product(second, first, flip_y=True).sum(0), self.output.shape)
            return copy_of(result, self.output)
        if self.wanted is Role.IMAGE:
            columns = product(first, second, flip_x=True)
            shape = patches_shape(self.batch, self.channels, windows)
            result = overlap_add(reshaped(columns, shape), windows)
        else:
            shape = (self.batch, self.filters, *(slide.count for slide in windows))
            result = reshaped(product(second, first), shape)
        if len(inputs) == 3:
            result = result + reshaped(inputs[2].detach(), (inputs[2].size, *[1] * len(windows)))
        return copy_of(in_format(result, self.last), self.output)

    def saves(self, wanted: Wanted) -> Sequence[int]:
        return (1,) * wanted[0] + (0,) * wanted[1]

    def backward(
        self, grad: Tensor, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        grads: list[Tensor | None] = [None] * len(wanted)
        for at, role in enumerate(self.roles):
            if wanted[at]:
                other = saved[1 - at]
                pair = (grad, other) if self.wanted < self.roles[1 - at] else (other, grad)
                grads[at] = convolve(self.name, role, self.windows, self.groups, self.last, *pair)
        if wanted[2:] == (True,):
            channel = grad.ndim - 1 if self.last else 1
            grads[2] = grad.sum([axis for axis in range(grad.ndim) if axis != channel])
        return grads


def convolve(
    name: str, wanted: Role, windows: Windows, groups: int, last: bool, *inputs: Tensor
) -> Tensor:
    """See ``Convolution``. The inputs have one dtype, and shapes that the caller has checked."""
    result: Tensor = dispatch(_Convolve, inputs, name, wanted, windows, groups, last)
    return result
