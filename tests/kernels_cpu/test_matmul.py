"""The matmul kernel at the edges of its tiles and blocks."""

import itertools

import numpy as np
import pytest

import numbagrad as ng
from kernels_cpu.matmul import parts, plan as matmul
from kernels_cpu.runtime import threads
from numbagrad.backend import seam
from numbagrad.core.tensor import allocate
from tests.kernels_cpu.layouts import random_view

SIZES = [1, 2, 5, 6, 7, 8, 9, 15, 16, 17, 31, 48, 49, 65, 255, 257, 520]


def planned_afresh(x, y):
    out = allocate(x._layout.dense((*x.shape[:-1], y.shape[-1])))
    kernel = matmul.plan_matmul(out._layout, x._layout, y._layout, None)
    kernel(out._storage, 0, x._storage, x._offset, y._storage, y._offset)
    return out.numpy()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_any_size_and_strides_with_a_bias(dtype, rng):
    for _ in range(250):
        m, k, n = map(int, rng.choice(SIZES, 3))
        (a, x), (b, y) = random_view(rng, [m, k], dtype), random_view(rng, [k, n], dtype)
        bias = rng.integers(0, 9, n).astype(dtype)
        np.testing.assert_array_equal((x @ y).numpy(), a @ b)
        found = ng.nn.functional.linear(x, y, ng.to_tensor(bias))
        np.testing.assert_array_equal(found.numpy(), a @ b + bias)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64", "complex64"])
def test_broadcast_batches(dtype, rng):
    for _ in range(20):
        m, k, n = map(int, rng.choice(SIZES[:12], 3))
        batch = rng.integers(1, 4, 3)
        left, right = (np.where(rng.random(3) < 0.3, 1, batch).tolist() for _ in range(2))
        (a, x), (b, y) = (
            random_view(rng, [*left, m, k], dtype),
            random_view(rng, [*right, k, n], dtype),
        )
        np.testing.assert_array_equal((x @ y).numpy(), a @ b)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("depth", [1, 2, 3, 16, 17, 128])
def test_shallow_products_in_their_widest_blocks(dtype, depth, rng, monkeypatch):
    monkeypatch.setattr(threads, "DEFAULT_COUNT", 1)
    for columns in (4096, 8191):
        (a, x), (b, y) = (random_view(rng, s, dtype) for s in ([13, depth], [depth, columns]))
        np.testing.assert_array_equal(planned_afresh(x, y), a @ b)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("depth", [4095, 4096, 4097, 9000])
def test_deep_products_with_any_strides_batches_and_bias(dtype, depth, rng):
    for m, n, batch in [(1, 40, []), (33, 2, []), (7, 19, []), (5, 18, [3]), (6, 5, [2, 1])]:
        (a, x), (b, y) = (random_view(rng, s, dtype) for s in ([*batch, m, depth], [depth, n]))
        bias = rng.integers(0, 9, n).astype(dtype)
        found = ng.nn.functional.linear(x, y, ng.to_tensor(bias))
        np.testing.assert_array_equal(found.numpy(), a @ b + bias)
    (a, x), (b, y) = (random_view(rng, s, dtype) for s in ([3, 1, 5, depth], [2, depth, 17]))
    np.testing.assert_array_equal((x @ y).numpy(), a @ b)


def test_a_deep_product_has_one_accurate_result_on_any_threads(monkeypatch):
    x, y, found = ng.rand([300_001, 9]).T, ng.rand([300_001, 20]), []
    for count in (1, 7, 64):
        monkeypatch.setattr(threads, "DEFAULT_COUNT", count)
        found.append(planned_afresh(x, y))
        np.testing.assert_array_equal(found[-1], found[0])
    np.testing.assert_allclose(found[0], x.numpy().astype("float64") @ y.numpy(), rtol=4e-7)


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16"])
@pytest.mark.parametrize("shape", [(37, 255), (37, 256), (1, 5, 301), (3, 5, 301), (3, 40_001)])
def test_long_rows_times_a_vector_with_a_bias(dtype, shape, rng):
    a, b = (rng.integers(-1, 2, s).astype(dtype) for s in (shape, (shape[-1], 1)))
    bias = np.array([7], dtype)
    found = ng.nn.functional.linear(*map(ng.to_tensor, (a, b, bias)))
    np.testing.assert_array_equal(found.numpy(), a.astype("float64") @ b + 7)


def test_what_lies_beside_an_operand_never_leaks_in():
    x, y = ng.full([30, 30], float("nan")), ng.full([30, 30], float("nan"))
    x[:19, :13], y[:19, :21] = 1, 2
    assert (x[:19, :13].T @ y[:19, :21] == 38).all()


