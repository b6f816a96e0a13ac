"""The arithmetic of the norms. Every sweep's scalars are epsilon and the size of a group.

A group's statistics are a ``gain`` and, if it is centred, a ``mean`` and a ``shift`` before that.
They standardise ``x`` as ``(x - mean) * gain + shift``, where the shift makes up for the rounding
of the mean. Statistics that are given are a mean and a variance instead.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from numbagrad.backend import maths
from numbagrad.backend.dtypes import DType, computed_in, float64
from numbagrad.backend.expr import Expr, cast, fma, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.maths.floats import exact_sum
from numbagrad.backend.sweep import Sweep, across, total
from numbagrad.core.limits import finfo
from numbagrad.primitives.lengths import unit_factor

_SHRINK = 2.0**-32  # so that the sum of a group cannot overflow


class Form(NamedTuple):
    weighted: bool
    biased: bool
    given: bool  # the statistics are constants
    centred: bool
    shared: bool  # a group has one weight and one bias
    reports: bool = False  # the variance follows the statistics

    @property
    def statistics(self) -> int:
        return 2 if self.given else 3 if self.centred else 1


def _sweep(
    function: Callable[..., Sequence[Expr]], dtypes: Sequence[DType], grouped: Sequence[bool]
) -> Sweep:
    """``function`` gets the scalars and then the tensors, in the type the first is computed in."""

    def widened(*symbols: Expr) -> Sequence[Expr]:
        *tensors, epsilon, count = (cast(x, computed_in(dtypes[0])) for x in symbols)
        return function(epsilon, count, *tensors)

    return Sweep(Formula.trace(widened, dtypes, [float64] * 2), tuple(grouped))


def _gain(variance: Expr, factor: Expr, epsilon: Expr) -> Expr:
    """``1 / sqrt(v + epsilon)``, from the ``variance`` of values times ``factor``."""
    factor = where(variance > 0, factor, 1)  # or else the scaled epsilon could vanish too
    return factor / maths.sqrt(variance + epsilon * factor * factor)


def _centred_statistics(epsilon: Expr, count: Expr, x: Expr) -> list[Expr]:
    """The corrected two-pass method (Chan, Golub and LeVeque), on values scaled to below 2.

    The second pass also finds the error of the first mean, so equal values give exactly 0.
    """
    small, largest = x * _SHRINK, finfo(x.dtype).max
    factor = unit_factor(total(maths.absolute(small)) * (1 / _SHRINK) + epsilon)
    rough = total(small) / count * (1 / _SHRINK)
    rough = where(rough > largest, largest, where(rough < -largest, -largest, rough))
    gap, inverse = fma(x, factor, -(rough * factor)), unit_factor(factor)
    error = total(gap) / count
    variance = total(gap * gap) / count - error * error
    variance = where(variance < 0, 0, variance)
    (mean, rest), gain = exact_sum(rough, error * inverse), _gain(variance, factor, epsilon)
    return [mean, where(variance > 0, -(rest * gain), 0), gain, variance * inverse * inverse]


def _root_mean_square_gain(epsilon: Expr, count: Expr, x: Expr) -> Expr:
    factor = unit_factor(total(maths.absolute(x)) + epsilon)
    return _gain(total((x * factor) * (x * factor)) / count, factor, epsilon)


def standardised(x: Expr, *statistics: Expr) -> Expr:
    """By a gain, which may follow a mean, or a mean and a shift."""
    *centre, gain = statistics
    value = x - centre[0] if centre else x
    return fma(value, gain, centre[1]) if len(centre) == 2 else value * gain


def _from_variance(epsilon: Expr, mean: Expr, variance: Expr) -> list[Expr]:
    return [mean, 1 / maths.sqrt(variance + epsilon)]


@functools.cache
def forward(form: Form, *dtypes: DType) -> Sweep:
    """From ``x``, the parameters and any given statistics, to the result and any others."""

    def standardise(epsilon: Expr, count: Expr, x: Expr, *rest: Expr) -> list[Expr]:
        if form.given:
            found, statistics = [], _from_variance(epsilon, *rest[-2:])
        elif form.centred:
            found = _centred_statistics(epsilon, count, x)[: 3 + form.reports]
            statistics = found[:3]
        else:
            found = statistics = [_root_mean_square_gain(epsilon, count, x)]
        weight, bias = rest[: form.weighted], rest[form.weighted :][: form.biased]
        if form.shared and form.centred:  # the parameters join the statistics, once for a group
            mean, *shift, gain = statistics
            terms = [*(each * weight[0] if weight else each for each in shift), *bias]
            offset = [functools.reduce(operator.add, terms)] if terms else []
            result = standardised(x, mean, *offset, gain * weight[0] if weight else gain)
        elif weight and bias:
            result = fma(standardised(x, *statistics), weight[0], bias[0])
        else:
            result = standardised(x, *statistics)
            result = result * weight[0] if weight else result + bias[0] if bias else result
        return [cast(result, dtypes[0]), *found]

    parameters = [form.shared] * (form.weighted + form.biased)
    return _sweep(standardise, dtypes, [False, *parameters, *[True] * 2 * form.given])


@functools.cache
def backward(form: Form, trains: bool, *dtypes: DType) -> Sweep:
    """From the gradient, ``x``, the statistics and any weight, to the gradient of ``x``.

    If it ``trains``, those of the parameters follow: sums over a group if the group shares them,
    and otherwise over all groups.
    """

    def gradients(epsilon: Expr, count: Expr, grad: Expr, x: Expr, *rest: Expr) -> list[Expr]:
        saved, weight = rest[: form.statistics], rest[form.statistics :]
        statistics = _from_variance(epsilon, *saved) if form.given else saved
        factor = gain = statistics[-1]
        flow, standard = grad, standardised(x, *statistics)
        if weight:
            flow, factor = (grad, gain * weight[0]) if form.shared else (grad * weight[0], gain)
        if not form.given:
            others = flow - total(flow) / count if form.centred else flow
            flow = fma(standard, -total(flow * standard) / count, others)
        terms = _parameter_terms(form, grad, standard) * trains
        return [cast(flow * factor, dtypes[0]), *map(total if form.shared else across, terms)]

    grouped = [False, False, *[True] * form.statistics, *[form.shared] * form.weighted]
    return _sweep(gradients, [dtypes[0], *dtypes], grouped)


@functools.cache
def parameter_gradients(form: Form, dtype: DType) -> Sweep:
    """From the gradient, ``x`` and the statistics found. A group is what shares a parameter."""

    def gradients(epsilon: Expr, count: Expr, grad: Expr, x: Expr, *found: Expr) -> list[Expr]:
        return [*map(total, _parameter_terms(form, grad, standardised(x, *found)))]

    types = [dtype, dtype, *[computed_in(dtype)] * form.statistics]
    return _sweep(gradients, types, [False] * len(types))


def _parameter_terms(form: Form, grad: Expr, standard: Expr) -> list[Expr]:
    return [grad * standard] * form.weighted + [grad] * form.biased
