import numpy as np

import numbagrad as ng
from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import NUMBERS
from tests.ops.inputs import values

A, B, VECTOR = values(3, 4), values(4, 2), values(4)
MISMATCH = bad(ValueError, A, A, says=r"\[3, 4\] and \[3, 4\]")


def matmul(x, y, transpose_x=False, transpose_y=False):
    return (x.swapaxes(-1, -2) if transpose_x else x) @ (y.swapaxes(-1, -2) if transpose_y else y)


def product(op, reference, *args, **options):
    return Case(op, reference, *args, slack=2, **options)


CASES = [
    product(
        ng.matmul,
        matmul,
        A,
        B,
        operator="matmul",
        template=True,
        also=[
            call(VECTOR, VECTOR),
            call(VECTOR, values(2, 4, 3)),
            call(values(2, 3, 4), VECTOR),
            call(values(2, 3, 4), B),
            call(values(2, 1, 3, 2), values(3, 2, 2)),
            call(values(2, 0), values(0, 3)),
            call(values(0, 4), B),
        ],
        rejects=[MISMATCH, bad(ValueError, values(2, 3, 4), values(3, 4, 2))],
    ),
    product(
        ng.matmul,
        matmul,
        values(2, 3, 3),
        values(3, 3),
        vary={"transpose_x": [True, False], "transpose_y": [True, False]},
        label="transposed",
    ),
    product(ng.mm, np.matmul, A, B, rejects=[MISMATCH]),
    product(ng.bmm, np.matmul, values(2, 3, 4), values(2, 4, 1), rejects=[bad(ValueError, A, B)]),
    product(ng.mv, np.matmul, A, VECTOR, rejects=[bad(ValueError, A, B)]),
    product(
        ng.dot,
        lambda x, y: np.einsum("...i,...i", x, y),
        VECTOR,
        VECTOR,
        takes=NUMBERS,
        also=[call(A, A)],
        rejects=[bad(ValueError, A, B)],
    ),
    product(
        F.linear,
        lambda x, weight, bias=False: x @ weight + bias,
        A,
        B,
        values(2),
        also=[
            call(A, B),
            call(values(2, 3, 4), B, values(2)),
            call(VECTOR, B, values(1)),
            call(values(3, 0), values(0, 2), values(2)),
        ],
        rejects=[MISMATCH, bad(ValueError, A, VECTOR), bad(ValueError, A, B, values(3))],
    ),
]
