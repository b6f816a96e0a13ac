# Written by tools/generate_stubs.py; run that after adding a public name or changing a layer.
# mypy: disable-error-code="override"
"""An eager deep-learning framework with PaddlePaddle's API, whose kernels are all Numba.

The ``name`` argument that many functions take is a label from Paddle's static graphs. It is
accepted, and has no effect.
"""

import builtins
from collections.abc import Sequence
from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi
from typing import Any

from numbagrad import amp as amp
from numbagrad import autograd as autograd
from numbagrad import callbacks as callbacks
from numbagrad import device as device
from numbagrad import distributed as distributed
from numbagrad import distribution as distribution
from numbagrad import extension as extension
from numbagrad import fft as fft
from numbagrad import framework as framework
from numbagrad import hapi as hapi
from numbagrad import incubate as incubate
from numbagrad import io as io
from numbagrad import linalg as linalg
from numbagrad import metric as metric
from numbagrad import nn as nn
from numbagrad import optimizer as optimizer
from numbagrad import profiler as profiler
from numbagrad import regularizer as regularizer
from numbagrad import signal as signal
from numbagrad import static as static
from numbagrad import tensor as tensor
from numbagrad import utils as utils
from numbagrad import version as version
from numbagrad.amp import autocast as autocast
from numbagrad.amp import get_autocast_dtype as get_autocast_dtype
from numbagrad.amp import is_autocast_enabled as is_autocast_enabled
from numbagrad.autograd import enable_grad as enable_grad
from numbagrad.autograd import grad as grad
from numbagrad.autograd import is_grad_enabled as is_grad_enabled
from numbagrad.autograd import no_grad as no_grad
from numbagrad.autograd import set_grad_enabled as set_grad_enabled
from numbagrad.backend.dtypes import DType as _dtype
from numbagrad.backend.dtypes import bfloat16 as bfloat16
from numbagrad.backend.dtypes import bool_ as _bool
from numbagrad.backend.dtypes import complex64 as _cfloat
from numbagrad.backend.dtypes import complex64 as complex64
from numbagrad.backend.dtypes import complex128 as _cdouble
from numbagrad.backend.dtypes import complex128 as complex128
from numbagrad.backend.dtypes import float16 as _half
from numbagrad.backend.dtypes import float16 as float16
from numbagrad.backend.dtypes import float32 as _float
from numbagrad.backend.dtypes import float32 as float32
from numbagrad.backend.dtypes import float64 as _double
from numbagrad.backend.dtypes import float64 as float64
from numbagrad.backend.dtypes import int8 as int8
from numbagrad.backend.dtypes import int16 as _short
from numbagrad.backend.dtypes import int16 as int16
from numbagrad.backend.dtypes import int32 as _int
from numbagrad.backend.dtypes import int32 as int32
from numbagrad.backend.dtypes import int64 as _long
from numbagrad.backend.dtypes import int64 as int64
from numbagrad.backend.dtypes import uint8 as uint8
from numbagrad.checkpoint.files import async_save as async_save
from numbagrad.checkpoint.files import clear_async_save_task_queue as clear_async_save_task_queue
from numbagrad.checkpoint.files import load as load
from numbagrad.checkpoint.files import save as save
from numbagrad.core import random_state
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.dtype import get_default_dtype as get_default_dtype
from numbagrad.core.dtype import set_default_dtype as set_default_dtype
from numbagrad.core.flags import get_flags as get_flags
from numbagrad.core.flags import set_flags as set_flags
from numbagrad.core.limits import finfo as finfo
from numbagrad.core.limits import iinfo as iinfo
from numbagrad.core.place import CPUPlace as CPUPlace
from numbagrad.core.place import CUDAPlace as CUDAPlace
from numbagrad.core.place import CustomPlace as CustomPlace
from numbagrad.core.place import PlaceLike
from numbagrad.core.size import Size as Size
from numbagrad.core.tensor import Ints, Operand, Scalar
from numbagrad.core.tensor import Tensor as Tensor
from numbagrad.device import Event as Event
from numbagrad.device import Stream as Stream
from numbagrad.device import device_guard as device_guard
from numbagrad.device import get_cudnn_version as get_cudnn_version
from numbagrad.device import get_default_device as get_default_device
from numbagrad.device import get_device as get_device
from numbagrad.device import is_compiled_with_cuda as is_compiled_with_cuda
from numbagrad.device import is_compiled_with_custom_device as is_compiled_with_custom_device
from numbagrad.device import is_compiled_with_distribute as is_compiled_with_distribute
from numbagrad.device import is_compiled_with_rocm as is_compiled_with_rocm
from numbagrad.device import is_compiled_with_xpu as is_compiled_with_xpu
from numbagrad.device import set_default_device as set_default_device
from numbagrad.device import set_device as set_device
from numbagrad.device.threads import get_num_threads as get_num_threads
from numbagrad.device.threads import set_num_threads as set_num_threads
from numbagrad.distributed.parallel import DataParallel as DataParallel
from numbagrad.extension.custom import custom_op as custom_op
from numbagrad.extension.fusing import elementwise as elementwise
from numbagrad.framework import disable_signal_handler as disable_signal_handler
from numbagrad.framework import disable_static as disable_static
from numbagrad.framework import in_dynamic_mode as in_dynamic_mode
from numbagrad.hapi import Model as Model
from numbagrad.hapi import flops as flops
from numbagrad.hapi import summary as summary
from numbagrad.nn.functional import adaptive_avg_pool1d as adaptive_avg_pool1d
from numbagrad.nn.functional import conv1d as conv1d
from numbagrad.nn.functional import conv2d as conv2d
from numbagrad.nn.functional import conv3d as conv3d
from numbagrad.nn.parameter import LazyGuard as LazyGuard
from numbagrad.nn.parameter import ParamAttr as ParamAttr
from numbagrad.nn.parameter import create_parameter as create_parameter
from numbagrad.ops.norms import group_norm as group_norm
from numbagrad.ops.norms import layer_norm as layer_norm
from numbagrad.reader import batch as batch
from numbagrad.tensor import Generator as Generator
from numbagrad.tensor import abs_ as abs_
from numbagrad.tensor import acos_ as acos_
from numbagrad.tensor import acosh_ as acosh_
from numbagrad.tensor import add_ as add_
from numbagrad.tensor import add_n as add_n
from numbagrad.tensor import addmm as addmm
from numbagrad.tensor import addmm_ as addmm_
from numbagrad.tensor import all as all
from numbagrad.tensor import allclose as allclose
from numbagrad.tensor import any as any
from numbagrad.tensor import arange as arange
from numbagrad.tensor import argmax as argmax
from numbagrad.tensor import argmin as argmin
from numbagrad.tensor import argsort as argsort
from numbagrad.tensor import argwhere as argwhere
from numbagrad.tensor import as_complex as as_complex
from numbagrad.tensor import as_real as as_real
from numbagrad.tensor import as_strided as as_strided
from numbagrad.tensor import as_tensor as as_tensor
from numbagrad.tensor import asarray as asarray
from numbagrad.tensor import asin_ as asin_
from numbagrad.tensor import asinh_ as asinh_
from numbagrad.tensor import assign as assign
from numbagrad.tensor import atan_ as atan_
from numbagrad.tensor import atanh_ as atanh_
from numbagrad.tensor import atleast_1d as atleast_1d
from numbagrad.tensor import atleast_2d as atleast_2d
from numbagrad.tensor import atleast_3d as atleast_3d
from numbagrad.tensor import baddbmm as baddbmm
from numbagrad.tensor import baddbmm_ as baddbmm_
from numbagrad.tensor import bartlett_window as bartlett_window
from numbagrad.tensor import bernoulli as bernoulli
from numbagrad.tensor import bernoulli_ as bernoulli_
from numbagrad.tensor import bincount as bincount
from numbagrad.tensor import binomial as binomial
from numbagrad.tensor import bitwise_and_ as bitwise_and_
from numbagrad.tensor import bitwise_invert_ as bitwise_invert_
from numbagrad.tensor import bitwise_left_shift as bitwise_left_shift
from numbagrad.tensor import bitwise_left_shift_ as bitwise_left_shift_
from numbagrad.tensor import bitwise_not as bitwise_not
from numbagrad.tensor import bitwise_not_ as bitwise_not_
from numbagrad.tensor import bitwise_or_ as bitwise_or_
from numbagrad.tensor import bitwise_right_shift as bitwise_right_shift
from numbagrad.tensor import bitwise_right_shift_ as bitwise_right_shift_
from numbagrad.tensor import bitwise_xor_ as bitwise_xor_
from numbagrad.tensor import blackman_window as blackman_window
from numbagrad.tensor import block_diag as block_diag
from numbagrad.tensor import bmm as bmm
from numbagrad.tensor import broadcast_shape as broadcast_shape
from numbagrad.tensor import broadcast_shapes as broadcast_shapes
from numbagrad.tensor import broadcast_tensors as broadcast_tensors
from numbagrad.tensor import bucketize as bucketize
from numbagrad.tensor import cartesian_prod as cartesian_prod
from numbagrad.tensor import cast as cast
from numbagrad.tensor import cast_ as cast_
from numbagrad.tensor import cauchy_ as cauchy_
from numbagrad.tensor import cdist as cdist
from numbagrad.tensor import ceil_ as ceil_
from numbagrad.tensor import cholesky as cholesky
from numbagrad.tensor import chunk as chunk
from numbagrad.tensor import clamp_ as clamp_
from numbagrad.tensor import clip as clip
from numbagrad.tensor import clip_ as clip_
from numbagrad.tensor import clone as clone
from numbagrad.tensor import column_stack as column_stack
from numbagrad.tensor import combinations as combinations
from numbagrad.tensor import complex as complex
from numbagrad.tensor import concat as concat
from numbagrad.tensor import copysign_ as copysign_
from numbagrad.tensor import cos_ as cos_
from numbagrad.tensor import cosh_ as cosh_
from numbagrad.tensor import count_nonzero as count_nonzero
from numbagrad.tensor import crop as crop
from numbagrad.tensor import cross as cross
from numbagrad.tensor import cummax as cummax
from numbagrad.tensor import cummin as cummin
from numbagrad.tensor import cumprod as cumprod
from numbagrad.tensor import cumprod_ as cumprod_
from numbagrad.tensor import cumsum as cumsum
from numbagrad.tensor import cumsum_ as cumsum_
from numbagrad.tensor import cumulative_trapezoid as cumulative_trapezoid
from numbagrad.tensor import diag as diag
from numbagrad.tensor import diag_embed as diag_embed
from numbagrad.tensor import diagflat as diagflat
from numbagrad.tensor import diagonal as diagonal
from numbagrad.tensor import diagonal_scatter as diagonal_scatter
from numbagrad.tensor import diff as diff
from numbagrad.tensor import digamma_ as digamma_
from numbagrad.tensor import dist as dist
from numbagrad.tensor import div_ as div_
from numbagrad.tensor import divide_ as divide_
from numbagrad.tensor import dot as dot
from numbagrad.tensor import dsplit as dsplit
from numbagrad.tensor import dstack as dstack
from numbagrad.tensor import eigvalsh as eigvalsh
from numbagrad.tensor import einsum as einsum
from numbagrad.tensor import empty as empty
from numbagrad.tensor import empty_like as empty_like
from numbagrad.tensor import equal_ as equal_
from numbagrad.tensor import equal_all as equal_all
from numbagrad.tensor import erf_ as erf_
from numbagrad.tensor import erfinv_ as erfinv_
from numbagrad.tensor import exp_ as exp_
from numbagrad.tensor import expand as expand
from numbagrad.tensor import expand_as as expand_as
from numbagrad.tensor import expm1_ as expm1_
from numbagrad.tensor import eye as eye
from numbagrad.tensor import fill_diagonal_tensor_ as fill_diagonal_tensor_
from numbagrad.tensor import flatten as flatten
from numbagrad.tensor import flatten_ as flatten_
from numbagrad.tensor import flip as flip
from numbagrad.tensor import floor_ as floor_
from numbagrad.tensor import floor_divide as floor_divide
from numbagrad.tensor import floor_divide_ as floor_divide_
from numbagrad.tensor import floor_mod_ as floor_mod_
from numbagrad.tensor import frac_ as frac_
from numbagrad.tensor import frexp as frexp
from numbagrad.tensor import from_dlpack as from_dlpack
from numbagrad.tensor import from_numpy as from_numpy
from numbagrad.tensor import full as full
from numbagrad.tensor import full_like as full_like
from numbagrad.tensor import gammainc as gammainc
from numbagrad.tensor import gammainc_ as gammainc_
from numbagrad.tensor import gammaincc as gammaincc
from numbagrad.tensor import gammaincc_ as gammaincc_
from numbagrad.tensor import gammaln_ as gammaln_
from numbagrad.tensor import gather as gather
from numbagrad.tensor import gather_nd as gather_nd
from numbagrad.tensor import gcd as gcd
from numbagrad.tensor import gcd_ as gcd_
from numbagrad.tensor import geometric_ as geometric_
from numbagrad.tensor import get_cuda_rng_state as get_cuda_rng_state
from numbagrad.tensor import get_rng_state as get_rng_state
from numbagrad.tensor import greater_equal_ as greater_equal_
from numbagrad.tensor import greater_than_ as greater_than_
from numbagrad.tensor import hamming_window as hamming_window
from numbagrad.tensor import hann_window as hann_window
from numbagrad.tensor import histogram as histogram
from numbagrad.tensor import histogram_bin_edges as histogram_bin_edges
from numbagrad.tensor import histogramdd as histogramdd
from numbagrad.tensor import hsplit as hsplit
from numbagrad.tensor import hstack as hstack
from numbagrad.tensor import hypot_ as hypot_
from numbagrad.tensor import i0_ as i0_
from numbagrad.tensor import increment as increment
from numbagrad.tensor import index_add as index_add
from numbagrad.tensor import index_add_ as index_add_
from numbagrad.tensor import index_fill as index_fill
from numbagrad.tensor import index_fill_ as index_fill_
from numbagrad.tensor import index_put as index_put
from numbagrad.tensor import index_put_ as index_put_
from numbagrad.tensor import index_sample as index_sample
from numbagrad.tensor import index_select as index_select
from numbagrad.tensor import inner as inner
from numbagrad.tensor import is_complex as is_complex
from numbagrad.tensor import is_empty as is_empty
from numbagrad.tensor import is_floating_point as is_floating_point
from numbagrad.tensor import is_integer as is_integer
from numbagrad.tensor import is_tensor as is_tensor
from numbagrad.tensor import isclose as isclose
from numbagrad.tensor import isin as isin
from numbagrad.tensor import kaiser_window as kaiser_window
from numbagrad.tensor import kron as kron
from numbagrad.tensor import kthvalue as kthvalue
from numbagrad.tensor import lcm as lcm
from numbagrad.tensor import lcm_ as lcm_
from numbagrad.tensor import ldexp_ as ldexp_
from numbagrad.tensor import lerp as lerp
from numbagrad.tensor import lerp_ as lerp_
from numbagrad.tensor import less_ as less_
from numbagrad.tensor import less_equal_ as less_equal_
from numbagrad.tensor import less_than_ as less_than_
from numbagrad.tensor import lgamma_ as lgamma_
from numbagrad.tensor import linspace as linspace
from numbagrad.tensor import log1p_ as log1p_
from numbagrad.tensor import log2_ as log2_
from numbagrad.tensor import log10_ as log10_
from numbagrad.tensor import log_ as log_
from numbagrad.tensor import log_normal as log_normal
from numbagrad.tensor import log_normal_ as log_normal_
from numbagrad.tensor import logcumsumexp as logcumsumexp
from numbagrad.tensor import logical_and_ as logical_and_
from numbagrad.tensor import logical_not_ as logical_not_
from numbagrad.tensor import logical_or_ as logical_or_
from numbagrad.tensor import logical_xor_ as logical_xor_
from numbagrad.tensor import logit as logit
from numbagrad.tensor import logit_ as logit_
from numbagrad.tensor import logspace as logspace
from numbagrad.tensor import logsumexp as logsumexp
from numbagrad.tensor import masked_fill as masked_fill
from numbagrad.tensor import masked_fill_ as masked_fill_
from numbagrad.tensor import masked_scatter as masked_scatter
from numbagrad.tensor import masked_scatter_ as masked_scatter_
from numbagrad.tensor import masked_select as masked_select
from numbagrad.tensor import matmul as matmul
from numbagrad.tensor import matrix_transpose as matrix_transpose
from numbagrad.tensor import max as max
from numbagrad.tensor import mean as mean
from numbagrad.tensor import median as median
from numbagrad.tensor import meshgrid as meshgrid
from numbagrad.tensor import min as min
from numbagrad.tensor import mm as mm
from numbagrad.tensor import mod_ as mod_
from numbagrad.tensor import mode as mode
from numbagrad.tensor import moveaxis as moveaxis
from numbagrad.tensor import msort as msort
from numbagrad.tensor import mul_ as mul_
from numbagrad.tensor import multigammaln as multigammaln
from numbagrad.tensor import multigammaln_ as multigammaln_
from numbagrad.tensor import multinomial as multinomial
from numbagrad.tensor import multiplex as multiplex
from numbagrad.tensor import multiply_ as multiply_
from numbagrad.tensor import mv as mv
from numbagrad.tensor import nan_to_num as nan_to_num
from numbagrad.tensor import nan_to_num_ as nan_to_num_
from numbagrad.tensor import nanmean as nanmean
from numbagrad.tensor import nanmedian as nanmedian
from numbagrad.tensor import nanquantile as nanquantile
from numbagrad.tensor import nansum as nansum
from numbagrad.tensor import narrow as narrow
from numbagrad.tensor import neg_ as neg_
from numbagrad.tensor import nextafter as nextafter
from numbagrad.tensor import nonzero as nonzero
from numbagrad.tensor import norm as norm
from numbagrad.tensor import normal as normal
from numbagrad.tensor import normal_ as normal_
from numbagrad.tensor import not_equal_ as not_equal_
from numbagrad.tensor import numel as numel
from numbagrad.tensor import ones as ones
from numbagrad.tensor import ones_like as ones_like
from numbagrad.tensor import outer as outer
from numbagrad.tensor import pdist as pdist
from numbagrad.tensor import permute as permute
from numbagrad.tensor import poisson as poisson
from numbagrad.tensor import polar as polar
from numbagrad.tensor import polygamma as polygamma
from numbagrad.tensor import polygamma_ as polygamma_
from numbagrad.tensor import positive as positive
from numbagrad.tensor import pow as pow
from numbagrad.tensor import pow_ as pow_
from numbagrad.tensor import prod as prod
from numbagrad.tensor import put_along_axis as put_along_axis
from numbagrad.tensor import put_along_axis_ as put_along_axis_
from numbagrad.tensor import quantile as quantile
from numbagrad.tensor import rand as rand
from numbagrad.tensor import rand_like as rand_like
from numbagrad.tensor import randint as randint
from numbagrad.tensor import randint_like as randint_like
from numbagrad.tensor import randn as randn
from numbagrad.tensor import randn_like as randn_like
from numbagrad.tensor import randperm as randperm
from numbagrad.tensor import rank as rank
from numbagrad.tensor import ravel as ravel
from numbagrad.tensor import reciprocal_ as reciprocal_
from numbagrad.tensor import reduce_as as reduce_as
from numbagrad.tensor import remainder as remainder
from numbagrad.tensor import remainder_ as remainder_
from numbagrad.tensor import renorm as renorm
from numbagrad.tensor import renorm_ as renorm_
from numbagrad.tensor import repeat_interleave as repeat_interleave
from numbagrad.tensor import reshape as reshape
from numbagrad.tensor import reshape_ as reshape_
from numbagrad.tensor import roll as roll
from numbagrad.tensor import rot90 as rot90
from numbagrad.tensor import round as round
from numbagrad.tensor import round_ as round_
from numbagrad.tensor import rsqrt_ as rsqrt_
from numbagrad.tensor import scale as scale
from numbagrad.tensor import scale_ as scale_
from numbagrad.tensor import scatter as scatter
from numbagrad.tensor import scatter_ as scatter_
from numbagrad.tensor import scatter_add as scatter_add
from numbagrad.tensor import scatter_add_ as scatter_add_
from numbagrad.tensor import scatter_nd as scatter_nd
from numbagrad.tensor import scatter_nd_add as scatter_nd_add
from numbagrad.tensor import scatter_reduce as scatter_reduce
from numbagrad.tensor import searchsorted as searchsorted
from numbagrad.tensor import seed as seed
from numbagrad.tensor import select_scatter as select_scatter
from numbagrad.tensor import set_cuda_rng_state as set_cuda_rng_state
from numbagrad.tensor import set_printoptions as set_printoptions
from numbagrad.tensor import set_rng_state as set_rng_state
from numbagrad.tensor import shape as shape
from numbagrad.tensor import shard_index as shard_index
from numbagrad.tensor import sigmoid_ as sigmoid_
from numbagrad.tensor import sin_ as sin_
from numbagrad.tensor import sinc_ as sinc_
from numbagrad.tensor import sinh_ as sinh_
from numbagrad.tensor import slice as slice
from numbagrad.tensor import slice_scatter as slice_scatter
from numbagrad.tensor import softmax as softmax
from numbagrad.tensor import sort as sort
from numbagrad.tensor import split as split
from numbagrad.tensor import sqrt_ as sqrt_
from numbagrad.tensor import square_ as square_
from numbagrad.tensor import squeeze as squeeze
from numbagrad.tensor import squeeze_ as squeeze_
from numbagrad.tensor import stack as stack
from numbagrad.tensor import standard_gamma as standard_gamma
from numbagrad.tensor import stanh as stanh
from numbagrad.tensor import std as std
from numbagrad.tensor import strided_slice as strided_slice
from numbagrad.tensor import sub_ as sub_
from numbagrad.tensor import subtract_ as subtract_
from numbagrad.tensor import sum as sum
from numbagrad.tensor import swapaxes as swapaxes
from numbagrad.tensor import swapdims as swapdims
from numbagrad.tensor import t as t
from numbagrad.tensor import t_ as t_
from numbagrad.tensor import take as take
from numbagrad.tensor import take_along_axis as take_along_axis
from numbagrad.tensor import tan_ as tan_
from numbagrad.tensor import tanh_ as tanh_
from numbagrad.tensor import tensor_split as tensor_split
from numbagrad.tensor import tensordot as tensordot
from numbagrad.tensor import tile as tile
from numbagrad.tensor import to_dlpack as to_dlpack
from numbagrad.tensor import to_tensor as to_tensor
from numbagrad.tensor import tolist as tolist
from numbagrad.tensor import topk as topk
from numbagrad.tensor import trace as trace
from numbagrad.tensor import transpose as transpose
from numbagrad.tensor import transpose_ as transpose_
from numbagrad.tensor import trapezoid as trapezoid
from numbagrad.tensor import tril as tril
from numbagrad.tensor import tril_ as tril_
from numbagrad.tensor import tril_indices as tril_indices
from numbagrad.tensor import triu as triu
from numbagrad.tensor import triu_ as triu_
from numbagrad.tensor import triu_indices as triu_indices
from numbagrad.tensor import true_divide as true_divide
from numbagrad.tensor import trunc_ as trunc_
from numbagrad.tensor import unbind as unbind
from numbagrad.tensor import unflatten as unflatten
from numbagrad.tensor import unfold as unfold
from numbagrad.tensor import uniform as uniform
from numbagrad.tensor import unique as unique
from numbagrad.tensor import unique_consecutive as unique_consecutive
from numbagrad.tensor import unsqueeze as unsqueeze
from numbagrad.tensor import unsqueeze_ as unsqueeze_
from numbagrad.tensor import unstack as unstack
from numbagrad.tensor import vander as vander
from numbagrad.tensor import var as var
from numbagrad.tensor import vecdot as vecdot
from numbagrad.tensor import view as view
from numbagrad.tensor import view_as as view_as
from numbagrad.tensor import view_as_complex as view_as_complex
from numbagrad.tensor import view_as_real as view_as_real
from numbagrad.tensor import vsplit as vsplit
from numbagrad.tensor import vstack as vstack
from numbagrad.tensor import where as where
from numbagrad.tensor import where_ as where_
from numbagrad.tensor import zeros as zeros
from numbagrad.tensor import zeros_like as zeros_like

