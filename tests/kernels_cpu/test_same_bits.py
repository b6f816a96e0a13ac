"""Twenty steps of each kind of network, small but split among threads, give one hash."""

import functools

import pytest

from bench import same_bits
from bench.models import Bag, ConvNet, Lstm, Mlp, Transformer

MODELS = [
    Mlp(130, (300, 260)),
    ConvNet(9, 16, (20, 35)),
    Transformer(7, 70, 48, heads=3, depth=1),
    Lstm(29, 9, 40, 70),
    Bag(300, 16, 5000, 40),
]
FIRST, *OTHERS = same_bits.SETTINGS


@functools.cache
def expected():
    return same_bits.hashes(FIRST, MODELS)


@pytest.mark.parametrize(
    "setting", [pytest.param(x, marks=[pytest.mark.full] * (x == "no AVX")) for x in OTHERS]
)
def test_training_gives_the_bits_of_one_thread(setting):
    assert len(set(expected().values())) == 2 * len(MODELS)
    assert same_bits.hashes(setting, MODELS) == expected()
