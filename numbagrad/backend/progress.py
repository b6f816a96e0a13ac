"""A line on stderr, for someone whom compiling has kept waiting at a terminal or a notebook.

It is there only while a kernel compiles, and leaves the cursor and the text around it as they
were. So the program may print between two kernels, or be in the middle of a progress bar.
"""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from time import monotonic
from typing import TextIO

PATIENCE = 2.0  # seconds of compiling before the line appears
_PAUSE = 5.0  # seconds without compiling, after which a wait is a new one
_REDRAW = 1.0

# Scroll if the cursor is in the last row; save it; write on the cleared row below; restore it.
_BELOW = "\x1bD\x1b[A\x1b7\x1b[B\r\x1b[K{}\x1b8"


class _Line:
    """Below the cursor if the stream knows escape codes, and otherwise after it."""

    def __init__(self, stream: TextIO, has_escapes: bool) -> None:
        self._stream, self._has_escapes, self._shown = stream, has_escapes, ""

    def show(self, text: str) -> None:
        if text == self._shown:
            return
        with contextlib.suppress(OSError, ValueError):  # a closed stream must not stop a kernel
            if self._has_escapes:
                columns = os.get_terminal_size(self._stream.fileno()).columns or 80
                self._stream.write(_BELOW.format(text[: columns - 1]))
            else:  # a notebook deletes at a backspace, and a terminal only moves
                self._stream.write("".join(x * len(self._shown) for x in "\b \b") + text)
            self._shown = text
            self._stream.flush()


def _line_if_watched() -> _Line | None:
    stream = sys.stderr
    if any(kind.__module__.startswith("ipykernel.") for kind in type(stream).__mro__):
        return _Line(stream, has_escapes=False)
    with contextlib.suppress(AttributeError, OSError, ValueError):
        if stream.isatty():
            return _Line(stream, has_escapes=os.environ.get("TERM", "dumb") != "dumb")
    return None


class Wait:
    """Adds up compilations that follow one another closely. They must not overlap."""

    def __init__(self) -> None:
        self._seconds, self._kernels, self._last_end = 0.0, 0, monotonic()

    @contextlib.contextmanager
    def for_a_kernel(self) -> Iterator[None]:
        line, began = _line_if_watched(), monotonic()
        if line is None:
            yield
            return
        if began - self._last_end > _PAUSE:
            self._seconds, self._kernels = 0.0, 0
        self._kernels += 1
        done = threading.Event()

        def draw() -> float:
            """Gives the seconds until it is next due."""
            seconds = self._seconds + monotonic() - began
            if seconds < PATIENCE:
                return PATIENCE - seconds
            line.show(f"numbagrad: compiling kernel {self._kernels} for the cache, {seconds:.0f} s")
            return _REDRAW

        def keep_drawing(delay: float) -> None:
            while not done.wait(delay):
                delay = draw()

        # One kernel may take long, and the compiler calls nothing back.
        clock = threading.Thread(target=keep_drawing, args=[draw()], daemon=True)
        try:
            with contextlib.suppress(RuntimeError):  # the system has no thread to spare
                clock.start()
            yield
        finally:
            done.set()
            if clock.is_alive():
                clock.join()
            line.show("")
            self._last_end = monotonic()
            self._seconds += self._last_end - began
