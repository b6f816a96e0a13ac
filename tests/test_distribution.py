"""Distributions, against SciPy's."""

import numpy as np
import pytest
import scipy.special
from scipy import integrate, stats

import numbagrad as ng
from numbagrad.distribution import (
    Bernoulli,
    Categorical,
    Distribution,
    Normal,
    Uniform,
    kl_divergence,
    register_kl,
)
from tests.ops.expectations import drawn_from

A, B, CHANCES = np.array([[-1.0], [0.5]]), np.array([1.0, 2.0, 3.0]), np.array([0.2, 0.5, 0.9])
LOGITS = np.array([[1.0, 2.0, 0.5], [3.0, 0.25, 1.0]])

PAIRS = {
    "normal": (lambda: Normal(A, B), stats.norm(A, B)),
    "uniform": (lambda: Uniform(A, B), stats.uniform(A, B - A)),
    "bernoulli": (lambda: Bernoulli(CHANCES), stats.bernoulli(CHANCES)),
}


@pytest.mark.parametrize(("make", "reference"), PAIRS.values(), ids=PAIRS)
def test_moments_densities_and_samples(make, reference):
    ours = make()
    assert ours.batch_shape == reference.mean().shape
    np.testing.assert_allclose(ours.mean, reference.mean())
    np.testing.assert_allclose(ours.variance, reference.var())
    np.testing.assert_allclose(ours.entropy(), reference.entropy())
    density = getattr(reference, "pmf", None) or reference.pdf
    for value in (0.0, 0.75 if hasattr(reference, "pdf") else 1.0):
        np.testing.assert_allclose(ours.prob(ng.to_tensor(value)), density(value))
    sample = ours.sample([50, 40])
    assert sample.shape == [50, 40, *ours.batch_shape]
    assert drawn_from(reference, sample.shape).holds(sample.numpy())


def test_numbers_take_the_precision_of_what_they_meet():
    assert Normal(0, 1).sample().dtype == ng.float32
    assert Normal(ng.zeros([2], "float64"), 0.1).scale.tolist() == [0.1, 0.1]


@pytest.mark.parametrize("kind", [Normal, Uniform])
def test_a_seed_of_its_own_leaves_the_stream_alone(kind):
    state = ng.get_rng_state()
    assert kind(0, 1).sample([3], seed=5).tolist() == kind(0, 1).sample([3], seed=5).tolist()
    assert ng.get_rng_state() == state


def test_rsample_passes_gradients_back():
    loc, scale = (ng.to_tensor([value] * 2, stop_gradient=False) for value in (1.0, 2.0))
    sample = Normal(loc, scale).rsample([3])
    sample.backward()
    assert loc.grad.tolist() == [3, 3]
    np.testing.assert_allclose(scale.grad, (sample.numpy() - 1).sum(0) / 2, atol=1e-6)


def test_a_complex_normal_is_a_pair_of_real_ones():
    ours, part = Normal(1 + 2j, 2), stats.norm(0, np.sqrt(2))
    np.testing.assert_allclose(ours.prob(ng.to_tensor(2j)), part.pdf(1) * part.pdf(0), rtol=1e-6)
    np.testing.assert_allclose(ours.entropy(), 2 * part.entropy(), rtol=1e-6)


def test_relaxed_bernoulli_samples_are_logistic():
    sample = Bernoulli(0.8).rsample([4000], temperature=0.5)
    assert drawn_from(stats.logistic(2 * np.log(4), 2), [4000]).holds(sample.numpy())
    np.testing.assert_allclose(Bernoulli(0.8).cdf(ng.to_tensor([-1, 0.5, 1])), [0, 0.2, 1], 1e-6)


def test_the_entropy_of_bernoulli_has_its_whole_gradient():
    chances = ng.to_tensor(CHANCES, stop_gradient=False)
    (slope,) = ng.grad(Bernoulli(chances).entropy().sum(), chances)
    np.testing.assert_allclose(slope, -scipy.special.logit(CHANCES), atol=1e-15)


def test_categorical_samples_and_entropy_take_the_softmax():
    ours, chances = Categorical(LOGITS), scipy.special.softmax(LOGITS, -1)
    np.testing.assert_allclose(ours.entropy(), stats.entropy(chances, axis=-1))
    assert (ours.sample().shape, ours.sample([0, 3]).shape) == ([2], [0, 3, 2])
    for draws, due in zip(ours.sample([5000]).numpy().T, chances, strict=True):
        assert stats.chisquare(np.bincount(draws), 5000 * due).pvalue > 1e-4


