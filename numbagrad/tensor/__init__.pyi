# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""The functions of tensors, in the modules where Paddle has them. An op declares its own."""

from numbagrad.ops.convert.asarray import (as_tensor as as_tensor, asarray as asarray,
    assign as assign, from_numpy as from_numpy)  # fmt: skip
from numbagrad.ops.convert.casts import (cast as cast, clone as clone)  # fmt: skip
from numbagrad.ops.convert.dlpack import (from_dlpack as from_dlpack, to_dlpack as to_dlpack)  # fmt: skip
from numbagrad.ops.convert.printing import (set_printoptions as set_printoptions)  # fmt: skip
from numbagrad.ops.create.creation import (arange as arange, empty as empty,
    empty_like as empty_like, eye as eye, full as full, full_like as full_like,
    linspace as linspace, logspace as logspace, ones as ones, ones_like as ones_like,
    to_tensor as to_tensor, zeros as zeros, zeros_like as zeros_like)  # fmt: skip
from numbagrad.ops.create.random import (Generator as Generator, bernoulli as bernoulli,
    get_cuda_rng_state as get_cuda_rng_state, get_rng_state as get_rng_state, normal as normal,
    rand as rand, randint as randint, randn as randn, randperm as randperm, seed as seed,
    set_cuda_rng_state as set_cuda_rng_state, set_rng_state as set_rng_state, uniform as uniform)  # fmt: skip
from numbagrad.ops.create.sampling import (bernoulli_ as bernoulli_, binomial as binomial,
    cauchy_ as cauchy_, geometric_ as geometric_, log_normal as log_normal,
    log_normal_ as log_normal_, multinomial as multinomial, normal_ as normal_, poisson as poisson,
    rand_like as rand_like, randint_like as randint_like, randn_like as randn_like,
    standard_gamma as standard_gamma)  # fmt: skip
from numbagrad.ops.index.composites import (index_sample as index_sample,
    masked_scatter as masked_scatter, multiplex as multiplex, scatter_add as scatter_add,
    scatter_nd as scatter_nd, scatter_reduce as scatter_reduce, select_scatter as select_scatter,
    shard_index as shard_index, slice_scatter as slice_scatter, take as take)  # fmt: skip
from numbagrad.ops.index.gathering import (gather as gather, gather_nd as gather_nd,
    index_select as index_select, masked_select as masked_select, nonzero as nonzero,
    take_along_axis as take_along_axis)  # fmt: skip
from numbagrad.ops.index.indexing import (slice as slice, strided_slice as strided_slice)  # fmt: skip
from numbagrad.ops.index.scattering import (index_add as index_add, index_fill as index_fill,
    index_put as index_put, masked_fill as masked_fill, put_along_axis as put_along_axis,
    scatter as scatter, scatter_nd_add as scatter_nd_add)  # fmt: skip
from numbagrad.ops.index.writing import (increment as increment)  # fmt: skip
from numbagrad.ops.linalg.covariance import (corrcoef as corrcoef, cov as cov)  # fmt: skip
from numbagrad.ops.linalg.einsum import (einsum as einsum)  # fmt: skip
from numbagrad.ops.linalg.factoring import (cholesky as cholesky,
    householder_product as householder_product, lu as lu, lu_solve as lu_solve,
    lu_unpack as lu_unpack, ormqr as ormqr, qr as qr)  # fmt: skip
from numbagrad.ops.linalg.functions import (det as det, matrix_exp as matrix_exp,
    matrix_power as matrix_power, slogdet as slogdet)  # fmt: skip
from numbagrad.ops.linalg.matmul import (bmm as bmm, dot as dot, matmul as matmul, mm as mm,
    mv as mv)  # fmt: skip
from numbagrad.ops.linalg.norms import (cdist as cdist, cond as cond, dist as dist,
    matrix_norm as matrix_norm, norm as norm, pdist as pdist, renorm as renorm,
    vector_norm as vector_norm)  # fmt: skip
