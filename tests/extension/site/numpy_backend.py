"""A whole back end in NumPy. It has the required methods of ``Device``, and no others."""

import math

import numpy as np

from numbagrad.extension import Device, interpret, new_storage


def fma(a, b, c):
    """NumPy has none. A product of floats is exact in double, and so are those of half doubles."""
    if a.dtype == np.float32:
        return a.astype(np.float64) * b + c
    (a1, a2), (b1, b2) = halves(a), halves(b)
    near = (((a1 * b1 + c) + a1 * b2) + a2 * b1) + a2 * b2
    return np.where(np.isfinite(a) & np.isfinite(b), near, a * b + c)


def halves(x):
    high = (x.view(np.int64) >> 27 << 27).view(np.float64)
    return high.astype(np.longdouble), (x - high).astype(np.longdouble)


def divide(a, b):
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def make_complex(real, imag):
    z = np.empty(np.broadcast(real, imag).shape, np.result_type(real, np.complex64))
    z.real, z.imag = real, imag
    return z


OPERATIONS = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": divide, "neg": np.negative},
    **{"lt": np.less, "le": np.less_equal, "eq": np.equal, "ne": np.not_equal},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "not": np.invert},
    **{"shl": np.left_shift, "shr": np.right_shift, "select": np.where, "fma": fma},
    **{"constant": np.asarray, "convert": np.asarray, "complex": make_complex},
}
REDUCERS = {
    "sum": np.sum,
    "mean": np.mean,
    "product": np.prod,
    "maximum": np.max,
    "minimum": np.min,
}


def evaluate(formula, arrays, numbers, index):
    def operate(name, dtype, *args):
        if name == "index":
            return index()
        if name == "bitcast":
            return args[0].view(dtype)
        if name == "constant":
            return np.array(args[0], dtype)
        function = OPERATIONS.get(name) or getattr(np, name)  # sqrt, floor, sin, real and so on
        return np.asarray(function(*args)).astype(dtype)

    scalars = [np.array(x, dtype.numpy) for x, dtype in zip(numbers, formula.scalars, strict=True)]
    return interpret(formula, operate, arrays, scalars)


def widened(x):
    """In double precision, if it is inexact."""
    return x if x.dtype.kind in "biu" else x.astype(complex if x.dtype.kind == "c" else float)


def on_arrays(*layouts):
    """Makes a kernel from a function of each operand's array, and then the scalars."""

    def view(layout, storage, offset):
        strides = [stride * layout.dtype.itemsize for stride in layout.strides]
        return np.ndarray(layout.shape, layout.dtype.numpy, storage.buffer, offset, strides)

    def make(function):
        def kernel(*given):
            with np.errstate(all="ignore"):
                function(*map(view, layouts, given[::2], given[1::2]), *given[2 * len(layouts) :])

        return kernel

    return make


class NumpyDevice(Device):
    def allocate(self, nbytes):
        return new_storage(np.full(nbytes, 0xFF, np.uint8))  # nan, to show a read before a write

    def upload(self, array):
        return new_storage(np.frombuffer(bytearray(array.tobytes()), np.uint8))

    def download(self, storage, offset, array):
        array[...] = np.ndarray(array.shape, array.dtype, storage.buffer, offset)

    def plan_map(self, formula, outputs, inputs):
        first, count, arrays = outputs[0], len(outputs), len(outputs) + len(inputs)

        def index():
            return np.arange(math.prod(first.shape)).reshape(first.shape)

        @on_arrays(*outputs, *inputs)
        def kernel(*given):
            results = evaluate(formula, given[count:arrays], given[arrays:], index)
            # An output may be an input too, so all are computed before any is written.
            for target, result in zip(given, [x.copy() for x in results], strict=False):
                target[...] = result

        return kernel

    def plan_reduce(self, formula, reducer, output, inputs, axes):
        shape = inputs[0].shape

        @on_arrays(output, *inputs)
        def kernel(target, *given):
            arrays, numbers = given[: len(inputs)], given[len(inputs) :]
            [values] = evaluate(formula, arrays, numbers, lambda: np.indices(shape)[axes[0]])
            totals = REDUCERS[reducer.name](widened(np.broadcast_to(values, shape)), tuple(axes))
            if reducer.name == "mean" and values.dtype.kind in "biu":
                totals = np.trunc(totals)
            target[...] = np.reshape(totals, target.shape)

        return kernel

    def plan_matmul(self, output, a, b, bias):
        @on_arrays(output, a, b, *[bias] * (bias is not None))
        def kernel(target, a, b, *bias):
            target[...] = sum(map(widened, bias), widened(a) @ widened(b))

        return kernel

    def plan_gather(self, output, source, rows):
        @on_arrays(output, source, rows)
        def kernel(target, source, rows):
            valid = (rows >= 0) & (rows < len(source))
            target[~valid], target[valid] = 0, source[rows[valid]]

        return kernel

    def plan_scatter(self, target, values, rows, add):
        @on_arrays(target, values, rows, rows)
        def kernel(target, values, rows, order):
            valid = (rows >= 0) & (rows < len(target)) & (order >= 0) & (order < len(values))
            rows, values = rows[valid], values[order[valid]]
            if add:
                totals = widened(target)
                np.add.at(totals, rows, widened(values))
                values = totals[rows]
            target[rows] = values

        return kernel

    def plan_sort(self, keys, bound):
        @on_arrays(keys, keys, keys)
        def kernel(ordered, order, keys):
            order[...] = np.argsort(keys, kind="stable")
            ordered[...] = keys[order]

        return kernel

    def plan_scan(self, counts):
        def kernel(totals, totals_offset, storage, offset):
            values = np.ndarray(counts.shape, counts.dtype.numpy, storage.buffer, offset)
            np.ndarray(counts.shape, np.int64, totals.buffer, totals_offset)[...] = values.cumsum()

        return kernel
