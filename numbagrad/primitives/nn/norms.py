"""What layer, batch, instance, group and RMS norm share: they differ only in their ``Groups``."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend import dtypes, maths
from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout, Shape
from numbagrad.backend.sweep_frame import plan_fused
from numbagrad.backend.sweep_plans import plan_sweep, with_dense_inputs
from numbagrad.core.maps import filled
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.launchers import launcher
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import different_places, run
from numbagrad.primitives.nn import norm_sweeps
from numbagrad.primitives.pointwise import Pointwise
from numbagrad.primitives.views import reshaped

Layouts = tuple[Layout, Layout | None, Layout | None]  # of the input, the weight and the bias


class Groups:
    """Seen in ``shape``, the elements along ``axes`` share their statistics.

    The weight and the bias are seen in the shape ``parameters``. Unless the groups are
    ``centred``, their mean is taken to be 0.
    """

    def __init__(
        self, shape: Shape, axes: tuple[int, ...], parameters: Shape, centred: bool = True
    ) -> None:
        self.shape, self.axes, self.parameters, self.centred = shape, axes, parameters, centred
        self.kept = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
        self.count = float(math.prod(shape[axis] for axis in axes))
        padded = (1,) * (len(shape) - len(parameters)) + parameters
        self.repeated = tuple(axis for axis, size in enumerate(padded) if size == 1)
        self.share_parameters = all(axis in self.repeated for axis in axes)
        self.parameters_fill_a_group = math.prod(parameters) == self.count and not any(
            shape[axis] > 1 for axis in axes if axis in self.repeated
        )


_as_is = Pointwise("mean", lambda x: x)
_product = Pointwise("mean", lambda x, y: x * y)
_standardised = Pointwise("norm", norm_sweeps.standardised)
_gain = Pointwise("norm", lambda variance, eps: 1 / maths.sqrt(variance + eps))
_regain = Pointwise(
    "norm", lambda variance, gain, eps: 1 / maths.sqrt(variance + eps * gain * gain)
)


def _averaged(op: Pointwise, groups: Groups, *operands: Tensor) -> Tensor:
    """0 for an empty batch, whose nan would reach the weight's gradient."""
    average = groups.count > 0
    return op.summed(*operands, axes=groups.axes, keepdim=True, average=average, wide=True)


def _launcher(kernel: Kernel, outputs: list[Layout], inputs: list[Layout]) -> Callable[..., Grads]:
    launch = launcher(with_dense_inputs(kernel, len(outputs), inputs), outputs, len(inputs), 2)
    return launch if len(outputs) > 1 else lambda *args: (launch(*args),)


