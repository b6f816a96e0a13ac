"""What NumPy, SciPy and pandas do with a tensor.

Left to itself, NumPy would call the tensor's method of the same name, whose meaning may differ, or
convert the tensor and lose its gradient. Here a function runs on arrays, which gives NumPy's
answer. If that answer depends on a tensor that gets gradients, it joins the graph: through a rule
from ``numpy_rules``, or else through an op whose backward raises.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend.device import Device
from numbagrad.backend.dtypes import DType, Kind, int64, promote
from numbagrad.backend.layout import Layout
from numbagrad.core.dtype import SCALAR_KINDS, as_dtype
from numbagrad.core.host import from_host, numpy
from numbagrad.core.maps import filled
from numbagrad.core.nests import map_leaves, tensors_in
from numbagrad.core.sharing import lend
from numbagrad.core.tensor import Tensor, method
from numbagrad.dispatch.grad_mode import is_recording
from numbagrad.dispatch.primitive import Tensors
from numbagrad.dispatch.running import run
from numbagrad.ops.convert import numpy_rules as rules
from numbagrad.primitives.views import reshaped
from numbagrad.primitives.without_gradient import WithoutGradient

Keywords = dict[str, Any]

_ABOUT_SHAPE = (np.shape, np.ndim, np.size)
_READERS = ("matplotlib", "mpl_toolkits", "sklearn")  # they expect arrays, and train no tensor
_signature = functools.cache(inspect.signature)


def _is_tracked(x: Tensor) -> bool:
    return x._edge is not None and is_recording()


def _owes_gradient(caller: FrameType | None) -> bool:
    """Whether a result for this caller must join the graph. It raises if it must and cannot.

    Some products convert a tensor just as ``np.asarray(loss)`` does, so only the caller tells the
    two apart.
    """
    if caller is None:
        return True
    module = str(caller.f_globals.get("__name__"))
    package = module.partition(".")[0]
    if module.startswith("scipy.sparse") or (package, caller.f_code.co_name) == ("pandas", "dot"):
        raise TypeError(
            f"{module} cannot pass a gradient to this tensor; make the matrix a "
            "dense Tensor, or wrap its product in a custom_op, or use detach()"
        )
    return package not in _READERS


@method()
def __array__(x: Tensor, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    if _is_tracked(x):
        _owes_gradient(sys._getframe().f_back)
    if copy is not False:
        return np.asarray(numpy(x), dtype)
    if not x.place.is_cpu_place():
        raise ValueError(f"a tensor on {x.place} cannot become a NumPy array without a copy")
    return np.asarray(lend(x, x.dtype.numpy, writable=x._edge is None), dtype, copy=False)


def _read_only(x: Any) -> Any:
    """A write to this copy would be lost, so NumPy must refuse it."""
    if not isinstance(x, Tensor):
        return x
    array = numpy(x)
    array.flags.writeable = False
    return array


def _writable(x: Any) -> Any:
    is_view_of_a_copy = isinstance(x, np.ndarray) and not x.flags.writeable and all(x.strides)
    return x.copy("K") if is_view_of_a_copy else x


def _on_arrays(function: Callable[..., Any], args: Sequence[Any], kwargs: Keywords) -> Any:
    return map_leaves(
        _writable, function(*map_leaves(_read_only, args), **map_leaves(_read_only, kwargs))
    )


def _undispatched(function: Callable[..., Any], args: Sequence[Any], kwargs: Keywords) -> Any:
    """NumPy's own code, on the arguments as they are."""
    return np.empty(0).__array_function__(function, (), args, kwargs)


def _is_inexact(value: Any) -> bool:
    if not (isinstance(value, float | complex) or hasattr(type(value), "__array__")):
        return False
    dtype = np.asarray(value).dtype
    return dtype.kind in "fc" or dtype.name == "bfloat16"


def _in_graph(name: str, answer: Any, sources: Tensors) -> Any:
    def attach(value: Any) -> Any:
        return run(WithoutGradient(name, value), sources) if _is_inexact(value) else value

    return map_leaves(attach, answer)


def _sources(function: Any, args: Sequence[Any], kwargs: Keywords) -> list[Tensor]:
    """The tensors that the result owes a gradient. Only the protocols' methods may call this."""
    given = args[1:] if function in rules.PIECEWISE_CONSTANT else args
    tracked = [*filter(_is_tracked, tensors_in((given, kwargs)))]
    return tracked if tracked and _owes_gradient(sys._getframe(1).f_back) else []


def _check_target(name: str, target: Any, sources: Tensors) -> None:
    if tensors_in(target):
        raise TypeError(f"{name} cannot write into a Tensor; assign to it, or use an in-place op")
    if sources and any(map(_is_inexact, target if isinstance(target, tuple) else [target])):
        raise TypeError(
            f"{name} cannot put a tensor that gets gradients into a NumPy array; "
            "write a = a + x to keep the gradient, or use detach()"
        )


