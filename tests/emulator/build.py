"""Building C into shared libraries, cached on disk."""

from __future__ import annotations

import functools
import hashlib
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from numbagrad.backend.cache import cache_folder

_HERE = Path(__file__).parent
_NATIVE = _HERE / "native"
_TRANSLATOR = ("build.py", "ptx.py", "translate.py", "operands.py", "arithmetic.py", "effects.py")

# C must wrap, round and alias as PTX does.
_FLAGS = ["-shared", "-fPIC", "-pipe", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off"]
_FLAGS += ["-frounding-math", "-fcf-protection=none", f"-I{_NATIVE}"]
# Kernels are small and run once or twice, so the time to build them matters most. Without
# optimisation, arithmetic also stays between the changes of rounding mode around it.
_KERNEL_FLAGS = ["-O0", "-w", "-nostdlib", "-fno-stack-protector", "-xc", "-", "-lgcc"]


class BuildError(RuntimeError):
    """The C compiler is missing, or failed."""


def runtime_library() -> Path:
    """The scheduler, the memory checker and the number formats."""
    sources = [str(_NATIVE / name) for name in ("threads.c", "memory.c", "numbers.c")]
    return _cached(_folder() / "runtime.so", ["-O2", "-Wl,-Bsymbolic", *sources, "-lm"])


def stand_in(soname: str) -> Path:
    """A library that passes for one of NVIDIA's, alone in its folder."""
    stem = soname.partition(".")[0]
    arguments = ["-O1", f"-Wl,-soname,{soname}", str(_NATIVE / f"{stem}.c")]
    return _cached(_folder() / stem / soname, arguments)


def kernel_library(ptx: str, translate: Callable[[str], str]) -> Path:
    """A kernel, whose undefined symbols are those of the runtime."""
    name = hashlib.sha256(ptx.encode()).hexdigest()[:32]
    return _cached(_folder() / f"{name}.so", _KERNEL_FLAGS, lambda: translate(ptx))


def _folder() -> Path:
    return cache_folder().absolute() / f"emulator-{_source_digest()}"


@functools.cache
def _source_digest() -> str:
    paths = [*sorted(_NATIVE.glob("*.[ch]")), *(_HERE / name for name in _TRANSLATOR)]
    sources = [platform.machine().encode(), *(path.read_bytes() for path in paths)]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:16]


def _cached(path: Path, arguments: list[str], source: Callable[[], str] = str) -> Path:
    if path.exists():
        return path
    compiler = shlex.split(os.environ.get("CC", "cc"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            command = [*compiler, *_FLAGS, *arguments, "-o", str(draft)]
            subprocess.run(command, input=source(), text=True, capture_output=True, check=True)
            # Unlike a rename, a link never replaces a file that another process has loaded.
            os.link(draft, path)
    except FileExistsError:
        pass
    except OSError as error:
        raise BuildError(f"{path.name} needs a C compiler and a cache folder: {error}") from error
    except subprocess.CalledProcessError as error:
        raise BuildError(f"{compiler[0]} failed on {path.name}:\n{error.stderr[:2000]}") from error
    return path
