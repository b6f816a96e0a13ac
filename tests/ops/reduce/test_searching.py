"""What the op table cannot say of searches and statistics: nan, infinities, ties and chance."""

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import numbagrad as ng


def test_infinities_and_nan_are_searched_for_like_other_values():
    line, sought = ng.to_tensor([-inf, 1, inf, nan]), ng.to_tensor([-inf, inf, nan])
    assert ng.searchsorted(line, sought).tolist() == [0, 2, 3]
    assert ng.searchsorted(line, sought, right=True).tolist() == [1, 3, 4]
    assert ng.isin(sought, line).tolist() == [True, True, False]


def test_each_nan_is_unique():
    values, counts = ng.unique(ng.to_tensor([nan, 1, nan, 1]), return_counts=True)
    assert_array_equal(values.numpy(), [1, nan, nan])
    assert counts.tolist() == [2, 1, 1]


def test_one_nan_spoils_a_median_unless_it_is_skipped():
    x = ng.to_tensor([[3, nan, 1, 2], [4, 1, 2, 3], [nan] * 4])
    assert_array_equal(x.median(1).numpy(), [nan, 2.5, nan])
    assert_array_equal(x.quantile(0.0, 1).numpy(), [nan, 1, nan])
    assert x.median(1, mode="min")[1].tolist() == [1, 2, 0]
    assert x.nanmedian(1, mode="min")[1].tolist() == [3, 2, -1]


def test_ties_share_the_gradient_of_a_whole_median():
    x = ng.to_tensor([1.0, 2, 2, 2, 3], stop_gradient=False)
    x.median().backward()
    assert_allclose(x.grad.numpy(), [0, 1 / 3, 1 / 3, 1 / 3, 0])


def test_quantiles_between_infinite_or_equal_ends():
    assert ng.to_tensor([1, 2, inf, inf]).quantile([0, 1 / 3, 0.5, 0.9]).tolist() == [
        1,
        2,
        inf,
        inf,
    ]
    assert ng.full([2], 0.1).quantile(0.3).item() == np.float32(0.1)


def test_a_histogram_leaves_out_nan_and_what_is_out_of_range():
    assert ng.to_tensor([nan, -inf, 0, 1, 2, 3]).histogram(2, 0, 2).tolist() == [1, 2]
    with pytest.raises(ValueError, match="finite"):
        ng.to_tensor([0, inf]).histogram()


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, [0, 5 / 6, 1 / 6]),
        ({"mode": "non-truncated"}, [0, 5 / 8, 3 / 8]),
        ({"threshold": 0.4}, [0, 1, 0]),
    ],
)
def test_top_p_sampling_draws_from_the_nucleus(options, shares):
    rows = 4000
    if "threshold" in options:
        options = {"threshold": ng.full([rows], options["threshold"])}
    x = ng.to_tensor([[0.2, 0.5, 0.3]] * rows)
    _, ids = x.top_p_sampling(ng.full([rows], 0.6), **options)
    assert_allclose(np.bincount(ids.numpy().ravel(), minlength=3) / rows, shares, atol=0.03)


def test_top_p_sampling_follows_its_seeds():
    x, ps, seeds = ng.full([6, 1000], 0.001), ng.ones([6]), ng.to_tensor([1, 2, 3, 1, 2, 3])
    ids = x.top_p_sampling(ps, topp_seed=seeds)[1].flatten().tolist()
    assert ids[:3] == ids[3:]
    assert len(set(ids)) == 3
    assert x.top_p_sampling(ps, seed=4)[1].tolist() == x.top_p_sampling(ps, seed=4)[1].tolist()
    assert [y.shape for y in x.top_p_sampling(ps, k=2, return_top=True)[2:]] == [[6, 2]] * 2


def test_topk_writes_to_out():
    out = ng.empty([1]), ng.empty([1], "int64")
    ng.topk(ng.to_tensor([1.0, 3.0, 2.0]), 1, out=out)
    assert [each.tolist() for each in out] == [[3], [1]]


def test_runs_of_halves_compare_values_and_not_bits():
    x = ng.to_tensor([0.0, -0.0, 1.0, np.nan, np.nan], "float16")
    assert x.unique_consecutive(return_counts=True)[1].tolist() == [2, 1, 1, 1]


@pytest.mark.parametrize(
    ("dtype", "low", "span"), [("int64", -(2**63), 3000), ("int64", 0, 9), ("int8", -128, 256)]
)
def test_many_integers_in_a_narrow_range_are_told_apart(dtype, low, span):
    x = (np.random.default_rng(0).integers(span, size=5000) + low).astype(dtype)
    found = ng.unique(ng.to_tensor(x), return_inverse=True, return_counts=True)
    for ours, expected in zip(found, np.unique(x, False, True, True), strict=True):
        assert_array_equal(ours.numpy(), expected, strict=True)


@pytest.mark.parametrize("members", [5, 500])
def test_membership_among_few_and_many(members):
    x, among = (np.random.default_rng(n).integers(600, size=n) for n in (400, members))
    assert_array_equal(ng.isin(ng.to_tensor(x), ng.to_tensor(among)).numpy(), np.isin(x, among))
