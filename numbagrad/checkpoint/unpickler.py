"""Reads pickles of plain data, and can do nothing else.

Python's own unpickler, even with ``find_class`` overridden, allocates whatever size a file declares
and crashes on a deeply nested key. Time is not lost here, as nearly all of a checkpoint is the
bytes of its arrays.
"""

from __future__ import annotations

import io
import struct
import sys
from collections.abc import Callable
from typing import IO, Any

from numbagrad.checkpoint.constructors import Global, SavedDType, Unfinished, find_global
from numbagrad.checkpoint.limits import Allowance, check_depth, checked_key

_CHUNK = 1 << 20
_WORTH_PLACING = 1 << 16  # fewer bytes are as soon copied
_SLACK = 8  # an array's own pickle nests too; the exact depth is checked once all is read
_TRUNCATED = "it is truncated: the data ends too soon"
_FOREIGN = {
    b"PK": "a zip archive, as torch.save and numpy.savez write",
    b"\x93NUMPY": "a NumPy .npy file",
    b"\x1f\x8b": "a gzip archive",
    b"\x89HDF": "an HDF5 file",
    b"version h": "a Git LFS pointer, whose contents were not fetched",
    b"<": "a web page",
    b"\0" * 9: "zeros, or a tensor in Paddle's binary format",
}


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def _latin1(data: bytes) -> str:
    return data.decode("latin1")


def _integer(data: bytes) -> int:
    return int.from_bytes(data, "little", signed=True)


# The opcodes that push one value. `pickletools` documents them all.
_CONSTANTS: dict[bytes, Callable[[], Any]] = {
    b"N": lambda: None,
    b"\x88": lambda: True,
    b"\x89": lambda: False,
    b")": tuple,
    b"]": list,
    b"}": dict,
    b"\x8f": set,
}
_NUMBERS = {b"K": "<B", b"M": "<H", b"J": "<i", b"G": ">d"}
_SIZED: dict[bytes, tuple[str, Callable[[bytes], Any]]] = {
    b"\x8c": ("<B", _text),
    b"X": ("<I", _text),
    b"\x8d": ("<Q", _text),
    b"C": ("<B", bytes),
    b"B": ("<I", bytes),
    b"\x8e": ("<Q", bytes),
    b"\x96": ("<Q", bytes),
    b"U": ("<B", _latin1),
    b"T": ("<I", _latin1),
    b"\x8a": ("<B", _integer),
    b"\x8b": ("<I", _integer),
}
_TUPLES = {b"\x85": 1, b"\x86": 2, b"\x87": 3}
_MEMO_READS = {b"h": "<B", b"j": "<I"}
_MEMO_WRITES = {b"q": "<B", b"r": "<I"}
_SKIPPED = {b"\x80": 1, b"\x95": 8}  # the protocol, and the length of a frame


