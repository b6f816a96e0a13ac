import functools

import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import ALL, INEXACT, ORDERED, REAL
from tests.ops.expectations import Expectation
from tests.ops.inputs import DTYPE, fixed, indices, mask, values

X, CUBE, ROWS = values(3, 4), values(2, 3, 4), indices(5, low=-3, below=3)
TOO_HIGH, TOO_LOW = fixed([0, 7], "int64"), fixed([-9, 0], "int32")
NO_ROWS = indices(0, below=1)


def select(x, index, axis=None):
    if not x.ndim:
        raise ValueError
    return np.take(x, index[:, 0] if index.ndim == 2 else index, axis or 0)


def gather(x, index, axis=None, dim=None):
    if isinstance(index, int):
        dim, index = index, axis
    return select(x, index, axis) if dim is None else take_along_axis(x, index, dim, False)


def coordinates(index):
    return tuple(np.moveaxis(index, -1, 0))


def gather_nd(x, index):
    found = x[coordinates(index)]
    return found if index.shape[-1] else np.broadcast_to(x, index.shape[:-1] + x.shape)


def take_along_axis(arr, indices, axis, broadcast=True):
    if not broadcast:
        corner = [slice(None if at == axis else size) for at, size in enumerate(indices.shape)]
        arr = arr[tuple(corner)]
    return np.take_along_axis(arr, indices, axis)


def index_put(x, indices, value, accumulate=False):
    (np.add.at if accumulate else np.ndarray.__setitem__)(x, tuple(indices), value)
    return x


def scatter(x, index, updates, overwrite=True):
    if index.ndim:
        index, updates = index.ravel(), updates[: len(index)]
    x[index] = 0
    return index_put(x, [index], updates, accumulate=not overwrite)


def index_add(x, index, axis, value, alpha=1):
    return index_put(x, [*[slice(None)] * axis, index], value * alpha, accumulate=True)


def index_fill(x, index, axis, value):
    return index_put(x, [*[slice(None)] * axis, index], value)


def put_along_axis(arr, indices, values, axis, reduce="assign", include_self=True, broadcast=True):
    if not arr.ndim:
        raise ValueError
    if broadcast:
        shape = [*arr.shape[:axis], indices.shape[axis], *arr.shape[axis + 1 :]]
        indices, values = np.broadcast_to(indices, shape), np.broadcast_to(values, shape)
    groups = {}
    for at in np.ndindex(indices.shape):
        target = (*at[:axis], indices[at] % arr.shape[axis], *at[axis + 1 :])
        groups.setdefault(target, [arr[target]] * include_self).append(values[at])
    combine = {
        "assign": lambda group: group[-1],
        "mean": lambda group: np.sum(group) // len(group) if exact else np.mean(group),
        **{"add": np.sum, "mul": np.prod, "multiply": np.prod, "amax": np.max, "amin": np.min},
    }[reduce]
    exact = arr.dtype.kind in "bi"
    for target, group in groups.items():
        arr[target] = combine(group)
    return arr


def put_along(reduce, *also, **options):
    return Case(
        ng.put_along_axis,
        put_along_axis,
        *(X, indices(3, 4, low=-2, below=2), X, 1),
        kwargs={"reduce": reduce},
        vary={"include_self": [True, False]},
        also=also,
        label=reduce,
        **options,
    )


def strided_slice(x, axes, starts, ends, strides=(1, 1)):
    if not x.ndim:
        raise ValueError
    index = [slice(None)] * x.ndim
    for axis, *bounds in zip(axes, starts, ends, strides, strict=True):
        index[axis] = slice(*bounds)
    return x[tuple(index)]


def nonzero(x, as_tuple=False):
    return np.nonzero(x) if as_tuple else np.argwhere(x)


def randperm(n, dtype):
    return Expectation((n,), lambda array: sorted(array) == [*range(n)] and any(np.diff(array) < 0))


