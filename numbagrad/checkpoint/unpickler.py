"""Reads pickles of plain data, and can do nothing else.

Python's own unpickler, even with ``find_class`` overridden, allocates whatever size a file declares
and crashes on a deeply nested key. Time is not lost here, as nearly all of a checkpoint is the
bytes of its arrays.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from numbagrad.checkpoint.constructors import Global, SavedDType, SavedObject, Unfinished
from numbagrad.checkpoint.limits import Allowance, check_depth, checked_key
from numbagrad.checkpoint.source import Source

_WORTH_PLACING = 1 << 16  # fewer bytes are as soon copied
_OBJECT_BYTES = 300  # roughly
_SLACK = 8  # an array's own pickle nests too; the exact depth is checked once all is read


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

    It may read a large array's bytes into ``room(count)``, and use that for them.
    """

    def __init__(
        self, source: Source, allowance: Allowance, room: Callable[[int], memoryview]
    ) -> None:
        self._source, self._allowance, self._room = source, allowance, room
        self._read, self._number = source.read, source.number
        self._stack: list[Any] = []
        self._marked: list[list[Any]] = []
        self._memo: dict[int, Any] = {}
        self._tuples: dict[int, tuple[int, Any]] = {}  # the height of each, which is kept alive

    def load(self) -> Any:
        opcode = self._read(1)
        if opcode == b"c":  # before protocol 2, nothing that begins so can be read
            raise Global(self._line(), self._line()).refusal()
        try:
            while opcode != b".":
                self._run(opcode)
                opcode = self._read(1)
            if len(self._stack) != 1 or self._marked:
                raise IndexError("expected one value at the end")
        except (TypeError, LookupError, AttributeError, ArithmeticError, UnicodeError) as error:
            raise ValueError(f"it is damaged near byte {self._source.position}") from error
        finally:
            self._memo.clear()
            self._tuples.clear()
        return self._stack.pop()

    def _bytes(self, count: int) -> bytes | memoryview:
        """In an array's state, its bytes follow its dtype and a flag."""
        of_array = len(self._stack) > 1 and isinstance(self._stack[-2], SavedDType)
        if of_array and count >= _WORTH_PLACING:
            return self._source.read_into(self._room, count)
        return self._read(count)

    def _recall(self, key: int) -> Any:
        if isinstance(self._memo[key], memoryview):  # its second use may be as plain bytes
            self._memo[key] = bytes(self._memo[key])
        return self._memo[key]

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
        top = self._stack[-1]
        if isinstance(top, SavedObject) and kind in (dict, list):
            return top.parts.entries if kind is dict else top.parts.items
        if not isinstance(top, kind):
            raise TypeError(f"expected a {kind.__name__}")
        return top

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
            state = self._stack.pop()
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
            return Global(self._line(), self._line())
        if opcode == b"\x93":
            return Global(*self._pop(2))
        if opcode in b"R\x81":  # REDUCE calls a global, and NEWOBJ makes an instance of one
            arguments = self._top(tuple)
            self._stack.pop()
            function = self._top(Global)
            self._stack.pop()
            self._allowance.spend(_OBJECT_BYTES)
            if opcode == b"R":
                return function.call(self._allowance, arguments)
            return SavedObject(function.name, arguments)
        at = self._source.position
        raise ValueError(f"it is damaged: byte {at} is {opcode!r}, which plain data never uses")
