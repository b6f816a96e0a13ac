"""Messages between a loader and a worker. Arrays cross without being copied into the pickle."""

from __future__ import annotations

import pickle
import socket
import struct
from collections.abc import Callable
from typing import Any

_LENGTH = struct.Struct("<Q")
_BUFFER_BYTES = 4 << 20


def connected_pair() -> tuple[socket.socket, socket.socket]:
    pair = socket.socketpair()
    for end in pair:
        end.settimeout(None)
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
    return pair


def encode(message: Any) -> list[Any]:
    """The parts may share memory with arrays in ``message``."""
    buffers: list[pickle.PickleBuffer] = []
    head = pickle.dumps(message, 5, buffer_callback=buffers.append)
    return [head, *(buffer.raw() for buffer in buffers)]


def decode(parts: list[Any]) -> Any:
    """Both ends are processes of one program, so this pickle is trusted."""
    return pickle.loads(parts[0], buffers=parts[1:])


def send(end: socket.socket, parts: list[Any]) -> None:
    end.sendall(b"".join(map(_LENGTH.pack, [len(parts), *map(len, parts)])))
    for part in parts:
        end.sendall(part)


def receive(end: socket.socket, wait: Callable[[], None] = lambda: None) -> list[bytearray]:
    """``wait`` comes before each read, and may raise. EOFError means that the other end is gone."""

    def exactly(count: int) -> bytearray:
        data = bytearray(count)
        rest = memoryview(data)
        while rest:
            wait()
            got = end.recv_into(rest)
            if not got:
                raise EOFError
            rest = rest[got:]
        return data

    (count,) = _LENGTH.unpack(exactly(_LENGTH.size))
    return [exactly(length) for (length,) in _LENGTH.iter_unpack(exactly(count * _LENGTH.size))]
