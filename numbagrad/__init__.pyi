# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""An eager deep-learning framework with PaddlePaddle's API, whose kernels are all Numba.

The ``name`` argument that many functions take is a label from Paddle's static graphs. It is
accepted, and has no effect.
"""

from numbagrad.backend.dtypes import DType as _dtype
from numbagrad.backend.dtypes import bool_ as _bool
from numbagrad.backend.dtypes import complex64 as _cfloat
from numbagrad.backend.dtypes import complex128 as _cdouble
from numbagrad.backend.dtypes import float16 as _half
from numbagrad.backend.dtypes import float32 as _float
from numbagrad.backend.dtypes import float64 as _double
from numbagrad.backend.dtypes import int16 as _short
from numbagrad.backend.dtypes import int32 as _int
from numbagrad.backend.dtypes import int64 as _long
from math import (e as e, inf as inf, nan as nan, pi as pi)  # fmt: skip
from numbagrad import (amp as amp, autograd as autograd, callbacks as callbacks, device as device,
    distributed as distributed, distribution as distribution, extension as extension, fft as fft,
    framework as framework, hapi as hapi, incubate as incubate, io as io, linalg as linalg,
    metric as metric, nn as nn, optimizer as optimizer, profiler as profiler,
    regularizer as regularizer, signal as signal, static as static, tensor as tensor,
    utils as utils, version as version)  # fmt: skip
from numbagrad.amp import (autocast as autocast, get_autocast_cpu_dtype as get_autocast_cpu_dtype,
    get_autocast_dtype as get_autocast_dtype, get_autocast_gpu_dtype as get_autocast_gpu_dtype,
    is_autocast_enabled as is_autocast_enabled)  # fmt: skip
from numbagrad.autograd import (enable_grad as enable_grad, grad as grad,
    is_grad_enabled as is_grad_enabled, no_grad as no_grad, set_grad_enabled as set_grad_enabled)  # fmt: skip
from numbagrad.backend.dtypes import (bfloat16 as bfloat16, complex128 as complex128,
    complex64 as complex64, float16 as float16, float32 as float32, float64 as float64,
    int16 as int16, int32 as int32, int64 as int64, int8 as int8, uint8 as uint8)  # fmt: skip
from numbagrad.checkpoint.files import (async_save as async_save,
    clear_async_save_task_queue as clear_async_save_task_queue, load as load, save as save)  # fmt: skip
from numbagrad.core.dtype import (get_default_dtype as get_default_dtype,
    set_default_dtype as set_default_dtype)  # fmt: skip
from numbagrad.core.flags import (get_flags as get_flags, set_flags as set_flags)  # fmt: skip
from numbagrad.core.limits import (finfo as finfo, iinfo as iinfo)  # fmt: skip
from numbagrad.core.place import (CPUPlace as CPUPlace, CUDAPlace as CUDAPlace,
    CustomPlace as CustomPlace)  # fmt: skip
from numbagrad.core.size import (Size as Size)  # fmt: skip
from numbagrad.core.tensor import (Tensor as Tensor)  # fmt: skip
from numbagrad.device import (Event as Event, Stream as Stream, device_guard as device_guard,
    get_cudnn_version as get_cudnn_version, get_default_device as get_default_device,
    get_device as get_device, is_compiled_with_cuda as is_compiled_with_cuda,
    is_compiled_with_custom_device as is_compiled_with_custom_device,
    is_compiled_with_distribute as is_compiled_with_distribute,
    is_compiled_with_rocm as is_compiled_with_rocm, is_compiled_with_xpu as is_compiled_with_xpu,
    set_default_device as set_default_device, set_device as set_device)  # fmt: skip
from numbagrad.device.threads import (get_num_threads as get_num_threads,
    set_num_threads as set_num_threads)  # fmt: skip
from numbagrad.distributed.parallel import (DataParallel as DataParallel)  # fmt: skip
from numbagrad.extension.custom import (custom_op as custom_op)  # fmt: skip
from numbagrad.extension.fusing import (elementwise as elementwise)  # fmt: skip
from numbagrad.framework import (disable_signal_handler as disable_signal_handler,
    disable_static as disable_static, in_dynamic_mode as in_dynamic_mode)  # fmt: skip
from numbagrad.hapi import (Model as Model, flops as flops, summary as summary)  # fmt: skip
from numbagrad.nn.functional import (adaptive_avg_pool1d as adaptive_avg_pool1d, conv1d as conv1d,
    conv2d as conv2d, conv3d as conv3d)  # fmt: skip
from numbagrad.nn.parameter import (LazyGuard as LazyGuard, ParamAttr as ParamAttr,
    create_parameter as create_parameter)  # fmt: skip
from numbagrad.ops.nn.norms import (group_norm as group_norm, layer_norm as layer_norm)  # fmt: skip
from numbagrad.reader import (batch as batch)  # fmt: skip
from numbagrad.tensor import (BFloat16Tensor as BFloat16Tensor, BoolTensor as BoolTensor,
    ByteTensor as ByteTensor, CharTensor as CharTensor, DoubleTensor as DoubleTensor,
    FloatTensor as FloatTensor, Generator as Generator, HalfTensor as HalfTensor,
    IntTensor as IntTensor, LongTensor as LongTensor, ShortTensor as ShortTensor, abs as abs,
    abs_ as abs_, acos as acos, acos_ as acos_, acosh as acosh, acosh_ as acosh_, add as add,
    add_ as add_, add_n as add_n, addmm as addmm, addmm_ as addmm_, all as all,
    allclose as allclose, amax as amax, amin as amin, angle as angle, any as any, arange as arange,
    argmax as argmax, argmin as argmin, argsort as argsort, argwhere as argwhere,
    as_complex as as_complex, as_real as as_real, as_strided as as_strided, as_tensor as as_tensor,
    asarray as asarray, asin as asin, asin_ as asin_, asinh as asinh, asinh_ as asinh_,
    assign as assign, atan as atan, atan2 as atan2, atan_ as atan_, atanh as atanh,
    atanh_ as atanh_, atleast_1d as atleast_1d, atleast_2d as atleast_2d, atleast_3d as atleast_3d,
    baddbmm as baddbmm, baddbmm_ as baddbmm_, bartlett_window as bartlett_window,
    bernoulli as bernoulli, bernoulli_ as bernoulli_, bincount as bincount, binomial as binomial,
    bitwise_and as bitwise_and, bitwise_and_ as bitwise_and_, bitwise_invert as bitwise_invert,
    bitwise_invert_ as bitwise_invert_, bitwise_left_shift as bitwise_left_shift,
    bitwise_left_shift_ as bitwise_left_shift_, bitwise_not as bitwise_not,
    bitwise_not_ as bitwise_not_, bitwise_or as bitwise_or, bitwise_or_ as bitwise_or_,
    bitwise_right_shift as bitwise_right_shift, bitwise_right_shift_ as bitwise_right_shift_,
    bitwise_xor as bitwise_xor, bitwise_xor_ as bitwise_xor_, blackman_window as blackman_window,
    block_diag as block_diag, bmm as bmm, broadcast_shape as broadcast_shape,
    broadcast_shapes as broadcast_shapes, broadcast_tensors as broadcast_tensors,
    broadcast_to as broadcast_to, bucketize as bucketize, cartesian_prod as cartesian_prod,
    cast as cast, cast_ as cast_, cat as cat, cauchy_ as cauchy_, cdist as cdist, ceil as ceil,
    ceil_ as ceil_, cholesky as cholesky, chunk as chunk, clamp as clamp, clamp_ as clamp_,
    clip as clip, clip_ as clip_, clone as clone, column_stack as column_stack,
    combinations as combinations, complex as complex, concat as concat, concatenate as concatenate,
    conj as conj, copysign as copysign, copysign_ as copysign_, cos as cos, cos_ as cos_,
    cosh as cosh, cosh_ as cosh_, count_nonzero as count_nonzero, crop as crop, cross as cross,
    cummax as cummax, cummin as cummin, cumprod as cumprod, cumprod_ as cumprod_, cumsum as cumsum,
    cumsum_ as cumsum_, cumulative_trapezoid as cumulative_trapezoid, deg2rad as deg2rad,
    diag as diag, diag_embed as diag_embed, diagflat as diagflat, diagonal as diagonal,
    diagonal_scatter as diagonal_scatter, diff as diff, digamma as digamma, digamma_ as digamma_,
    dist as dist, div as div, div_ as div_, divide as divide, divide_ as divide_, dot as dot,
    dsplit as dsplit, dstack as dstack, eigvalsh as eigvalsh, einsum as einsum, empty as empty,
    empty_like as empty_like, eq as eq, equal as equal, equal_ as equal_, equal_all as equal_all,
    erf as erf, erf_ as erf_, erfinv as erfinv, erfinv_ as erfinv_, exp as exp, exp_ as exp_,
    expand as expand, expand_as as expand_as, expm1 as expm1, expm1_ as expm1_, eye as eye,
    fill_diagonal_tensor as fill_diagonal_tensor, fill_diagonal_tensor_ as fill_diagonal_tensor_,
    flatten as flatten, flatten_ as flatten_, flip as flip, floor as floor, floor_ as floor_,
    floor_divide as floor_divide, floor_divide_ as floor_divide_, floor_mod as floor_mod,
    floor_mod_ as floor_mod_, fmax as fmax, fmin as fmin, frac as frac, frac_ as frac_,
    frexp as frexp, from_dlpack as from_dlpack, from_numpy as from_numpy, full as full,
    full_like as full_like, gammainc as gammainc, gammainc_ as gammainc_, gammaincc as gammaincc,
    gammaincc_ as gammaincc_, gammaln as gammaln, gammaln_ as gammaln_, gather as gather,
    gather_nd as gather_nd, gcd as gcd, gcd_ as gcd_, ge as ge, geometric_ as geometric_,
    ger as ger, get_cuda_rng_state as get_cuda_rng_state, get_rng_state as get_rng_state,
    greater as greater, greater_equal as greater_equal, greater_equal_ as greater_equal_,
    greater_than as greater_than, greater_than_ as greater_than_, gt as gt,
    hamming_window as hamming_window, hann_window as hann_window, heaviside as heaviside,
    histogram as histogram, histogram_bin_edges as histogram_bin_edges, histogramdd as histogramdd,
    hsplit as hsplit, hstack as hstack, hypot as hypot, hypot_ as hypot_, i0 as i0, i0_ as i0_,
    i0e as i0e, i1 as i1, i1e as i1e, imag as imag, increment as increment, index_add as index_add,
    index_add_ as index_add_, index_fill as index_fill, index_fill_ as index_fill_,
    index_put as index_put, index_put_ as index_put_, index_sample as index_sample,
    index_select as index_select, inner as inner, inverse as inverse, is_complex as is_complex,
    is_empty as is_empty, is_floating_point as is_floating_point, is_integer as is_integer,
    is_tensor as is_tensor, isclose as isclose, isfinite as isfinite, isin as isin, isinf as isinf,
    isnan as isnan, isneginf as isneginf, isposinf as isposinf, isreal as isreal,
    kaiser_window as kaiser_window, kron as kron, kthvalue as kthvalue, lcm as lcm, lcm_ as lcm_,
    ldexp as ldexp, ldexp_ as ldexp_, le as le, lerp as lerp, lerp_ as lerp_, less as less,
    less_ as less_, less_equal as less_equal, less_equal_ as less_equal_, less_than as less_than,
    less_than_ as less_than_, lgamma as lgamma, lgamma_ as lgamma_, linspace as linspace,
    log as log, log10 as log10, log10_ as log10_, log1p as log1p, log1p_ as log1p_, log2 as log2,
    log2_ as log2_, log_ as log_, log_normal as log_normal, log_normal_ as log_normal_,
    logaddexp as logaddexp, logcumsumexp as logcumsumexp, logical_and as logical_and,
    logical_and_ as logical_and_, logical_not as logical_not, logical_not_ as logical_not_,
    logical_or as logical_or, logical_or_ as logical_or_, logical_xor as logical_xor,
    logical_xor_ as logical_xor_, logit as logit, logit_ as logit_, logspace as logspace,
    logsumexp as logsumexp, lt as lt, manual_seed as manual_seed, masked_fill as masked_fill,
    masked_fill_ as masked_fill_, masked_scatter as masked_scatter,
    masked_scatter_ as masked_scatter_, masked_select as masked_select, matmul as matmul,
    matrix_transpose as matrix_transpose, max as max, maximum as maximum, mean as mean,
    median as median, meshgrid as meshgrid, min as min, minimum as minimum, mm as mm, mod as mod,
    mod_ as mod_, mode as mode, moveaxis as moveaxis, msort as msort, mul as mul, mul_ as mul_,
    multigammaln as multigammaln, multigammaln_ as multigammaln_, multinomial as multinomial,
    multiplex as multiplex, multiply as multiply, multiply_ as multiply_, mv as mv,
    nan_to_num as nan_to_num, nan_to_num_ as nan_to_num_, nanmean as nanmean,
    nanmedian as nanmedian, nanquantile as nanquantile, nansum as nansum, narrow as narrow,
    ne as ne, neg as neg, neg_ as neg_, negative as negative, nextafter as nextafter,
    nonzero as nonzero, norm as norm, normal as normal, normal_ as normal_, not_equal as not_equal,
    not_equal_ as not_equal_, numel as numel, ones as ones, ones_like as ones_like, outer as outer,
    pdist as pdist, permute as permute, poisson as poisson, polar as polar, polygamma as polygamma,
    polygamma_ as polygamma_, positive as positive, pow as pow, pow_ as pow_, prod as prod,
    put_along_axis as put_along_axis, put_along_axis_ as put_along_axis_, quantile as quantile,
    rad2deg as rad2deg, rand as rand, rand_like as rand_like, randint as randint,
    randint_like as randint_like, randn as randn, randn_like as randn_like, randperm as randperm,
    rank as rank, ravel as ravel, real as real, reciprocal as reciprocal,
    reciprocal_ as reciprocal_, reduce_as as reduce_as, remainder as remainder,
    remainder_ as remainder_, renorm as renorm, renorm_ as renorm_,
    repeat_interleave as repeat_interleave, reshape as reshape, reshape_ as reshape_,
    reverse as reverse, roll as roll, rot90 as rot90, round as round, round_ as round_,
    row_stack as row_stack, rsqrt as rsqrt, rsqrt_ as rsqrt_, scale as scale, scale_ as scale_,
    scatter as scatter, scatter_ as scatter_, scatter_add as scatter_add,
    scatter_add_ as scatter_add_, scatter_nd as scatter_nd, scatter_nd_add as scatter_nd_add,
    scatter_reduce as scatter_reduce, searchsorted as searchsorted, seed as seed,
    select_scatter as select_scatter, set_cuda_rng_state as set_cuda_rng_state,
    set_printoptions as set_printoptions, set_rng_state as set_rng_state, sgn as sgn,
    shape as shape, shard_index as shard_index, sigmoid as sigmoid, sigmoid_ as sigmoid_,
    sign as sign, signbit as signbit, sin as sin, sin_ as sin_, sinc as sinc, sinc_ as sinc_,
    sinh as sinh, sinh_ as sinh_, slice as slice, slice_scatter as slice_scatter,
    softmax as softmax, sort as sort, split as split, sqrt as sqrt, sqrt_ as sqrt_,
    square as square, square_ as square_, squeeze as squeeze, squeeze_ as squeeze_, stack as stack,
    standard_gamma as standard_gamma, standard_normal as standard_normal, stanh as stanh,
    std as std, strided_slice as strided_slice, sub as sub, sub_ as sub_, subtract as subtract,
    subtract_ as subtract_, sum as sum, swapaxes as swapaxes, swapdims as swapdims, t as t,
    t_ as t_, take as take, take_along_axis as take_along_axis, take_along_dim as take_along_dim,
    tan as tan, tan_ as tan_, tanh as tanh, tanh_ as tanh_, tensor_split as tensor_split,
    tensordot as tensordot, tile as tile, to_dlpack as to_dlpack, to_tensor as to_tensor,
    tolist as tolist, topk as topk, trace as trace, transpose as transpose,
    transpose_ as transpose_, trapezoid as trapezoid, tril as tril, tril_ as tril_,
    tril_indices as tril_indices, triu as triu, triu_ as triu_, triu_indices as triu_indices,
    true_divide as true_divide, trunc as trunc, trunc_ as trunc_, unbind as unbind,
    unflatten as unflatten, unfold as unfold, uniform as uniform, unique as unique,
    unique_consecutive as unique_consecutive, unsqueeze as unsqueeze, unsqueeze_ as unsqueeze_,
    unstack as unstack, vander as vander, var as var, vecdot as vecdot, view as view,
    view_as as view_as, view_as_complex as view_as_complex, view_as_real as view_as_real,
    vsplit as vsplit, vstack as vstack, where as where, where_ as where_, zeros as zeros,
    zeros_like as zeros_like)  # fmt: skip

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
newaxis: None
__version__: str