from numbagrad.ops.linalg.products import (addmm as addmm, baddbmm as baddbmm, cross as cross,
    inner as inner, kron as kron, matrix_transpose as matrix_transpose, multi_dot as multi_dot,
    outer as outer, tensordot as tensordot, vecdot as vecdot)  # fmt: skip
from numbagrad.ops.linalg.ranks import (lstsq as lstsq, matrix_rank as matrix_rank,
    pca_lowrank as pca_lowrank, pinv as pinv, svd_lowrank as svd_lowrank)  # fmt: skip
from numbagrad.ops.linalg.solving import (cholesky_inverse as cholesky_inverse,
    cholesky_solve as cholesky_solve, inv as inv, inverse as inverse, solve as solve,
    triangular_solve as triangular_solve)  # fmt: skip
from numbagrad.ops.linalg.spectral import (eig as eig, eigh as eigh, eigvals as eigvals,
    eigvalsh as eigvalsh, svd as svd, svdvals as svdvals)  # fmt: skip
from numbagrad.ops.math.arithmetic import (add as add, add_n as add_n, clip as clip,
    divide as divide, floor_divide as floor_divide, positive as positive, pow as pow,
    remainder as remainder, scale as scale, subtract as subtract, true_divide as true_divide)  # fmt: skip
from numbagrad.ops.math.complex_numbers import (as_complex as as_complex, as_real as as_real,
    complex as complex, polar as polar, view_as_complex as view_as_complex,
    view_as_real as view_as_real)  # fmt: skip
from numbagrad.ops.math.elementary import (stanh as stanh)  # fmt: skip
from numbagrad.ops.math.floating_point import (frexp as frexp, nan_to_num as nan_to_num,
    nextafter as nextafter)  # fmt: skip
from numbagrad.ops.math.integers import (bitwise_left_shift as bitwise_left_shift,
    bitwise_right_shift as bitwise_right_shift, gcd as gcd, lcm as lcm)  # fmt: skip
from numbagrad.ops.math.lerp import (lerp as lerp)  # fmt: skip
from numbagrad.ops.math.logic import (allclose as allclose, bitwise_not as bitwise_not,
    equal_all as equal_all, isclose as isclose, where as where, where_ as where_)  # fmt: skip
from numbagrad.ops.math.rounding import (round as round)  # fmt: skip
from numbagrad.ops.math.special import (gammainc as gammainc, gammaincc as gammaincc,
    logit as logit, multigammaln as multigammaln, polygamma as polygamma)  # fmt: skip
from numbagrad.ops.reduce.histograms import (bincount as bincount, histogram as histogram,
    histogram_bin_edges as histogram_bin_edges, histogramdd as histogramdd)  # fmt: skip
from numbagrad.ops.reduce.reductions import (all as all, amax as amax, amin as amin, any as any,
    argmax as argmax, argmin as argmin, logsumexp as logsumexp, max as max, mean as mean,
    min as min, prod as prod, std as std, sum as sum, var as var)  # fmt: skip
from numbagrad.ops.reduce.scans import (cummax as cummax, cummin as cummin, cumprod as cumprod,
    cumsum as cumsum, cumulative_trapezoid as cumulative_trapezoid, diff as diff,
    logcumsumexp as logcumsumexp, trapezoid as trapezoid)  # fmt: skip
from numbagrad.ops.reduce.searching import (argwhere as argwhere, bucketize as bucketize,
    count_nonzero as count_nonzero, isin as isin, searchsorted as searchsorted, unique as unique,
    unique_consecutive as unique_consecutive)  # fmt: skip
from numbagrad.ops.reduce.sorting import (argsort as argsort, kthvalue as kthvalue, mode as mode,
    msort as msort, sort as sort, topk as topk)  # fmt: skip
from numbagrad.ops.reduce.statistics import (median as median, nanmean as nanmean,
    nanmedian as nanmedian, nanquantile as nanquantile, nansum as nansum, quantile as quantile,
    reduce_as as reduce_as)  # fmt: skip
