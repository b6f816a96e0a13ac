"""What the op table's small, well-conditioned matrices do not reach."""

import concurrent.futures

import numpy as np
import pytest
import scipy.linalg
import threadpoolctl

import numbagrad as ng
from numbagrad import fft, linalg, signal


def gradient(function, array):
    x = ng.to_tensor(np.array(array, float), stop_gradient=False)
    return ng.grad(function(x).sum(), x)[0].numpy()


def test_results_and_gradients_stay_on_their_place(device):
    x = ng.to_tensor([[2.0, 1.0], [1.0, 3.0]], stop_gradient=False)
    inverse = linalg.inv(x)
    inverse.backward(ng.eye(2))
    assert inverse.place == x.grad.place == fft.rfft(x).place == x.place
    np.testing.assert_allclose(x.grad, [[-0.4, 0.2], [0.2, -0.2]], rtol=1e-6)


def test_lapack_runs_on_one_thread_and_leaves_the_count_alone(monkeypatch):
    def threads():
        pools = threadpoolctl.threadpool_info()
        return [pool["num_threads"] for pool in pools if "numpy" in pool["filepath"]]

    seen = []
    monkeypatch.setattr(np.linalg, "svdvals", lambda x: seen.extend(threads()) or x)
    with threadpoolctl.threadpool_limits(2, "blas"):
        before = threads()
        linalg.svdvals(ng.eye(2))
        with concurrent.futures.ThreadPoolExecutor(1) as other:
            other.submit(ng.linalg.svdvals, ng.eye(2)).result()
        assert (seen, threads()) == ([1] * 2 * len(before), before)


@pytest.mark.parametrize("upper", [True, False])
def test_a_large_triangular_system(rng, upper):
    a, b = rng.normal(size=(2, 150, 150)) + 20 * np.eye(150), rng.normal(size=(150, 3))
    found = linalg.triangular_solve(ng.to_tensor(a), ng.to_tensor(b), upper).numpy()
    np.testing.assert_allclose((np.triu(a) if upper else np.tril(a)) @ found, [b, b], atol=1e-12)


def test_lu_pivots_as_lapack_does(rng):
    a = rng.normal(size=(40, 40))
    packed, pivots = linalg.lu(ng.to_tensor(a))
    due, swaps = scipy.linalg.lu_factor(a)
    assert pivots.tolist() == (swaps + 1).tolist()
    np.testing.assert_allclose(packed, due, atol=1e-12)


def test_lu_reports_a_zero_pivot_and_can_do_without_swaps():
    x = ng.to_tensor([[1.0, 2.0], [2.0, 4.0]])
    packed, pivots, info = linalg.lu(x, pivot=False, get_infos=True)
    assert (packed.tolist(), pivots.tolist(), info.item()) == ([[1, 2], [2, 0]], [1, 2], 2)


@pytest.mark.parametrize("p", [0.5, 1, 2, 3, np.inf, -1])
def test_the_norm_of_zero_has_a_zero_gradient(p):
    assert gradient(lambda x: linalg.norm(x, p), [0, 0]).tolist() == [0, 0]


@pytest.mark.parametrize("mode", ["use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"])
def test_the_distance_from_a_point_to_itself_has_a_zero_gradient(mode):
    found = gradient(lambda x: ng.cdist(x, x, compute_mode=mode), [[0, 0], [3, 4]])
    np.testing.assert_allclose(found, [[-1.2, -1.6], [1.2, 1.6]])


def test_a_half_precision_norm_does_not_overflow_on_the_way():
    assert linalg.norm(ng.full([4], 1000, "float16")).item() == 2000


def test_equal_values_do_not_spoil_other_gradients():
    tied = np.diag([1.0, 1.0, 3.0])
    np.testing.assert_allclose(gradient(lambda x: linalg.norm(x, "nuc"), tied), np.eye(3))
    np.testing.assert_allclose(gradient(linalg.pinv, np.eye(3)), -np.ones((3, 3)))
    assert np.isfinite(gradient(lambda x: linalg.eigh(x)[1][:, -1], tied)).all()
    assert np.isfinite(gradient(lambda x: linalg.svd(x)[0][:, 0], tied)).all()


@pytest.mark.parametrize(
    "full", [lambda x: linalg.qr(x, "complete"), lambda x: linalg.svd(x, True)]
)
def test_the_arbitrary_vectors_of_a_full_basis_refuse_a_gradient(rng, full):
    with pytest.raises(RuntimeError, match="only the first 2"):
        gradient(lambda x: full(x)[0], rng.normal(size=(3, 2)))


