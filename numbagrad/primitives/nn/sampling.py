"""Images read at given points by one kernel, with another for each gradient."""

from __future__ import annotations

from collections.abc import Callable

from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout
from numbagrad.backend.sampling import Part, Sampling
from numbagrad.backend.sweep_plans import with_dense_inputs
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Wanted
from numbagrad.primitives.nn.fused import Fused, PullBack


class Sample(Fused):
    """Of the image and the grid. ``kernel`` is the device's for the values of ``sampling``."""

    name = "grid_sample"

    def __init__(
        self, sampling: Sampling, kernel: Kernel, composite: Callable[..., Tensor], *inputs: Layout
    ) -> None:
        self.sampling, self.composite, self.inputs = sampling, composite, inputs
        output = inputs[0].dense(inputs[0].shape[:2] + inputs[1].shape[1:-1])
        self.launches(with_dense_inputs(kernel, 1, inputs), [output], 2)

    def _plan_part(self, part: Part, grad: Layout, x: Layout) -> PullBack:
        kernel = x.device.plan_sampling(self.sampling._replace(wanted=part))
        assert kernel is not None
        return launcher(with_dense_inputs(kernel, 1, (grad, *self.inputs)), [x.dense()], 3)

    def plan_backward(self, grad: Layout, wanted: Wanted) -> PullBack:
        parts = zip((Part.IMAGE_GRADIENT, Part.GRID_GRADIENT), self.inputs, wanted, strict=True)
        launches = [self._plan_part(part, grad, x) if needed else None for part, x, needed in parts]
        return lambda inputs, scalars: [launch and launch(inputs, ()) for launch in launches]