@pytest.mark.parametrize("batch", [(), (1,), (3,), (2, 3)])
@pytest.mark.parametrize("shape", [(), (3,), (2, 1), (0,)])
def test_categorical_gives_the_probability_of_each_of_its_samples(batch, shape, rng):
    logits = rng.normal(size=(*batch, 3))
    ours, chances = Categorical(logits), scipy.special.softmax(logits, -1)
    sample = ours.sample(shape)
    due = (chances * (sample.numpy()[..., None] == np.arange(3))).sum(-1)
    np.testing.assert_allclose(ours.probs(sample).numpy(), due, strict=True)
    np.testing.assert_allclose(ours.log_prob(sample).numpy(), np.log(due), strict=True)


def test_categorical_looks_up_lists_of_positions():
    ours, chances = Categorical(LOGITS), scipy.special.softmax(LOGITS, -1)
    np.testing.assert_allclose(ours.probs(ng.to_tensor([2, 0, 2])), chances[:, [2, 0, 2]])
    np.testing.assert_allclose(ours.probs(ng.to_tensor([[2], [0]]))[:, 0], chances[[0, 1], [2, 0]])
    np.testing.assert_allclose(ours.probs(1), chances[:, 1])
    with pytest.raises(IndexError):
        ours.probs(ng.to_tensor([3, 0]))
    with pytest.raises(ValueError, match="3 categories"):
        ours.kl_divergence(Categorical(LOGITS[:, :1]))


def test_the_gradient_of_a_categorical_log_prob():
    logits = ng.to_tensor(LOGITS, stop_gradient=False)
    (slope,) = ng.grad(Categorical(logits).log_prob(ng.to_tensor([2, 0])), logits)
    np.testing.assert_allclose(slope, np.eye(3)[[2, 0]] - scipy.special.softmax(LOGITS, -1))


def test_bernoulli_keeps_rare_and_certain_events():
    chances = [0, 2**-40, 1]
    ours = Bernoulli(chances)
    assert ours.mean.tolist() == chances
    assert ours.log_prob(1)[1].item() == pytest.approx(np.log(2**-40))
    assert np.isfinite(ours.log_prob([1, 1, 0]).numpy()).all()
    np.testing.assert_allclose(ours.entropy(), 0, atol=1e-9)
    with pytest.raises(ValueError, match="from 0 to 1"):
        Bernoulli([0.5, 2.0])


def test_uniform_samples_stay_below_high_after_rounding():
    low = ng.to_tensor(2.0**23, stop_gradient=False)
    ours = Uniform(low, low + 2)
    sample = ours.rsample([100])
    assert set(sample.tolist()) == {2**23, 2**23 + 1}
    assert ng.grad(sample, low)[0].item() == pytest.approx(100)


def test_moments_have_the_batch_shape_and_values_keep_their_precision():
    ours = Normal(ng.zeros([2, 1]), ng.ones([3]))
    assert ours.mean.shape == ours.variance.shape == [2, 3]
    assert Uniform(0, 1).log_prob(ng.to_tensor([1 - 1e-12], "float64")).item() == 0


def test_a_masked_category_counts_for_nothing():
    logits = ng.to_tensor([0, 0, -np.inf], stop_gradient=False)
    entropy = Categorical(logits).entropy()
    assert entropy.item() == pytest.approx(np.log(2))
    np.testing.assert_allclose(ng.grad(entropy, logits)[0], 0, atol=1e-7)


def test_divergences():
    p, q = stats.norm(1, 2), stats.norm(-1, 3)
    due = integrate.quad(lambda x: p.pdf(x) * (p.logpdf(x) - q.logpdf(x)), -30, 30)[0]
    assert kl_divergence(Normal(1, 2), Normal(-1, 3)).item() == pytest.approx(due)
    assert kl_divergence(Uniform(0, [1, 3]), Uniform(0, 2)).tolist() == pytest.approx(
        [np.log(2), np.inf]
    )
    due = stats.entropy([0.25, 0.75], [0.5, 0.5])
    assert kl_divergence(Bernoulli(0.25), Bernoulli(0.5)).item() == pytest.approx(due)
    due = stats.entropy(np.exp(LOGITS), np.exp(-LOGITS), axis=-1)[:, None]
    np.testing.assert_allclose(kl_divergence(Categorical(LOGITS), Categorical(-LOGITS)), due)


def test_the_nearest_registered_rule_is_used():
    class Special(Normal):
        pass

    with pytest.raises(NotImplementedError, match="Special and Uniform"):
        kl_divergence(Special(0, 1), Uniform(0, 1))
    register_kl(Special, Distribution)(lambda p, q: p.loc + 7)
    assert kl_divergence(Special(0, 1), Normal(0, 1)).item() == 7
    assert kl_divergence(Normal(0, 1), Special(0, 1)).item() == 0
