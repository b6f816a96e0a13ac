"""The stable sort, and the running sum that it is built on."""

import numpy as np
import pytest

import kernels_cuda.order.scan
from tests.kernels_cuda.operands import Mirror, assert_same_bits, shifted


def run_sort(gpu, keys, bound):
    (ordered, order), given = np.empty((2, len(keys)), "int64"), keys.copy()
    mirror = Mirror(gpu, ordered, order, given)
    mirror.run(gpu.plan_sort(mirror.layouts[2], bound))
    assert_same_bits(given, keys)
    return ordered, order


def run_scan(gpu, counts):
    sums = shifted(np.empty(len(counts), "int64"))
    mirror = Mirror(gpu, sums, counts)
    mirror.run(gpu.plan_scan(mirror.layouts[1]))
    return sums


@pytest.mark.parametrize(
    ("length", "bound"),
    [
        (1, 1),
        (33, 5),
        (700, 2**63 - 1),
        (4097, 1),
        (4097, 256),
        (6144, 255),
        (5000, 70000),
        (4500, 2**63 - 1),
        (40000, 1000),
    ],
)
def test_the_sort_is_stable(gpu, length, bound):
    rng = np.random.default_rng(length)
    keys = rng.choice([0, bound - 1, *rng.integers(bound, size=length // 3)], length)
    ordered, order = run_sort(gpu, keys, bound)
    assert_same_bits(order, np.argsort(keys, kind="stable"))
    assert_same_bits(ordered, keys[order])


@pytest.mark.parametrize("length", [200, 4200])
def test_stray_keys_come_last(gpu, length):
    keys = np.random.default_rng(0).choice([0, 1, 255, 256, 257, -1, -(2**63), 2**63 - 1], length)
    ordered, order = run_sort(gpu, keys, 256)
    assert_same_bits(order, np.argsort(np.where(keys < 0, 256, keys.clip(0, 256)), kind="stable"))
    assert_same_bits(ordered, keys[order])


def test_sorting_and_scattering_never_involve_the_host(gpu, stays_on_device):
    keys, values, target = np.arange(4100) % 7, np.ones(4100, "float32"), np.zeros(7, "float32")
    mirror = Mirror(gpu, target, values, np.empty_like(keys), np.empty_like(keys), keys)
    sort, scatter = gpu.plan_sort(mirror.layouts[4], 7), gpu.plan_scatter(*mirror.layouts[:3], True)
    with stays_on_device():
        sort(*mirror.arguments[4:])
        scatter(*mirror.arguments[:8])
    gpu.download(*mirror.arguments[:2], target)
    np.testing.assert_array_equal(target, np.bincount(keys))


@pytest.mark.parametrize("length", [1, 2, 3, 1025, 4096, 4097, 30002])
def test_running_sums(gpu, length):
    numbers = np.random.default_rng(length).integers(-(2**45), 2**45, length)
    for counts in (numbers, numbers > 0, shifted(numbers), shifted(numbers > 0)):
        assert_same_bits(run_scan(gpu, counts), counts.cumsum(dtype="int64"))


def test_any_byte_but_zero_counts_as_one(gpu):
    assert run_scan(gpu, np.array([2, 0, 255, 1, 128], "uint8").view(bool)).tolist() == [
        1,
        1,
        2,
        3,
        4,
    ]


def test_a_scan_of_more_segments_than_a_block_has_threads(gpu, monkeypatch):
    monkeypatch.setattr(kernels_cuda.order.scan, "_FEWEST_TILES", 1)
    mask = np.random.default_rng(0).random(270_001) < 0.5
    assert_same_bits(run_scan(gpu, mask), mask.cumsum(dtype="int64"))
