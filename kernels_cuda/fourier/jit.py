"""One stage of a Fourier transform. A thread sums the terms of one output."""

from __future__ import annotations

from typing import Any

from numba import cuda
from numba.cuda import types

from kernels_cuda.codegen.native import Native, axes_type, kernel, locate, words
from kernels_cuda.codegen.pointers import pointer_to
from numbagrad.backend.dtypes import DType


def stage(dtype: DType, rank: int) -> tuple[Any, list[Any]]:
    """Parts move singly, since pairs of real samples are not aligned as a complex number is."""
    real = getattr(types, dtype.name)

    def add_up(scale: float, addresses: Native, job: Native, axes: Native) -> None:
        (table, target, source), (outputs, length, radix, fine_bits, stride) = addresses, job
        number = cuda.grid(1)
        if number >= outputs:
            return
        target, source, advance = locate((target, source, 0), axes, number)
        roots, term, power = pointer_to(real, table), pointer_to(real, source), 0
        re, im = term[0], term[1]
        for t in range(1, radix):
            term, power = pointer_to(real, source + t * stride), power + advance
            if power >= length:
                power -= length
            coarse, fine = power >> fine_bits, power & (1 << fine_bits) - 1
            cos, sin = roots[2 * fine], roots[2 * fine + 1]
            if coarse:
                at = 2 * (coarse + (1 << fine_bits))
                a, b = roots[at], roots[at + 1]
                cos, sin = a * cos - b * sin, a * sin + b * cos
            a, b = term[0], term[1]
            re, im = re + (a * cos - b * sin), im + (a * sin + b * cos)
        output = pointer_to(real, target)
        output[0], output[1] = re * real(scale), im * real(scale)

    return kernel(add_up), [types.float64, words(3), words(5), axes_type(rank, 3)]