from numbagrad.ops.shape.attributes import (is_complex as is_complex, is_empty as is_empty,
    is_floating_point as is_floating_point, is_integer as is_integer, is_tensor as is_tensor,
    rank as rank, shape as shape, tolist as tolist)  # fmt: skip
from numbagrad.ops.shape.diagonals import (block_diag as block_diag, diag as diag,
    diag_embed as diag_embed, diagflat as diagflat, diagonal as diagonal,
    diagonal_scatter as diagonal_scatter, fill_diagonal_tensor as fill_diagonal_tensor,
    trace as trace, tril as tril, tril_indices as tril_indices, triu as triu,
    triu_indices as triu_indices, vander as vander)  # fmt: skip
from numbagrad.ops.shape.joining import (chunk as chunk, concat as concat, split as split,
    stack as stack, unbind as unbind)  # fmt: skip
from numbagrad.ops.shape.manipulation import (expand as expand, expand_as as expand_as,
    flatten as flatten, flip as flip, moveaxis as moveaxis, numel as numel, reshape as reshape,
    squeeze as squeeze, t as t, tile as tile, transpose as transpose, unsqueeze as unsqueeze)  # fmt: skip
from numbagrad.ops.shape.rearranging import (broadcast_shape as broadcast_shape,
    broadcast_shapes as broadcast_shapes, broadcast_tensors as broadcast_tensors,
    cartesian_prod as cartesian_prod, combinations as combinations, meshgrid as meshgrid,
    repeat_interleave as repeat_interleave, roll as roll, rot90 as rot90)  # fmt: skip
from numbagrad.ops.shape.stacking import (atleast_1d as atleast_1d, atleast_2d as atleast_2d,
    atleast_3d as atleast_3d, column_stack as column_stack, dsplit as dsplit, dstack as dstack,
    hsplit as hsplit, hstack as hstack, tensor_split as tensor_split, unstack as unstack,
    vsplit as vsplit, vstack as vstack)  # fmt: skip
from numbagrad.ops.shape.views import (as_strided as as_strided, crop as crop, narrow as narrow,
    permute as permute, ravel as ravel, swapaxes as swapaxes, swapdims as swapdims,
    unflatten as unflatten, unfold as unfold, view as view, view_as as view_as)  # fmt: skip
from numbagrad.ops.signal.windows import (bartlett_window as bartlett_window,
    blackman_window as blackman_window, hamming_window as hamming_window,
    hann_window as hann_window, kaiser_window as kaiser_window)  # fmt: skip
from numbagrad.tensor import (attribute as attribute, creation as creation, linalg as linalg,
    logic as logic, manipulation as manipulation, math as math, ops as ops, random as random,
    search as search, stat as stat)  # fmt: skip
from typing import Any
from numbagrad.core.tensor import Tensor
from numbagrad.core.tensor import Operand
from numbagrad.core.tensor import Scalar
from numbagrad.core.tensor import Ints
from numbagrad.core.dtype import DTypeLike
from collections.abc import Sequence
from numbagrad.core import random_state
from numbagrad.core.place import PlaceLike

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

def abs_(x: Tensor, name: str | None = None) -> Tensor:
    """``abs`` in place; returns the tensor that it changed."""

