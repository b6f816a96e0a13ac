"""Reading from a file that may be a stream, and may declare sizes that it does not have."""

from __future__ import annotations

import io
import struct
from collections.abc import Callable
from typing import IO, Any, Literal

_CHUNK = 1 << 20
_TRUNCATED = "it is truncated: the data ends too soon"
_FOREIGN = {
    b"PK": "a zip archive, as torch.save and numpy.savez write",
    b"\x93NUMPY": "a NumPy .npy file",
    b"\x1f\x8b": "a gzip archive",
    b"\x89HDF": "an HDF5 file",
    b"version h": "a Git LFS pointer, whose contents were not fetched",
    b"<": "a web page",
}

Format = Literal["pickle", "safetensors", "binary", "index"]


class Source:
    """It reads no further than it is asked to, so several saves may share a stream."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._ahead = file, b""
        self.position = 0
        # Other files can seek too, but a compressed one does so by reading everything again.
        raw = getattr(file, "raw", file)
        self._is_measurable = isinstance(raw, io.FileIO | io.BytesIO) and file.seekable()
        self._fills_buffers = self._is_measurable and type(file) in (io.BufferedReader, io.BytesIO)

    def peek(self, count: int) -> bytes:
        """The next bytes, which stay to be read. They are fewer at the end of the file."""
        while len(self._ahead) < count and (more := self._file.read(count - len(self._ahead))):
            if not isinstance(more, bytes):
                raise TypeError("the file must be opened in binary mode")
            self._ahead += more
        return self._ahead[:count]

    def read(self, count: int) -> bytes:
        """No more is allocated than the file turns out to have."""
        self.position += count
        if self._ahead or not 0 < count <= _CHUNK:
            first, self._ahead = self._ahead[:count], self._ahead[count:]
        else:
            first = self._file.read(count) or b""
        if len(first) == count:
            return first
        parts, left = [first] if first else [], count - len(first)
        trusted = left > _CHUNK and self._is_measurable
        if trusted:
            self._check_left(left)
        while left:
            parts.append(self._file.read(left if trusted else min(left, _CHUNK)))
            if not parts[-1]:
                raise ValueError(_TRUNCATED)
            left -= len(parts[-1])
        return b"".join(parts)

    def read_into(self, room: Callable[[int], memoryview], count: int) -> bytes | memoryview:
        """``read``, but into ``room(count)`` if the file can do that."""
        if self._ahead or not self._fills_buffers:
            return self.read(count)
        self._check_left(count)
        data = room(count)
        if self._file.readinto(data) != count:  # type: ignore[attr-defined]
            raise ValueError(_TRUNCATED)
        self.position += count
        return data

    def number(self, form: str) -> Any:
        return struct.unpack(form, self.read(struct.calcsize(form)))[0]

    def rest(self) -> bytes:
        return self.read(len(self._ahead)) + self._file.read()

    def _check_left(self, count: int) -> None:
        here = self._file.tell()
        end = self._file.seek(0, io.SEEK_END)
        self._file.seek(here)
        if end - here < count:
            raise ValueError(_TRUNCATED)


def format_of(source: Source) -> Format:
    """By the first bytes, since names mislead."""
    if not source.peek(1):
        raise ValueError("it is empty")
    if _begins_safetensors(source):
        return "safetensors"
    if source.peek(1) in b"\x80c":  # "c" begins the oldest pickles of code; let its name be told
        return "pickle"
    head = source.peek(9)
    if head == bytes(9):
        return "binary"
    if head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
        return "index"
    kind = next((kind for start, kind in _FOREIGN.items() if head.startswith(start)), None)
    if kind is None and len(head) < 9:
        raise ValueError("it is truncated, or is not a checkpoint")
    raise ValueError("it is not a checkpoint" + (f", but seems to be {kind}" if kind else ""))


def _begins_safetensors(source: Source) -> bool:
    """With the length of a header, at most 100 MB, in eight bytes; and then the header's brace.

    The length may begin as a pickle does. No pickle is read past its end, which is a full stop.
    """
    allowed = [range(6), b"\0", b"\0", b"\0", b"\0", b"{"]
    return all(
        len(head := source.peek(count)) == count and head[-1] in values
        for count, values in enumerate(allowed, 4)
    )