def get_autocast_cpu_dtype(device_type: PlaceLike | None = None) -> str:
    """The name of the dtype that ``auto_cast`` casts to; ``"float16"`` outside it."""

def get_autocast_gpu_dtype(device_type: PlaceLike | None = None) -> str:
    """The name of the dtype that ``auto_cast`` casts to; ``"float16"`` outside it."""

dtype = _dtype
bool = _bool
cfloat = _cfloat
cdouble = _cdouble
half = _half
float = _float
double = _double
short = _short
int = _int
long = _long

def BFloat16Tensor(*data: Any) -> Tensor:
    """A bfloat16 tensor: a copy of some data, or zeros of the sizes given."""

def BoolTensor(*data: Any) -> Tensor:
    """A bool tensor: a copy of some data, or zeros of the sizes given."""

def ByteTensor(*data: Any) -> Tensor:
    """A uint8 tensor: a copy of some data, or zeros of the sizes given."""

def CharTensor(*data: Any) -> Tensor:
    """A int8 tensor: a copy of some data, or zeros of the sizes given."""

def DoubleTensor(*data: Any) -> Tensor:
    """A float64 tensor: a copy of some data, or zeros of the sizes given."""

def FloatTensor(*data: Any) -> Tensor:
    """A float32 tensor: a copy of some data, or zeros of the sizes given."""

