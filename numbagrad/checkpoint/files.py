"""``save`` and ``load``: their arguments, and the choice of format."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Mapping
from typing import IO, Any, TypeAlias

from numbagrad.checkpoint import background, paddle_format
from numbagrad.checkpoint.atomic import Writer, replace_files
from numbagrad.core.errors import named_in_errors

PathOrFile: TypeAlias = "str | os.PathLike[str] | IO[bytes]"


def _path_of(path: Any, method: str, safetensors: bool) -> str | None:
    """None for an open file."""
    if isinstance(path, str | bytes | os.PathLike):
        return os.fsdecode(path)
    if not hasattr(path, method):
        raise TypeError(f"path must be a path or a binary file, got {type(path).__name__}")
    if safetensors:
        raise ValueError("safetensors needs a path, not an open file")
    return None


def _target(name: str) -> str:
    """Absolute, since the working directory may change before a background save begins."""
    if not os.path.basename(name) or os.path.isdir(name):
        raise ValueError(f"path must name a file, but {name!r} is a folder")
    return name if os.path.isabs(name) else os.path.join(os.getcwd(), name)


def _plan_file(obj: Any, name: str, protocol: int, safetensors: bool, snapshot: bool) -> Writer:
    if safetensors or name.endswith(".safetensors"):
        from numbagrad.checkpoint import safetensors_format

        return safetensors_format.plan_write(obj)
    dump = paddle_format.plan_write(obj, protocol, snapshot)

    def write(draft: str) -> None:
        with open(draft, "wb") as file:
            dump(file)

    return write


def _plan_save(
    obj: Any, path: Any, protocol: int, safetensors: bool, snapshot: bool
) -> Callable[[], None]:
    if protocol not in (2, 3, 4):
        raise ValueError(f"protocol must be 2, 3 or 4, got {protocol!r}")
    name = _path_of(path, "write", safetensors)
    if name is None:
        dump = paddle_format.plan_write(obj, protocol, snapshot)
        return lambda: dump(path)
    writers = {_target(name): _plan_file(obj, name, protocol, safetensors, snapshot)}
    return lambda: replace_files(writers)


@named_in_errors
def save(
    obj: Any,
    path: PathOrFile,
    protocol: int = 4,
    *,
    safetensors: bool = False,
    pickle_protocol: int | None = None,
    use_binary_format: bool = False,
) -> None:
    """Write tensors, arrays, numbers and strings, nested in dicts, lists, tuples and sets.

    The format is Paddle's, unless ``safetensors`` is set or the path ends in ``.safetensors``. A
    path keeps its old contents until the new ones are whole. ``pickle_protocol`` is an older name
    for ``protocol``. ``use_binary_format``, which is for static graphs, must be False.
    """
    if use_binary_format:
        raise ValueError("use_binary_format=True is not supported")
    write = _plan_save(obj, path, pickle_protocol or protocol, safetensors, snapshot=False)
    background.wait()
    write()


def save_together(objects: Mapping[str, Any]) -> None:
    """``save`` each object to its path. After an error or Ctrl-C, all are old or all are new."""
    writers = {
        _target(path): _plan_file(obj, path, 4, safetensors=False, snapshot=False)
        for path, obj in objects.items()
    }
    background.wait()
    replace_files(writers)


@named_in_errors
def async_save(
    obj: Any, path: PathOrFile, protocol: int = 4, sync_other_task: bool = False
) -> None:
    """Copy the values now, and ``save`` them on another thread. Saves end in the order they began.

    With ``sync_other_task``, earlier ones are waited for first, so only one copy is in memory. If
    a save fails, the next ``async_save`` or ``clear_async_save_task_queue`` raises its error.
    """
    if sync_other_task:
        background.wait()
    background.submit(_plan_save(obj, path, protocol, False, snapshot=True))


def clear_async_save_task_queue() -> None:
    """Wait for every ``async_save``, and raise the error of one that failed."""
    background.finish()


def load(
    path: PathOrFile,
    *,
    return_numpy: bool = False,
    keep_name_table: bool = False,
    safetensors: bool = False,
) -> Any:
    """What ``save``, or Paddle's, wrote. No code from the file is ever run.

    Tensors come to the current place, or as NumPy arrays with ``return_numpy``. With
    ``keep_name_table`` a state dict keeps the entry that lists its tensors' names. A file that is
    damaged, foreign or unsafe raises ValueError.
    """
    background.wait()
    name = _path_of(path, "read", safetensors)
    if name is not None and not os.path.exists(name) and os.path.exists(f"{name}.pdparams"):
        raise FileNotFoundError(errno.ENOENT, "No such file; add the ending .pdparams", name)
    try:
        if name is None:
            return paddle_format.read(path, return_numpy, keep_name_table)  # type: ignore[arg-type]
        if safetensors or name.endswith(".safetensors"):
            from numbagrad.checkpoint import safetensors_format

            return safetensors_format.read(name, return_numpy)
        with open(name, "rb") as file:
            return paddle_format.read(file, return_numpy, keep_name_table)
    except ValueError as error:
        shown = name or getattr(path, "name", None)
        raise ValueError(f"load: cannot read {shown or 'the file'}: {error}") from error.__cause__
