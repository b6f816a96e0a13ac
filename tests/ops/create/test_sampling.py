"""Large samples at the parameters where a sampler changes its method, or might lose accuracy."""

import collections
import itertools
import pickle

import numpy as np
import pytest
from scipy import stats

import numbagrad as ng
from tests.ops.expectations import drawn_from

COUNT = 50_000


def many(value, dtype="float64"):
    return ng.full([COUNT], value, dtype)


def assert_drawn_from(distribution, sample):
    assert drawn_from(distribution, sample.shape).holds(sample.numpy())


@pytest.mark.parametrize("rate", [0.01, 9.99, 10, 37.5, 1e12])
def test_poisson(rate):
    assert_drawn_from(stats.poisson(rate), ng.poisson(many(rate)))


@pytest.mark.parametrize(
    ("n", "p"), [(1, 0.5), (19, 0.5), (20, 0.5), (500, 0.97), (10**9, 1e-9), (10**12, 0.3)]
)
def test_binomial(n, p):
    assert_drawn_from(stats.binom(n, p), ng.binomial(many(n, "int64"), many(p)))


@pytest.mark.parametrize("shape", [0.05, 0.99, 1, 1e10])
def test_standard_gamma(shape):
    assert_drawn_from(stats.gamma(shape), ng.standard_gamma(many(shape)))


def test_certain_outcomes():
    zeros = ng.zeros([100], "float64")
    assert not ng.poisson(zeros).any()
    assert not ng.standard_gamma(zeros).any()
    assert ng.binomial(ng.to_tensor([0, 7, 7]), ng.to_tensor([0.5, 0, 1])).tolist() == [0, 0, 7]
    assert (zeros.geometric_(1) == 1).all()


@pytest.mark.parametrize("replacement", [True, False])
def test_multinomial_draws_each_pair_as_often_as_it_should(replacement):
    chances = [0.1, 0, 0.6, 0.3]
    draws = ng.multinomial(7 * ng.to_tensor(chances).expand([COUNT, 4]), 2, replacement)
    counts = collections.Counter(map(tuple, draws.tolist()))
    due = {
        (a, b): COUNT * chances[a] * chances[b] / (1 if replacement else 1 - chances[a])
        for a, b in itertools.product([0, 2, 3], repeat=2)
        if replacement or a != b
    }
    assert counts.keys() == due.keys()
    assert stats.chisquare([counts[pair] for pair in due], [*due.values()]).pvalue > 1e-4


def test_rejection_sampling_draws_the_same_on_each_device(device):
    state, rates = ng.get_rng_state(), ng.to_tensor(np.linspace(0, 30, 300))
    here = ng.poisson(rates)
    ng.set_rng_state(state)
    assert ng.poisson(rates.cpu()).tolist() == here.tolist()


def test_a_complex_mean_gives_complex_values():
    sample = ng.normal(1 + 2j, 2, [COUNT])
    assert_drawn_from(stats.norm(2, np.sqrt(2)), sample.imag())


def test_a_fill_cuts_the_gradient_of_what_it_overwrites():
    x = ng.ones([2, 3])
    x.stop_gradient = False
    y = x * 2
    y[0].normal_()
    assert ng.grad(y.sum(), x)[0].tolist() == [[0] * 3, [2] * 3]


def test_a_refused_fill_draws_nothing():
    leaf, state = ng.to_tensor([1.0], stop_gradient=False), ng.get_rng_state()
    with pytest.raises(ValueError, match="uniform_: a leaf"):
        leaf.uniform_()
    assert ng.get_rng_state() == state


@pytest.mark.parametrize(("dtype", "bits"), [("int8", 7), ("int64", 63), ("float32", 24)])
def test_random_spans_the_exact_integers(dtype, bits):
    largest = ng.empty([200], dtype).random_().max().item()
    assert 2 ** (bits - 1) < largest < 2**bits


def test_the_state_is_plain_data_under_every_spelling():
    ng.manual_seed(2**64 - 1)
    ng.rand([3])
    stored, due = pickle.dumps(ng.get_cuda_rng_state(), 0), ng.rand([3]).tolist()
    assert b"numbagrad" not in stored
    ng.set_cuda_rng_state(pickle.loads(stored))
    assert ng.rand([3]).tolist() == due
    assert ng.Generator().initial_seed() == 2**64 - 1
    assert ng.Generator("cpu").seed() == ng.get_rng_state("cpu")[0][0]


@pytest.mark.parametrize("part", [slice(1, 9), slice(1, 8), slice(1, 9, 2)])
def test_a_fill_in_place_draws_the_same_and_stays_inside_its_view(part):
    x, expected = ng.zeros([12]), np.zeros(12, "f")
    ng.seed(1)
    x[part].normal_()
    ng.seed(1)
    expected[part] = ng.randn(expected[part].shape).numpy()
    np.testing.assert_array_equal(x.numpy(), expected)