def test_matrix_exp_scales_each_matrix_by_itself():
    small, large = [[0.5, 0.1], [0.2, 0.3]], [[-1e9, 0], [0, -1e9]]
    found = linalg.matrix_exp(ng.to_tensor([small, large, [[np.nan, 0], [0, 0]]], "float64"))
    np.testing.assert_allclose(found[:2], [scipy.linalg.expm(small), np.zeros((2, 2))], rtol=1e-14)
    assert found[2].isnan().any()
    assert np.isfinite(gradient(linalg.matrix_exp, [small, large])).all()


def test_matrices_without_rows():
    x = ng.zeros([0, 0])
    assert (linalg.det(x).item(), linalg.matrix_rank(x).item()) == (1, 0)
    for op in (linalg.inv, linalg.pinv, linalg.cholesky, linalg.matrix_exp):
        assert op(x).shape == [0, 0]


def test_a_low_rank_matrix_is_recovered(rng):
    a, shift = rng.normal(size=(20, 2)) @ rng.normal(size=(2, 30)), rng.normal(size=30)
    u, s, v = linalg.svd_lowrank(ng.to_tensor(a + shift), q=3, M=ng.to_tensor(shift))
    np.testing.assert_allclose(u * s @ v.T, a, atol=1e-10)


def test_lstsq_gives_the_shortest_of_many_solutions():
    solution, residuals, rank, _ = linalg.lstsq(ng.ones([3, 2]), ng.ones([3, 1]), driver="gelsd")
    np.testing.assert_allclose(solution, [[0.5], [0.5]], rtol=1e-6)
    assert (residuals.shape, rank.item()) == ([0], 1)


def test_istft_undoes_stft_of_a_complex_signal():
    x, window = ng.randn([2, 64], "complex128"), ng.hann_window(12, dtype="float64")
    spectrum = signal.stft(x, 16, 4, 12, window)
    back = signal.istft(spectrum, 16, 4, 12, window, onesided=False, return_complex=True)
    np.testing.assert_allclose(back, x, atol=1e-12)


@pytest.mark.parametrize("trans", "NC")
def test_a_large_complex_system_is_solved_with_its_factors(rng, trans):
    a, b = (rng.normal(size=(70, n)) + 1j * rng.normal(size=(70, n)) for n in (70, 2))
    found = linalg.lu_solve(ng.to_tensor(b), *linalg.lu(ng.to_tensor(a)), trans).numpy()
    np.testing.assert_allclose((a if trans == "N" else a.conj().T) @ found, b, atol=1e-11)


def test_a_large_triangle_has_its_own_part_of_the_gradient(rng):
    a, b = rng.normal(size=(70, 70)) + 20 * np.eye(70), rng.normal(size=(70, 1))
    found = gradient(lambda x: linalg.triangular_solve(x, ng.to_tensor(b)), a)
    inverse = np.linalg.inv(np.triu(a))
    np.testing.assert_allclose(found, -np.triu(np.outer(inverse.sum(0), inverse @ b)))


def test_pinv_treats_each_matrix_by_its_own_rank(rng):
    batch = np.stack([rng.normal(size=(4, 3)), np.ones((4, 3)), np.zeros((4, 3))])
    found, slopes = linalg.pinv(ng.to_tensor(batch)), gradient(linalg.pinv, batch)
    for at, a in enumerate(batch):
        np.testing.assert_allclose(found[at], scipy.linalg.pinv(a), atol=1e-14)
        np.testing.assert_array_equal(found[at], linalg.pinv(ng.to_tensor(a)))
        np.testing.assert_allclose(slopes[at], gradient(linalg.pinv, a))


@pytest.mark.parametrize("has_loops", [True, False])
def test_a_large_spectrum_with_and_without_numpys_own_loops(rng, monkeypatch, has_loops):
    if not has_loops:
        monkeypatch.delattr(np.linalg, "_umath_linalg")
    a = rng.normal(size=(40, 40)).astype("float32")
    u, s, vh = linalg.svd(ng.to_tensor(a))
    np.testing.assert_allclose(u * s @ vh, a, atol=1e-4)
    values, vectors = linalg.eigh(ng.to_tensor(a))
    np.testing.assert_allclose((vectors * values @ vectors.T).tril(), np.tril(a), atol=1e-4)


@pytest.mark.parametrize("shape", [(2, 300, 5), (6, 200)])
def test_the_svd_of_an_oblong_matrix_has_lapacks_signs(rng, shape):
    a = rng.normal(size=shape)
    for found, due in zip(linalg.svd(ng.to_tensor(a)), np.linalg.svd(a, False), strict=True):
        np.testing.assert_allclose(found, due, atol=1e-12)
    np.testing.assert_allclose(linalg.svdvals(ng.to_tensor(a)), np.linalg.svdvals(a))
    a[..., 3, 3] = np.inf
    with pytest.raises(ValueError, match="nan or inf"):
        linalg.svd(ng.to_tensor(a))
