"""Random views, made alike in NumPy and numbagrad."""

import numpy as np

import numbagrad as ng

# Around the vector widths, the tiles and the staging buffers.
SIZES = [1, 2, 3, 4, 7, 8, 15, 16, 17, 31, 32, 33, 64, 100, 257, 1025, 4100]


def random_shape(rng, most=300_000):
    while True:
        shape = [int(size) for size in rng.choice(SIZES, rng.integers(1, 5))]
        if np.prod(shape) <= most:
            return shape


def random_view(rng, shape, dtype, broadcasts=False):
    """An array of small whole numbers, so that sums are exact, and a tensor of the same strides."""
    if broadcasts:
        shape = [1 if rng.random() < 0.25 else size for size in shape]
    order = rng.permutation(len(shape)) if rng.random() < 0.3 else np.arange(len(shape))
    steps = rng.choice([1, 1, 1, 1, 2, -1], len(shape))
    margins = rng.choice([0, 0, 1], len(shape))
    stored = [shape[a] * abs(steps[a]) + margins[a] for a in order]
    array = rng.integers(0, 4, stored).astype(dtype)
    if array.dtype.kind == "c":
        array += 1j * rng.integers(0, 4, stored)
    back = np.argsort(order).tolist()
    trim = tuple(slice(int(margin), None) for margin in margins)
    walk = tuple(slice(None, None, int(step)) for step in steps)
    return array.transpose(back)[trim][walk], ng.to_tensor(array).transpose(back)[trim][walk]
