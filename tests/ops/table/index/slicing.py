"""Basic indexing, and writing into a tensor."""

import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.inputs import values

X, AT = values(3, 4, 2), np.s_
INDICES = [AT[-1], AT[::-2, 1:], AT[..., None, 0], AT[1, 2, 1], AT[2:1], AT[-9:9, ::3]]


def assigned(x, index, value):
    x[index] = value
    return x


CASES = [
    Case(
        ng.Tensor.__getitem__,
        lambda x, index: x[index],
        X,
        AT[1:],
        also=[call(X, index) for index in INDICES] + [call(values(), AT[None, ...])],
        rejects=[
            bad(IndexError, X, 3, says="3 is out of range"),
            bad(IndexError, X, AT[0, 0, 0, 0]),
            bad(ValueError, X, AT[::0]),
            bad(TypeError, X, 0.5),
        ],
    ),
    Case(
        ng.Tensor.__setitem__,
        assigned,
        X,
        AT[1:],
        values(2, 4, 2),
        in_place=True,
        also=[
            call(X, AT[::-2, 1], values(2)),
            call(X, AT[1], values(1, 4, 1)),
            call(X, AT[:, 2], 1),
            call(X, AT[2:1], values(2)),
            call(values(), ..., values()),
        ],
        rejects=[
            bad(IndexError, X, 3, 1),
            bad(ValueError, X, 0, values(3), says=r"\[3\].*\[4, 2\]"),
        ],
    ),
    Case(
        ng.Tensor.set_value,
        lambda x, value: value,
        values(3, 4, differentiable=False),
        values(3, 4),
        in_place=True,
        gradient=False,
        rejects=[bad(ValueError, X, values(2))],
    ),
]
