"""The factoring kernels against LAPACK, at sizes on both sides of each block's edge."""

import hashlib
import platform

import numpy as np
import pytest
import scipy.linalg as sl
from numpy.testing import assert_allclose, assert_array_equal

import numbagrad as ng
from kernels_cpu.factoring import plan
from kernels_cpu.runtime import threads
from numbagrad import linalg
from numbagrad.backend import memo, seam

T = ng.to_tensor
SQUARES = [(19, 7, 7), (2, 9, 32, 32), (33, 33), (3, 64, 64), (331, 331)]
OBLONG = [(19, 6, 3), (19, 3, 6), (5, 40, 20), (200, 70), (70, 200), (64, 129), (600, 2), (1, 50)]


@pytest.fixture(params=["float32", pytest.param("float64", marks=pytest.mark.full)])
def dtype(request):
    return request.param


def definite(rng, shape, dtype):
    a = rng.normal(size=shape)
    return (a @ a.mT / shape[-1] + np.eye(shape[-1])).astype(dtype)


def assert_near(found, due, dtype, roundings=40):
    assert_allclose(found, due, rtol=0, atol=roundings * np.finfo(dtype).eps * abs(due).max())


def wide(*tensors):
    return [x.numpy().astype("float64") for x in tensors]


def views(array):
    """Contiguous, transposed, and with gaps between all elements."""
    return T(array), T(array.mT.copy()).mT, T(array.repeat(2, -1))[..., ::2]


@pytest.mark.parametrize("shape", SQUARES)
def test_cholesky(rng, shape, dtype):
    a = definite(rng, shape, dtype)
    for x in views(np.tril(a) + np.triu(rng.normal(size=shape), 1).astype(dtype)):
        assert_near(linalg.cholesky(x), np.linalg.cholesky(a), dtype)


@pytest.mark.parametrize("shape", SQUARES + OBLONG)
def test_lu(rng, shape, dtype):
    a = rng.normal(size=shape).astype(dtype)
    for x in views(a):
        packed, pivots = linalg.lu(x)
        p, lower, upper = wide(*linalg.lu_unpack(packed, pivots))
        assert_near(p @ lower @ upper, a, dtype)
        assert abs(lower).max() <= 1
    first = (0,) * (len(shape) - 2)
    assert_array_equal(pivots[first], sl.get_lapack_funcs("getrf", [a])(a[first])[1] + 1)


@pytest.mark.parametrize("shape", SQUARES + OBLONG)
def test_qr(rng, shape, dtype):
    a = rng.normal(size=shape).astype(dtype)
    for x, mode in zip(views(a), ["reduced", "complete", "reduced"], strict=True):
        q, r = wide(*linalg.qr(x, mode))
        assert_near(q @ r, a, dtype)
        assert_near(q.mT @ q, np.broadcast_to(np.eye(q.shape[-1]), (q.mT @ q).shape), dtype)
        assert_array_equal(np.sign(r), np.sign(np.linalg.qr(a, mode)[1]))
    assert_array_equal(linalg.qr(T(a), "r"), linalg.qr(T(a))[1])


@pytest.mark.parametrize("size", [4, 40])
@pytest.mark.parametrize("scale", [1e-36, 1e36])
def test_qr_of_extreme_and_of_finished_columns(rng, size, scale):
    a = (rng.normal(size=(size, size)) * scale).astype("float32")
    a[1:, 0] = a[:, 2] = 0
    for found, due in zip(linalg.qr(T(a)), np.linalg.qr(a), strict=True):
        assert_near(found, due, "float32", 999)


@pytest.mark.parametrize("shape", SQUARES)
@pytest.mark.parametrize("width", [1, 3, 20, 150])
def test_substitution(rng, shape, width, dtype):
    n = shape[-1]
    a = (rng.normal(size=shape) / n + 2 * np.eye(n)).astype(dtype)
    b = rng.normal(size=(*shape[:-1], width)).astype(dtype)
    for upper, transpose, unit in np.ndindex(2, 2, 2):
        read = (np.triu(np.ones_like(a), unit) if upper else np.tril(np.ones_like(a), -unit)) > 0
        triangle = np.where(read, a, np.eye(n))
        x, y = (views(each)[rng.integers(3)] for each in (np.where(read, a, np.nan), b))
        (found,) = wide(linalg.triangular_solve(x, y, upper, transpose, unit))
        assert_near((triangle.mT if transpose else triangle) @ found, b, dtype)


