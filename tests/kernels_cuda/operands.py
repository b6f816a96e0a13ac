"""Running a device's kernels on NumPy arrays, with their strides and their alignment."""

import numpy as np

from numbagrad.backend import dtypes
from numbagrad.backend.layout import Layout


def sample(shape, dtype, seed=0):
    """Small integers, whose sums and products are exact in any order."""
    real, imaginary = np.random.default_rng([seed, *shape]).integers(-3, 4, (2, *shape))
    values = real + 1j * imaginary if dtype.kind is dtypes.Kind.COMPLEX else real
    return np.array(values > 1 if dtype is dtypes.bool_ else values).astype(dtype.numpy)


def noise(shape, dtype=dtypes.float32, seed=0):
    """Values whose sums depend on their order."""
    return np.array(np.random.default_rng([seed, *shape]).normal(size=shape), dtype.numpy)


def shifted(array):
    """A copy that starts one element into its memory."""
    return np.concatenate([array.ravel()[:1], array.ravel()])[1:].reshape(array.shape)


class Mirror:
    """Views of arrays on a device. Those that share memory here share it there."""

    def __init__(self, device, *views):
        self.layouts, self.arguments = [], []
        self._device, self._storages = device, {}
        for view in views:
            owner = view
            while owner.base is not None:
                owner = owner.base
            memory = owner.ravel("K")
            if id(owner) not in self._storages:
                self._storages[id(owner)] = device.upload(memory), memory
            strides = tuple(stride // view.itemsize for stride in view.strides)
            self.layouts.append(
                Layout(device, dtypes.BY_NAME[view.dtype.name], view.shape, strides)
            )
            self.arguments += self._storages[id(owner)][0], view.ctypes.data - owner.ctypes.data

    def run(self, kernel, *scalars):
        """Call the kernel, and bring all the memory back."""
        kernel(*self.arguments, *scalars)
        for storage, memory in self._storages.values():
            self._device.download(storage, 0, memory)


def run_map(device, formula, inputs, *scalars, outputs=None):
    if outputs is None:
        outputs = [np.empty(inputs[0].shape, value.dtype.numpy) for value in formula.outputs]
    mirror, count = Mirror(device, *outputs, *inputs), len(outputs)
    mirror.run(device.plan_map(formula, mirror.layouts[:count], mirror.layouts[count:]), *scalars)
    return outputs


def run_reduce(device, formula, reducer, inputs, axes, *scalars):
    shape = [n for axis, n in enumerate(inputs[0].shape) if axis not in axes]
    output = np.empty(shape, formula.outputs[0].dtype.numpy)
    mirror = Mirror(device, output, *inputs)
    kernel = device.plan_reduce(formula, reducer, mirror.layouts[0], mirror.layouts[1:], axes)
    mirror.run(kernel, *scalars)
    return output


def run_matmul(device, a, b, bias=None):
    output = np.empty((*a.shape[:-1], b.shape[-1]), a.dtype)
    mirror = Mirror(device, output, a, b, *([] if bias is None else [bias]))
    mirror.run(device.plan_matmul(*[*mirror.layouts, None][:4]))
    return output


def assert_same_bits(actual, expected):
    """Any NaN counts as any other: machines differ in the payloads that they make."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(actual != actual, expected != expected)
    numbers = (x[x == x].view("uint8") for x in (actual, expected))
    np.testing.assert_array_equal(*numbers)
