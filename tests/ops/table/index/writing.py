"""Ops that replace all of a tensor's values."""

import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.inputs import values

X = values(3, 4)

CASES = [
    Case(ng.Tensor.zero_, np.zeros_like, X),
    Case(ng.Tensor.fill_, np.full_like, X, 1, rejects=[bad(TypeError, X, "one", says="number")]),
    Case(
        ng.Tensor.copy_,
        lambda x, source: np.broadcast_to(source, x.shape),
        *(X, X),
        also=[call(X, values(3, 1))],
        rejects=[bad(ValueError, X, values(3), says="does not broadcast")],
    ),
]
