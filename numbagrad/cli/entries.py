"""The files of the kernel cache. The folder may hold others, which are not ours to touch."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from numbagrad.backend.cache import cache_folder

_ENTRY = re.compile(r".+-[0-9a-f]{40}\.bin")
_DRAFT = re.compile(r".+-[0-9a-f]{40}\.[0-9a-f]{16}\.tmp")  # of a process killed while it wrote


def _files(pattern: re.Pattern[str]) -> set[Path]:
    try:
        with os.scandir(cache_folder()) as found:
            return {Path(x) for x in found if pattern.fullmatch(x.name) and x.is_file()}
    except (FileNotFoundError, NotADirectoryError):
        return set()


def kernels() -> set[Path]:
    return _files(_ENTRY)


def drafts() -> set[Path]:
    return _files(_DRAFT)


def remove(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def report() -> str:
    found, size = kernels(), 0
    for path in found:
        with contextlib.suppress(FileNotFoundError):  # another process may clear the cache
            size += path.stat().st_size
    return f"{len(found)} kernels, {size / 2**20:.1f} MiB, in {cache_folder()}"


def clear() -> str:
    """Running programs are unharmed: they have their kernels in memory, or compile them again."""
    held = report()
    remove(kernels() | drafts())
    return f"removed {held}"
