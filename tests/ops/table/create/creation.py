import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.expectations import Expectation
from tests.ops.inputs import DTYPE, values

X = values(3, 4)
IN_DTYPE = {"dtype": DTYPE}
BAD_SETTINGS = [
    bad(TypeError, dtype="float33", says="float33"),
    bad(ValueError, device="tpu", says="tpu"),
]


def maker(op, reference, *args, rejects=(), settings=BAD_SETTINGS, **options):
    """The reference need not take the dtype."""

    def untyped(*args, dtype):
        return reference(*args)

    return Case(op, untyped, *args, kwargs=IN_DTYPE, rejects=[*settings, *rejects], **options)


def shaped(op, reference, *rest, **options):
    also = [call([], *rest), call((0, 2), *rest), call(3, *rest)]
    rejects = [bad(ValueError, [2, -1], *rest, says=r"\[2, -1\]"), bad(TypeError, [1.5], *rest)]
    return maker(op, reference, [2, 3], *rest, also=also, rejects=rejects, **options)


def like(op, reference, *rest):
    return Case(op, reference, X, *rest, gradient=False, rejects=BAD_SETTINGS)


CASES = [
    maker(
        ng.to_tensor,
        np.array,
        [[1, 0, 2], [3, 4, 5]],
        also=[call(2.5), call([]), call(np.arange(6.0).reshape(2, 3).T)],
        rejects=[bad(ValueError, [[1], [2, 3]], says="ragged"), bad(TypeError, "text")],
        settings=[bad(TypeError, dtype="float33"), bad(ValueError, place="tpu")],
    ),
    Case(ng.to_tensor, np.copy, X, gradient=False, label="tensor"),
    shaped(ng.zeros, np.zeros),
    shaped(ng.ones, np.ones),
    shaped(ng.full, np.full, 2.5, template=True),
    Case(
        ng.full,
        lambda shape, fill_value, dtype: np.full(shape, fill_value),
        [2, 3],
        values(),
        kwargs=IN_DTYPE,
        label="tensor",
    ),
    shaped(ng.empty, lambda shape: Expectation(np.empty(shape).shape)),
    like(ng.zeros_like, np.zeros_like),
    like(ng.ones_like, np.ones_like),
    like(ng.full_like, np.full_like, 3),
    like(ng.empty_like, lambda x: Expectation(x.shape)),
    maker(
        ng.arange,
        np.arange,
        5,
        also=[call(9, 2, -3), call(0.5, 4.0, 0.75), call(3, 3), call(3, 1)],
        rejects=[bad(ValueError, 0, 5, 0), bad(ValueError, np.inf)],
    ),
    maker(
        ng.linspace,
        np.linspace,
        1,
        8,
        5,
        also=[call(2, 0.5, 3), call(2, 5, 1), call(2, 5, 0)],
        rejects=[bad(ValueError, 0, 1, -1), bad(TypeError, 0, 1, 2.5)],
    ),
    maker(ng.eye, np.eye, 3, also=[call(2, 4), call(4, 2), call(0)], rejects=[bad(ValueError, -1)]),
]
