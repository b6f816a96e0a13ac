import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import inexact
from tests.ops.inputs import values

X = values(3, 4)

CASES = [
    Case(
        ng.lerp,
        lambda x, y, weight: x + weight * (y - x),
        *(X, X, values(3, 4, low=-0.5, high=1.5)),
        gives=inexact,
        elementwise=True,
        also=[call(X, X, 0.3), call(X, X, 0.8), call(X, X, 2), call(X, X, values(1))],
        rejects=[bad(TypeError, X, X, "half", says="weight must be a number")],
        slack=2,
    ),
]
