"""The one op behind every convolution. Each of its three forms has the others as gradients."""

from __future__ import annotations

from collections.abc import Sequence

from numbagrad.backend.dtypes import computed_in
from numbagrad.backend.layout import Layout
from numbagrad.backend.windows import Convolution, Role, Windows, spread_waste
from numbagrad.core.maps import copy_into
from numbagrad.core.tensor import Tensor, allocate
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import dispatch
from numbagrad.primitives.nn.convolution_composite import convolve_by_products
from numbagrad.primitives.nn.window_arguments import channels_first, image_shape
from numbagrad.primitives.views import reshaped


class Convolve(Op):
    """The ``wanted`` operand, from the other two in the order of their roles, and maybe a bias."""

    def __init__(
        self, name: str, wanted: Role, windows: Windows, groups: int, last: bool, *inputs: Layout
    ) -> None:
        self.name, self.wanted, self.last = name, wanted, last
        # The stride of a lone window is free, and this one wastes no work in a transpose.
        windows = tuple(s._replace(stride=s.reach(1)) if s.count == 1 else s for s in windows)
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
        if all(layout.size for layout in given.values()) and not self._would_waste():
            image, weight, features = (given[role] for role in Role)
            bias = inputs[2] if len(inputs) == 3 else None
            convolution = Convolution(wanted, windows, groups, image, weight, features, bias)
            if kernel := self.output.device.plan_convolution(convolution):
                self.launches(kernel, [self.output], len(inputs))

    def _would_waste(self) -> bool:
        """Whether a fused transpose's idle work would cost more than the composite's copies.

        Those count for less the more filters there are, and the fewer channels to fill a vector.
        """
        waste = spread_waste(self.windows) if self.wanted is Role.IMAGE else 1
        idle = (waste - 1) * self.filters / self.groups
        return waste >= 3 and idle >= 16 * min(self.channels, 16)

    def _by_channel(self, role: Role, x: Layout) -> Layout:
        return channels_first(x, self.last and role is not Role.WEIGHT)

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        """Without a fused kernel."""
        wide, last = computed_in(self.output.dtype), self.last and self.wanted is not Role.WEIGHT
        given = {
            role: channels_first(x.detach().astype(wide), self.last and role is not Role.WEIGHT)
            for role, x in zip(self.roles, inputs, strict=False)
        }
        output = channels_first(self.output, last).dense(dtype=wide)
        result = convolve_by_products(self.wanted, self.windows, self.groups, given, output)
        if len(inputs) == 3:
            bias = inputs[2].detach()
            result = result + reshaped(bias, (bias.size, *[1] * len(self.windows)))
        copy = allocate(self.output)
        copy_into(channels_first(copy, last), result)
        return copy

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
    result: Tensor = dispatch(Convolve, inputs, name, wanted, windows, groups, last)
    return result