@pytest.mark.parametrize("shape", SQUARES)
def test_what_is_built_on_the_factors(rng, shape, dtype):
    spd, order = definite(rng, shape, dtype), rng.permutation(shape[-1])
    a, inverse = spd[..., order, :], np.linalg.inv(spd)
    assert_near(linalg.inv(T(a)), inverse[..., order], dtype)
    assert_near(linalg.slogdet(T(a)), np.stack(np.linalg.slogdet(a)), dtype)
    assert_near(linalg.cholesky_inverse(linalg.cholesky(T(spd), True), True), inverse, dtype)
    for width in (2, 9):
        b = rng.normal(size=(shape[-1], width)).astype(dtype)
        assert_near(linalg.solve(T(a), T(b)), np.linalg.solve(a, b), dtype)
        assert_near(linalg.lu_solve(T(b), *linalg.lu(T(a)), "T"), np.linalg.solve(a.mT, b), dtype)
        assert_near(linalg.cholesky_solve(T(b), linalg.cholesky(T(spd))), inverse @ b, dtype)


def test_a_determinant_survives_its_partial_products():
    scales = np.array([1e300, -1e300, 1e300, 1e-300, 1e-300, 3e-300])
    assert_allclose(linalg.det(T(np.diag(scales))), -3)
    assert_allclose(linalg.slogdet(T(np.diag(scales[:3]))), [-1, 900 * np.log(10)])
    assert linalg.det(T(np.diag(scales[:3]))).item() == -np.inf
    assert linalg.slogdet(ng.ones([3, 3])).tolist() == [0, -np.inf]


@pytest.mark.parametrize("size", [5, 150])
def test_a_fault_in_any_matrix_is_found(rng, size):
    def spoilt(position, value):
        a = definite(rng, (3, size, size), "float32")
        a[1][position] = value
        return T(a)

    b, singular = ng.ones([size, 1]), spoilt(np.s_[:, size - 2], 0)
    assert linalg.lu(singular, get_infos=True)[2].tolist() == [0, size - 1, 0]
    for solver in (lambda x, _: linalg.inv(x), linalg.solve, linalg.triangular_solve):
        with pytest.raises(ValueError, match=r"singular|zero"):
            solver(singular, b)
        assert solver(spoilt((0, 1), np.nan), b).isnan().any([1, 2]).tolist() == [0, 1, 0]
    with pytest.raises(ValueError, match="positive definite"):
        linalg.cholesky(singular)
    for position in [(1, size - 1), (size - 1, 1), (size - 1, size - 1)]:
        with pytest.raises(ValueError, match="nan or inf"):
            linalg.cholesky(spoilt(position, np.inf))
    for trans, pivot in [("N", 0), ("T", size + 1), ("N", -(2**31))]:
        with pytest.raises(ValueError, match="pivots must be"):
            linalg.lu_solve(b, spoilt(0, 1), ng.full([size], pivot, "int32"), trans)


def results(a, b):
    packed, pivots = linalg.lu(a)
    solutions = linalg.solve(a, b), linalg.lu_solve(b[..., :2], packed, pivots, "T")
    return packed, pivots, linalg.cholesky(a), linalg.det(a), *linalg.qr(a), *solutions


@pytest.mark.parametrize("size", [3, 12, 32, 70])
def test_a_matrix_has_the_same_bits_in_any_batch(rng, size, dtype):
    a, b = T(definite(rng, (21, size, size), dtype)), ng.randn([21, size, 9], dtype)
    for alone, together in zip(results(a[17], b[17]), results(a, b), strict=True):
        assert alone.numpy().tobytes() == together[17].numpy().tobytes()


def digest():
    rng, found = np.random.default_rng(0), []
    for shape in (20, 12, 12), (400, 400):
        b = rng.uniform(-1, 1, size=shape).astype("float32")
        found += results(T((b + b.mT) / shape[-1] + np.eye(shape[-1], dtype="float32")), T(b))
    return hashlib.sha256(b"".join(x.numpy().tobytes() for x in found)).hexdigest()


def test_plans_cut_for_other_machines_give_the_same_bits(monkeypatch):
    digests = set()
    for count, scratch in (1, plan.SCRATCH_BYTES), (3, 0), (64, 0), (1, 0):
        monkeypatch.setattr(plan, "SCRATCH_BYTES", scratch)  # without it, workspaces are allocated
        monkeypatch.setattr(threads, "DEFAULT_COUNT", count)
        memo.forget_all()
        digests.add(digest())
    memo.forget_all()
    assert len(digests) == 1


@pytest.mark.full
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 CPU")
def test_a_cpu_without_avx_gives_the_same_bits(run_python):
    program = f"import {__name__} as tests; print(tests.digest())"
    assert run_python(program, NUMBA_CPU_NAME="nehalem", NUMBA_CPU_FEATURES="") == digest()


@pytest.mark.parametrize("op", [lambda a: linalg.solve(a, a), linalg.det, linalg.slogdet])
def test_gradients_of_any_order_factor_nothing_again(rng, op):
    a, names = T(definite(rng, (5, 5), "float32"), stop_gradient=False), []
    with seam.watching(lambda step: names.append(step.name)):
        (slope,) = ng.grad(op(a).square().sum(), a, create_graph=True)
        ng.grad(slope.square().sum(), a)
    assert names.count("lu") == 1
