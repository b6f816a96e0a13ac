"""``save`` and ``load``: the choice of format, and saves that go on in the background."""

from __future__ import annotations

import atexit
import errno
import os
import threading
from collections.abc import Callable
from typing import IO, Any, TypeAlias

from numbagrad.checkpoint import paddle_format
from numbagrad.checkpoint.atomic import replace_file
from numbagrad.core.errors import named_in_errors

PathOrFile: TypeAlias = "str | os.PathLike[str] | IO[bytes]"

_latest: threading.Thread | None = None  # each background save waits for the one before it
_failures: list[Exception] = []


def _path_of(path: Any, method: str, safetensors: bool) -> str | None:
    """None for an open file."""
    if isinstance(path, str | bytes | os.PathLike):
        return os.fsdecode(path)
    if not hasattr(path, method):
        raise TypeError(f"path must be a path or a binary file, got {type(path).__name__}")
    if safetensors:
        raise ValueError("safetensors needs a path, not an open file")
    return None


def _plan_save(
    obj: Any, path: Any, protocol: int, safetensors: bool, snapshot: bool
) -> Callable[[], None]:
    if protocol not in (2, 3, 4):
        raise ValueError(f"protocol must be 2, 3 or 4, got {protocol!r}")
    name = _path_of(path, "write", safetensors)
    if name is not None and (not os.path.basename(name) or os.path.isdir(name)):
        raise ValueError(f"path must name a file, but {name!r} is a folder")
    target = os.path.join(os.getcwd(), name or "")
    if safetensors or target.endswith(".safetensors"):
        from numbagrad.checkpoint import safetensors_format

        write_tensors = safetensors_format.plan_write(obj)
        return lambda: replace_file(target, write_tensors)
    dump = paddle_format.plan_write(obj, protocol, snapshot)

    def write(draft: str) -> None:
        with open(draft, "wb") as file:
            dump(file)

    return lambda: dump(path) if name is None else replace_file(target, write)


def _wait_for(thread: threading.Thread | None) -> None:
    if thread is not None:
        thread.join()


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
    _wait_for(_latest)
    write()


@named_in_errors
def async_save(
    obj: Any, path: PathOrFile, protocol: int = 4, sync_other_task: bool = False
) -> None:
    """Copy the values now, and ``save`` them on another thread. Saves end in the order they began.

    With ``sync_other_task``, earlier ones are waited for first, so only one copy is in memory. If
    a save fails, the next ``async_save`` or ``clear_async_save_task_queue`` raises its error.
    """
    global _latest
    if sync_other_task:
        _wait_for(_latest)
    write, before = _plan_save(obj, path, protocol, False, snapshot=True), _latest

    def work() -> None:
        _wait_for(before)
        try:
            write()
        except Exception as error:
            _failures.append(error)

    thread = threading.Thread(target=work, name="numbagrad-save", daemon=False)
    failed_earlier = bool(_failures)  # this save's own failure must not race with its return
    thread.start()
    _latest = thread
    if failed_earlier:
        _raise_failure()


def _raise_failure() -> None:
    if _failures:
        error = _failures.pop(0)
        error.add_note("This happened in an earlier async_save.")
        while _failures:
            error.add_note(f"A later one failed too: {_failures.pop(0)}")
        raise error


def clear_async_save_task_queue() -> None:
    """Wait for every ``async_save``, and raise the error of one that failed."""
    _wait_for(_latest)
    _raise_failure()


atexit.register(_raise_failure)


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
    _wait_for(_latest)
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
