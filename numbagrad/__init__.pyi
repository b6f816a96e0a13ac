# Written by tools/generate_stubs.py; run that after adding a public name or changing a layer.
# ruff: noqa: F403
# mypy: disable-error-code="override"
"""An eager deep-learning framework with PaddlePaddle's API, whose kernels are all Numba.

The ``name`` argument that many functions take is a label from Paddle's static graphs. It is
accepted, and has no effect.
"""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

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
from numbagrad.amp import get_autocast_cpu_dtype as get_autocast_cpu_dtype
from numbagrad.amp import get_autocast_dtype as get_autocast_dtype
from numbagrad.amp import get_autocast_gpu_dtype as get_autocast_gpu_dtype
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
from numbagrad.core.dtype import get_default_dtype as get_default_dtype
from numbagrad.core.dtype import set_default_dtype as set_default_dtype
from numbagrad.core.flags import get_flags as get_flags
from numbagrad.core.flags import set_flags as set_flags
from numbagrad.core.limits import finfo as finfo
from numbagrad.core.limits import iinfo as iinfo
from numbagrad.core.place import CPUPlace as CPUPlace
from numbagrad.core.place import CUDAPlace as CUDAPlace
from numbagrad.core.place import CustomPlace as CustomPlace
from numbagrad.core.size import Size as Size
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
from numbagrad.tensor import *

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
