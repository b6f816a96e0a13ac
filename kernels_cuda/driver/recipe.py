"""Names for kernels, by which they are found on disk without importing a compiler."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import importlib.metadata
import os
import re
from collections.abc import Hashable

from kernels_cuda.driver.binary import Binary
from kernels_cuda.driver.context import INSTALL_HINT, CudaUnavailableError
from numbagrad.backend.cache import source_digest
from numbagrad.backend.fetching import Fetch

_TOOLCHAIN = "kernels_cuda.driver.toolchain"
_DEFAULT_REPR = re.compile(r" at 0x[0-9a-fA-F]+>")


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How to make a kernel: ``module.builder(*arguments)`` gives it, and its parameters' types.

    The ``repr`` of the arguments is part of the cache key, so it must say all that the builder
    reads from them, and be the same in every process.
    """

    module: str
    builder: str
    arguments: tuple[Hashable, ...] = ()

    def binary(self, capability: tuple[int, int]) -> Binary:
        """The compiled kernel, from disk if it is there. Needs no driver."""
        description = repr(self)
        if _DEFAULT_REPR.search(description):
            raise TypeError(f"a kernel's arguments must be described by their repr: {description}")
        ingredients = (
            description,
            repr(capability),
            source_digest(self.module),
            source_digest(_TOOLCHAIN),
            _tool_versions(),
        )
        with Fetch(f"cuda-{self.builder}") as fetch:
            entry = fetch.load_or_build(ingredients, lambda: self._build(capability))
        return Binary.from_bytes(entry)

    def _build(self, capability: tuple[int, int]) -> bytes:
        toolchain = importlib.import_module(_TOOLCHAIN)
        builder = getattr(importlib.import_module(self.module), self.builder)
        kernel, signature = builder(*self.arguments)
        binary: Binary = toolchain.compile_kernel(kernel, signature, capability, self.builder)
        return binary.to_bytes()


@functools.cache
def _tool_versions() -> str:
    # Without it, numba.cuda is Numba's own deprecated target.
    if _version("numba-cuda") is None:
        raise CudaUnavailableError(
            f"compiling for a GPU needs numbagrad's 'cuda' extra, which is not installed. "
            f"{INSTALL_HINT}"
        )
    versions = [_version(name) for name in ("numba-cuda", "numba", "llvmlite")]
    # Where NVIDIA's wheels are absent, the tools come from a toolkit.
    toolkit = os.environ.get("CUDA_PATH") or os.environ.get("CUDA_HOME") or "/usr/local/cuda"
    for name in ("nvidia-nvvm", "nvidia-nvjitlink"):
        versions.append(_version(name) or os.path.realpath(toolkit))
    return repr(versions)


def _version(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None
