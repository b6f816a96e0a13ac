"""Ops that describe a tensor, or make one after it."""

import numpy as np
import scipy.special

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS, NUMBERS
from tests.ops.inputs import DTYPE, fixed, values

X = values(3, 4)


def softmax(x, dim=None):
    if not x.size or not x.ndim:
        return np.ones_like(x)
    return scipy.special.softmax(x, (0, 0, 1, 0, 1)[x.ndim] if dim is None else dim)


def increment(x, value):
    if x.size != 1:
        raise ValueError
    return x + value


CASES = [
    Case(ng.shape, lambda x: np.array(x.shape, int), X, gives="int64"),
    Case(ng.rank, lambda x: np.array(x.ndim), X, gives="int32"),
    Case(ng.is_empty, lambda x: np.array(not x.size), X, gives="bool"),
    Case(
        ng.Tensor.type_as, lambda x, other: x + 0.0, X, fixed([1], "complex128"), gives="complex128"
    ),
    Case(ng.Tensor.mT.fget, lambda x: x.swapaxes(-1, -2), values(2, 3, 4)),
    Case(
        ng.Tensor.apply,
        lambda x, func: func(x),
        X,
        lambda x: x * x,
        rejects=[bad(TypeError, X, id)],
    ),
    Case(ng.Tensor.new_zeros, lambda x, *size: np.zeros(size), X, 2, 3, gradient=False),
    Case(ng.Tensor.new_ones, lambda x, size: np.ones(size), X, [2], gradient=False),
    Case(
        ng.Tensor.new_full, lambda x, size, value: np.full(size, value), X, [2], 1, gradient=False
    ),
    Case(ng.increment, increment, values(1), 2.0, takes=NUMBERS, in_place=True),
    Case(
        ng.Tensor.resize_,
        lambda x, shape: np.append(x, np.zeros(20, x.dtype))[: np.prod(shape)].reshape(shape),
        *(X, [2, 3]),
        also=[call(X, [6, 2]), call(X, [15])],
    ),
    Case(
        ng.logspace,
        lambda *args, dtype: np.logspace(*args[:3], base=args[3]),
        *(0, 6, 4, 2),
        kwargs={"dtype": DTYPE},
    ),
    Case(
        ng.softmax,
        softmax,
        X,
        takes=FLOATS,
        also=[call(values(2, 3, 2)), call(dim=0)],
        label="top",
        skip=dict.fromkeys(["other_dtypes", "activation_in_place"], "the row of F.softmax has it"),
    ),
]

# tests/core/test_attributes.py and test_environment.py have these.
FUNCTIONS = """
    BFloat16Tensor BoolTensor ByteTensor CharTensor DoubleTensor FloatTensor HalfTensor IntTensor
    LongTensor ShortTensor as_tensor asarray assign batch device_guard disable_signal_handler
    disable_static get_cudnn_version get_default_device in_dynamic_mode
    is_compiled_with_custom_device is_compiled_with_distribute is_compiled_with_rocm
    is_compiled_with_xpu is_complex is_floating_point is_integer is_tensor set_default_device
    set_printoptions tolist
    from_numpy from_dlpack to_dlpack custom_op elementwise
"""
METHODS = """
    bfloat16 bool byte cdouble cfloat char complex128 complex64 data_ptr detach_ device double float
    float16 float32 float64 get_device get_strides grad_fn half int int16 int32 int64 int8 is_cuda
    is_dense is_dist is_same_shape is_sparse is_sparse_coo is_sparse_csr is_tensor itemsize long
    ndimension new_empty offset pin_memory requires_grad_ set_ short stride uint8
    __dlpack__ __dlpack_device__ __cuda_array_interface__
"""
NOT_OPS = FUNCTIONS.split() + [f"Tensor.{name}" for name in METHODS.split()]
