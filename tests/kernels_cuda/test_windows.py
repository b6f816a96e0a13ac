"""The GPU's convolution and pooling, at sizes that take several tiles and slices."""

import pytest

from tests.ops.windows import CONVOLUTIONS, POOLINGS, check_convolution, check_max_pool

pytestmark = pytest.mark.parametrize("device", ["gpu"], indirect=True)


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolution(name, rng, device):
    check_convolution(rng, *CONVOLUTIONS[name])


@pytest.mark.parametrize("name", POOLINGS)
def test_max_pool(name, rng, device):
    check_max_pool(rng, *POOLINGS[name])


def test_a_long_stride_takes_the_composite_for_its_gradient(rng, device):
    check_convolution(rng, (1, 2, 20, 19), (3, 2, 9, 9), {"stride": 9})
    check_max_pool(rng, (1, 2, 20, 19), 9, {})