class Unpickler:
    """It reads no further than the pickle's end, so several may follow one another in a stream.

    Given ``room``, it may read a large array's bytes into ``room(count)``, and use that for them.
    """

    def __init__(
        self, file: IO[bytes], allowance: Allowance, room: Callable[[int], memoryview] | None
    ) -> None:
        self._file, self._allowance = file, allowance
        self._is_measurable = _is_measurable(file)
        fills_buffers = type(file) in (io.BufferedReader, io.BytesIO)
        self._room = room if self._is_measurable and fills_buffers else None
        self._stack: list[Any] = []
        self._marked: list[list[Any]] = []
        self._memo: dict[int, Any] = {}
        self._tuples: dict[int, tuple[int, Any]] = {}  # the height of each, which is kept alive

    def load(self) -> Any:
        opcode = self._file.read(1)
        if not isinstance(opcode, bytes):
            raise TypeError("the file must be opened in binary mode")
        if not opcode:
            raise ValueError("it is empty")
        if opcode not in b"\x80c":  # "c" begins the oldest pickles of code; let its name be told
            raise ValueError(_foreign(opcode + self._file.read(8)))
        try:
            while opcode != b".":
                self._run(opcode)
                opcode = self._read(1)
            if len(self._stack) != 1 or self._marked:
                raise IndexError("expected one value at the end")
        except (TypeError, LookupError, AttributeError, ArithmeticError, UnicodeError) as error:
            raise ValueError(f"it is damaged near byte {self._allowance.file_bytes}") from error
        finally:
            self._memo.clear()
            self._tuples.clear()
        return self._stack.pop()

    def _read(self, count: int) -> bytes:
        """No more is allocated than the file turns out to have."""
        file = self._file
        self._allowance.file_bytes += count
        first = (file.read(count) or b"") if 0 < count <= _CHUNK else b""
        if len(first) == count:
            return first
        parts, left = [first] if first else [], count - len(first)
        trusted = count > _CHUNK and self._is_measurable
        if trusted and _bytes_left(file) < count:
            raise ValueError(_TRUNCATED)
        while left:
            parts.append(file.read(left if trusted else min(left, _CHUNK)))
            if not parts[-1]:
                raise ValueError(_TRUNCATED)
            left -= len(parts[-1])
        return b"".join(parts)

    def _bytes(self, count: int) -> bytes | memoryview:
        """In an array's state, its bytes follow its dtype and a flag."""
        of_array = len(self._stack) > 1 and isinstance(self._stack[-2], SavedDType)
        if not (self._room and of_array and count >= _WORTH_PLACING):
            return self._read(count)
        if _bytes_left(self._file) < count:
            raise ValueError(_TRUNCATED)
        data = self._room(count)
        if self._file.readinto(data) != count:  # type: ignore[attr-defined]
            raise ValueError(_TRUNCATED)
        self._allowance.file_bytes += count
        return data

    def _recall(self, key: int) -> Any:
        if isinstance(self._memo[key], memoryview):  # its second use may be as plain bytes
            self._memo[key] = bytes(self._memo[key])
        return self._memo[key]

    def _number(self, form: str) -> Any:
        return struct.unpack(form, self._read(struct.calcsize(form)))[0]

    def _line(self) -> str:
        line = b""
        while not line.endswith(b"\n"):
            line += self._read(1)
            if len(line) > 200:
                raise ValueError("it is damaged, or is not a checkpoint")
        return _latin1(line[:-1])

    def _pop(self, count: int) -> list[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _pop_marked(self) -> list[Any]:
        items, self._stack = self._stack, self._marked.pop()
        return items

    def _top(self, kind: type) -> Any:
        if not isinstance(self._stack[-1], kind):
            raise TypeError(f"expected a {kind.__name__}")
        return self._stack[-1]

    def _run(self, opcode: bytes) -> None:
        if opcode == b"\x94":
            self._memo[len(self._memo)] = self._stack[-1]
        elif opcode in _MEMO_WRITES:
            self._memo[self._number(_MEMO_WRITES[opcode])] = self._stack[-1]
        elif opcode in _SKIPPED:
            self._read(_SKIPPED[opcode])
        elif opcode == b"(":
            self._marked.append(self._stack)
            self._stack = []
            check_depth(len(self._marked) - _SLACK)
        elif opcode in b"ae":  # APPEND, APPENDS
            items = self._pop(1) if opcode == b"a" else self._pop_marked()
            self._top(list).extend(items)
        elif opcode in b"su":  # SETITEM, SETITEMS
            items = self._pop(2) if opcode == b"s" else self._pop_marked()
            for at in range(0, len(items), 2):
                self._top(dict)[checked_key(items[at])] = items[at + 1]
        elif opcode == b"\x90":  # ADDITEMS
            items = self._pop_marked()
            self._top(set).update(map(checked_key, items))
        elif opcode == b"b":  # BUILD
            state = self._top(tuple)
            self._stack.pop()
            self._top(Unfinished).build(state)
        else:
            value = self._value(opcode)
            self._stack.append(value)
            if not self._marked:  # an unfinished container has at most three values here
                check_depth(len(self._stack) // 3 - _SLACK)

    def _tuple(self, items: list[Any]) -> tuple[Any, ...]:
        made = tuple(items)
        heights = [self._tuples.get(id(x), (1,))[0] for x in items if type(x) is tuple]
        if heights:
            self._tuples[id(made)] = max(heights) + 1, made
            check_depth(max(heights) - _SLACK)
        return made

    def _value(self, opcode: bytes) -> Any:
        if opcode in _NUMBERS:
            return self._number(_NUMBERS[opcode])
        if opcode in _SIZED:
            form, convert = _SIZED[opcode]
            count = self._number(form)
            return self._bytes(count) if convert is bytes else convert(self._read(count))
        if opcode in _MEMO_READS:
            return self._recall(self._number(_MEMO_READS[opcode]))
        if opcode in _CONSTANTS:
            value = _CONSTANTS[opcode]()
            self._allowance.spend(sys.getsizeof(value))
            return value
        if opcode in _TUPLES:
            return self._tuple(self._pop(_TUPLES[opcode]))
        if opcode == b"t":
            return self._tuple(self._pop_marked())
        if opcode == b"\x91":
            return frozenset(map(checked_key, self._pop_marked()))
        if opcode == b"c":
            return find_global(self._line(), self._line())
        if opcode == b"\x93":
            return find_global(*self._pop(2))
        if opcode == b"R":  # REDUCE
            arguments = self._top(tuple)
            function, _ = self._pop(2)
            if not isinstance(function, Global) or len(arguments) > 4:
                raise TypeError("expected a global and its few arguments")
            return function.make(self._allowance, *arguments)
        at = self._allowance.file_bytes
        raise ValueError(f"it is damaged: byte {at} is {opcode!r}, which plain data never uses")


def _is_measurable(file: IO[bytes]) -> bool:
    """Other files can seek too, but a compressed one does so by reading everything again."""
    return isinstance(getattr(file, "raw", file), io.FileIO | io.BytesIO) and file.seekable()


def _bytes_left(file: IO[bytes]) -> int:
    here = file.tell()
    end = file.seek(0, io.SEEK_END)
    file.seek(here)
    return end - here


def _foreign(head: bytes) -> str:
    kind = next((kind for start, kind in _FOREIGN.items() if head.startswith(start)), None)
    if head[8:] == b"{":
        kind = "a safetensors file; give it that ending, or pass safetensors=True"
    return "it is not a checkpoint" + (f", but seems to be {kind}" if kind else "")
