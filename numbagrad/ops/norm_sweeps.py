"""The arithmetic of the norms. Every sweep's scalars are epsilon and the size of a group."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from numbagrad.backend import maths
from numbagrad.backend.dtypes import DType, computed_in, float64
from numbagrad.backend.expr import Expr, cast, constant, fma
from numbagrad.backend.formula import Formula
from numbagrad.backend.sweep import Sweep, across, total


class Form(NamedTuple):
    weighted: bool
    biased: bool
    given: bool  # the statistics are constants
    centred: bool
    shared: bool  # a group has one weight and one bias


def _sweep(
    function: Callable[..., Sequence[Expr]], dtypes: Sequence[DType], grouped: Sequence[bool]
) -> Sweep:
    """``function`` gets the scalars and then the tensors, in the type the first is computed in."""

    def widened(*symbols: Expr) -> Sequence[Expr]:
        *tensors, epsilon, count = (cast(x, computed_in(dtypes[0])) for x in symbols)
        return function(epsilon, count, *tensors)

    return Sweep(Formula.trace(widened, dtypes, [float64] * 2), tuple(grouped))


@functools.cache
def forward(form: Form, *dtypes: DType) -> Sweep:
    """From ``x``, the parameters and any given statistics, to the result and any others."""

    def standardise(epsilon: Expr, count: Expr, x: Expr, *rest: Expr) -> list[Expr]:
        if form.given:
            mean, variance = rest[-2:]
        else:
            mean = total(x) / count if form.centred else constant(0, x.dtype)
            variance = total((x - mean) * (x - mean)) / count
        value, gain = x - mean, 1 / maths.sqrt(variance + epsilon)
        if form.weighted:
            value, gain = (value, gain * rest[0]) if form.shared else (value * gain, rest[0])
        result = fma(value, gain, rest[form.weighted]) if form.biased else value * gain
        return [cast(result, dtypes[0]), mean, variance][: 1 if form.given else 3]

    parameters = [form.shared] * (form.weighted + form.biased)
    return _sweep(standardise, dtypes, [False, *parameters, *[True] * 2 * form.given])


@functools.cache
def backward(form: Form, trains: bool, *dtypes: DType) -> Sweep:
    """From the gradient, ``x``, the statistics and any weight, to the gradient of ``x``.

    If it ``trains``, those of the parameters follow: sums over a group if the group shares them,
    and otherwise over all groups.
    """

    def gradients(
        epsilon: Expr, count: Expr, grad: Expr, x: Expr, mean: Expr, variance: Expr, *weight: Expr
    ) -> list[Expr]:
        factor = gain = 1 / maths.sqrt(variance + epsilon)
        flow, standard = grad, (x - mean) * gain
        if weight:
            flow, factor = (grad, gain * weight[0]) if form.shared else (grad * weight[0], gain)
        if not form.given:
            rest = flow - total(flow) / count if form.centred else flow
            flow = fma(standard, -total(flow * standard) / count, rest)
        terms = _parameter_terms(form, grad, standard) * trains
        return [cast(flow * factor, dtypes[0]), *map(total if form.shared else across, terms)]

    grouped = [False, False, True, True, *[form.shared] * form.weighted]
    return _sweep(gradients, [dtypes[0], *dtypes], grouped)


@functools.cache
def parameter_gradients(form: Form, dtype: DType) -> Sweep:
    """From the gradient, ``x``, the mean and the gain. A group is what shares a parameter."""

    def gradients(
        epsilon: Expr, count: Expr, grad: Expr, x: Expr, mean: Expr, gain: Expr
    ) -> list[Expr]:
        return [*map(total, _parameter_terms(form, grad, (x - mean) * gain))]

    return _sweep(gradients, [dtype, dtype, *[computed_in(dtype)] * 2], [False] * 4)


def _parameter_terms(form: Form, grad: Expr, standard: Expr) -> list[Expr]:
    return [grad * standard] * form.weighted + [grad] * form.biased
