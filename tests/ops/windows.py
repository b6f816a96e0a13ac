"""References for convolution and pooling: a loop over the taps, or over the windows.

The checks at the end are for the kernels of each back end.
"""

import itertools
import math

import numpy as np

import numbagrad as ng
from numbagrad.nn import functional as F


def spread(value, rank):
    return [value] * rank if isinstance(value, int) else list(value)


def pads_of(padding, sizes, taps, strides):
    if padding == "SAME":
        totals = [max(k - (n % s or s), 0) for n, k, s in zip(sizes, taps, strides, strict=True)]
        return [(total // 2, total - total // 2) for total in totals]
    ends = spread(0 if padding == "VALID" else padding, len(sizes))
    if isinstance(ends[0], list):
        return ends[2:]
    return [(end, end) for end in ends] if len(ends) == len(sizes) else np.reshape(ends, (-1, 2))


def in_either_format(reference):
    def formatted(x, *args, data_format="NC", **kwargs):
        if x.ndim < 3:
            raise ValueError
        if data_format[1] == "C":
            return reference(x, *args, **kwargs)
        return np.moveaxis(reference(np.moveaxis(x, -1, 1), *args, **kwargs), 1, -1)

    return formatted


def _taps(taps, counts, strides, dilations):
    """Each tap's index, and the slices of a padded image that it sees."""
    for tap in np.ndindex(*taps):
        axes = zip(tap, counts, strides, dilations, strict=True)
        yield (..., *tap), (..., *(slice(t * d, t * d + n * s, s) for t, n, s, d in axes))


def _grouped(x, groups):
    return x.reshape(len(x), groups, x.shape[1] // groups, *x.shape[2:])


def _biased(y, bias):
    return y if bias is None else y + bias.reshape(len(bias), *[1] * (y.ndim - 2))


@in_either_format
def conv(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    rank, taps = x.ndim - 2, weight.shape[2:]
    strides, dilations = spread(stride, rank), spread(dilation, rank)
    x = np.pad(x, [(0, 0), (0, 0), *pads_of(padding, x.shape[2:], taps, strides)])
    axes = zip(x.shape[2:], taps, strides, dilations, strict=True)
    counts = [(n - (k - 1) * d - 1) // s + 1 for n, k, s, d in axes]
    filters = weight.reshape(groups, len(weight) // groups, *weight.shape[1:])
    y = sum(
        np.einsum("ngc...,gkc->ngk...", _grouped(x[seen], groups), filters[tap])
        for tap, seen in _taps(taps, counts, strides, dilations)
    )
    return _biased(y.reshape(len(x), len(weight), *counts), bias)


@in_either_format
def conv_transpose(
    x,
    weight,
    bias=None,
    stride=1,
    padding=0,
    output_padding=0,
    dilation=1,
    groups=1,
    output_size=None,
):
    rank, taps, counts = x.ndim - 2, weight.shape[2:], x.shape[2:]
    strides, dilations = spread(stride, rank), spread(dilation, rank)
    full = (np.array(counts) - 1) * strides + (np.array(taps) - 1) * dilations + 1
    before, after = np.array(pads_of(padding, counts, taps, strides)).T
    sizes = full - before - after + output_padding if output_size is None else output_size
    y = np.zeros((len(x), groups, weight.shape[1], *(full + strides + dilations)))
    filters = weight.reshape(groups, len(weight) // groups, *weight.shape[1:])
    for tap, seen in _taps(taps, counts, strides, dilations):
        y[seen] += np.einsum("ngc...,gck->ngk...", _grouped(x, groups), filters[tap])
    y = y[(..., *map(slice, before, before + sizes))]
    return _biased(y.reshape(len(x), groups * weight.shape[1], *y.shape[3:]), bias)


def sliding_spans(sizes, kernel_size, stride=None, padding=0, ceil_mode=False):
    """For each axis, the range of each window; it may reach into the padding."""
    taps = spread(kernel_size, len(sizes))
    strides = spread(stride or taps, len(sizes))
    pads = pads_of(padding, sizes, taps, strides)
    return [
        [
            range(at, at + k)
            for at in range(-lo, n + hi - k + s, s)
            if at + k <= n + hi or (ceil_mode and at < n)
        ]
        for n, k, s, (lo, hi) in zip(sizes, taps, strides, pads, strict=True)
    ]


def adaptive_spans(sizes, output_size):
    counts = [n or size for n, size in zip(spread(output_size, len(sizes)), sizes, strict=True)]
    return [
        [range(math.floor(i * size / n), math.ceil((i + 1) * size / n)) for i in range(n)]
        for size, n in zip(sizes, counts, strict=True)
    ]


def pooled(x, spans, combine):
    """``combine(values, flat positions, window)`` of the part of each window that is inside."""
    sizes, results = x.shape[2:], []
    flat = x.reshape(*x.shape[:2], math.prod(sizes))
    for window in itertools.product(*spans):
        inside = [[i for i in run if 0 <= i < n] for run, n in zip(window, sizes, strict=True)]
        positions = np.ravel_multi_index(np.ix_(*inside), sizes).ravel()
        results.append(combine(flat[..., positions], positions, window))
    return np.stack(results, -1).reshape(*x.shape[:2], *map(len, spans))


def maxima(x, spans, return_mask=False):
    values = pooled(x, spans, lambda values, *_: values.max(-1))
    mask = pooled(x, spans, lambda values, positions, _: positions[values.argmax(-1)])
    return (values, mask) if return_mask else values


@in_either_format
def max_pool(x, kernel_size, return_mask=False, **settings):
    return maxima(x, sliding_spans(x.shape[2:], kernel_size, **settings), return_mask)


@in_either_format
def avg_pool(x, kernel_size, exclusive=True, divisor_override=None, **settings):
    def mean(values, positions, window):
        whole = math.prod(map(len, window))
        scale = whole / (divisor_override or whole)
        return values.sum(-1) / (len(positions) if exclusive else whole) * scale

    return pooled(x, sliding_spans(x.shape[2:], kernel_size, **settings), mean)


# The shapes of the image and the weight, and the settings.
CONVOLUTIONS = {
    "stem": ((2, 3, 37, 41), (20, 3, 7, 7), {"stride": 2, "padding": 3}),
    "wide stem": ((2, 3, 9, 8), (32, 3, 3, 3), {"padding": 1}),
    "1x1": ((3, 70, 5, 7), (81, 70, 1, 1), {}),
    "1x1 on planes": ((3, 21, 9, 15), (13, 21, 1, 1), {}),
    "1x1 to few": ((2, 300, 70), (2, 300, 1), {}),
    "1x1 last": ((3, 5, 7, 21), (13, 21, 1, 1), {"data_format": "NHWC"}),
    "1x1 on a pixel": ((5, 21, 1, 1), (13, 21, 1, 1), {}),
    "1x1 strided": ((2, 17, 6, 7), (33, 17, 1, 1), {"stride": 2}),
    "uneven": (
        (2, 18, 11, 9),
        (34, 9, 2, 3),
        {"stride": [3, 2], "padding": [0, 2, 4, 1], "dilation": [2, 1], "groups": 2},
    ),
    "last": ((2, 9, 10, 19), (21, 19, 3, 2), {"stride": 2, "padding": 1, "data_format": "NHWC"}),
    "depthwise": ((2, 35, 12, 19), (35, 1, 3, 3), {"padding": 1, "groups": 35}),
    "depthwise strided": ((2, 5, 11, 37), (5, 1, 3, 3), {"stride": 2, "padding": 1, "groups": 5}),
    "depthwise narrow": (
        (3, 4, 2, 7),
        (4, 1, 2, 3),
        {"stride": [2, 1], "padding": [3, 2, 4, 1], "dilation": [1, 2], "groups": 4},
    ),
    "depthwise 1-D": ((2, 3, 41), (3, 1, 4), {"stride": 2, "padding": 5, "groups": 3}),
    "depthwise 5x5": ((2, 19, 9, 21), (19, 1, 5, 5), {"padding": 2, "groups": 19}),
    "depthwise last": (
        (2, 9, 8, 18),
        (18, 1, 5, 5),
        {"stride": 2, "padding": 2, "groups": 18, "data_format": "NHWC"},
    ),
    "depthwise last, long rows": (
        (3, 11, 75, 37),
        (37, 1, 3, 2),
        {"stride": [1, 3], "padding": [4, 1, 0, 2], "dilation": [2, 1], "groups": 37}
        | {"data_format": "NHWC"},
    ),
    "depthwise last 3-D": (
        (2, 5, 6, 7, 16),
        (16, 1, 2, 3, 3),
        {"stride": [2, 1, 2], "padding": 1, "groups": 16, "data_format": "NDHWC"},
    ),
    "small groups": ((2, 36, 7, 6), (54, 2, 3, 3), {"padding": 1, "groups": 18}),
    "small groups 1-D": ((2, 64, 21), (32, 4, 3), {"stride": 2, "groups": 16}),
    "multiplier": (
        (2, 5, 6, 20),
        (40, 1, 2, 2),
        {"stride": 2, "groups": 20, "data_format": "NHWC"},
    ),
    "text": ((3, 1, 11, 40), (20, 1, 3, 40), {}),
    "text in two channels": ((3, 2, 9, 37), (5, 2, 2, 37), {"padding": [1, 0], "stride": 2}),
    "one window": ((3, 20, 4, 5), (7, 20, 4, 4), {"stride": 3}),
    "1-D": ((2, 5, 301), (7, 5, 9), {"dilation": 4, "padding": 5}),
    "3-D": ((2, 4, 5, 6, 7), (18, 4, 3, 2, 3), {"stride": [2, 1, 2], "padding": 1}),
}
POOLINGS = {
    "2x2": ((2, 19, 8, 34), 2, {}),
    "overlapping": ((2, 33, 13, 11), 3, {"stride": 2, "padding": 1}),
    "last": ((2, 7, 9, 18), [2, 3], {"stride": [3, 1], "data_format": "NHWC"}),
    "overlapping last": ((2, 7, 43, 35), 3, {"stride": 2, "padding": 1, "data_format": "NHWC"}),
    "3-D": ((1, 3, 5, 6, 7), 2, {"ceil_mode": True}),
}


def check_convolution(rng, image, weight, settings, dtype="float32", tolerance=2e-5):
    """All three forms. An error is measured against the spread of the right values."""
    x, w, bias = (rng.normal(size=shape).astype(dtype) for shape in (image, weight, weight[:1]))
    tensors = [ng.to_tensor(each, stop_gradient=False) for each in (x, w, bias)]
    y = getattr(F, f"conv{len(image) - 2}d")(*tensors, **settings)
    grad = rng.normal(size=y.shape).astype(dtype)
    y.backward(ng.to_tensor(grad))
    x, w, grad = (each.astype("float64") for each in (x, w, grad))
    last = settings.get("data_format", "NC")[1] != "C"
    sizes = image[1:-1] if last else image[2:]
    expected = [
        conv(x, w, bias, **settings),
        conv_transpose(grad, w, output_size=sizes, **settings),
        weight_grad(*(np.moveaxis(a, -1, 1) if last else a for a in (x, grad)), weight, **settings),
    ]
    for found, right in zip([y, tensors[0].grad, tensors[1].grad], expected, strict=True):
        np.testing.assert_allclose(found.numpy(), right, rtol=0, atol=tolerance * right.std())


def weight_grad(x, grad, shape, stride=1, padding=0, dilation=1, groups=1, data_format=None):
    rank, result = x.ndim - 2, np.zeros((groups, shape[0] // groups, *shape[1:]))
    x = np.pad(x, [(0, 0), (0, 0), *pads_of(padding, x.shape[2:], None, None)])
    for tap, seen in _taps(shape[2:], grad.shape[2:], spread(stride, rank), spread(dilation, rank)):
        flat = (_grouped(a.reshape(*a.shape[:2], -1), groups) for a in (grad, x[seen]))
        result[tap] = np.einsum("ngkp,ngcp->gkc", *flat)
    return result.reshape(shape)


def check_max_pool(rng, image, kernel_size, settings):
    """On small integers, so that there are many ties and every sum is exact."""
    x = ng.to_tensor(rng.integers(-3, 0, image), "float32", stop_gradient=False)
    y, mask = getattr(F, f"max_pool{len(image) - 2}d")(x, kernel_size, return_mask=True, **settings)
    grad = ng.to_tensor(rng.integers(1, 9, y.shape), "float32")
    y.backward(grad)
    windows = {name: value for name, value in settings.items() if name != "data_format"}
    x, y, mask, grad, found = (
        np.moveaxis(each.numpy(), 1 if windows == settings else -1, 1)
        for each in (x, y, mask, grad, x.grad)
    )
    np.testing.assert_array_equal((y, mask), max_pool(x, kernel_size, True, **windows))
    expected = np.zeros((*x.shape[:2], math.prod(x.shape[2:])))
    np.add.at(expected, (*np.indices(mask.shape)[:2], mask), grad)
    np.testing.assert_array_equal(found, expected.reshape(x.shape))
