import warnings

import numpy as np

import numbagrad as ng
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS, ORDERED, accumulated, inexact, same
from tests.ops.inputs import values

X = values(2, 3, 4)
OVER = {"axis": [None, 1, -1], "keepdim": [False, True]}
METHODS = ["lower", "higher", "nearest", "midpoint"]
MORE = {"other_dtypes": "it takes integers too, but they hold no nan"}


def _with_holes(x):
    return np.where(np.arange(x.size).reshape(x.shape) % 5 == 1, np.nan, x)


HOLES = values(2, 3, 4, then=_with_holes)


def reducing(function):
    def reference(x, *args, axis=None, keepdim=False, **options):
        if "interpolation" in options:
            options["method"] = options.pop("interpolation")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            return function(x, *args, axis=axis, keepdims=keepdim, **options)

    return reference


def lower_median(x, axis, keepdim, mode):
    rank = (x.shape[axis] - 1) // 2
    both = np.sort(x, axis), np.argsort(x, axis, kind="stable")
    return [each.take([rank] if keepdim else rank, axis) for each in both]


def quantile(op, function, x, takes):
    also = [call(axis=(2, 0)), call(x, [0, 0.4, 1], axis=2, keepdim=True)]
    also += [call(axis=2, interpolation=method) for method in METHODS]
    rejects = [bad(ValueError, x, 1.5, says="0 to 1"), bad(ValueError, interpolation="cubic")]
    options = {"vary": OVER, "also": also, "rejects": rejects, "takes": takes, "gives": inexact}
    skip = {"empty": "NumPy refuses what median takes"}
    return Case(op, reducing(function), x, 0.3, skip=skip, **options)


def reduce_as(x, target):
    x = x.sum(tuple(range(x.ndim - target.ndim)))
    return x.sum(tuple(at for at, n in enumerate(target.shape) if n == 1), keepdims=True)


CASES = [
    Case(ng.nansum, reducing(np.nansum), X, gives=accumulated, vary=OVER),
    Case(ng.nanmean, reducing(np.nanmean), X, gives=inexact, vary=OVER),
    Case(
        ng.reduce_as,
        reduce_as,
        X,
        values(3, 1),
        gives=accumulated,
        also=[call(X, X), call(X, values())],
        rejects=[bad(ValueError, X, values(3), says="broadcast")],
    ),
    Case(
        ng.median,
        reducing(np.median),
        X,
        takes=ORDERED,
        gives=lambda dtype: dtype if dtype == "float64" else "float32",
        vary=OVER,
        rejects=[bad(ValueError, mode="max")],
    ),
    Case(
        ng.median,
        lower_median,
        X,
        kwargs={"mode": "min"},
        takes=ORDERED,
        gives=[same, "int64"],
        vary={"axis": [1, -1], "keepdim": [False, True]},
        label="min",
    ),
    quantile(ng.quantile, np.quantile, X, ORDERED),
    *(
        Case(op, reducing(reference), HOLES, takes=FLOATS, vary=OVER, label="holes", skip=MORE)
        for op, reference in [
            (ng.nansum, np.nansum),
            (ng.nanmean, np.nanmean),
            (ng.nanmedian, np.nanmedian),
        ]
    ),
    Case(
        ng.nanquantile,
        reducing(np.nanquantile),
        HOLES,
        [0.2, 0.9],
        takes=FLOATS,
        vary=OVER,
        skip={**MORE, "empty": "NumPy drops the axis of q"},
    ),
]
