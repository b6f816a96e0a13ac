"""One call of one row, with numbers drawn for it, and the checks that can be made on it."""

import contextlib
import re
import zlib

import numpy as np

import numbagrad as ng
from tests.ops import layouts
from tests.ops.dtypes import COMPLEX, INEXACT, in_numpy, widest
from tests.ops.expectations import as_array, assert_close, assert_matches, value_tolerance

STEP = 1e-5
DIFFERENCE_ERROR = 2e-9  # what rounding leaves of a finite difference with that step


def slope(function):
    """The derivative at 0, by a fourth-order central difference."""
    near, far = (function(h) - function(-h) for h in (STEP, 2 * STEP))
    return (8 * near - far) / (12 * STEP)


def inner(left, right):
    """The real inner product of two lists of arrays."""
    return sum(np.vdot(a, b).real for a, b in zip(left, right, strict=True))


def as_list(result):
    if not isinstance(result, list | tuple):
        return [result]
    return [leaf for part in result for leaf in as_list(part)]


class Trial:
    """As a context manager, it adds the call to the report of a failure."""

    def __init__(self, case, call, dtype, layout=layouts.contiguous, op=None, in_place=None):
        self.case, self.call, self.dtype, self.layout = case, call, dtype, layout
        self.op, self.in_place = op or case.op, case.in_place if in_place is None else in_place
        self.rng = np.random.default_rng(zlib.crc32(case.id.encode()))
        self.arrays = [self._draw(x) for x in call.inputs]
        self.tracked = [
            at
            for at, x in enumerate(call.inputs)
            if x.differentiable and (x.dtype or dtype) in INEXACT
        ]

    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        if error is not None:
            call, layout = self.call, self.layout.__name__
            error.add_note(f"{self.case.id}: {call.args} {call.kwargs}, {self.dtype}, {layout}")

    def _draw(self, x):
        dtype = x.dtype or self.dtype
        return np.asarray(x.draw(self.rng, x.shape, dtype)).astype(in_numpy(dtype))

    def _noise(self, shape, dtype):
        real, imaginary = self.rng.uniform(-1, 1, (2, *shape))
        return np.asarray(real + 1j * imaginary if dtype in COMPLEX else real, in_numpy(dtype))

    def tensors(self, arrays=None, track=False):
        tensors = [self.layout(np.asarray(x)) for x in (self.arrays if arrays is None else arrays)]
        for at in self.tracked if track else ():
            tensors[at].stop_gradient = False
        return tensors

    def run(self, tensors):
        """The op's outputs, as a list."""
        if self.in_place and not tensors[0].stop_gradient:  # a leaf cannot be written to
            tensors = [tensors[0].clone(), *tensors[1:]]
        args, kwargs = self.call.filled(tensors, self.dtype)
        result = self.op(*args, **kwargs)
        if self.in_place:
            assert result is None or result is tensors[0], "an in-place op returns its target"
            return [tensors[0]]
        return as_list(result)

    def widened(self):
        to_floats = self.dtype not in INEXACT and self.case.gives(self.dtype) in INEXACT
        return [
            array.astype(float if to_floats and not x.dtype else widest(array.dtype.name))
            for x, array in zip(self.call.inputs, self.arrays, strict=True)
        ]

    def expected(self, arrays=None):
        copies = [np.array(x) for x in (self.widened() if arrays is None else arrays)]
        args, kwargs = self.call.filled(copies, self.dtype)
        with np.errstate(all="ignore"):
            return as_list(self.case.reference(*args, **kwargs))

    def check_value(self):
        tensors = self.tensors()
        outputs, expected = self.run(tensors), self.expected()
        assert len(outputs) == len(expected), f"{len(outputs)} outputs, not {len(expected)}"
        for at, (output, due) in enumerate(zip(outputs, expected, strict=True)):
            dtype = self.case.gives(self.dtype, at)
            assert_matches(output, due, dtype, value_tolerance(dtype) * self.case.slack)
            assert output.stop_gradient, "a result of constants tracks gradients"
        self._assert_unchanged(tensors[self.in_place :], self.arrays[self.in_place :])
        return outputs

    @staticmethod
    def _assert_unchanged(tensors, arrays):
        for tensor, array in zip(tensors, arrays, strict=True):
            assert tensor.numpy().tobytes() == array.tobytes(), "an input was changed"

    def _forward(self, arrays=None):
        """The leaves, and by position the outputs that can have a gradient."""
        tensors = self.tensors(arrays, track=True)
        outputs = {at: y for at, y in enumerate(self.run(tensors)) if y.dtype.name in INEXACT}
        return [tensors[at] for at in self.tracked], outputs

    def check_gradient(self):
        """Element by element, against finite differences of the reference in double precision."""
        if not self.tracked:
            return
        leaves, outputs = self._forward()
        if not self.case.gradient:
            assert all(y.stop_gradient for y in outputs.values()), "the result tracks gradients"
            return
        if not outputs:
            return
        weights = [self._noise(y.shape, y.dtype.name) for y in outputs.values()]
        upstream = [self.layout(weight) for weight in weights]
        grads = ng.grad(list(outputs.values()), leaves, upstream, allow_unused=True)
        self._assert_unchanged(upstream + leaves, weights + [self.arrays[i] for i in self.tracked])

        wide = [weight.astype(widest(weight.dtype.name)) for weight in weights]
        coarsest = max(value_tolerance(x.dtype.name) for x in [*leaves, *upstream])
        tolerance = max(4 * coarsest, DIFFERENCE_ERROR) * self.case.slack
        for at, leaf, grad in zip(self.tracked, leaves, grads, strict=True):
            due = self._differences(at, dict(zip(outputs, wide, strict=True)))
            if grad is None:
                assert not due.any(), f"input {at} got no gradient"
            else:
                assert grad.place == leaf.place
                assert_matches(grad, due, leaf.dtype.name, tolerance)

    def _differences(self, at, weights):
        arrays = self.widened()
        x, grad = arrays[at], np.zeros_like(arrays[at])
        for position in np.ndindex(x.shape):
            for unit in (1, 1j) if np.iscomplexobj(x) else (1,):

                def loss(step, position=position, unit=unit):
                    arrays[at] = x.copy()
                    arrays[at][position] += step * unit
                    outputs = self.expected(arrays)
                    return inner(weights.values(), [outputs[index] for index in weights])

                grad[position] += slope(loss) * unit
        return grad

    def check_second_gradient(self):
        """Along a random direction in each input and upstream, against differences of the first."""
        if not self.tracked:
            return
        leaves, outputs = self._forward()
        if not outputs:
            return
        weights = [self._noise(y.shape, y.dtype.name) for y in outputs.values()]
        probes = [self._noise(x.shape, x.dtype.name) for x in leaves]
        upstream = [ng.to_tensor(weight, stop_gradient=False) for weight in weights]
        grads = ng.grad([*outputs.values()], leaves, upstream, create_graph=True, allow_unused=True)
        # Two inputs may share one gradient tensor, so each is weighted on its own.
        terms = [g.clone() for g in grads if g is not None]
        given = [ng.to_tensor(p) for p, g in zip(probes, grads, strict=True) if g is not None]
        variables = leaves + upstream
        seconds = (
            ng.grad(terms, variables, given, allow_unused=True)
            if terms
            else [None] * len(variables)
        )

        def probed(point):
            arrays = list(self.arrays)
            for at, array in zip(self.tracked, point, strict=False):
                arrays[at] = array
            moved, results = self._forward(arrays)
            weights = [ng.to_tensor(weight) for weight in point[len(moved) :]]
            firsts = ng.grad([*results.values()], moved, weights, allow_unused=True)
            pairs = [(p, as_array(g)) for p, g in zip(probes, firsts, strict=True) if g is not None]
            return sum(np.vdot(probe, first).real for probe, first in pairs)

        point = [self.arrays[at] for at in self.tracked] + weights
        for at, (x, second) in enumerate(zip(point, seconds, strict=True)):
            way = self._noise(x.shape, x.dtype.name)
            due = slope(
                lambda h, at=at, x=x, way=way: probed([*point[:at], x + h * way, *point[at + 1 :]])
            )
            found = 0 if second is None else inner([way], [as_array(second)])
            assert_close(found, due, 10 * DIFFERENCE_ERROR * self.case.slack)

    @contextlib.contextmanager
    def refusal(self, errors, says=""):
        """The block must raise one of ``errors``, with a message that names the op."""
        try:
            yield
        except errors as error:
            message = str(error)
        else:
            raise AssertionError(f"did not raise {errors}")
        assert message.startswith(f"{self.case.name}: "), f"{message!r} does not name the op"
        assert re.search(says, message), f"{message!r} does not say {says!r}"

    def check_refused(self, errors, says=""):
        tensors = self.tensors()
        with self.refusal(errors, says):
            self.run(tensors)
        self._assert_unchanged(tensors, self.arrays)
