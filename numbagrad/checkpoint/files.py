"""``save`` and ``load``: their arguments, and the choice of format."""

from __future__ import annotations

import dataclasses
import errno
import functools
import os
from collections.abc import Callable, Mapping
from typing import IO, Any, TypeAlias

from numbagrad.checkpoint import background, binary_format, paddle_format, shards
from numbagrad.checkpoint.atomic import replace_files
from numbagrad.checkpoint.source import Source, format_of
from numbagrad.core.errors import named_in_errors
from numbagrad.core.modules import publish

PathOrFile: TypeAlias = "str | os.PathLike[str] | IO[bytes]"
Dump: TypeAlias = Callable[[IO[bytes]], None]


def _path_of(path: Any, method: str) -> str | None:
    """None for an open file."""
    if isinstance(path, str | bytes | os.PathLike):
        return os.fsdecode(path)
    if not hasattr(path, method):
        raise TypeError(f"path must be a path or a binary file, got {type(path).__name__}")
    return None


def _target(name: str) -> str:
    """Absolute, since the working directory may change before a background save begins."""
    if not os.path.basename(name) or os.path.isdir(name):
        raise ValueError(f"path must name a file, but {name!r} is a folder")
    return name if os.path.isabs(name) else os.path.join(os.getcwd(), name)


def _plan_dump(
    obj: Any,
    name: str | None,
    protocol: int = 4,
    *,
    safetensors: bool = False,
    metadata: Mapping[str, str] | None = None,
    binary: bool = False,
    snapshot: bool = False,
) -> Dump:
    """Checks everything, so that a mistake writes nothing."""
    if protocol not in (2, 3, 4):
        raise ValueError(f"protocol must be 2, 3 or 4, got {protocol!r}")
    if safetensors or (name or "").lower().endswith(".safetensors"):
        from numbagrad.checkpoint import safetensors_format

        if binary:
            raise ValueError("use_binary_format=True is not for safetensors")
        return safetensors_format.plan_write(obj, metadata, snapshot)
    if metadata is not None:
        raise ValueError("metadata is for safetensors; in Paddle's format, put it in the dict")
    if binary:
        return binary_format.plan_write(obj)
    return paddle_format.plan_write(obj, protocol, snapshot)


def _plan_save(obj: Any, path: Any, protocol: int, **options: Any) -> Callable[[], None]:
    name = _path_of(path, "write")
    dump = _plan_dump(obj, name, protocol, **options)
    if name is None:
        return functools.partial(dump, path)
    return functools.partial(replace_files, {_target(name): dump})


@named_in_errors
def save(
    obj: Any,
    path: PathOrFile,
    protocol: int = 4,
    *,
    safetensors: bool = False,
    metadata: Mapping[str, str] | None = None,
    pickle_protocol: int | None = None,
    use_binary_format: bool = False,
) -> None:
    """Write tensors, arrays, numbers, strings and settings, nested in plain containers.

    The format is Paddle's, unless ``safetensors`` is set or the path ends in ``.safetensors``;
    ``metadata`` goes in the header of such a file. A path keeps its old contents until the new ones
    are whole. ``pickle_protocol`` is an older name for ``protocol``. ``use_binary_format`` writes
    one tensor as Paddle's static graphs do.
    """
    options = {"safetensors": safetensors, "metadata": metadata, "binary": use_binary_format}
    write = _plan_save(obj, path, pickle_protocol or protocol, **options)
    background.wait()
    write()


def save_together(objects: Mapping[str, Any]) -> None:
    """``save`` each object to its path. After an error or Ctrl-C, all are old or all are new."""
    dumps = {_target(path): _plan_dump(obj, path) for path, obj in objects.items()}
    background.wait()
    replace_files(dumps)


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
    background.submit(_plan_save(obj, path, protocol, snapshot=True))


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
    """What ``save``, or Paddle's, wrote; or the shards of an index. No code is ever run.

    The contents tell the format; ``safetensors`` refuses the others. Tensors come to the current
    place, or as NumPy arrays with ``return_numpy``. With ``keep_name_table`` a state dict keeps the
    entry that lists its tensors' names. A damaged, foreign or unsafe file raises ValueError.
    """
    background.wait()
    name = _path_of(path, "read")
    if name is not None and not os.path.exists(name) and os.path.exists(f"{name}.pdparams"):
        raise FileNotFoundError(errno.ENOENT, "No such file; add the ending .pdparams", name)
    reader = _Reader(return_numpy, keep_name_table, safetensors)
    try:
        return reader.read(path) if name is None else reader.open(name)  # type: ignore[arg-type]
    except ValueError as error:
        shown = name or getattr(path, "name", None)
        raise ValueError(f"load: cannot read {shown or 'the file'}: {error}") from error.__cause__


@dataclasses.dataclass(frozen=True)
class _Reader:
    return_numpy: bool
    keep_name_table: bool
    only_safetensors: bool
    is_shard: bool = False

    def open(self, path: str) -> Any:
        with open(path, "rb") as file:
            return self.read(file, path if os.path.isfile(path) else None)

    def read(self, file: IO[bytes], path: str | None = None) -> Any:
        """With ``path``, the file is all of an ordinary one of that name."""
        source = Source(file)
        kind = format_of(source)
        if kind == "index" and not self.is_shard:
            name = getattr(file, "name", None)
            if not isinstance(name, str | bytes | os.PathLike):
                raise ValueError("it seems to be an index of shards, which needs a path")
            return shards.read(source.rest(), os.path.dirname(os.fsdecode(name)), self._shard)
        if kind in ("safetensors", "index") or self.only_safetensors:
            from numbagrad.checkpoint import safetensors_format

            if path is None:
                return safetensors_format.read_bytes(source.rest(), self.return_numpy)
            return safetensors_format.read_file(path, self.return_numpy)
        if kind == "pickle":
            return paddle_format.read(source, self.return_numpy, self.keep_name_table)
        tensor = binary_format.read(source, self.return_numpy)
        if path is not None and source.peek(1):
            raise ValueError("more follows its first tensor, as in the weights of a static graph")
        return tensor

    def _shard(self, path: str) -> Any:
        try:
            return dataclasses.replace(self, is_shard=True).open(path)
        except ValueError as error:
            raise ValueError(f"its shard {path}: {error}") from error.__cause__


publish("numbagrad", async_save, load, save)
