"""The parts that this CPU's matrix products are put together from."""

from __future__ import annotations

from kernels_cpu.runtime.loader import kernel_address
from kernels_cpu.runtime.processor import cpu_features, register_bytes
from numbagrad.backend.dtypes import DType, bfloat16
from numbagrad.backend.layout import Layout, byte_strides


def tile_bytes() -> int:
    """The width of the register tile: 12 AVX2 registers, or 24 of AVX-512 or NEON."""
    return 256 if "avx512f" in cpu_features() else 64


def multiplies_pairs(dtype: DType) -> bool:
    """Whether one instruction takes two steps of a chain."""
    return dtype is bfloat16 and "avx512bf16" in cpu_features()


def converter(source: DType, target: DType) -> int:
    return kernel_address("matmul.packing_jit", "build_copy", source, target, register_bytes())


def multiplier(dtype: DType, words: str = "single") -> int:
    return kernel_address("matmul.tiles_jit", "build", dtype, words, tile_bytes())


def panel_packer(dtype: DType, transposed: bool, pairs: bool = False) -> int:
    options = dtype, pairs, transposed, tile_bytes(), register_bytes()
    return kernel_address("matmul.packing_jit", "build_b", *options)


def bias_strides(bias: Layout | None, output: Layout) -> list[int]:
    """Down and across a matrix of the output."""
    return [0, 0] if bias is None else byte_strides(bias.broadcast_to(output.shape[-2:]))
