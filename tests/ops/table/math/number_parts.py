"""Ops on the special values, bits and parts of numbers."""

import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call, each
from tests.ops.dtypes import COMPLEX, INTEGERS, ORDERED, inexact, real_part
from tests.ops.inputs import fixed, values

X, WHOLE, COUNTS = values(3, 4), values(3, 4, low=-11, high=11), values(3, 4, low=0, high=3)
SPECIAL = fixed([0, -0.0, np.nan, np.inf, -np.inf, -3], "float32")


def predicate(op, reference, **options):
    return each(op, reference, X, gives="bool", also=[call(SPECIAL)], **options)


def complex_of(dtype):
    return "complex128" if dtype == "float64" else "complex64"


def from_pairs(x):
    if x.shape[-1:] != (2,):
        raise ValueError
    return x[..., 0] + 1j * x[..., 1]


def to_pairs(x):
    return np.stack([x.real, x.imag], -1)


CASES = [
    predicate(ng.isposinf, np.isposinf, takes=ORDERED),
    predicate(ng.isneginf, np.isneginf, takes=ORDERED),
    predicate(ng.signbit, np.signbit, takes=ORDERED),
    predicate(ng.isreal, np.isreal),
    each(ng.fmax, np.fmax, X, X, takes=ORDERED),
    each(ng.fmin, np.fmin, X, X, takes=ORDERED),
    each(ng.heaviside, np.heaviside, X, X, takes=ORDERED, also=[call(fixed([0] * 4), X)]),
    each(ng.nan_to_num, np.nan_to_num, takes=ORDERED),
    each(ng.ldexp, lambda x, y: x * 2.0**y, X, X, takes=ORDERED, gives=inexact),
    each(ng.frexp, np.frexp, values(3, 4, low=1.1, high=30), takes=ORDERED, gives=inexact),
    each(ng.nextafter, np.nextafter, X, X, takes=ORDERED, gives=inexact, slack=2),
    each(ng.gcd, np.gcd, WHOLE, WHOLE, takes=INTEGERS),
    each(ng.lcm, np.lcm, WHOLE, WHOLE, takes=INTEGERS),
    each(ng.bitwise_left_shift, np.left_shift, COUNTS, COUNTS, takes=INTEGERS, operator="lshift"),
    each(ng.bitwise_right_shift, np.right_shift, WHOLE, COUNTS, takes=INTEGERS, operator="rshift"),
    each(ng.complex, lambda x, y: x + 1j * y, X, X, takes=ORDERED, gives=complex_of),
    each(ng.polar, lambda r, t: r * np.exp(1j * t), X, X, takes=ORDERED, gives=complex_of),
    *(
        Case(
            op,
            from_pairs,
            values(3, 2),
            takes=ORDERED,
            gives=complex_of,
            rejects=[bad(ValueError, X)],
        )
        for op in (ng.as_complex, ng.view_as_complex)
    ),
    *(
        Case(op, to_pairs, X, takes=COMPLEX, gives=real_part)
        for op in (ng.as_real, ng.view_as_real)
    ),
]
