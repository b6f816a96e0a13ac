"""Joining a job, and leaving it so that no other rank waits for ever."""

from __future__ import annotations

import atexit
import contextlib
import os
import platform
import sys
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from types import TracebackType
from typing import Any, NoReturn

from numbagrad.core.place import device_at
from numbagrad.distributed.channel import Channel
from numbagrad.distributed.link import Link


def join_job() -> Channel:
    channel = Channel(Link())
    _abort_on_uncaught_exceptions(channel.link)
    atexit.register(_leave, channel)
    places = channel.run(channel.meet, "init_parallel_env", (platform.node(), _usable_cores()))
    machine, cores = places[channel.rank]
    cpu: Any = device_at("cpu")
    cpu.suggest_num_threads(fair_share(cores, [theirs for at, theirs in places if at == machine]))
    return channel


def _usable_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def fair_share(cores: Sequence[int], of_each_rank: Sequence[Sequence[int]]) -> int:
    """A core is divided among the ranks that may use it, so ranks that are bound keep theirs."""
    users = Counter(core for theirs in of_each_rank for core in theirs)
    return max(1, int(sum(Fraction(1, users[core]) for core in cores)))


def _abort(link: Link, reason: str) -> NoReturn:
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
        sys.stderr.write(f"numbagrad: rank {link.rank} of {link.size} ends the job: {reason}\n")
        sys.stderr.flush()
    link.abort()


def _abort_on_uncaught_exceptions(link: Link) -> None:
    report = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        try:
            report(kind, error, trace)
        finally:
            if link.is_ours and not link.is_closed:
                _abort(link, f"{kind.__name__}: {error}")

    sys.excepthook = hook


def _leave(channel: Channel) -> None:
    """Exiting is a collective like any other, so a rank that exits early is noticed."""
    link = channel.link
    if not link.is_ours or link.is_closed:
        return
    try:
        channel.run(channel.meet, "the end of its program")
    except BaseException as error:
        _abort(link, str(error) or type(error).__name__)
    if not link.is_idle:
        _abort(link, "an earlier error left messages that no rank took")
    link.close()
