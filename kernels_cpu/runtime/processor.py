"""The processor that kernels are compiled for."""

from __future__ import annotations

import functools
import os

from llvmlite import binding


@functools.cache
def cpu_features() -> frozenset[str]:
    """The instruction sets that Numba compiles for."""
    listed = os.environ.get("NUMBA_CPU_FEATURES")
    if listed is None and os.environ.get("NUMBA_CPU_NAME") != "generic":
        try:
            listed = binding.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM cannot tell on some systems
            listed = ""
    features = {name[1:] for name in (listed or "").split(",") if name.startswith("+")}
    if os.environ.get("NUMBA_ENABLE_AVX") == "0":
        features = {name for name in features if not name.startswith(("avx", "f16c", "fma"))}
    return frozenset(features)


def register_bytes() -> int:
    """The width of the vectors that kernels size their registers for."""
    return 64 if "avx512f" in cpu_features() else 32


def cpu_name() -> str:
    """The processor that Numba compiles for."""
    return os.environ.get("NUMBA_CPU_NAME") or str(binding.get_host_cpu_name())


def converts_float16() -> bool:
    """Whether the CPU has instructions for that."""
    return "f16c" in cpu_features() or binding.get_process_triple().startswith(("aarch64", "arm64"))