def HalfTensor(*data: Any) -> Tensor:
    """A float16 tensor: a copy of some data, or zeros of the sizes given."""

def IntTensor(*data: Any) -> Tensor:
    """A int32 tensor: a copy of some data, or zeros of the sizes given."""

def LongTensor(*data: Any) -> Tensor:
    """A int64 tensor: a copy of some data, or zeros of the sizes given."""

def ShortTensor(*data: Any) -> Tensor:
    """A int16 tensor: a copy of some data, or zeros of the sizes given."""

def abs(x: Tensor, name: str | None = None) -> Tensor:
    """``|x|``, with slope 0 at 0."""

def acos(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse cosine, from 0 to pi."""

def acosh(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse hyperbolic cosine."""

def add(x: Operand, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
    """``x + alpha * y``"""

def amax(
    x: Tensor, axis: Ints | None = None, keepdim: builtins.bool = False, name: str | None = None
) -> Tensor:
    """The largest value, or nan if there is one. Ties share the gradient equally."""

def amin(
    x: Tensor, axis: Ints | None = None, keepdim: builtins.bool = False, name: str | None = None
) -> Tensor:
    """The smallest value, or nan if there is one. Ties share the gradient equally."""

def angle(x: Tensor, name: str | None = None) -> Tensor:
    """The argument of a complex number; for a real one, 0 or pi."""

def asin(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse sine, from -pi/2 to pi/2."""

def asinh(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse hyperbolic sine."""

def atan(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse tangent, from -pi/2 to pi/2."""

def atan2(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The angle whose tangent is ``x / y``, from -pi to pi."""

def atanh(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse hyperbolic tangent."""

def bitwise_and(
    x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The bitwise and of each pair of integers or bools."""

def bitwise_invert(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """``~x``"""

def bitwise_or(
    x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The bitwise or of each pair of integers or bools."""

def bitwise_xor(
    x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The bitwise xor of each pair of integers or bools."""

def broadcast_to(x: Tensor, shape: Ints, *more: builtins.int, name: str | None = None) -> Tensor:
    """A copy of ``x`` broadcast to ``shape``, in which -1 keeps an axis as it is."""

def cat(x: Sequence[Tensor], axis: builtins.int = 0, name: str | None = None) -> Tensor:
    """The tensors joined along an existing axis."""

def ceil(x: Tensor, name: str | None = None) -> Tensor:
    """The least whole number not below ``x``."""

def clamp(
    x: Tensor, min: Operand | None = None, max: Operand | None = None, name: str | None = None
) -> Tensor:
    """``x`` held between ``min`` and ``max``, either of which may be left out."""

def concatenate(x: Sequence[Tensor], axis: builtins.int = 0, name: str | None = None) -> Tensor:
    """The tensors joined along an existing axis."""

def conj(x: Tensor, name: str | None = None) -> Tensor:
    """The complex conjugate."""

def copysign(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``|x|`` with the sign of ``y``."""

def cos(x: Tensor, name: str | None = None) -> Tensor:
    """The cosine of an angle in radians."""

def cosh(x: Tensor, name: str | None = None) -> Tensor:
    """The hyperbolic cosine."""

def deg2rad(x: Tensor, name: str | None = None) -> Tensor:
    """Degrees as radians."""

def digamma(x: Tensor, name: str | None = None) -> Tensor:
    """The derivative of ``lgamma``."""

def div(
    x: Operand, y: Operand, name: str | None = None, *, rounding_mode: str | None = None
) -> Tensor:
    """``x / y``. Integers give float32, unless ``rounding_mode`` is "trunc" or "floor"."""

def divide(
    x: Operand, y: Operand, name: str | None = None, *, rounding_mode: str | None = None
) -> Tensor:
    """``x / y``. Integers give float32, unless ``rounding_mode`` is "trunc" or "floor"."""

def eq(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x == y`` for each element."""

def equal(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x == y`` for each element."""

def erf(x: Tensor, name: str | None = None) -> Tensor:
    """The error function."""

def erfinv(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of ``erf``; nan beyond -1 and 1."""

def exp(x: Tensor, name: str | None = None) -> Tensor:
    """``e ** x``"""

def expm1(x: Tensor, name: str | None = None) -> Tensor:
    """``exp(x) - 1``, accurate near 0."""

def floor(x: Tensor, name: str | None = None) -> Tensor:
    """The greatest whole number not above ``x``."""

def floor_mod(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x % y``, which has the sign of ``y``. An integer divisor must not be zero."""

def fmax(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The larger of each pair, ignoring a nan. At a tie ``x`` gets the gradient."""

def fmin(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The smaller of each pair, ignoring a nan. At a tie ``x`` gets the gradient."""

def frac(x: Tensor, name: str | None = None) -> Tensor:
    """``x - trunc(x)``"""

def gammaln(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm of the gamma function's absolute value."""

def ge(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x >= y`` for each element."""

def ger(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The matrix of ``x[i] * y[j]``, with both flattened."""

def greater(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x > y`` for each element."""

def greater_equal(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x >= y`` for each element."""

def greater_than(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x > y`` for each element."""

def gt(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x > y`` for each element."""

def heaviside(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """1 where ``x`` is positive, ``y`` where it is zero, and 0 elsewhere."""

def hypot(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``sqrt(x * x + y * y)``, without overflow on the way."""

def i0(x: Tensor, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 0."""

def i0e(x: Tensor, name: str | None = None) -> Tensor:
    """``i0(x) * exp(-|x|)``, without overflow on the way."""

def i1(x: Tensor, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 1."""

def i1e(x: Tensor, name: str | None = None) -> Tensor:
    """``i1(x) * exp(-|x|)``, without overflow on the way."""

def imag(x: Tensor, name: str | None = None) -> Tensor:
    """The imaginary part."""

def inverse(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of each square matrix. A singular one raises ValueError."""

def isfinite(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is neither infinite nor nan."""

def isinf(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is infinite."""

def isnan(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is nan."""

def isneginf(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is minus infinity."""

def isposinf(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is plus infinity."""

def isreal(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element's imaginary part is zero."""

def ldexp(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x * 2 ** y``, without overflow on the way."""

def le(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x <= y`` for each element."""

def less(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x < y`` for each element."""

def less_equal(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x <= y`` for each element."""

def less_than(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x < y`` for each element."""

def lgamma(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm of the gamma function's absolute value."""

def log(x: Tensor, name: str | None = None) -> Tensor:
    """The natural logarithm."""

def log10(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm to base 10."""

def log1p(x: Tensor, name: str | None = None) -> Tensor:
    """``log(1 + x)``, accurate near 0."""

def log2(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm to base 2."""

def logaddexp(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``log(exp(x) + exp(y))``, without overflow on the way."""

def logical_and(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """Whether both are non-zero."""

def logical_not(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is zero."""

def logical_or(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """Whether either is non-zero."""

def logical_xor(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """Whether just one is non-zero."""

def lt(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x < y`` for each element."""

def manual_seed(seed: builtins.int) -> random_state.Generator:
    """Restart the random numbers of every device from ``seed``."""

def maximum(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The larger of each pair, or nan if either is. A tie shares the gradient equally."""

def minimum(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The smaller of each pair, or nan if either is. A tie shares the gradient equally."""

def mod(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x % y``, which has the sign of ``y``. An integer divisor must not be zero."""

def mul(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x * y``"""

def multiply(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x * y``"""

def ne(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x != y`` for each element."""

def neg(x: Tensor, name: str | None = None) -> Tensor:
    """``-x``"""

def negative(x: Tensor, name: str | None = None) -> Tensor:
    """``-x``"""

def not_equal(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x != y`` for each element."""

def rad2deg(x: Tensor, name: str | None = None) -> Tensor:
    """Radians as degrees."""

def real(x: Tensor, name: str | None = None) -> Tensor:
    """The real part."""

def reciprocal(x: Tensor, name: str | None = None) -> Tensor:
    """``1 / x``"""

def reverse(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """A copy in reverse order along these axes."""

def row_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """The tensors joined along their first axis, with vectors as rows."""

def rsqrt(x: Tensor, name: str | None = None) -> Tensor:
    """``1 / sqrt(x)``"""

def sgn(x: Tensor, name: str | None = None) -> Tensor:
    """-1, 0 or 1; for a complex number, ``x / |x|``."""

def sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    """``1 / (1 + exp(-x))``"""

def sign(x: Tensor, name: str | None = None) -> Tensor:
    """-1, 0 or 1; for a complex number, ``x / |x|``."""

def signbit(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element's sign bit is set, as it is for -0.0."""

def sin(x: Tensor, name: str | None = None) -> Tensor:
    """The sine of an angle in radians."""

def sinc(x: Tensor, name: str | None = None) -> Tensor:
    """``sin(pi x) / (pi x)``, and 1 at 0."""

def sinh(x: Tensor, name: str | None = None) -> Tensor:
    """The hyperbolic sine."""

def sqrt(x: Tensor, name: str | None = None) -> Tensor:
    """The square root."""

def square(x: Tensor, name: str | None = None) -> Tensor:
    """``x * x``"""

def standard_normal(
    shape: Ints,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
) -> Tensor:
    """Values from the standard normal distribution."""

def sub(x: Operand, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
    """``x - alpha * y``"""

def subtract(x: Operand, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
    """``x - alpha * y``"""

def take_along_dim(
    arr: Tensor, indices: Tensor, axis: builtins.int, broadcast: builtins.bool = True
) -> Tensor:
    """``out[i, j] = arr[i, indices[i, j]]`` for axis 1, and likewise at any rank.

    On the other axes the two broadcast; or else ``indices`` may be the smaller."""

def tan(x: Tensor, name: str | None = None) -> Tensor:
    """The tangent of an angle in radians."""

def tanh(x: Tensor, name: str | None = None) -> Tensor:
    """The hyperbolic tangent."""

def trunc(x: Tensor, name: str | None = None) -> Tensor:
    """``x`` without its fraction."""

newaxis: None
__version__: str
