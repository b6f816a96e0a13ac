"""Replacing a file so that it is at all times either the old one or the new one, whole."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from collections.abc import Callable


def replace_file(path: str, write: Callable[[str], None]) -> None:
    """``write`` fills a file beside ``path``, which takes its place once it is on the disk.

    The permissions stay, and a symbolic link goes on leading to the file. Missing folders are made.
    """
    old = os.stat(path) if os.path.exists(path) else None
    if old is not None and not stat.S_ISREG(old.st_mode):
        write(path)  # a pipe or a device must not be replaced, and a folder is an error
        return
    if old is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, f".{name[:50]}.{os.urandom(6).hex()}.tmp")
    try:
        os.close(os.open(draft, os.O_CREAT | os.O_EXCL, 0o666 if old is None else 0o600))
        mode = (old or os.stat(draft)).st_mode
        write(draft)
        _flush(draft, os.O_RDWR)
        with contextlib.suppress(OSError, AttributeError):  # not on every system or file system
            if old is not None:
                os.chown(draft, old.st_uid, old.st_gid)
        with contextlib.suppress(OSError):
            os.chmod(draft, stat.S_IMODE(mode))
        os.replace(draft, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError):
            reason = f"{error.strerror or error}; any earlier file is unchanged"
            raise OSError(error.errno or errno.EIO, reason, path) from None
        raise
    with contextlib.suppress(OSError):
        _flush(folder, os.O_RDONLY)  # makes the new name survive a power cut


def _flush(path: str, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
