"""A sample's result from a function of ``nn.functional`` has the same bits in any batch."""

import pytest

import numbagrad as ng
from numbagrad.nn import functional as F


def class_losses(x, **options):
    return F.cross_entropy(x, (-x).argmax(1), reduction="none", axis=1, **options)


def padded_attention(x):
    seen = (x[:, :, 0, 0] > -1)[:, None, None]
    return F.scaled_dot_product_attention(x, x, x, seen)


# A function, and the shape of a sample.
FUNCTIONS = {
    "cross entropy": (class_losses, [1003]),
    "smoothed cross entropy": (lambda x: class_losses(x, label_smoothing=0.1), [1003]),
    "cross entropy of pixels": (class_losses, [21, 5, 7]),
    "unit vectors": (F.normalize, [301]),
    "cosines": (lambda x: F.cosine_similarity(x[:, 0], x[:, 1]), [2, 301]),
    "grid_sample": (lambda x: F.grid_sample(x, x[:, :2].transpose([0, 2, 3, 1])), [3, 9, 7]),
    "affine_grid": (lambda x: F.affine_grid(x, [len(x), 1, 5, 9]), [2, 3]),
    "padded attention": (padded_attention, [37, 2, 24]),
    "average pooling": (lambda x: F.avg_pool2d(x, 3, 2, 1), [5, 9, 20]),
}


@pytest.mark.parametrize("dtype", ["float32", pytest.param("bfloat16", marks=pytest.mark.full)])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_sample_has_the_same_bits_in_any_batch(name, dtype):
    function, shape = FUNCTIONS[name]
    x = ng.randn([41, *shape], dtype)
    whole = function(x)
    for part in (slice(7, 8), slice(1, 3), slice(0, 41, 2)):
        assert function(x[part]).equal_all(whole[part])
