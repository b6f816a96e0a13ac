import itertools

import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import INTEGERS, ORDERED, inexact, same
from tests.ops.inputs import fixed, indices, values

SPARSE = values(4, 3, 2, low=-1, high=1, then=lambda x: x * (x.real > 0))
REPEATS = fixed([[2, 0, 2, 2], [1, 1, 1, 1], [2, 0, 2, 2], [2, 0, 2, 2], [2, 0, 1, 1]])
STEPS = fixed([0, 1, 1, 1, 2])
POINTS = fixed([[0, 1], [3, 2], [1, 1], [4, 0], [0, 1], [2, 5]])


def ascending(*shape):
    return values(*shape, low=0, then=lambda x: np.sort(x, -1) if x.ndim else x)


def searchsorted(sequence, x, right=False, side=None, sorter=None):
    if sequence.ndim > 1:
        return np.array([searchsorted(*pair, right) for pair in zip(sequence, x, strict=True)])
    return np.searchsorted(sequence, x, side or ("right" if right else "left"), sorter)


def unique(x, *flags, axis=None):
    found = np.unique(x, *flags, axis=axis)
    return [found[0], *(each.ravel() for each in found[1:])] if any(flags) else found


def unique_consecutive(x, inverse=False, counts=False, axis=None):
    slices = x.ravel() if axis is None else np.moveaxis(x, axis, 0)
    lengths = np.array([len([*run]) for _, run in itertools.groupby(slices.tolist())], int)
    found = x.take(np.cumsum(lengths) - lengths, axis)
    return [found, np.repeat(np.arange(len(lengths)), lengths), lengths] if counts else found


def histogram(x, bins, min=0, max=0, weight=None, density=False):
    return np.histogram(x * 1.0, bins, (min, max) if max else None, density, weight)[0]


def histogramdd(x, bins, ranges=None, **options):
    return np.histogramdd(x, bins, ranges and np.reshape(ranges, (-1, 2)), **options)


CASES = [
    Case(ng.argwhere, np.argwhere, SPARSE, gives="int64"),
    Case(
        ng.count_nonzero,
        lambda x, axis, keepdim: np.count_nonzero(x, axis, keepdims=keepdim),
        SPARSE,
        gives="int64",
        vary={"axis": [None, 1, (0, 2)], "keepdim": [False, True]},
    ),
    Case(
        ng.searchsorted,
        searchsorted,
        ascending(7),
        values(2, 5, low=0),
        takes=ORDERED,
        gives="int64",
        also=[
            call(STEPS, REPEATS),
            call(STEPS, REPEATS, side="right"),
            call(ascending(2, 4), values(2, 5, low=0), right=True),
            call(fixed([2, 0, 1]), REPEATS, sorter=fixed([1, 2, 0], "int64")),
        ],
        rejects=[
            bad(ValueError, REPEATS, STEPS, says="all but the last axis"),
            bad(ValueError, side="left", right=True, says="contradicts"),
        ],
    ),
    Case(
        ng.bucketize,
        lambda x, edges, right: searchsorted(edges, x, right),
        values(2, 5, low=0),
        STEPS,
        takes=ORDERED,
        gives="int64",
        vary={"right": [False, True]},
        rejects=[bad(ValueError, STEPS, REPEATS, says="vector")],
    ),
    Case(
        ng.isin,
        np.isin,
        REPEATS,
        fixed([[5, 1], [0, 1]]),
        takes=ORDERED,
        gives="bool",
        vary={"invert": [False, True]},
        also=[call(REPEATS, values(0))],
    ),
    Case(
        ng.unique,
        unique,
        values(2, 3),
        takes=ORDERED,
        gives=[same, "int64", "int64", "int64"],
        also=[
            *(call(REPEATS, True, True, True, axis=axis) for axis in (None, 0, -1)),
            call(values(3, 2), False, False, True, axis=0),
        ],
        rejects=[bad(TypeError, dtype="float32")],
    ),
    Case(
        ng.unique_consecutive,
        unique_consecutive,
        values(2, 3),
        gives=[same, "int64", "int64"],
        also=[call(REPEATS, True, True, axis=axis) for axis in (None, 0, -1)],
    ),
    Case(
        ng.bincount,
        np.bincount,
        values(9, low=0, high=5),
        takes=INTEGERS,
        gives="int64",
        vary={"minlength": [0, 8]},
        rejects=[bad(ValueError, fixed([1, -1]), says="negative"), bad(ValueError, REPEATS)],
    ),
    Case(
        ng.bincount,
        lambda x, weights: np.bincount(x, weights).astype(float),
        indices(6, below=4),
        values(6),
        takes=ORDERED,
        gives=lambda dtype: "float32" if "float" in dtype and dtype != "float64" else "float64",
        rejects=[bad(ValueError, indices(6, below=4), values(5), says="shape")],
        label="weights",
    ),
    Case(
        ng.histogram,
        histogram,
        POINTS,
        5,
        takes=ORDERED,
        gives="int64",
        also=[call(POINTS, 2, 1, 4), call(values(9), 3, -1, 2)],
        rejects=[bad(ValueError, POINTS, 0), bad(ValueError, POINTS, 2, 3, 1, says="ascending")],
    ),
    Case(
        ng.histogram,
        histogram,
        fixed([0, 3, 1, 4, 0, 2]),
        3,
        kwargs={"weight": values(6, low=1, dtype="float32")},
        takes=ORDERED,
        gives="float32",
        vary={"density": [False, True]},
        skip={"zero_dim": "the weights must fit", "empty": "the weights must fit"},
        label="weights",
    ),
    Case(
        ng.histogram_bin_edges,
        lambda x, bins, *span: np.histogram_bin_edges(x * 1.0, bins, span or None),
        POINTS,
        4,
        takes=ORDERED,
        gives=lambda dtype: dtype if dtype == "float64" else "float32",
        also=[call(POINTS, 3, -1, 2), call(fixed([1, 1]), 2)],
    ),
    Case(
        ng.histogramdd,
        histogramdd,
        POINTS,
        2,
        takes=ORDERED,
        gives=inexact,
        also=[
            call(POINTS, [3, 2], [0, 3, 0, 4], density=True),
            call(POINTS, 2, weights=values(6, low=1)),
            call(POINTS, (fixed([0, 1, 3], "float32"), fixed([1, 2, 3, 5], "float32"))),
        ],
        rejects=[bad(ValueError, POINTS, [2]), bad(ValueError, POINTS, ([1, 0], [0, 1]))],
    ),
]
