"""Limits on processor time and memory, read from made-up cgroups."""

import pytest

from numbagrad.backend import quotas


@pytest.fixture
def system(tmp_path, monkeypatch):
    def make(membership, mounts, files):
        lines = [
            f"30 25 0:26 {root} {tmp_path / folder} rw shared:4 - {kind} {kind} {options}\n"
            for root, folder, kind, options in mounts
        ]
        for name, text in {"cgroup": membership, "mountinfo": "".join(lines), **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}")

    monkeypatch.setattr(quotas, "_PROC", tmp_path)
    monkeypatch.setattr(quotas, "usable_cores", lambda: list(range(64)))
    return make


def test_version_2_takes_the_tightest_limit_of_all_ancestors(system):
    files = {
        "fs/job/step/cpu.max": "max 100000\n",
        "fs/job/cpu.max": "250000 100000\n",
        "fs/cpu.max": "800000 100000\n",
        "fs/job/step/memory.max": "max\n",
        "fs/job/memory.max": "1048576\n",
        "fs/other/memory.max": "4096\n",
    }
    system("0::/job/step\n", [("/", "fs", "cgroup2", "rw,nsdelegate")], files)
    assert (quotas.usable_threads(), quotas.usable_bytes()) == (2, 1 << 20)


@pytest.mark.parametrize(("quota", "threads"), [(-1, 64), (20_000, 1), (150_000, 3), (10**7, 64)])
def test_version_1_in_a_container_that_sees_only_its_own_group(system, quota, threads):
    membership = "5:cpuset:/\n4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n0::/\n"
    mounts = [
        ("/docker/a", "cpu", "cgroup", "rw,cpu,cpuacct"),
        ("/docker/a", "memory", "cgroup", "rw,memory"),
        ("/docker/b", "other", "cgroup", "rw,memory"),
    ]
    files = {
        "cpu/cpu.cfs_quota_us": quota,
        "cpu/cpu.cfs_period_us": 50_000,
        "memory/memory.limit_in_bytes": 1 << 21,
        "other/memory.limit_in_bytes": 4096,
    }
    system(membership, mounts, files)
    assert (quotas.usable_threads(), quotas.usable_bytes()) == (threads, 1 << 21)


def test_a_system_without_cgroups(system):
    assert (quotas.cpu_quota(), quotas.usable_threads()) == (None, 64)
