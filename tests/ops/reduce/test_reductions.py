"""What the op table does not ask of reductions."""

import pytest

import numbagrad as ng


def test_sum_takes_keepdim_in_the_place_of_dtype():
    x = ng.ones([2, 3])
    assert (x.sum(1, True).tolist(), x.sum(1, False).tolist()) == ([[3], [3]], [3, 3])


@pytest.mark.parametrize(
    ("values", "mean"),
    [
        ([2**63 - 1] * 3, 2**63 - 1),
        ([-(2**63)] * 3, -(2**63)),
        ([2**62, 2**62, 2**62 + 5], 2**62 + 1),
        ([-3, -4, -4], -3),
        ([-1, 0, 0], 0),
    ],
)
def test_the_mean_of_int64_is_truncated_and_never_overflows(values, mean):
    assert ng.to_tensor(values).mean().item() == mean
