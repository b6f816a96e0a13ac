"""Generated index expressions, against NumPy: reading, writing, and the gradients of each."""

import math

import numpy as np
import pytest

import numbagrad as ng


@pytest.fixture
def draws(device, request):
    """How many expressions to try. On a GPU, each new kind of layout compiles a kernel."""
    return range(600 if device == "cpu" else 300 if request.config.option.full else 25)


def random_slice(rng, size):
    start, stop = (
        None if rng.random() < 0.7 else int(rng.integers(-size - 1, size + 2)) for _ in "ab"
    )
    return slice(start, stop, int(rng.choice([1, 1, 2, -1, -2, 3])))


def random_items(rng, shape):
    """Items for the axes of ``shape``, whose arrays broadcast together."""
    common = [(3,), (1,), (2, 3), (0,)][rng.choice(4, p=[0.55, 0.1, 0.3, 0.05])]
    items, axis = [], 0
    while axis < len(shape):
        size, kind = (
            shape[axis],
            rng.choice(["int", "slice", "array", "mask"], p=[0.15, 0.35, 0.3, 0.2]),
        )
        covered = shape[axis : axis + rng.integers(1, 3)] if kind == "mask" else (size,)
        if kind == "int" and size:
            item = int(rng.integers(-size, size))
        elif kind == "array" and size:
            sizes = [n if rng.random() < 0.8 else 1 for n in common[rng.integers(len(common)) :]]
            item = rng.integers(-size, size, sizes).astype(rng.choice(["int32", "int64"]))
        elif kind == "mask" and math.prod(covered) >= common[-1]:
            item = (rng.permutation(math.prod(covered)) < common[-1]).reshape(covered)
        else:
            item, covered = random_slice(rng, size), (size,)
        items.append(item)
        axis += len(covered)
    return items


def random_index(rng, shape):
    items = random_items(rng, shape)
    start, stop = sorted(rng.integers(0, len(items) + 1, 2))
    if rng.random() < 0.3:
        items[start:stop] = [...]
    elif rng.random() < 0.2:
        del items[stop:]
    while rng.random() < 0.3:
        items.insert(rng.integers(len(items) + 1), None if rng.random() < 0.7 else True)
    return tuple(items)


def as_given(rng, index):
    """The same index, with each array as an array, a list or a tensor."""
    forms = [np.asarray, np.ndarray.tolist, ng.to_tensor]
    return tuple(
        forms[rng.integers(3) if item.size else 2](item) if isinstance(item, np.ndarray) else item
        for item in index
    )


def picked(array, index):
    """``array[index]``, but with the ints applied first, as Paddle does."""

    def width(item):
        if isinstance(item, np.ndarray):
            return item.ndim if item.dtype == bool else 1
        return type(item) in (int, slice)

    ints = []
    for item in index:
        ints += [item] if type(item) is int or item is ... else [slice(None)] * width(item)
    return array[tuple(ints)][tuple(item for item in index if type(item) is not int)]


def random_view(rng):
    """The shape of a base, and a function that views a tensor or an array of that shape."""
    shape = rng.choice(5, rng.integers(0, 5), p=[0.02, 0.13, 0.25, 0.3, 0.3]).tolist()
    if rng.random() < 0.4:
        return shape, lambda x: x
    steps = tuple(slice(None, None, int(rng.choice([1, 1, -1, 2]))) for _ in shape)
    order = rng.permutation(len(shape)).tolist()
    return shape, lambda x: x[(*steps, ...)].transpose(order)


def whole_numbers(rng, shape):
    """Their sums are exact in any order."""
    return np.asarray(rng.integers(1, 100, shape), "float32")


def random_expression(rng):
    """An array, a view of it, an index into that, and the flat positions that those pick."""
    shape, view = random_view(rng)
    positions = view(np.arange(math.prod(shape)).reshape(shape))
    index = random_index(rng, positions.shape)
    return whole_numbers(rng, shape), view, index, np.asarray(picked(positions, index))


def check(tensor, expected, index):
    np.testing.assert_array_equal(tensor.numpy(), expected, err_msg=repr(index), strict=True)


def totals(positions, weights, shape):
    found = np.bincount(np.ravel(positions), np.ravel(weights), math.prod(shape))
    return found.astype("float32").reshape(shape)


def test_reading(draws, rng):
    for _ in draws:
        array, view, index, positions = random_expression(rng)
        x, upstream = ng.to_tensor(array, stop_gradient=False), whole_numbers(rng, positions.shape)
        result = view(x)[as_given(rng, index)]
        check(result, array.ravel()[positions], index)
        result.backward(ng.to_tensor(upstream))
        check(x.grad, totals(positions, upstream, array.shape), index)


@pytest.mark.parametrize("tracked", [False, True])
def test_writing(draws, tracked, rng):
    for _ in draws:
        array, view, index, positions = random_expression(rng)
        sizes = positions.shape[rng.integers(positions.ndim + 1) * (rng.random() < 0.5) :]
        values = whole_numbers(rng, [n if rng.random() < 0.8 else 1 for n in sizes])
        # For each element, which of the values ends up there; -1 where none does.
        source = np.full(array.size, -1)
        spread = np.broadcast_to(np.arange(values.size).reshape(values.shape), positions.shape)
        for position, origin in zip(positions.flat, spread.flat, strict=True):
            source[position] = origin
        source = source.reshape(array.shape)

        x, value = (ng.to_tensor(each, stop_gradient=not tracked) for each in (array, values))
        y = x.clone()
        view(y)[as_given(rng, index)] = value
        check(y, np.where(source < 0, array, np.append(values, np.float32(0))[source]), index)
        if tracked:
            upstream, written = whole_numbers(rng, array.shape), source >= 0
            y.backward(ng.to_tensor(upstream))
            check(x.grad, upstream * ~written, index)
            check(value.grad, totals(source[written], upstream[written], values.shape), index)
