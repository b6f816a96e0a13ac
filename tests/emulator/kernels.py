"""Builders of sample kernels, for the tests of the emulator and of the host layer."""

import math

import numpy as np
from numba import cuda
from numba.cuda import libdevice, types

from kernels_cuda.codegen.pointers import pointer_to

int64, float32, float64 = types.int64, types.float32, types.float64

_FUNCTIONS = {
    "sin": lambda x, y: math.sin(x),
    "cos": lambda x, y: math.cos(x),
    "tan": lambda x, y: math.tan(x),
    "exp": lambda x, y: math.exp(x),
    "log": lambda x, y: math.log(x),
    "tanh": lambda x, y: math.tanh(x),
    "sqrt": lambda x, y: math.sqrt(x),
    "floor": lambda x, y: libdevice.floor(x),
    "fmod": lambda x, y: math.fmod(x, y),
    "arctan2": lambda x, y: math.atan2(x, y),
    "power": lambda x, y: math.pow(x, y),
    "copysign": lambda x, y: math.copysign(x, y),
    "divide": lambda x, y: x / y,
    "multiply": lambda x, y: x * y,
    "floor_divide": lambda x, y: x // y,
    "remainder": lambda x, y: x % y,
    "maximum": lambda x, y: max(x, y),
    "square_minus": lambda x, y: x * x - y,
    "fused_square_minus": lambda x, y: cuda.fma(x, x, -y),
}


def pointwise(name, dtype):
    """``out = function(x, y)``, in a grid-stride loop."""
    function, element = cuda.jit(_FUNCTIONS[name], device=True), getattr(types, dtype)

    @cuda.jit(launch_bounds=256)
    def kernel(out, x, y, count):
        for i in range(cuda.grid(1), count, cuda.gridsize(1)):
            value = function(pointer_to(element, x)[i], pointer_to(element, y)[i])
            pointer_to(element, out)[i] = value

    return kernel, (int64,) * 4


def echo():
    """Writes out its arguments."""

    @cuda.jit
    def kernel(out, number, triple, nothing, last):
        pointer_to(float64, out)[0] = number
        for i in range(3):
            pointer_to(int64, out)[1 + i] = triple[i]
        pointer_to(int64, out)[4] = last

    return kernel, (int64, float64, types.UniTuple(int64, 3), types.Tuple(()), int64)


def block_sums(with_barrier):
    """The sum of each 128 values, by shuffles and then through shared memory."""

    @cuda.jit
    def kernel(out, values):
        partial = cuda.shared.array(4, float32)
        thread = cuda.threadIdx.x
        total = pointer_to(float32, values)[cuda.grid(1)]
        for step in (16, 8, 4, 2, 1):
            total += cuda.shfl_down_sync(0xFFFFFFFF, total, step)
        if thread % 32 == 0:
            partial[thread // 32] = total
        if with_barrier:
            cuda.syncthreads()
        if thread == 127:
            total = partial[0] + partial[1] + partial[2] + partial[3]
            pointer_to(float32, out)[cuda.blockIdx.x] = total

    return kernel, (int64, int64)


def lookup():
    """Replaces ``i`` by ``i * i + 1``, through a constant table and a local array."""
    squares = np.arange(64) ** 2

    @cuda.jit
    def kernel(indices, count):
        table = cuda.const.array_like(squares)
        scratch = cuda.local.array(64, int64)
        for i in range(count):
            scratch[i] = table[i] + 1
        cells = pointer_to(int64, indices)
        cells[cuda.grid(1)] = scratch[cells[cuda.grid(1)]]

    return kernel, (int64, int64)


def positions():
    """Writes each thread's position in a grid of three axes, as three decimal pairs."""

    @cuda.jit
    def kernel(out):
        x, y, z = cuda.grid(3)
        width, height, _ = cuda.gridsize(3)
        pointer_to(int64, out)[(z * height + y) * width + x] = 10000 * z + 100 * y + x

    return kernel, (int64,)


def narrow_parameter():
    @cuda.jit
    def kernel(out, value):
        pointer_to(float32, out)[0] = value

    return kernel, (int64, float32)