def acos(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse cosine, from 0 to pi."""

def acos_(x: Tensor, name: str | None = None) -> Tensor:
    """``acos`` in place; returns the tensor that it changed."""

def acosh(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse hyperbolic cosine."""

def acosh_(x: Tensor, name: str | None = None) -> Tensor:
    """``acosh`` in place; returns the tensor that it changed."""

def add_(x: Operand, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
    """``add`` in place; returns the tensor that it changed."""

def addmm_(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """``addmm`` in place; returns the tensor that it changed."""

def angle(x: Tensor, name: str | None = None) -> Tensor:
    """The argument of a complex number; for a real one, 0 or pi."""

def asin(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse sine, from -pi/2 to pi/2."""

def asin_(x: Tensor, name: str | None = None) -> Tensor:
    """``asin`` in place; returns the tensor that it changed."""

def asinh(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse hyperbolic sine."""

def asinh_(x: Tensor, name: str | None = None) -> Tensor:
    """``asinh`` in place; returns the tensor that it changed."""

def atan(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse tangent, from -pi/2 to pi/2."""

def atan2(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The angle whose tangent is ``x / y``, from -pi to pi."""

def atan_(x: Tensor, name: str | None = None) -> Tensor:
    """``atan`` in place; returns the tensor that it changed."""

def atanh(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse hyperbolic tangent."""

def atanh_(x: Tensor, name: str | None = None) -> Tensor:
    """``atanh`` in place; returns the tensor that it changed."""

def baddbmm_(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """``baddbmm`` in place; returns the tensor that it changed."""

def bitwise_and(
    x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The bitwise and of each pair of integers or bools."""

def bitwise_and_(
    x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``bitwise_and`` in place; returns the tensor that it changed."""

def bitwise_invert(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """``~x``"""

def bitwise_invert_(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """``bitwise_invert`` in place; returns the tensor that it changed."""

def bitwise_left_shift_(
    x: Operand,
    y: Operand,
    is_arithmetic: bool = True,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """``bitwise_left_shift`` in place; returns the tensor that it changed."""

def bitwise_not_(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """``bitwise_not`` in place; returns the tensor that it changed."""

def bitwise_or(
    x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The bitwise or of each pair of integers or bools."""

def bitwise_or_(
    x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``bitwise_or`` in place; returns the tensor that it changed."""

def bitwise_right_shift_(
    x: Operand,
    y: Operand,
    is_arithmetic: bool = True,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """``bitwise_right_shift`` in place; returns the tensor that it changed."""

def bitwise_xor(
    x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The bitwise xor of each pair of integers or bools."""

def bitwise_xor_(
    x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """``bitwise_xor`` in place; returns the tensor that it changed."""

def broadcast_to(x: Tensor, shape: Ints, *more: int, name: str | None = None) -> Tensor:
    """A copy of ``x`` broadcast to ``shape``, in which -1 keeps an axis as it is."""

def cast_(x: Tensor, dtype: DTypeLike) -> Tensor:
    """``cast`` in place; returns the tensor that it changed."""

def cat(x: Sequence[Tensor], axis: int = 0, name: str | None = None) -> Tensor:
    """The tensors joined along an existing axis."""

def ceil(x: Tensor, name: str | None = None) -> Tensor:
    """The least whole number not below ``x``."""

def ceil_(x: Tensor, name: str | None = None) -> Tensor:
    """``ceil`` in place; returns the tensor that it changed."""

def clamp(
    x: Tensor, min: Operand | None = None, max: Operand | None = None, name: str | None = None
) -> Tensor:
    """``x`` held between ``min`` and ``max``, either of which may be left out."""

def clamp_(
    x: Tensor, min: Operand | None = None, max: Operand | None = None, name: str | None = None
) -> Tensor:
    """``clamp`` in place; returns the tensor that it changed."""

def clip_(
    x: Tensor, min: Operand | None = None, max: Operand | None = None, name: str | None = None
) -> Tensor:
    """``clip`` in place; returns the tensor that it changed."""

def concatenate(x: Sequence[Tensor], axis: int = 0, name: str | None = None) -> Tensor:
    """The tensors joined along an existing axis."""

def conj(x: Tensor, name: str | None = None) -> Tensor:
    """The complex conjugate."""

def copysign(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``|x|`` with the sign of ``y``."""

def copysign_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``copysign`` in place; returns the tensor that it changed."""

def cos(x: Tensor, name: str | None = None) -> Tensor:
    """The cosine of an angle in radians."""

def cos_(x: Tensor, name: str | None = None) -> Tensor:
    """``cos`` in place; returns the tensor that it changed."""

def cosh(x: Tensor, name: str | None = None) -> Tensor:
    """The hyperbolic cosine."""

def cosh_(x: Tensor, name: str | None = None) -> Tensor:
    """``cosh`` in place; returns the tensor that it changed."""

def cumprod_(
    x: Tensor, dim: int | None = None, *, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """``cumprod`` in place; returns the tensor that it changed."""

def cumsum_(
    x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """``cumsum`` in place; returns the tensor that it changed."""

def deg2rad(x: Tensor, name: str | None = None) -> Tensor:
    """Degrees as radians."""

def digamma(x: Tensor, name: str | None = None) -> Tensor:
    """The derivative of ``lgamma``."""

def digamma_(x: Tensor, name: str | None = None) -> Tensor:
    """``digamma`` in place; returns the tensor that it changed."""

def div(
    x: Operand, y: Operand, name: str | None = None, *, rounding_mode: str | None = None
) -> Tensor:
    """``x / y``. Integers give float32, unless ``rounding_mode`` is "trunc" or "floor"."""

def div_(
    x: Operand, y: Operand, name: str | None = None, *, rounding_mode: str | None = None
) -> Tensor:
    """``div`` in place; returns the tensor that it changed."""

def divide_(
    x: Operand, y: Operand, name: str | None = None, *, rounding_mode: str | None = None
) -> Tensor:
    """``divide`` in place; returns the tensor that it changed."""

def eq(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x == y`` for each element."""

def equal(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x == y`` for each element."""

def equal_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``equal`` in place; returns the tensor that it changed."""

def erf(x: Tensor, name: str | None = None) -> Tensor:
    """The error function."""

def erf_(x: Tensor, name: str | None = None) -> Tensor:
    """``erf`` in place; returns the tensor that it changed."""

def erfinv(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of ``erf``; nan beyond -1 and 1."""

def erfinv_(x: Tensor, name: str | None = None) -> Tensor:
    """``erfinv`` in place; returns the tensor that it changed."""

def exp(x: Tensor, name: str | None = None) -> Tensor:
    """``e ** x``"""

def exp_(x: Tensor, name: str | None = None) -> Tensor:
    """``exp`` in place; returns the tensor that it changed."""

def expm1(x: Tensor, name: str | None = None) -> Tensor:
    """``exp(x) - 1``, accurate near 0."""

def expm1_(x: Tensor, name: str | None = None) -> Tensor:
    """``expm1`` in place; returns the tensor that it changed."""

def fill_diagonal_tensor_(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    """``fill_diagonal_tensor`` in place; returns the tensor that it changed."""

def flatten_(
    x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None
) -> Tensor:
    """``flatten`` in place; returns the tensor that it changed."""

def floor(x: Tensor, name: str | None = None) -> Tensor:
    """The greatest whole number not above ``x``."""

def floor_(x: Tensor, name: str | None = None) -> Tensor:
    """``floor`` in place; returns the tensor that it changed."""

def floor_divide_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``floor_divide`` in place; returns the tensor that it changed."""

def floor_mod(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x % y``, which has the sign of ``y``. An integer divisor must not be zero."""

def floor_mod_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``floor_mod`` in place; returns the tensor that it changed."""

def fmax(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The larger of each pair, ignoring a nan. At a tie ``x`` gets the gradient."""

def fmin(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The smaller of each pair, ignoring a nan. At a tie ``x`` gets the gradient."""

def frac(x: Tensor, name: str | None = None) -> Tensor:
    """``x - trunc(x)``"""

def frac_(x: Tensor, name: str | None = None) -> Tensor:
    """``frac`` in place; returns the tensor that it changed."""

def gammainc_(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """``gammainc`` in place; returns the tensor that it changed."""

def gammaincc_(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """``gammaincc`` in place; returns the tensor that it changed."""

def gammaln(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm of the gamma function's absolute value."""

def gammaln_(x: Tensor, name: str | None = None) -> Tensor:
    """``gammaln`` in place; returns the tensor that it changed."""

def gcd_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``gcd`` in place; returns the tensor that it changed."""

def ge(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x >= y`` for each element."""

def ger(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The matrix of ``x[i] * y[j]``, with both flattened."""

def greater(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x > y`` for each element."""

def greater_equal(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x >= y`` for each element."""

def greater_equal_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``greater_equal`` in place; returns the tensor that it changed."""

def greater_than(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x > y`` for each element."""

def greater_than_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``greater_than`` in place; returns the tensor that it changed."""

def gt(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x > y`` for each element."""

def heaviside(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """1 where ``x`` is positive, ``y`` where it is zero, and 0 elsewhere."""

def hypot(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``sqrt(x * x + y * y)``, without overflow on the way."""

def hypot_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``hypot`` in place; returns the tensor that it changed."""

def i0(x: Tensor, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 0."""

def i0_(x: Tensor, name: str | None = None) -> Tensor:
    """``i0`` in place; returns the tensor that it changed."""

def i0e(x: Tensor, name: str | None = None) -> Tensor:
    """``i0(x) * exp(-|x|)``, without overflow on the way."""

def i1(x: Tensor, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 1."""

def i1e(x: Tensor, name: str | None = None) -> Tensor:
    """``i1(x) * exp(-|x|)``, without overflow on the way."""

def imag(x: Tensor, name: str | None = None) -> Tensor:
    """The imaginary part."""

def index_add_(
    x: Tensor, index: Tensor, axis: int, value: Tensor, alpha: Scalar = 1, name: str | None = None
) -> Tensor:
    """``index_add`` in place; returns the tensor that it changed."""

def index_fill_(
    x: Tensor, index: Tensor, axis: int, value: Scalar | Tensor, name: str | None = None
) -> Tensor:
    """``index_fill`` in place; returns the tensor that it changed."""

def index_put_(
    x: Tensor,
    indices: Sequence[Tensor],
    value: Tensor,
    accumulate: bool = False,
    name: str | None = None,
) -> Tensor:
    """``index_put`` in place; returns the tensor that it changed."""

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

def lcm_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``lcm`` in place; returns the tensor that it changed."""

def ldexp(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x * 2 ** y``, without overflow on the way."""

def ldexp_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``ldexp`` in place; returns the tensor that it changed."""

def le(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x <= y`` for each element."""

def lerp_(x: Tensor, y: Tensor, weight: Tensor | Scalar, name: str | None = None) -> Tensor:
    """``lerp`` in place; returns the tensor that it changed."""

def less(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x < y`` for each element."""

def less_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``less`` in place; returns the tensor that it changed."""

def less_equal(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x <= y`` for each element."""

def less_equal_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``less_equal`` in place; returns the tensor that it changed."""

def less_than(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x < y`` for each element."""

def less_than_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``less_than`` in place; returns the tensor that it changed."""

def lgamma(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm of the gamma function's absolute value."""

def lgamma_(x: Tensor, name: str | None = None) -> Tensor:
    """``lgamma`` in place; returns the tensor that it changed."""

def log(x: Tensor, name: str | None = None) -> Tensor:
    """The natural logarithm."""

def log10(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm to base 10."""

def log10_(x: Tensor, name: str | None = None) -> Tensor:
    """``log10`` in place; returns the tensor that it changed."""

def log1p(x: Tensor, name: str | None = None) -> Tensor:
    """``log(1 + x)``, accurate near 0."""

def log1p_(x: Tensor, name: str | None = None) -> Tensor:
    """``log1p`` in place; returns the tensor that it changed."""

def log2(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm to base 2."""

def log2_(x: Tensor, name: str | None = None) -> Tensor:
    """``log2`` in place; returns the tensor that it changed."""

def log_(x: Tensor, name: str | None = None) -> Tensor:
    """``log`` in place; returns the tensor that it changed."""

def logaddexp(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``log(exp(x) + exp(y))``, without overflow on the way."""

def logical_and(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """Whether both are non-zero."""

def logical_and_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``logical_and`` in place; returns the tensor that it changed."""

def logical_not(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element is zero."""

def logical_not_(x: Tensor, name: str | None = None) -> Tensor:
    """``logical_not`` in place; returns the tensor that it changed."""

def logical_or(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """Whether either is non-zero."""

def logical_or_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``logical_or`` in place; returns the tensor that it changed."""

def logical_xor(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """Whether just one is non-zero."""

def logical_xor_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``logical_xor`` in place; returns the tensor that it changed."""

def logit_(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    """``logit`` in place; returns the tensor that it changed."""

def lt(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x < y`` for each element."""

def manual_seed(seed: int) -> random_state.Generator:
    """Restart the random numbers of every device from ``seed``."""

def masked_fill_(
    x: Tensor, mask: Tensor, value: Scalar | Tensor, name: str | None = None
) -> Tensor:
    """``masked_fill`` in place; returns the tensor that it changed."""

def masked_scatter_(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """``masked_scatter`` in place; returns the tensor that it changed."""

def maximum(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The larger of each pair, or nan if either is. A tie shares the gradient equally."""

def minimum(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """The smaller of each pair, or nan if either is. A tie shares the gradient equally."""

def mod(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x % y``, which has the sign of ``y``. An integer divisor must not be zero."""

def mod_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``mod`` in place; returns the tensor that it changed."""

def mul(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x * y``"""

def mul_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``mul`` in place; returns the tensor that it changed."""

def multigammaln_(x: Tensor, p: int, name: str | None = None) -> Tensor:
    """``multigammaln`` in place; returns the tensor that it changed."""

def multiply(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x * y``"""

def multiply_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``multiply`` in place; returns the tensor that it changed."""

def nan_to_num_(
    x: Tensor,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    name: str | None = None,
) -> Tensor:
    """``nan_to_num`` in place; returns the tensor that it changed."""

def ne(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x != y`` for each element."""

def neg(x: Tensor, name: str | None = None) -> Tensor:
    """``-x``"""

def neg_(x: Tensor, name: str | None = None) -> Tensor:
    """``neg`` in place; returns the tensor that it changed."""

def negative(x: Tensor, name: str | None = None) -> Tensor:
    """``-x``"""

def not_equal(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``x != y`` for each element."""

def not_equal_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``not_equal`` in place; returns the tensor that it changed."""

def polygamma_(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """``polygamma`` in place; returns the tensor that it changed."""

def pow_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``pow`` in place; returns the tensor that it changed."""

def put_along_axis_(
    arr: Tensor,
    indices: Tensor,
    values: Scalar | Tensor,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """``put_along_axis`` in place; returns the tensor that it changed."""

def rad2deg(x: Tensor, name: str | None = None) -> Tensor:
    """Radians as degrees."""

def real(x: Tensor, name: str | None = None) -> Tensor:
    """The real part."""

def reciprocal(x: Tensor, name: str | None = None) -> Tensor:
    """``1 / x``"""

def reciprocal_(x: Tensor, name: str | None = None) -> Tensor:
    """``reciprocal`` in place; returns the tensor that it changed."""

def remainder_(x: Operand, y: Operand, name: str | None = None) -> Tensor:
    """``remainder`` in place; returns the tensor that it changed."""

def renorm_(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """``renorm`` in place; returns the tensor that it changed."""

def reshape_(x: Tensor, shape: Ints, *more: int, name: str | None = None) -> Tensor:
    """``reshape`` in place; returns the tensor that it changed."""

def reverse(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """A copy in reverse order along these axes."""

def round_(x: Tensor, decimals: int = 0, name: str | None = None) -> Tensor:
    """``round`` in place; returns the tensor that it changed."""

def row_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """The tensors joined along their first axis, with vectors as rows."""

def rsqrt(x: Tensor, name: str | None = None) -> Tensor:
    """``1 / sqrt(x)``"""

def rsqrt_(x: Tensor, name: str | None = None) -> Tensor:
    """``rsqrt`` in place; returns the tensor that it changed."""

def scale_(
    x: Tensor,
    scale: Operand = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """``scale`` in place; returns the tensor that it changed."""

def scatter_(
    x: Tensor, index: Tensor, updates: Tensor, overwrite: bool = True, name: str | None = None
) -> Tensor:
    """``scatter`` in place; returns the tensor that it changed."""

def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """``scatter_add`` in place; returns the tensor that it changed."""

def sgn(x: Tensor, name: str | None = None) -> Tensor:
    """-1, 0 or 1; for a complex number, ``x / |x|``."""

def sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    """``1 / (1 + exp(-x))``"""

def sigmoid_(x: Tensor, name: str | None = None) -> Tensor:
    """``sigmoid`` in place; returns the tensor that it changed."""

def sign(x: Tensor, name: str | None = None) -> Tensor:
    """-1, 0 or 1; for a complex number, ``x / |x|``."""

def signbit(x: Tensor, name: str | None = None) -> Tensor:
    """Whether each element's sign bit is set, as it is for -0.0."""

def sin(x: Tensor, name: str | None = None) -> Tensor:
    """The sine of an angle in radians."""

def sin_(x: Tensor, name: str | None = None) -> Tensor:
    """``sin`` in place; returns the tensor that it changed."""

def sinc(x: Tensor, name: str | None = None) -> Tensor:
    """``sin(pi x) / (pi x)``, and 1 at 0."""

def sinc_(x: Tensor, name: str | None = None) -> Tensor:
    """``sinc`` in place; returns the tensor that it changed."""

def sinh(x: Tensor, name: str | None = None) -> Tensor:
    """The hyperbolic sine."""

def sinh_(x: Tensor, name: str | None = None) -> Tensor:
    """``sinh`` in place; returns the tensor that it changed."""

def softmax(input: Tensor, dim: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """``nn.functional.softmax``, but by default along axis 0 of 0, 1 or 3 axes, and else axis 1."""

def sqrt(x: Tensor, name: str | None = None) -> Tensor:
    """The square root."""

def sqrt_(x: Tensor, name: str | None = None) -> Tensor:
    """``sqrt`` in place; returns the tensor that it changed."""

def square(x: Tensor, name: str | None = None) -> Tensor:
    """``x * x``"""

def square_(x: Tensor, name: str | None = None) -> Tensor:
    """``square`` in place; returns the tensor that it changed."""

def squeeze_(x: Tensor, axis: Ints | None = None, name: str | None = None) -> Tensor:
    """``squeeze`` in place; returns the tensor that it changed."""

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

def sub_(x: Operand, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
    """``sub`` in place; returns the tensor that it changed."""

def subtract_(x: Operand, y: Operand, name: str | None = None, *, alpha: Scalar = 1) -> Tensor:
    """``subtract`` in place; returns the tensor that it changed."""

def t_(input: Tensor, name: str | None = None) -> Tensor:
    """``t`` in place; returns the tensor that it changed."""

def take_along_dim(arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True) -> Tensor:
    """``out[i, j] = arr[i, indices[i, j]]`` for axis 1, and likewise at any rank.

    On the other axes the two broadcast; or else ``indices`` may be the smaller."""

def tan(x: Tensor, name: str | None = None) -> Tensor:
    """The tangent of an angle in radians."""

def tan_(x: Tensor, name: str | None = None) -> Tensor:
    """``tan`` in place; returns the tensor that it changed."""

def tanh(x: Tensor, name: str | None = None) -> Tensor:
    """The hyperbolic tangent."""

def tanh_(x: Tensor, name: str | None = None) -> Tensor:
    """``tanh`` in place; returns the tensor that it changed."""

def transpose_(x: Tensor, perm: Ints, *more: int, name: str | None = None) -> Tensor:
    """``transpose`` in place; returns the tensor that it changed."""

def tril_(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    """``tril`` in place; returns the tensor that it changed."""

def triu_(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    """``triu`` in place; returns the tensor that it changed."""

def trunc(x: Tensor, name: str | None = None) -> Tensor:
    """``x`` without its fraction."""

def trunc_(x: Tensor, name: str | None = None) -> Tensor:
    """``trunc`` in place; returns the tensor that it changed."""

def unsqueeze_(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """``unsqueeze`` in place; returns the tensor that it changed."""
