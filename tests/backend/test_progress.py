"""The line that tells of compiling, on a terminal, in a notebook, and not in a pipe."""

import os
import re
import subprocess
import sys

import pytest

PROGRAM = """
import sys, time
from numbagrad.backend import cache, progress

def build(name, seconds):
    cache.load_or_build("test", [name], lambda: time.sleep(seconds) or b"")

def say(text):
    print(text, end="", file=sys.stderr, flush=True)

progress.PATIENCE = {patience}
{prelude}
say("loading")
build("a", 0.4)
say(" 1")
build("a", 0.4)
build("b", 0)
say(" 2\\ndone")
"""
WRITTEN = ["loading 1 2", "done"]
NOTEBOOK = """
class OutStream:
    __module__ = "ipykernel.iostream"
    write, flush = sys.stderr.write, sys.stderr.flush
sys.stderr = OutStream()
"""
needs_a_terminal = pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")


def run(folder, stderr, patience=0.1, prelude="", term="xterm"):
    command = [sys.executable, "-c", PROGRAM.format(patience=patience, prelude=prelude)]
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(folder), "TERM": term}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=stderr)
    assert (done.returncode, done.stdout) == (0, b"")
    return done.stderr


def sent_to_a_terminal(folder, columns=80, **options):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    run(folder, terminal, **options)
    os.write(terminal, b"\0")
    sent = b""
    while not sent.endswith(b"\0"):
        sent += os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    return sent[:-1].decode()


def screens(sent):
    """The rows that are not blank, after each character or escape code."""
    rows, row, column, saved = [""] * 4, 0, 0, None
    for code in re.findall(r"\x1b\[?.|.", sent, re.DOTALL):
        if code in ("\n", "\x1bD", "\x1b[B", "\x1b[A"):
            row += -1 if code == "\x1b[A" else 1
        elif code in ("\r", "\b"):
            column = 0 if code == "\r" else column - 1
        elif code == "\x1b7":
            saved = row, column
        elif code == "\x1b8":
            row, column = saved
        elif code == "\x1b[K":
            rows[row] = rows[row][:column]
        else:
            rows[row] = rows[row][:column].ljust(column) + code + rows[row][column + 1 :]
            column += 1
        yield [each.rstrip() for each in rows if each.strip()]


def line(kernel):
    return f"numbagrad: compiling kernel {kernel} for the cache, 0 s"


def without_seconds(text):
    return re.sub(r"\d+ s\b", "0 s", text)


@needs_a_terminal
def test_a_terminal_shows_it_below_an_unfinished_line_and_is_left_as_it_was(tmp_path):
    seen = list(screens(without_seconds(sent_to_a_terminal(tmp_path))))
    assert ["loading", line(1)] in seen  # while the first kernel still compiles
    assert ["loading 1", line(2)] in seen  # at once, for the waits add up; a hit does not count
    assert seen[-1] == WRITTEN


@needs_a_terminal
def test_it_is_cut_to_a_narrow_terminal(tmp_path):
    seen = list(screens(sent_to_a_terminal(tmp_path, columns=21)))
    assert max(len(row) for rows in seen for row in rows) == 20
    assert seen[-1] == WRITTEN


@needs_a_terminal
def test_a_dumb_terminal_gets_no_escape_codes(tmp_path):
    sent = sent_to_a_terminal(tmp_path, term="dumb")
    assert "\x1b" not in sent
    assert line(2) in without_seconds(sent)
    assert list(screens(sent))[-1] == WRITTEN


@needs_a_terminal
def test_a_short_wait_is_not_told_of(tmp_path):
    assert sent_to_a_terminal(tmp_path, patience=60) == "\r\n".join(WRITTEN)


def test_a_pipe_gets_nothing(tmp_path):
    assert run(tmp_path, subprocess.PIPE).decode().splitlines() == WRITTEN


def test_a_notebook_shows_it_and_deletes_it(tmp_path):
    sent, kept = run(tmp_path, subprocess.PIPE, prelude=NOTEBOOK).decode(), ""
    for character in sent:
        kept = kept[:-1] if character == "\b" else kept + character
    assert line(2) in without_seconds(sent)
    assert kept.splitlines() == WRITTEN
