"""Gathers and ordered scatters."""

import numpy as np
import pytest

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import TENSOR_DTYPES, computed_in
from tests.kernels_cuda.operands import Mirror, assert_same_bits, noise, sample, shifted

STRAYS = [-1, -(2**63), 2**63 - 1, 2**32, 2**61]
ARRANGEMENTS = {
    "dense": np.copy,
    "shifted": shifted,
    "transposed": lambda x: x.copy("F"),
    "flipped": lambda x: np.flip(np.flip(x).copy()),
    "gapped": lambda x: np.repeat(x, 2, -1)[..., ::2],
}


def values_of(shape, dtype, seed=0):
    """Floating values have sums that depend on their order, and on when they are rounded."""
    if dtype.kind is dtypes.Kind.COMPLEX:
        return noise(shape, dtype, seed) + 1j * noise(shape, dtype, seed + 9)
    return (noise if dtype.kind is dtypes.Kind.FLOAT else sample)(shape, dtype, seed)


def rows_of(length, height):
    """Repeated rows, with some that the table does not have."""
    rng = np.random.default_rng([length, height])
    strays = rng.choice([*STRAYS, height], length)
    return np.where(rng.random(length) < 0.9, rng.integers(height, size=length), strays)


def check_gather(gpu, output, source, rows):
    known = (rows >= 0) & (rows < len(source))
    expected = np.zeros_like(output)
    expected[known] = source[rows[known]]
    mirror = Mirror(gpu, output, source, rows)
    mirror.run(gpu.plan_gather(*mirror.layouts))
    assert_same_bits(output, expected)


def check_scatter(gpu, target, values, rows, add, order=None):
    if order is None:
        rows, order = np.sort(rows), np.argsort(rows, kind="stable")
    wide = computed_in(dtypes.BY_NAME[target.dtype.name]).numpy
    expected = target.astype(wide)
    for row, origin in zip(rows, order, strict=True):
        if 0 <= row < len(target) and 0 <= origin < len(values):
            value = values[origin : origin + 1].astype(wide)
            expected[row : row + 1] = expected[row : row + 1] + value if add else value
    mirror = Mirror(gpu, target, values, rows, order)
    mirror.run(gpu.plan_scatter(*mirror.layouts[:3], add))
    assert_same_bits(target, expected.astype(target.dtype))


def check_all(gpu, table, listed):
    rows = rows_of(len(listed), len(table))
    check_scatter(gpu, table, listed, rows, add=True)
    check_scatter(gpu, table, listed, rows, add=False)
    check_gather(gpu, listed, table, rows[::-1].copy())


@pytest.mark.parametrize("dtype", TENSOR_DTYPES, ids=repr)
def test_every_dtype(gpu, dtype):
    for trailing in [(), (32,), (19,)]:
        check_all(gpu, values_of((13, *trailing), dtype), values_of((40, *trailing), dtype, 1))


@pytest.mark.parametrize("trailing", [(), (1,), (12,), (3, 1, 5)])
@pytest.mark.parametrize("dtype", [dtypes.float32, dtypes.complex64], ids=repr)
@pytest.mark.parametrize("name", ARRANGEMENTS)
def test_any_strides(gpu, name, dtype, trailing):
    table, listed = values_of((7, *trailing), dtype), values_of((30, *trailing), dtype, 1)
    for arrange in ARRANGEMENTS.values():
        check_all(gpu, ARRANGEMENTS[name](table), arrange(listed))


@pytest.mark.parametrize(("height", "length"), [(1, 1), (1, 700), (700, 1)])
def test_single_rows_and_long_runs(gpu, height, length):
    check_all(gpu, noise((height, 6)), noise((length, 6), seed=1))


def test_more_axes_than_the_usual_kernels_have(gpu):
    source = noise((4, 2, 3, 2, 3, 2)).copy("F")
    check_gather(gpu, noise((9, 2, 3, 2, 3, 2)), source, rows_of(9, 4))


def test_more_chunks_than_threads(gpu, monkeypatch):
    monkeypatch.setattr(gpu.context, "multiprocessors", 1)
    check_all(gpu, noise((90, 700)), noise((120, 700), seed=1))


@pytest.mark.parametrize("shape", [(1, 1), (20, 1), (1, 9)])
def test_broadcast_inputs(gpu, shape):
    repeated, rows = np.broadcast_to(noise(shape), (20, 9)), rows_of(20, 5)
    check_gather(gpu, noise((20, 9)), repeated, rows)
    for add in (False, True):
        check_scatter(gpu, noise((5, 9)), repeated, rows, add)


@pytest.mark.parametrize("add", [False, True])
def test_stray_orders_are_skipped(gpu, add):
    rows, order = np.array([0, 0, 0, 1, 2, 2, 3, 3]), np.array([*STRAYS[:2], 5, 8, *STRAYS[2:], 1])
    check_scatter(gpu, noise((4, 5)), noise((8, 5)), rows, add, order)


def test_moves_keep_every_bit(gpu):
    source = np.arange(2**16, dtype="uint16").view("float16").reshape(64, -1)
    output, rows = np.empty_like(source), np.arange(64)
    mirror = Mirror(gpu, output, source, rows)
    mirror.run(gpu.plan_gather(*mirror.layouts))
    assert output.tobytes() == source.tobytes()
