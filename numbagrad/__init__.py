"""An eager deep-learning framework with PaddlePaddle's API, whose kernels are all Numba.

The ``name`` argument that many functions take is a label from Paddle's static graphs. It is
accepted, and has no effect.
"""

# ruff: noqa: F401
import sys as _sys
from math import e, inf, nan, pi

from numbagrad.core.modules import collector_paused as _collector_paused

with _collector_paused():
    from numbagrad import autograd, device, framework, nn, optimizer, regularizer, tensor, utils

from numbagrad import migrations as _migrations, version
from numbagrad.autograd import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
from numbagrad.backend.dtypes import (
    DType as dtype,
    bfloat16,
    bool_ as bool,
    complex64,
    complex64 as cfloat,
    complex128,
    complex128 as cdouble,
    float16,
    float16 as half,
    float32,
    float32 as float,
    float64,
    float64 as double,
    int8,
    int16,
    int16 as short,
    int32,
    int32 as int,
    int64,
    int64 as long,
    uint8,
)
from numbagrad.core.dtype import get_default_dtype, set_default_dtype
from numbagrad.core.flags import get_flags, set_flags
from numbagrad.core.job import abort_on_uncaught_exceptions as _abort_on_uncaught_exceptions
from numbagrad.core.limits import finfo, iinfo
from numbagrad.core.modules import (
    make_callable as _make_callable,
    on_first_use as _on_first_use,
    publish as _publish,
)
from numbagrad.core.place import CPUPlace, CUDAPlace, CustomPlace, DeviceName as _DeviceName
from numbagrad.core.size import Size
from numbagrad.core.tensor import Tensor
from numbagrad.device import (
    Event,
    Stream,
    device_guard,
    get_cudnn_version,
    get_default_device,
    get_device,
    is_compiled_with_cuda,
    is_compiled_with_custom_device,
    is_compiled_with_distribute,
    is_compiled_with_rocm,
    is_compiled_with_xpu,
    set_default_device,
    set_device,
)
from numbagrad.device.threads import get_num_threads, set_num_threads
from numbagrad.dispatch.registry import export as _export
from numbagrad.framework import disable_signal_handler, disable_static, in_dynamic_mode
from numbagrad.nn.functional import adaptive_avg_pool1d, conv1d, conv2d, conv3d
from numbagrad.nn.parameter import LazyGuard, ParamAttr, create_parameter
from numbagrad.ops.nn.norms import group_norm, layer_norm
from numbagrad.reader import batch
from numbagrad.version import full_version as __version__

# Checked after the imports, since one of them may have turned the GIL on.
if not getattr(_sys, "_is_gil_enabled", lambda: True)():
    raise ImportError("numbagrad needs the GIL; on free-threaded Python, set PYTHON_GIL=1")

newaxis = None

_export(globals(), "tensor")
_make_callable(device.__name__, _DeviceName)
_publish(__name__, Tensor, Size, CPUPlace, CUDAPlace, CustomPlace, ParamAttr, finfo, iinfo)
_migrations.install()
_abort_on_uncaught_exceptions()

# What most programs do not need is imported when it is first named, so that the rest start sooner.
_LATE = {
    "DataParallel": "numbagrad.distributed.parallel:DataParallel",
    "Model": "numbagrad.hapi:Model",
    "amp": "numbagrad.amp",
    "async_save": "numbagrad.checkpoint.files:async_save",
    "autocast": "numbagrad.amp:autocast",
    "callbacks": "numbagrad.callbacks",
    "clear_async_save_task_queue": "numbagrad.checkpoint.files:clear_async_save_task_queue",
    "custom_op": "numbagrad.extension.custom:custom_op",
    "distributed": "numbagrad.distributed",
    "distribution": "numbagrad.distribution",
    "elementwise": "numbagrad.extension.fusing:elementwise",
    "extension": "numbagrad.extension",
    "fft": "numbagrad.fft",
    "flops": "numbagrad.hapi:flops",
    "get_autocast_cpu_dtype": "numbagrad.amp:get_autocast_cpu_dtype",
    "get_autocast_dtype": "numbagrad.amp:get_autocast_dtype",
    "get_autocast_gpu_dtype": "numbagrad.amp:get_autocast_gpu_dtype",
    "hapi": "numbagrad.hapi",
    "incubate": "numbagrad.incubate",
    "io": "numbagrad.io",
    "is_autocast_enabled": "numbagrad.amp:is_autocast_enabled",
    "linalg": "numbagrad.linalg",
    "load": "numbagrad.checkpoint.files:load",
    "metric": "numbagrad.metric",
    "profiler": "numbagrad.profiler",
    "save": "numbagrad.checkpoint.files:save",
    "signal": "numbagrad.signal",
    "static": "numbagrad.static",
    "summary": "numbagrad.hapi:summary",
}
__getattr__, __dir__ = _on_first_use(globals(), **_LATE)
