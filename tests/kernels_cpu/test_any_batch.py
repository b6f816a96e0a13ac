"""A sample's forward result has the same bits alone and in a batch of any size."""

import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.nn import functional as F


def first(layer):
    return nn.Sequential(layer, Function(lambda outputs: outputs[0]))


class Function(nn.Layer):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def function(f):
    return lambda: Function(f)


def attention(x):
    return F.scaled_dot_product_attention(x, x, x, is_causal=True)


# A layer, and the shape of a sample. The sizes lie where a method could change with the batch.
LAYERS = {
    "linear": (lambda: nn.Linear(700, 130), [700]),
    "deep linear": (lambda: nn.Linear(9000, 10), [9000]),
    "very deep linear": (lambda: nn.Linear(40_000, 3), [40_000]),
    "one output": (lambda: nn.Linear(3000, 1), [3000]),
    "dot products": (function(lambda x: x[:, :1] @ x[:, 1:].mT), [2, 5000]),
    "3x3 convolution": (lambda: nn.Conv2D(96, 80, 3, padding=1), [96, 7, 7]),
    "1x1 convolution": (lambda: nn.Conv2D(600, 40, 1), [600, 5, 5]),
    "1x1 on planes": (lambda: nn.Conv2D(300, 9, 1), [300, 9, 9]),
    "strided convolution": (lambda: nn.Conv2D(130, 70, 4, 2, 1), [130, 8, 8]),
    "depthwise convolution": (lambda: nn.Conv2D(5, 5, 3, groups=5), [5, 9, 20]),
    "transposed convolution": (lambda: nn.Conv2DTranspose(100, 40, 4, 2, 1), [100, 4, 4]),
    "to a picture": (lambda: nn.Conv2DTranspose(32, 3, 4, 2, 1), [32, 40, 40]),
    "attention": (function(attention), [70, 2, 24]),
    "LSTM": (lambda: first(nn.LSTM(30, 270)), [3, 30]),
    "layer norm": (lambda: nn.LayerNorm(300), [300]),
    "group norm": (lambda: nn.GroupNorm(2, 4), [4, 260, 260]),
    "group norm, channels last": (lambda: nn.GroupNorm(4, 32, data_format="NHWC"), [24, 24, 32]),
    "long softmax": (nn.LogSoftmax, [140_000]),
    "softmax down columns": (lambda: nn.Softmax(1), [600, 20]),
    "short sums": (function(lambda x: x.sum(1)), [27]),
    "long means": (function(lambda x: x.mean([1, 2])), [130, 130]),
    "column sums": (function(lambda x: x.sum(1)), [300, 5]),
    "global pooling": (lambda: nn.AdaptiveAvgPool2D(1), [3, 5, 5]),
}


@pytest.mark.parametrize("dtype", ["float32", pytest.param("bfloat16", marks=pytest.mark.full)])
@pytest.mark.parametrize("name", LAYERS)
def test_a_sample_has_the_same_bits_in_any_batch(name, dtype):
    make, shape = LAYERS[name]
    layer, x = make().to(dtype=dtype).eval(), ng.randn([41, *shape], dtype)
    whole = layer(x)
    for part in (slice(7, 8), slice(1, 3), slice(3, 8), slice(0, 41, 2)):
        assert layer(x[part]).equal_all(whole[part])


def test_a_bfloat16_network_has_the_same_bits_in_any_batch():
    layers = nn.Conv2D(48, 80, 3), nn.Flatten(), nn.Linear(80 * 49, 24)
    model, x = nn.Sequential(*layers).to(dtype="bfloat16"), ng.randn([41, 48, 9, 9], "bfloat16")
    assert model(x[7:8]).equal_all(model(x)[7:8])
