import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad
from tests.ops.inputs import DTYPE, values

X = values(3, 4)
SOURCE = values(3, 4, low=0, high=100, dtype="float32")
BAD_DTYPE = bad(TypeError, X, "float33", says="float33")


def converted(x, dtype):
    return x.astype(bool) if dtype == "bool" else x


CASES = [
    Case(
        ng.cast, converted, SOURCE, DTYPE, rejects=[BAD_DTYPE], template=True, label="from_float32"
    ),
    Case(ng.cast, lambda x, dtype: x.real, X, "float32", gives="float32", label="to_float32"),
    Case(ng.Tensor.astype, converted, SOURCE, DTYPE, rejects=[BAD_DTYPE]),
    Case(ng.Tensor.to, converted, SOURCE, DTYPE, rejects=[bad(ValueError, X, "tpu", says="tpu")]),
    Case(ng.clone, np.copy, X),
    Case(ng.Tensor.contiguous, np.copy, X),
    Case(ng.Tensor.detach, np.copy, X, gradient=False),
]
