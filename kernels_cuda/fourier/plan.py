"""Plans a plain Fourier transform as Stockham's stages, which need no reordering."""

from __future__ import annotations

import functools
import math

import numpy as np

from kernels_cuda.codegen.geometry import BLOCK, Axis, axis_words, padded
from kernels_cuda.driver.binding import bind
from kernels_cuda.driver.context import Context
from kernels_cuda.driver.launch import load
from kernels_cuda.driver.recipe import Recipe
from numbagrad.backend import dtypes
from numbagrad.backend.chain import Chain
from numbagrad.backend.device import Device, Kernel, Storage
from numbagrad.backend.dtypes import DType
from numbagrad.backend.fourier import Fourier, prime_factors, radices
from numbagrad.backend.layout import Layout, byte_strides, ceil_div, merge_axes
from numbagrad.backend.memo import memoised_table
from numbagrad.backend.roots import roots
from numbagrad.backend.seam import Signature

_LARGEST_RADIX = 61  # each output is a sum of so many terms
_RANKS = (5, 9)
_FINE_BITS = 14  # a higher power of the root is a product from two tables


def fourier_recipe(dtype: DType, rank: int = _RANKS[0]) -> Recipe:
    return Recipe("kernels_cuda.fourier.jit", "stage", (dtypes.real_part(dtype), rank))


def plan_fourier(context: Context, fourier: Fourier) -> Kernel | None:
    primes = prime_factors(fourier.length, _LARGEST_RADIX)
    if primes is None or not fourier.is_plain or fourier.in_place:
        return None
    factors, chain = radices(primes) or [1], Chain(fourier.target, fourier.source)
    source, done = chain.source, 1
    for left, radix in zip(reversed(range(len(factors))), factors, strict=True):
        target = chain.temporary(fourier.target.dense()) if left else chain.target
        scale = 1.0 if left else fourier.scale
        stage = fourier._replace(target=target.layout, source=source.layout, scale=scale)
        chain.launch(_plan_stage(context, stage, radix, done), target, source)
        source, done = target, done * radix
    return chain.kernel()


def _plan_stage(context: Context, stage: Fourier, radix: int, done: int) -> Kernel:
    """Joins the spectra of ``radix`` interleaved signals, of ``done`` bins each, into one.

    Bin ``k`` of signal ``s`` lies at ``k * signals + s``. A thread's coordinates are its output,
    its first input, and the power of the root by which its terms advance.
    """
    target, source, length = stage[:3]
    (*target_steps, out), (*source_steps, into) = byte_strides(target), byte_strides(source)
    signals = length // (radix * done)
    sizes, strides = merge_axes(target.shape[:-1], [target_steps, source_steps])
    axes = [
        Axis(signals, [out, into, 0]),
        Axis(done, [signals * out, signals * radix * into, signals]),
        Axis(radix, [done * signals * out, 0, done * signals]),
        *(Axis(size, [*steps, 0]) for size, *steps in zip(sizes, *strides, strict=True)),
    ]
    axes = padded(sorted(axes, key=lambda axis: abs(axis.strides[0])), _RANKS)
    outputs = math.prod(axis.size for axis in axes)
    constants = [outputs, length, radix, _FINE_BITS, signals * into, *axis_words(axes)]
    function = load(context, fourier_recipe(source.dtype, len(axes)))
    launch = function.launcher(ceil_div(outputs, BLOCK), BLOCK, constants)
    layout, table = _roots(source.device, source.dtype, length, stage.inverse)
    signature = Signature("fourier", [layout, target, source], written=(1,))
    return functools.partial(bind(functools.partial(launch, stage.scale), signature), table, 0)


@memoised_table
def _roots(device: Device, dtype: DType, length: int, inverse: bool) -> tuple[Layout, Storage]:
    fine = 1 << _FINE_BITS
    powers = np.append(np.arange(min(length, fine)), np.arange(0, length, fine))
    table = roots(length, -powers if inverse else powers, dtype.numpy)
    return Layout(device, dtype, table.shape), device.upload(table)
