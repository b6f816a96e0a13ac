"""Replacing files so that they are either all the old ones or all the new ones, whole."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from typing import IO

Writer = Callable[[IO[bytes]], None]


def replace_files(writers: Mapping[str, Writer]) -> None:
    """Each writer fills a file beside its path. Once all are on the disk, they take those places.

    The permissions stay, and a symbolic link goes on leading to the file. Missing folders are made.
    """
    drafts: dict[str, str] = {}  # by target
    try:
        for path, write in writers.items():
            old = os.stat(path) if os.path.exists(path) else None
            if old is not None and not stat.S_ISREG(old.st_mode):
                with open(path, "wb") as file:  # a pipe or a device must not be replaced
                    write(file)
                continue
            if old is not None and not os.access(path, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
            target = os.path.realpath(path)
            if target in drafts:
                raise ValueError(f"two of the paths lead to {target!r}")
            os.makedirs(os.path.dirname(target), exist_ok=True)
            drafts[target] = _name_beside(target)
            with _blaming(path):
                _fill(drafts[target], write, old)
        _rename(drafts)
    except BaseException:
        for draft in drafts.values():
            _discard(draft)
        raise
    for folder in {*map(os.path.dirname, drafts)}:
        with contextlib.suppress(OSError):
            _flush(folder)  # makes the new names survive a power cut


def _fill(draft: str, write: Writer, old: os.stat_result | None) -> None:
    mode = 0o666 if old is None else 0o600
    with open(draft, "xb", opener=functools.partial(os.open, mode=mode)) as file:
        write(file)
        file.flush()
        os.fsync(file.fileno())
    if old is None:
        return
    with contextlib.suppress(OSError, AttributeError):  # not on every system or file system
        os.chown(draft, old.st_uid, old.st_gid)
    with contextlib.suppress(OSError):
        os.chmod(draft, stat.S_IMODE(old.st_mode))


def _rename(drafts: Mapping[str, str]) -> None:
    """The last rename decides. Until then, each earlier file keeps a second name to return from."""
    if not drafts:
        return
    *earlier, last = drafts
    spares = {target: _name_beside(target) for target in earlier if os.path.exists(target)}
    moves = [(draft, target) for target, draft in drafts.items()]
    try:
        for target, spare in spares.items():
            try:
                os.link(target, spare)
            except OSError:  # the file system has no hard links
                moves.insert(0, (target, spare))
        with _blaming(last):
            # Python raises no KeyboardInterrupt within one built-in call.
            list(map(os.replace, *zip(*moves, strict=True)))
        for spare in spares.values():
            _discard(spare)
    except BaseException:
        for target in earlier if os.path.exists(drafts[last]) else ():
            if target not in spares:
                _discard(target)
            elif os.path.exists(spares[target]):
                os.replace(spares[target], target)
        for spare in spares.values():
            _discard(spare)
        raise


@contextlib.contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = f"{error.strerror or error}; any earlier file is unchanged"
        raise OSError(error.errno or errno.EIO, reason, error.filename2 or path) from None


def _name_beside(target: str) -> str:
    folder, name = os.path.split(target)
    return os.path.join(folder, f".{name[:50]}.{os.urandom(6).hex()}.tmp")


def _discard(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def _flush(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