SPARSE = values(3, 4, then=functools.partial(np.maximum, 0), differentiable=False)
ZEROS = fixed([[0, 2, 0, 3]] * 3, differentiable=True)

CASES = [
    Case(
        ng.gather,
        gather,
        *(CUBE, indices(5, low=-2, below=2)),
        vary={"axis": [None, 1, -1]},
        also=[
            call(X, indices(below=3)),
            call(X, indices(2, 1, below=3, dtype="int32")),
            call(X, NO_ROWS),
            call(X, 1, indices(2, 5, below=4)),
            call(X, indices(2, 2, below=3), dim=0),
        ],
        rejects=[
            bad(IndexError, X, TOO_HIGH, says="index 7 .* axis 0 of size 3"),
            bad(IndexError, X, TOO_LOW, says="index -9 "),
            bad(IndexError, values(0, 4), ROWS, says="size 0"),
            bad(TypeError, X, values(2), says="integers"),
            bad(TypeError, X, [0], says="list"),
            bad(ValueError, X, indices(2, 2, below=3), says=r"\[2, 2\]"),
            bad(ValueError, axis=3, says="axis"),
            bad(ValueError, axis=0, dim=0, says="both"),
        ],
        template=True,
    ),
    Case(ng.index_select, select, X, ROWS, vary={"axis": [0, 1]}, also=[call(X, NO_ROWS)]),
    Case(
        ng.gather_nd,
        gather_nd,
        *(CUBE, indices(5, 2, low=-2, below=2)),
        also=[
            call(CUBE, indices(3, below=2)),
            call(CUBE, indices(2, 2, 1, below=2)),
            call(X, indices(2, 0, below=1)),
        ],
        rejects=[
            bad(IndexError, X, TOO_HIGH, says="index 7 .* axis 1"),
            bad(ValueError, X, indices(3, below=2), says="at most 2"),
            bad(ValueError, X, indices(below=2), says="last axis"),
        ],
    ),
    Case(
        ng.take_along_axis,
        take_along_axis,
        *(X, indices(3, 6, low=-4, below=4), 1),
        also=[
            call(CUBE, indices(1, 2, 1, below=3), -2),
            call(values(1, 4), indices(3, 2, below=4), 1),
            call(X, indices(5, 2, below=3), 0, broadcast=False),
        ],
        rejects=[
            bad(IndexError, X, fixed([[4]], "int64"), 1, says="index 4 "),
            bad(ValueError, X, ROWS, 1, says="as many axes"),
            bad(ValueError, X, indices(2, 2, below=3), 1, says="axis 0"),
            bad(ValueError, values(), indices(below=1), 0, says="0-d"),
        ],
    ),
    Case(
        ng.masked_select,
        lambda x, mask: np.extract(*np.broadcast_arrays(mask, x)),
        *(X, mask(3, 4)),
        also=[call(values(4), mask(3, 1))],
        rejects=[bad(TypeError, X, indices(3, 4, below=2), says="bool")],
        elementwise=True,
    ),
    Case(ng.nonzero, nonzero, SPARSE, gives="int64", vary={"as_tuple": [False, True]}),
    Case(
        ng.where,
        np.where,
        SPARSE,
        gives="int64",
        label="positions",
        also=[call(mask(5))],
        rejects=[bad(ValueError, mask(), values(), says="together")],
    ),
    Case(
        ng.scatter,
        scatter,
        *(X, ROWS, values(5, 4)),
        vary={"overwrite": [True, False]},
        also=[
            call(X, indices(below=3), values(4)),
            call(X, indices(2, 1, below=3), X),
            call(X, NO_ROWS, values(0, 4)),
        ],
        rejects=[
            bad(IndexError, X, TOO_HIGH, values(2, 4), says="index 7 "),
            bad(ValueError, X, ROWS, X, says=r"\[5, 4\]"),
            bad(TypeError, fixed([1], "int64"), fixed([0], "int64"), values(1), says="float32"),
        ],
        template=True,
    ),
    Case(
        ng.scatter_nd_add,
        lambda x, index, updates: index_put(x, coordinates(index), updates, accumulate=True),
        *(CUBE, indices(6, 2, low=-2, below=2), values(6, 4)),
        also=[call(X, indices(2, below=3), values()), call(X, indices(0, 2, below=3), values(0))],
        rejects=[bad(IndexError, X, TOO_LOW, values(), says="index -9 ")],
    ),
    Case(
        ng.index_add,
        index_add,
        *(X, ROWS, 1, values(3, 5)),
        also=[call(X, ROWS, 0, values(5, 4)), call(X, NO_ROWS, 0, values(0, 4))],
        rejects=[
            bad(ValueError, X, ROWS, 0, X, says="broadcast"),
            bad(ValueError, values(), ROWS, 0, X, says="0-d"),
        ],
    ),
    Case(
        ng.index_add,
        index_add,
        X,
        ROWS,
        0,
        values(5, 4),
        kwargs={"alpha": -2},
        label="alpha",
        takes=INEXACT,
        slack=2,
        also=[call(X, NO_ROWS, 0, values(0, 4)), call(values(3), indices(below=3), 0, values())],
        skip={"other_dtypes": "the row without alpha has them"},
    ),
    Case(
        ng.index_fill,
        index_fill,
        *(X, indices(2, below=4), 1, 1),
        also=[call(X, indices(2, below=3), 0, values()), call(X, NO_ROWS, 0, 1)],
        rejects=[bad(IndexError, X, TOO_HIGH, 1, 1, says="index 7 .* axis 1")],
    ),
    Case(
        ng.index_put,
        index_put,
        *(CUBE, [indices(5, below=2), ROWS], values(5, 4)),
        vary={"accumulate": [False, True]},
        also=[
            call(X, [mask(3)], values(4)),
            call(X, [indices(below=3), indices(2, 2, below=4)], values(2)),
            call(X, [fixed(True, "bool")], values(4)),
            call(X, [NO_ROWS], values(4)),
        ],
        rejects=[bad(IndexError, X, [mask(4)], values(4), says="mask")],
    ),
    Case(
        ng.masked_fill,
        lambda x, mask, value: np.where(mask, value, x),
        *(X, mask(3, 4), X),
        also=[call(X, mask(4), 1), call(X, indices(3, 1, below=2), values())],
        elementwise=True,
    ),
    put_along(
        "assign",
        call(X, indices(2, 1, below=3), 1, 0),
        call(X, indices(2, 5, below=4), values(3, 6), 1, broadcast=False),
        rejects=[
            bad(IndexError, X, fixed([[4]], "int64"), 1, 1, says="index 4 "),
            bad(ValueError, reduce="sum", says="reduce"),
            bad(ValueError, X, indices(3, 4, below=3), values(3, 2), 1, broadcast=False),
        ],
    ),
    put_along("add", takes=ALL),
    put_along("mul", call(ZEROS, indices(3, 4, below=2), ZEROS, 1, reduce="multiply"), slack=2),
    put_along("mean"),
    put_along("amax", takes=ORDERED),
    put_along("amin", takes=ORDERED),
    Case(
        ng.slice,
        strided_slice,
        *(CUBE, [0, -1], [1, -3], [9, -1]),
        rejects=[bad(ValueError, X, [0], [0, 0], [1], says="starts")],
    ),
    Case(
        ng.strided_slice,
        strided_slice,
        *(CUBE, [2, 1], [-1, 0], [-9, 3], [-2, 2]),
        rejects=[bad(ValueError, X, [0], [0], [1], [0], says="zero")],
    ),
    Case(
        ng.randperm,
        randperm,
        *(100, DTYPE),
        takes=REAL,
        rejects=[bad(ValueError, -1, DTYPE), bad(OverflowError, 300, "uint8")],
    ),
]
