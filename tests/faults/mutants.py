"""Bad calls, made by changing one thing in a good call from the op table."""

import dataclasses
import inspect
import math

import numpy as np

import numbagrad as ng
from numbagrad.backend.layout import MAX_RANK
from tests.ops import layouts
from tests.ops.dtypes import ALL, INEXACT, in_numpy
from tests.ops.inputs import DTYPE, Input, fixed, substitute

HUGE = 2**40
NUMBERS = [-1, 0, 1, 2, 7, -7, 2**31, HUGE, -HUGE, 2**63 - 1, -(2**63), 2**70, True]
NUMBERS += [0.5, -0.5, 1e30, math.nan, math.inf, -math.inf]
STRANGERS = [None, "text", 1j, ..., {}, [], [[]], [None], [0, 0], [1] * 40, [[1, 2], [3]]]
STRANGERS += [np.ones((2, 2))]
TENSORS = [fixed(2, "int64"), fixed([], "int64"), fixed([[0.5, 1.5]]), fixed(math.nan, "float32")]


@dataclasses.dataclass(frozen=True, repr=False)
class Changed(Input):
    """An input that says how it differs from a good one."""

    note: str = ""
    layout: object = layouts.contiguous

    def __repr__(self):
        return f"{super().__repr__()} {self.note}"


def _changed(x, note, **changes):
    fields = {field.name: getattr(x, field.name) for field in dataclasses.fields(Input)}
    return Changed(**{**fields, **changes}, note=note)


def _reshaped(x, shape):
    """With the good values, so that labels and indices still pass their checks."""

    def draw(rng, shape, dtype):
        good = np.asarray(x.draw(rng, x.shape, dtype))
        return np.resize(good, shape) if math.prod(shape) else np.empty(shape, good.dtype)

    return dataclasses.replace(x, shape=shape, draw=draw)


def _filled(x, value):
    return _changed(x, f"of {value}", draw=lambda rng, shape, dtype: np.full(shape, value))


def _other_tensors(x):
    shape = x.shape
    shapes = {(), (0,), shape[1:], shape[:-1], shape[::-1], (2, *shape), (*shape, 1), (0, HUGE)}
    shapes.add((1,) * (MAX_RANK - len(shape)) + shape)
    for axis, size in enumerate(shape):
        shapes |= {(*shape[:axis], n, *shape[axis + 1 :]) for n in (0, 1, abs(size - 1), size + 1)}
    yield from (_reshaped(x, each) for each in sorted(shapes - {shape}))
    yield from (_changed(x, "", dtype=dtype) for dtype in ALL)
    counts = x.dtype is not None and x.dtype not in INEXACT
    extremes = (-1, -100, 100, 2**31 - 1, HUGE, 2**63 - 1, -(2**63)) if counts else ()
    yield from (_filled(x, value) for value in extremes or (0, -1, 1e30, math.nan, math.inf))
    for layout in layouts.STRIDED:
        yield _changed(x, layout.__name__, layout=layout)


def _replacements(value):
    """What may stand for an argument, or for an item of one."""
    if isinstance(value, Input):
        yield from _other_tensors(value)
        yield from [2, 0.5, *STRANGERS]
        return
    yield from [*NUMBERS, *STRANGERS, *TENSORS]
    if type(value) in (list, tuple) and value:
        yield from (value[:-1], value + value[-1:], value[::-1])
        for at, item in enumerate(value[:6]):
            for other in _replacements(item):
                yield type(value)([*value[:at], other, *value[at + 1 :]])


def _unused_defaults(op, call):
    try:
        parameters = list(inspect.signature(op).parameters.values())[len(call.args) :]
    except ValueError:
        return {}
    optional = [p for p in parameters if p.default is not p.empty and p.name != "name"]
    return {p.name: p.default for p in optional}


def _with_size_changed(call, old, new):
    """The tensors still agree with each other, so the call gets further."""

    def resize(x):
        return x if x is DTYPE else _reshaped(x, tuple(new if n == old else n for n in x.shape))

    return substitute((call.args, call.kwargs), resize)


def mutants(op, call):
    """The arguments and keywords of each."""
    args, kwargs = call.args, call.kwargs
    for at, value in enumerate(args):
        for other in _replacements(value):
            yield (*args[:at], other, *args[at + 1 :]), kwargs
    for name, value in {**_unused_defaults(op, call), **kwargs}.items():
        for other in _replacements(value):
            yield args, {**kwargs, name: other}
    for old in sorted({size for x in call.inputs for size in x.shape}):
        for new in (0, 1, 17):
            yield _with_size_changed(call, old, new)
    for prefix in ((0,), (0, HUGE), (1,) * (MAX_RANK - 4)):
        yield substitute(
            (args, kwargs), lambda x, p=prefix: x if x is DTYPE else _reshaped(x, p + x.shape)
        )


def realised(arguments, dtype, rng):
    """With tensors for the inputs."""

    def tensor(x):
        if x is DTYPE:
            return dtype
        kind = x.dtype or dtype
        array = np.asarray(x.draw(rng, x.shape, kind)).astype(in_numpy(kind))
        made = (
            getattr(x, "layout", layouts.contiguous)(array) if array.size else ng.to_tensor(array)
        )
        made.stop_gradient = not (x.differentiable and kind in INEXACT)
        return made

    return substitute(arguments, tensor)
