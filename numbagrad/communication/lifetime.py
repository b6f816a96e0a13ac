"""Joining a job, and leaving it so that no other rank waits for ever."""

from __future__ import annotations

import atexit
import platform
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from numbagrad.backend.quotas import CpuQuota, cpu_quota, usable_cores
from numbagrad.communication.channel import Channel
from numbagrad.communication.link import Link
from numbagrad.core import job
from numbagrad.core.place import device_at


def join_job() -> Channel:
    channel = Channel(Link())
    job.stop_all_ranks = channel.link.abort
    atexit.register(_leave, channel)
    ours = platform.node(), usable_cores(), cpu_quota()
    places = channel.run(channel.meet, "init_parallel_env", ours)
    machine, cores, quota = places[channel.rank]
    neighbours = [place for place in places if place[0] == machine]
    threads = fair_share(cores, [theirs for _, theirs, _ in neighbours])
    if quota is not None:
        sharing = sum(theirs == quota for _, _, theirs in neighbours)
        threads = max(1, min(threads, int(CpuQuota(*quota).cores / sharing)))
    cpu: Any = device_at("cpu")
    cpu.suggest_num_threads(threads)
    return channel


def fair_share(cores: Sequence[int], of_each_rank: Sequence[Sequence[int]]) -> int:
    """A core is divided among the ranks that may use it, so ranks that are bound keep theirs."""
    users = Counter(core for theirs in of_each_rank for core in theirs)
    return max(1, int(sum(Fraction(1, users[core]) for core in cores)))


def _leave(channel: Channel) -> None:
    """Exiting is a collective like any other, so a rank that exits early is noticed."""
    link = channel.link
    if not link.is_ours or link.is_closed:
        return
    try:
        if not link.is_broken:
            channel.run(channel.meet, "the end of its program")
    except BaseException as error:
        job.abort(str(error) or type(error).__name__)
    if link.is_broken or not link.is_idle:
        job.abort("an earlier error left the ranks out of step")
    link.close()
