"""How much of the machine this process may use. Containers and schedulers set Linux's cgroups."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_PROC = Path("/proc/self")


class CpuQuota(NamedTuple):
    cores: float  # seconds of processor time in each second
    group: tuple[int, int]  # the same for all processes on a machine that share this quota


def usable_cores() -> list[int]:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def usable_threads() -> int:
    """How many threads can run all the time."""
    cores, quota = len(usable_cores()), cpu_quota()
    return cores if quota is None else max(1, min(cores, int(quota.cores)))


def cpu_quota() -> CpuQuota | None:
    """The tightest one."""
    quotas = []
    for group in _groups("cpu"):
        found = _numbers(group, "cpu.max")
        found = found or _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if found:
            (allowed, period), status = found, group.stat()
            quotas.append(CpuQuota(allowed / period, (status.st_dev, status.st_ino)))
    return min(quotas, default=None)


def usable_bytes() -> int:
    """The machine's memory, or less if the system would kill a process that took as much."""
    limits = [sys.maxsize]
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for group in _groups("memory"):
        limits += _numbers(group, "memory.max") or _numbers(group, "memory.limit_in_bytes")
    return min(limits)


def _numbers(group: Path, *names: str) -> list[int]:
    """Nothing if there is no limit, which version 2 spells ``max`` and version 1 ``-1``."""
    words = [word for name in names for word in _text(group / name).split()]
    return list(map(int, words)) if all(map(str.isdecimal, words)) else []


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of its ancestors, whose limits apply too."""
    paths = {}
    for line in _text(_PROC / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = Path(path)
    for line in _text(_PROC / "mountinfo").splitlines():
        mount, _, system = line.partition(" - ")
        kind, options = system.partition(" ")[0], system.rpartition(" ")[2].split(",")
        if kind in paths and (kind == "cgroup2" or controller in options):
            root, folder = mount.split()[3:5]  # a container may see only a part of the tree
            if paths[kind].is_relative_to(root):
                inner = paths[kind].relative_to(root)
                yield from (folder / each for each in (inner, *inner.parents))
