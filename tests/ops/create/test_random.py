"""The random stream itself; the table checks each op's distribution."""

import numpy as np
import pytest
from scipy import stats

import numbagrad as ng
from numbagrad.backend import dtypes, philox
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula
from numbagrad.core.maps import map_into

# Counter, key and result, in 32-bit words, from the known answers of Random123's Philox4x32-10.
KNOWN_ANSWERS = [
    ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ([0xFFFFFFFF] * 4, [0xFFFFFFFF] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    (
        [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
        [0xA4093822, 0x299F31D0],
        [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
    ),
]

DRAWS = {
    "rand": lambda: ng.rand([1001]),
    "randn": lambda: ng.randn([1001]),
    "randint": lambda: ng.randint(-5, 2**40, [1001]),
}
each_draw = pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
UNLIKELY = 1e-4


@pytest.mark.parametrize(("counter", "key", "expected"), KNOWN_ANSWERS)
def test_philox(device, counter, key, expected):
    def words(*scalars):
        return [cast(word, dtypes.int64) for word in philox.random_words(*scalars)]

    outputs = [ng.empty([1], "int64") for _ in expected]
    scalars = np.array(key + counter, "<u4").view("<i8").tolist()
    map_into(Formula.trace(words, [], [dtypes.int64] * 3), outputs, *scalars)
    assert [word.item() for word in outputs] == expected


def test_rand_is_the_top_of_each_philox_word(device):
    ng.seed(0)
    assert ng.rand([4]).tolist() == [(word >> 8) / 2**24 for word in KNOWN_ANSWERS[0][2]]


@each_draw
def test_a_seed_gives_the_same_bits_on_each_device(device, draw):
    ng.seed(-7)
    here = draw().numpy()
    ng.seed(-7)
    ng.set_device("cpu")
    assert draw().numpy().tobytes() == here.tobytes()


@each_draw
def test_a_saved_state_repeats_what_followed_it(draw):
    draw()
    state = ng.get_rng_state()
    first, second = draw().tolist(), draw().tolist()
    ng.set_rng_state(state)
    assert draw().tolist() == first != second


def test_a_seed_of_its_own_leaves_the_stream_alone():
    state = ng.get_rng_state()
    assert ng.uniform([5], seed=3).tolist() == ng.uniform([5], seed=3).tolist()
    assert ng.get_rng_state() == state


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("op", "distribution"), [(ng.rand, "uniform"), (ng.randn, "norm")])
def test_a_large_sample_fits(op, distribution, dtype):
    assert stats.kstest(op([200_001], dtype).numpy(), distribution).pvalue > UNLIKELY


def test_lanes_draws_and_seeds_are_uncorrelated():
    count, samples = 20_000, []
    for seed in (1, 1 + 2**32):
        ng.seed(seed)
        samples += [*ng.randn([4, count]).numpy(), *ng.randn([4, count]).numpy()]
    for series in (samples, np.square(samples)):
        correlations = np.corrcoef(series) - np.eye(len(series))
        assert np.abs(correlations).max() < 5 / np.sqrt(count)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_rounding_never_reaches_the_upper_bound(dtype):
    x = ng.uniform([20_000], dtype, 1024, 1032).numpy().astype(float)
    assert 1024 <= x.min() <= x.max() < 1032


@pytest.mark.parametrize(("low", "high"), [(-(2**63), 2**63), (-(2**63), 2**62), (0, 3 * 2**61)])
def test_randint_is_even_over_wide_ranges(low, high):
    x = ng.randint(low, high, [20_000]).numpy().astype(float)
    assert stats.kstest((x - low) / (high - low), "uniform").pvalue > UNLIKELY


def test_bernoulli_is_certain_at_the_ends():
    certain = ng.tile(ng.to_tensor([0.0, 1.0]), [5000])
    assert ng.bernoulli(certain).equal_all(certain)


def test_normal_passes_gradients_to_its_mean_and_std():
    mean, std = (ng.to_tensor([value] * 3, stop_gradient=False) for value in (5.0, 2.0))
    sample = ng.normal(mean, std)
    sample.backward()
    assert mean.grad.tolist() == [1] * 3
    np.testing.assert_allclose(std.grad, (sample.numpy() - 5) / 2, atol=1e-6)