def _widened(x: Any, dtype: DType, device: Device) -> Tensor:
    if isinstance(x, Tensor):
        return x.astype(promote(x.dtype, dtype))
    if type(x) in SCALAR_KINDS:
        return filled(Layout(device, dtype, ()), x)
    return from_host(x, dtype, device)


def _operator(ufunc: np.ufunc, left: Any, right: Tensor) -> Any:
    """``array + tensor``, which NumPy does not tell from ``np.add(array, tensor)``."""
    if ufunc in rules.COMPARISONS and not left.ndim:
        left = left[()]  # it may have been a scalar, which a comparison turns into an array
    elif ufunc is np.divide and isinstance(left, np.ndarray) and left.dtype.kind in "biu":
        left = left.astype(np.float64) if right.dtype.kind < Kind.FLOAT else left
    return getattr(right, rules.REFLECTED[ufunc])(left)


def _ufunc_by_rule(ufunc: np.ufunc, inputs: Sequence[Any], device: Device) -> Tensor:
    given = [x if isinstance(x, Tensor) or type(x) in SCALAR_KINDS else np.array(x) for x in inputs]
    types = [x.dtype.numpy if isinstance(x, Tensor) else x for x in given]
    dtype = as_dtype(np.result_type(*types))
    first, *rest = (_widened(x, dtype, device) for x in given)
    result: Tensor = getattr(first, rules.UFUNC_METHODS[ufunc])(*rest)
    return result


def __array_ufunc__(x: Tensor, ufunc: Any, how: str, *inputs: Any, **kwargs: Any) -> Any:
    is_plain = how == "__call__" and not kwargs
    if is_plain and ufunc in rules.REFLECTED and isinstance(inputs[0], np.ndarray | np.generic):
        return _operator(ufunc, *inputs)
    name = f"numpy.{ufunc.__name__}" + ("" if how == "__call__" else f".{how}")
    sources = _sources(ufunc, inputs, kwargs)
    _check_target(name, inputs[0] if how == "at" else kwargs.get("out"), sources)
    if sources and is_plain and ufunc in rules.UFUNC_METHODS:
        return _ufunc_by_rule(ufunc, inputs, sources[0]._layout.device)
    answer = _on_arrays(getattr(ufunc, how), inputs, kwargs)
    return _in_graph(name, answer, sources) if sources else answer


class _UfuncOverride:
    """NumPy reads ``__array_ufunc__`` from the class. Masked arrays read it from the instance.

    There None makes them leave an operator to the tensor, which they would otherwise convert.
    """

    def __get__(self, instance: Tensor | None, owner: type) -> Any:
        return __array_ufunc__ if instance is None else None


method("__array_ufunc__")(_UfuncOverride())
method("__pandas_priority__")(5000)  # above a DataFrame's, so that its operators defer too


def _function_by_rule(function: Any, args: Sequence[Any], kwargs: Keywords, answer: Any) -> Any:
    """None if there is no rule for these arguments."""
    if function in rules.DUCK_TYPED:
        return _undispatched(function, args, kwargs)
    if function not in rules.RULES:
        return None
    try:
        bound = _signature(rules.RULES[function]).bind(*args, **kwargs)
    except TypeError:
        return None
    dtype, device = as_dtype(answer.dtype), tensors_in((args, kwargs))[0]._layout.device
    for name, value in bound.arguments.items():
        if name == "arrays":
            bound.arguments[name] = [_widened(each, dtype, device) for each in value]
        elif name in rules.OPERANDS and value is not None:
            bound.arguments[name] = _widened(value, dtype, device)
    result = rules.RULES[function](*bound.args, **bound.kwargs)
    if result is None or result.size != answer.size:  # as when NumPy reduces over no axes
        return None
    shaped = result if result.shape == answer.shape else reshaped(result, answer.shape)
    return shaped.astype(dtype)


def _as_constant(answer: Any, device: Device) -> Any:
    if not isinstance(answer, np.ndarray | np.generic):
        return answer
    return from_host(answer, int64 if answer.dtype == np.uint64 else None, device)


@method()
def __array_function__(x: Tensor, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    if function in _ABOUT_SHAPE and args:
        return function(np.broadcast_to(False, x._layout.shape), *args[1:], **kwargs)
    if not tensors_in((args, kwargs)):  # they are in another kind of container, which is converted
        return _undispatched(function, args, kwargs)
    name, sources = f"{function.__module__}.{function.__name__}", _sources(function, args, kwargs)
    _check_target(name, kwargs.get("out"), sources)
    answer = _on_arrays(function, args, kwargs)
    gives_tensors = function in rules.GIVE_TENSORS and args and args[0] is x
    if not sources and not (gives_tensors and kwargs.get("out") is None):
        return answer
    # The ops treat integers in their own way, so there NumPy's answer stands.
    if function in rules.VIEWS or (_is_inexact(answer) and (sources or x.dtype.kind >= Kind.FLOAT)):
        result = _function_by_rule(function, args, kwargs, answer)
        if result is not None:
            return result
    return _in_graph(name, answer, sources) if sources else _as_constant(answer, x._layout.device)
