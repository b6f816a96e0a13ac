"""An eager deep-learning framework with PaddlePaddle's API, whose kernels are all Numba.

The ``name`` argument that many functions take is a label from Paddle's static graphs. It is
accepted, and has no effect.
"""

# ruff: noqa: F401
import sys as _sys
import typing as _typing
from math import e, inf, nan, pi

from numbagrad import amp, autograd, device, nn, optimizer, utils
from numbagrad import framework as framework
from numbagrad import migrations as _migrations
from numbagrad import regularizer as regularizer
from numbagrad import tensor as tensor
from numbagrad import version as version
from numbagrad.amp import (
    autocast,
    get_autocast_cpu_dtype,
    get_autocast_dtype,
    get_autocast_gpu_dtype,
    is_autocast_enabled,
)
from numbagrad.autograd import enable_grad, grad, is_grad_enabled, no_grad, set_grad_enabled
from numbagrad.backend.dtypes import DType as dtype
from numbagrad.backend.dtypes import (
    bfloat16,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
)
from numbagrad.backend.dtypes import bool_ as bool
from numbagrad.backend.dtypes import complex64 as cfloat
from numbagrad.backend.dtypes import complex128 as cdouble
from numbagrad.backend.dtypes import float16 as half
from numbagrad.backend.dtypes import float32 as float
from numbagrad.backend.dtypes import float64 as double
from numbagrad.backend.dtypes import int16 as short
from numbagrad.backend.dtypes import int32 as int
from numbagrad.backend.dtypes import int64 as long
from numbagrad.core.dtype import get_default_dtype, set_default_dtype
from numbagrad.core.flags import get_flags, set_flags
from numbagrad.core.job import abort_on_uncaught_exceptions as _abort_on_uncaught_exceptions
from numbagrad.core.limits import finfo, iinfo
from numbagrad.core.modules import make_callable as _make_callable
from numbagrad.core.modules import on_first_use as _on_first_use
from numbagrad.core.modules import publish as _publish
from numbagrad.core.place import CPUPlace, CUDAPlace, CustomPlace
from numbagrad.core.place import DeviceName as _DeviceName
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
_publish(__name__, Tensor, Size, CPUPlace, CUDAPlace, CustomPlace, ParamAttr)
_migrations.install()
_abort_on_uncaught_exceptions()

# What most programs do not need is imported when it is first named, so that the rest start sooner.
if _typing.TYPE_CHECKING:
    from numbagrad import callbacks as callbacks
    from numbagrad import distributed as distributed
    from numbagrad import distribution as distribution
    from numbagrad import extension as extension
    from numbagrad import fft as fft
    from numbagrad import hapi as hapi
    from numbagrad import incubate as incubate
    from numbagrad import io as io
    from numbagrad import linalg as linalg
    from numbagrad import metric as metric
    from numbagrad import profiler as profiler
    from numbagrad import signal as signal
    from numbagrad import static as static
    from numbagrad.checkpoint.files import async_save as async_save
    from numbagrad.checkpoint.files import (
        clear_async_save_task_queue as clear_async_save_task_queue,
    )
    from numbagrad.checkpoint.files import load as load
    from numbagrad.checkpoint.files import save as save
    from numbagrad.distributed.parallel import DataParallel as DataParallel
    from numbagrad.extension.custom import custom_op as custom_op
    from numbagrad.extension.fusing import elementwise as elementwise
    from numbagrad.hapi import Model as Model
    from numbagrad.hapi import flops as flops
    from numbagrad.hapi import summary as summary
else:
    __getattr__, __dir__ = _on_first_use(
        globals(),
        distributed="numbagrad.distributed",
        DataParallel="numbagrad.distributed.parallel:DataParallel",
        distribution="numbagrad.distribution",
        extension="numbagrad.extension",
        callbacks="numbagrad.callbacks",
        hapi="numbagrad.hapi",
        static="numbagrad.static",
        Model="numbagrad.hapi:Model",
        flops="numbagrad.hapi:flops",
        summary="numbagrad.hapi:summary",
        fft="numbagrad.fft",
        custom_op="numbagrad.extension.custom:custom_op",
        elementwise="numbagrad.extension.fusing:elementwise",
        incubate="numbagrad.incubate",
        linalg="numbagrad.linalg",
        signal="numbagrad.signal",
        io="numbagrad.io",
        metric="numbagrad.metric",
        profiler="numbagrad.profiler",
        async_save="numbagrad.checkpoint.files:async_save",
        clear_async_save_task_queue="numbagrad.checkpoint.files:clear_async_save_task_queue",
        load="numbagrad.checkpoint.files:load",
        save="numbagrad.checkpoint.files:save",
    )
