"""Short ways to make tensors, compare them, and watch the engine at work."""

import contextlib
import gc
import sys
import weakref

import numpy as np

import numbagrad as ng
from kernels_cpu.runtime.memory import allocate
from tests.ops.dtypes import in_numpy


def const(values, dtype="float32"):
    return ng.to_tensor(np.asarray(values).astype(in_numpy(dtype)))


def ids(values):
    return const(values, "int64")


def leaf(values, dtype="float32"):
    x = const(values, dtype)
    x.stop_gradient = False
    return x


def check(actual, expected, rtol=0.0, atol=0.0):
    """Exact by default. A sparse gradient counts as its whole matrix."""
    assert actual is not None
    found = actual.to_dense().numpy()
    assert found.shape == np.shape(expected)
    np.testing.assert_allclose(found.astype(complex), expected, rtol, atol)


def differences(function, point, step=1e-6):
    """The gradient of a NumPy function, by central differences."""
    slopes = np.zeros(point.shape)
    for at in np.ndindex(point.shape):
        bump = np.zeros(point.shape)
        bump[at] = step
        slopes[at] = (function(point + bump) - function(point - bump)) / (2 * step)
    return slopes


class Tap(ng.autograd.PyLayer):
    """The identity, whose backward returns ``rule(grad)``."""

    @staticmethod
    def forward(ctx, x, rule):
        ctx.rule = rule
        return x

    @staticmethod
    def backward(ctx, grad):
        return ctx.rule(grad)


def logged(x, log, entry):
    """``x``, by an op whose backward adds ``entry`` to ``log``."""
    return Tap.apply(x, lambda grad: log.append(entry) or grad)


class Memory:
    """The CPU buffers of at least ``least`` bytes that were made while it watched."""

    def __init__(self, least):
        self.least, self.made, self.peak, self.alive = least, 0, 0, weakref.WeakSet()

    @contextlib.contextmanager
    def watching(self):
        # Memoised plans hold the allocator itself, so a patch would miss their calls.
        def note(frame, event, storage):
            returns = event == "return" and frame.f_code is allocate.__code__
            if returns and frame.f_locals["nbytes"] >= self.least:
                self.alive.add(storage)
                self.made, self.peak = self.made + 1, max(self.peak, len(self.alive))

        before = sys.getprofile()
        sys.setprofile(note)
        try:
            yield self
        finally:
            sys.setprofile(before)


@contextlib.contextmanager
def no_cycle_collector():
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
