"""Compiled kernels on disk.

An entry is one file, named by a hash of all that went into it. It is published by an atomic
rename and carries a checksum, so processes may share a folder without locks, and a damaged entry
is only a miss. A folder that cannot be written costs time and nothing else.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import hashlib
import importlib.util
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import platformdirs

from numbagrad.backend.import_time import IMPORT_TIME
from numbagrad.backend.interrupts import interrupt_deferred
from numbagrad.backend.progress import Wait
from numbagrad.backend.shortage import require_room

# Held while compiling or linking. LLVM is not thread-safe, and a child forked in the middle of a
# compilation would inherit locks that nobody releases.
compiler_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=compiler_lock.acquire,
        after_in_parent=compiler_lock.release,
        after_in_child=compiler_lock.release,
    )

_NOT_ABOUT_CODE = ("NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS", "NUMBA_THREADING_LAYER")
_COMPILER_BYTES = 96 << 20  # Numba and a large kernel take some 60 MiB; LLVM aborts without them
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_PACKAGES = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from ((?:numbagrad|kernels_\w+)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_sources_read: set[Path] = set()
_wait = Wait()


def cache_folder() -> Path:
    """Where compiled kernels are kept."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "numbagrad")
    return platformdirs.user_cache_path("numbagrad", appauthor=False)


def load_or_build(label: str, ingredients: Iterable[str], build: Callable[[], bytes]) -> bytes:
    """The bytes that ``build`` makes from these ingredients, from disk if they are there."""
    key = hashlib.sha256("\0".join([_compiler_settings(), *ingredients]).encode()).hexdigest()[:40]
    path = cache_folder() / f"{label}-{key}.bin"
    with compiler_lock:
        with contextlib.suppress(OSError):
            entry = path.read_bytes()
            if entry[:_CHECKSUM_BYTES] == _checksum(key, entry[_CHECKSUM_BYTES:]):
                return entry[_CHECKSUM_BYTES:]
        require_room(_COMPILER_BYTES, "compiling a kernel")
        # Ctrl-C would leave Numba half imported, or be lost in a callback.
        with interrupt_deferred(), _wait.for_a_kernel(), _collector_paused():
            payload = build()
            if not _sources_were_edited():
                _publish(path, _checksum(key, payload) + payload)
        return payload


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """A compiler makes many objects that live until it ends, and each pass would visit them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _sources_were_edited() -> bool:
    """If so, the code that this process runs may not be the text that went into a key."""
    try:
        changes = [path.stat() for path in list(_sources_read)]
    except OSError:
        return True
    now = time.time_ns()
    return any(IMPORT_TIME < max(each.st_ctime_ns, each.st_mtime_ns) <= now for each in changes)


@functools.cache
def _compiler_settings() -> str:
    names = sorted(name for name in os.environ if name.startswith("NUMBA_"))
    settings = [(name, os.environ[name]) for name in names if name not in _NOT_ABOUT_CODE]
    return repr((sys.version_info[:2], settings))


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


def _publish(path: Path, entry: bytes) -> None:
    draft = path.with_suffix(f".{os.urandom(8).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(entry)
        draft.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()


@functools.cache
def source_digest(module: str) -> str:
    """A hash of one of our modules and of all of ours that it imports, without importing any."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name], imported = _read_module(name)
            waiting += imported
    if not sources[module]:
        raise ModuleNotFoundError(f"the source of {module} is needed to build its kernels")
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


@functools.cache
def _read_module(name: str) -> tuple[str, list[str]]:
    """A module's hash and what it may import; nothing if ``name`` is not a module."""
    stem = _PACKAGES.joinpath(*name.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        if path.is_file():
            _sources_read.add(path)
            text = path.read_text(encoding="utf-8")
            imported = []
            for source, names in _IMPORT.findall(text):
                imported += [source, *(f"{source}.{n}" for n in re.findall(r"\w+", names))]
            return hashlib.sha256(text.encode()).hexdigest(), imported
    return "", []


def package_stamp(package: str, version_file: str) -> str:
    """The text of the file that states a package's version: far quicker than importing it."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"No module named {package!r}", name=package)
    return Path(spec.origin).with_name(version_file).read_text(encoding="utf-8")
