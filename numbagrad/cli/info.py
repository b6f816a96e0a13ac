"""What a bug report needs. It compiles nothing."""

from __future__ import annotations

import importlib.metadata
import os
import platform
from collections.abc import Iterator
from pathlib import Path

import numbagrad
from numbagrad.cli import entries
from numbagrad.core.back_ends import plug_ins
from numbagrad.core.place import device_at
from numbagrad.version import full_version

_PACKAGES = ("numba", "llvmlite", "numpy", "ml_dtypes", "numba-cuda", "cuda-core", "cuda-bindings")


def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def _device(name: str) -> Iterator[tuple[str, str]]:
    try:
        facts = device_at(name).describe()
    except Exception as error:  # a broken driver is just what this command should show
        yield name, f"unavailable: {error}"
    else:
        yield name, "available"
        yield from ((f"  {title}", fact) for title, fact in facts.items())


def _facts() -> Iterator[tuple[str, str]]:
    yield "numbagrad", f"{full_version}, in {Path(numbagrad.__file__).parent}"
    yield "python", f"{platform.python_version()}, on {platform.platform()}"
    yield from ((package, _version(package)) for package in _PACKAGES)
    gpus = [f"gpu:{index}" for index in range(numbagrad.device.cuda.device_count())]
    for name in ("cpu", *(gpus or ["gpu"]), *plug_ins()):
        yield from _device(name)
    yield "cache", entries.report()
    for name, value in sorted(os.environ.items()):
        if name.startswith(("NUMBA", "FLAGS_", "CUDA_VISIBLE_DEVICES")):
            yield name, value


def report() -> str:
    facts = list(_facts())
    width = max(len(title) for title, _ in facts)
    return "\n".join(f"{title:{width}}  {fact}" for title, fact in facts)