class Standardise(Op):
    """``(x - mean) / sqrt(variance + epsilon) * weight + bias``, in one sweep each way.

    Its inputs are ``x``, and those of the weight, the bias and the statistics that it has.

    Statistics that are not given follow the result as outputs (see ``norm_sweeps``), and then the
    variance if it ``reports`` that. They pass no gradient. The scalars are epsilon and the size of
    a group.
    """

    def __init__(
        self,
        name: str,
        groups: Groups,
        layouts: Layouts,
        statistics: Sequence[Layout] = (),
        reports: bool = False,
    ) -> None:
        x, weight, bias = layouts
        self.name, self.groups, self.given = name, groups, bool(statistics)
        self.weighted, self.biased = weight is not None, bias is not None
        self.parameters = [each for each in (weight, bias) if each is not None]
        self.inputs, self.wide = (x, *self.parameters, *statistics), dtypes.computed_in(x.dtype)
        for other in self.inputs:
            if other.device is not x.device:
                raise different_places(place_of(x.device), place_of(other.device))
        centred, shared = groups.centred, groups.share_parameters
        self.form = norm_sweeps.Form(
            self.weighted, self.biased, self.given, centred, shared, reports
        )
        count = self.form.statistics
        found = [] if self.given else [x.dense(groups.kept, self.wide)] * (count + reports)
        self.statistics = found[:count] or statistics
        self.outputs = [x.dense(), *found]
        if x.size:
            sweep = norm_sweeps.forward(self.form, *(each.dtype for each in self.inputs))
            seen = [self._as_x(), *(p.dense(groups.parameters) for p in self.parameters)]
            seen += self._as_statistics() * self.given
            kernel = plan_sweep(sweep, groups.shape, groups.axes, [seen[0], *found, *seen])
            kernel = with_dense_inputs(kernel, len(self.outputs), self.inputs)
            self.launches(kernel, self.outputs, len(self.inputs), 2)

    def __call__(
        self, x: Tensor, weight: Tensor | None, bias: Tensor | None, epsilon: float, *given: Tensor
    ) -> Any:
        if weight is None or bias is None:
            inputs = tuple([each for each in (x, weight, bias) if each is not None])
        else:
            inputs = x, weight, bias
        return run(self, inputs + given, (epsilon, self.groups.count))

    def _as_x(self) -> Layout:
        return self.inputs[0].dense(self.groups.shape)

    def _as_statistics(self) -> list[Layout]:
        return [each.dense(self.groups.kept) for each in self.statistics]

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        """Of nothing."""
        results = tuple(filled(layout, 0) for layout in self.outputs)
        return results[0] if self.given else results

    def saves(self, wanted: Wanted) -> Sequence[int]:
        first = 1 + len(self.parameters) + (not self.given)
        return (0, *range(first, first + self.form.statistics), *[1] * self.weighted)

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        inputs = (grad if self.given else grad[0], *saved.values())
        if is_recording() or not self.inputs[0].size:
            return self._composite_backward(scalars[0], *inputs)
        key = inputs[0]._layout, True in wanted[1:]
        return self.gradient_plan(key, self._plan_backward, inputs, key[1])(inputs, scalars)

    def _plan_backward(self, tensors: Tensors, trains: bool) -> Callable[..., Grads]:
        inputs = [x._layout for x in tensors]
        groups, form, x = self.groups, self.form, self._as_x()
        weight_at = 2 + form.statistics
        seen = [
            x,
            x,
            *self._as_statistics(),
            *(w.dense(groups.parameters) for w in inputs[weight_at:]),
        ]
        types = [layout.dtype for layout in seen[1:]]
        # The parameters' gradients come in the same visit if each is a sum over one group, or
        # over all groups.
        if trains and (form.shared or groups.parameters_fill_a_group):
            sums, results = self._sums(groups.axes if form.shared else groups.repeated)
            plan = plan_sweep if form.shared else plan_fused
            sweep = norm_sweeps.backward(form, True, *types)
            if kernel := plan(sweep, groups.shape, groups.axes, [x, *sums, *seen]):
                return _launcher(kernel, [self.outputs[0], *results], inputs)
        sweep = norm_sweeps.backward(form, False, *types)
        kernel = plan_sweep(sweep, groups.shape, groups.axes, [x, *seen])
        for_x = _launcher(kernel, self.outputs[:1], inputs)
        if not trains:
            return for_x
        for_parameters = self._plan_parameter_gradients(inputs[:2])

        def both(inputs: Tensors, scalars: Scalars) -> Grads:
            return *for_x(inputs, scalars), *for_parameters(inputs[:weight_at], scalars)

        return both

    def _sums(self, axes: Sequence[int]) -> tuple[list[Layout], list[Layout]]:
        """The parameters' gradients summed along ``axes``: as sweeps see them, and as results.

        What is left to sum is a first axis of each result, and so falls to the engine.
        """
        shape = tuple(1 if axis in axes else n for axis, n in enumerate(self.groups.shape))
        sums = self.inputs[0].dense(shape, self.wide)
        rest = sums.size // self.parameters[0].size
        results = [sums.dense((rest, *p.shape) if rest > 1 else p.shape) for p in self.parameters]
        return [sums] * len(results), results

    def _plan_parameter_gradients(self, inputs: list[Layout]) -> Callable[..., Grads]:
        """From the gradient, ``x``, and the statistics that were found."""
        groups, x, statistic = self.groups, self._as_x(), self._as_statistics()[0]
        within = [axis for axis in groups.repeated if groups.kept[axis] < groups.shape[axis]]
        sums, results = self._sums(within or groups.repeated)
        if within:  # written out for each channel, they let more axes merge
            statistic = statistic.broadcast_to(sums[0].shape)
        sweep, count = norm_sweeps.parameter_gradients(self.form, x.dtype), self.form.statistics
        seen = [*sums, x, x, *[statistic.dense()] * count]
        kernel = plan_sweep(sweep, groups.shape, within or groups.repeated, seen)
        return _launcher(kernel, results, [*inputs, *[statistic] * count])

    def _standard_and_gain(
        self, epsilon: float, x: Tensor, saved: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """With their graphs."""
        groups = self.groups
        statistics = [reshaped(each.detach(), groups.kept).astype(self.wide) for each in saved]
        if self.given:
            statistics[1] = _gain(statistics[1], epsilon)
        standard, gain = _standardised(x, *statistics), statistics[-1]
        if self.given or not x.size:
            return standard, gain
        # The saved statistics are constants here. Standardising again changes no value, but brings
        # in how they depend on x.
        if groups.centred:
            standard = standard - _averaged(_as_is, groups, standard)
        again = _regain(_averaged(_product, groups, standard, standard), gain, epsilon)
        return standard * again, gain * again

    def _composite_backward(self, epsilon: float, grad: Tensor, x: Tensor, *rest: Tensor) -> Grads:
        groups, shape, count = self.groups, x._layout.shape, self.form.statistics
        grad, x = (reshaped(each, groups.shape).astype(self.wide) for each in (grad, x))
        (standard, gain), weight = self._standard_and_gain(epsilon, x, rest[:count]), rest[count:]
        flow = scaled = grad * reshaped(weight[0], groups.parameters) if weight else grad
        if not self.given:
            flow = flow - standard * _averaged(_product, groups, scaled, standard)
            flow = flow - _averaged(_as_is, groups, scaled) if groups.centred else flow
        terms = [(_product, grad, standard)] * self.weighted + [(_as_is, grad)] * self.biased
        sums = [op.summed(*operands, axes=groups.repeated) for op, *operands in terms]
        shaped = (reshaped(x, p.shape) for x, p in zip(sums, self.parameters, strict=True))
        return reshaped(flow * gain, shape), *shaped