def test_the_bits_depend_on_neither_layout_nor_cut_nor_vector_width(monkeypatch):
    x, y = ng.randn([133, 600]), ng.randn([600, 301])
    expected = planned_afresh(x, y)
    np.testing.assert_array_equal(planned_afresh(x.T.clone().T, y.T.clone().T), expected)
    for count in (1, 7, 64):
        monkeypatch.setattr(threads, "DEFAULT_COUNT", count)
        np.testing.assert_array_equal(planned_afresh(x, y), expected)
    other_width = {64: 256, 256: 64}[parts.tile_bytes()]
    monkeypatch.setattr(parts, "tile_bytes", lambda: other_width)
    np.testing.assert_array_equal(planned_afresh(x, y), expected)
    np.testing.assert_array_equal(planned_afresh(x.T.clone().T, y.T.clone().T), expected)


@pytest.mark.parametrize(("dtype", "few"), [("float32", 1), ("float32", 3), ("float64", 1)])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_few_rows_or_columns_have_the_bits_that_they_have_among_many(dtype, few, transposed):
    linear = ng.nn.functional.linear
    for depth, columns in [(603, 97), (7, 5003), (256, 128)]:
        x, bias = ng.randn([9, depth], dtype), ng.randn([columns], dtype)
        y = ng.randn([columns, depth], dtype).T if transposed else ng.randn([depth, columns], dtype)
        assert linear(x[:few], y, bias).equal_all(linear(x, y, bias)[:few])
        vectors = x.T.contiguous()
        tall = linear(y.T, vectors[:, :few], bias[:few])
        assert tall.equal_all(linear(y.T, vectors, bias[:9])[:, :few])
    x, y = ng.randn([5, 1, 9, 70], dtype), ng.randn([1, 3, 70, 70], dtype)
    y = y.transpose([0, 1, 3, 2]) if transposed else y
    assert (x[:, :, :few] @ y).equal_all((x @ y)[:, :, :few])


def test_a_deep_product_stays_accurate():
    x = ng.full([2, 100_000], 0.1)
    np.testing.assert_allclose((x @ x.T).numpy(), 1000, rtol=1e-5)


def by_the_stated_order(a, b):
    """For bfloat16 values, whose products are exact in float32."""
    total = None
    for start in range(0, a.shape[-1], 256):
        chain = np.float32(0)
        for k in range(start, min(start + 256, a.shape[-1])):
            chain = chain + a[..., k : k + 1] * b[..., k : k + 1, :]
        total = chain if total is None else total + chain
    return total


def in_either_order(x, flipped):
    return x.mT.contiguous().mT if flipped else x


SHAPES = [
    ((50, 301), (301, 70)),
    ((1, 515), (515, 67)),
    ((3, 300), (300, 131)),
    ((131, 259), (259, 1)),
    ((7, 4099), (4099, 9)),
    ((1, 16_001), (16_001, 1)),
    ((37, 1, 477), (37, 477, 1)),
    ((5, 1), (1, 3)),
]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_every_method_sums_in_the_stated_order(shapes, dtype):
    x, y = (ng.randn(shape).astype("bfloat16").astype("float32") for shape in shapes)
    expected = ng.to_tensor(by_the_stated_order(x.numpy(), y.numpy())).astype(dtype)
    for flip_x, flip_y in itertools.product([False, True], repeat=2):
        found = in_either_order(x.astype(dtype), flip_x) @ in_either_order(y.astype(dtype), flip_y)
        assert found.equal_all(expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_half_product_is_the_float32_one_rounded_once(dtype, rng):
    for _ in range(40):
        m, k, n = map(int, rng.choice([1, 7, 17, 33, 49, 257, 600], 3))
        x, y, bias = (ng.randn(shape, dtype) for shape in ([m, 2 * k], [k, n], [n]))
        x = x[:, ::2] if rng.random() < 0.2 else in_either_order(x[:, :k], rng.random() < 0.5)
        operands = x, in_either_order(y, rng.random() < 0.5), bias
        wide = ng.nn.functional.linear(*(each.astype("float32") for each in operands))
        assert ng.nn.functional.linear(*operands).equal_all(wide.astype(dtype))


@pytest.mark.parametrize(
    "exponents", [(-50, -50), (-58, -58), (-63, -63), (-129, 20), (20, -129), (63, 64)], ids=str
)
def test_bfloat16_products_keep_subnormal_numbers_and_overflow_as_float32_does(exponents):
    x, y = ((ng.randn([13, 13]) * 2.0**power).astype("bfloat16") for power in exponents)
    wide = (x.astype("float32") @ y.astype("float32")).astype("bfloat16")
    assert wide.astype("bool").any()
    np.testing.assert_array_equal((x @ y).astype("float32").numpy(), wide.astype("float32").numpy())


def test_a_half_product_makes_no_copy_of_its_operands():
    x, weight, steps = ng.ones([9, 300], "bfloat16"), ng.ones([300, 200], "bfloat16"), []
    with seam.watching(steps.append):
        x @ weight, x[:1] @ weight
    assert [step.name for step in steps] == ["matmul"] * 2
