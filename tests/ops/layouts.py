"""Ways to hold an array's values in a tensor."""

import numpy as np

import numbagrad as ng


def contiguous(array):
    return ng.to_tensor(array)


def transposed(array):
    return ng.to_tensor(array.T).T


def _inside(array, shape, window):
    surroundings = np.full(shape, 99).astype(array.dtype)
    surroundings[window] = array
    return ng.to_tensor(surroundings)[window]


def stepped(array):
    return _inside(array, [2 * n for n in array.shape], (slice(1, None, 2),) * array.ndim)


def backwards(array):
    return _inside(array, array.shape, (slice(None, None, -1),) * array.ndim)


def offset(array):
    """Contiguous, but at an odd address."""
    return _inside(array.ravel(), array.size + 1, slice(1, None)).reshape(array.shape)


STRIDED = (transposed, stepped, backwards, offset)
