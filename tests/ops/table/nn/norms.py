import numpy as np

import numbagrad as ng
from numbagrad.nn import functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import FLOATS, HALVES
from tests.ops.inputs import positive, values


def norm(op, reference, *args, **options):
    return Case(op, reference, *args, takes=FLOATS, slack=2, **options)


def standard(x, axes, epsilon):
    if not x.size:
        return x
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def last_axes(x, sizes):
    sizes = tuple(np.atleast_1d(sizes))
    if x.shape[-len(sizes) :] != sizes:
        raise ValueError
    return tuple(range(-len(sizes), 0)), sizes


def layer_norm(x, sizes, weight=None, bias=None, epsilon=1e-5):
    axes, sizes = last_axes(x, sizes)
    y = standard(x, axes, epsilon)
    y = y if weight is None else y * weight.reshape(sizes)
    return y if bias is None else y + bias.reshape(sizes)


def rms_norm(x, sizes, weight=1, eps=1e-5):
    axes, _ = last_axes(x, sizes)
    inverse = 1 / np.sqrt((x**2).mean(axes, keepdims=True) + eps)
    return x * inverse * weight, inverse.squeeze(axes)


def by_channel(standardise, x, weight, bias, data_format):
    """``standardise`` sees ``[N, ..., C]``."""
    if x.ndim < 2:
        raise ValueError
    axis = 1 if data_format[1] == "C" else -1
    y = standardise(np.moveaxis(x, axis, -1))
    return np.moveaxis(y * weight + bias, -1, axis)


def batch_norm(x, mean, var, weight=1, bias=0, training=False, epsilon=1e-5, data_format="NCHW"):
    def standardise(x):
        if training:
            return standard(x, tuple(range(x.ndim - 1)), epsilon)
        return (x - mean) / np.sqrt(var + epsilon)

    return by_channel(standardise, x, weight, bias, data_format)


def training_batch_norm(x, *args, data_format="NCHW", **kwargs):
    """With running statistics of its own, since it changes them."""
    size = x.shape[1 if data_format[1] == "C" else -1] if x.ndim > 1 else 1
    running = (ng.zeros([size]) for _ in range(2))
    return F.batch_norm(x, *running, *args, training=True, data_format=data_format, **kwargs)


def group_norm(x, count, epsilon=1e-5, weight=1, bias=0, data_format="NCHW"):
    def standardise(x):
        axes = tuple(range(1, x.ndim))
        return np.concatenate([standard(g, axes, epsilon) for g in np.split(x, count, -1)], -1)

    return by_channel(standardise, x, weight, bias, data_format)


def instance_norm(x, mean=0, var=1, weight=1, bias=0, use_input_stats=True, data_format="NCHW"):
    if not use_input_stats:
        return batch_norm(x, mean, var, weight, bias, data_format=data_format)
    return by_channel(
        lambda x: standard(x, tuple(range(1, x.ndim - 1)), 1e-5), x, weight, bias, data_format
    )


def local_response_norm(x, size, alpha=1e-4, beta=0.75, k=1.0, data_format="NCHW"):
    def damp(x):
        windows = [x[..., max(c - size // 2, 0) : c + (size + 1) // 2] for c in range(x.shape[-1])]
        return x / (k + alpha / size * np.stack([(w**2).sum(-1) for w in windows], -1)) ** beta

    return by_channel(damp, x, 1, 0, data_format)


def normalize(x, p=2, axis=1, epsilon=1e-12):
    return x / np.maximum(np.linalg.norm(x, p, axis, keepdims=True), epsilon)


def affine(size):
    return {"weight": values(size), "bias": values(size)}


RUNNING = values(3, differentiable=False), positive(3, differentiable=False)

CASES = [
    norm(
        F.layer_norm,
        layer_norm,
        *(values(2, 3, 5), 5, values(5), values(5)),
        also=[
            call(values(2, 3, 5), [3, 5], values(15), values(3, 5), epsilon=0.5),
            call(values(2, 37), 37, None, values(37)),
            call(values(5), 5, values(5), values(5)),
        ],
        rejects=[
            bad(ValueError, values(2, 5), 4, says=r"\[2, 5\].*\[4\]"),
            bad(ValueError, values(2, 5), 5, values(4), says="weight"),
            bad(ValueError, epsilon=-1),
        ],
    ),
    norm(
        lambda *args, **kwargs: F.rms_norm(*args, **kwargs)[0],
        lambda *args, **kwargs: rms_norm(*args, **kwargs)[0],
        *(values(2, 3, 5), [5], values(5)),
        also=[call(values(2, 3, 5), [3, 5], eps=0.5)],
        name="rms_norm",
        label="result",
    ),
    norm(
        F.rms_norm,
        rms_norm,
        *(values(2, 3, 5, differentiable=False), [5]),
        gives=[lambda dtype: dtype, lambda dtype: "float32" if dtype in HALVES else dtype],
    ),
    norm(
        F.batch_norm,
        batch_norm,
        *(values(2, 3, 2, 2), *RUNNING, values(3), values(3)),
        also=[call(values(2, 2, 3), *RUNNING, data_format="NLC", epsilon=0.5)],
        rejects=[
            bad(ValueError, values(2, 4), *RUNNING, says=r"running_mean.*\[4\]"),
            bad(ValueError, data_format="CN"),
        ],
    ),
    norm(
        training_batch_norm,
        lambda x, *args, **kwargs: batch_norm(x, 0, 1, *args, training=True, **kwargs),
        *(values(2, 3, 2, 2), values(3), values(3)),
        also=[
            call(values(2, 3, 3), values(3), values(3), data_format="NLC"),
            call(values(2, 2, 19), values(2), values(2)),
        ],
        skip={"not_a_tensor": "the other row checks it"},
        name="batch_norm",
        label="training",
    ),
    norm(
        F.instance_norm,
        instance_norm,
        values(2, 3, 5),
        kwargs=affine(3),
        also=[
            call(values(2, 5, 3), data_format="NLC"),
            call(values(2, 3, 2), *RUNNING, use_input_stats=False),
        ],
        rejects=[bad(ValueError, use_input_stats=False)],
    ),
    norm(
        F.group_norm,
        group_norm,
        *(values(2, 4, 3), 2),
        kwargs=affine(4),
        also=[call(values(2, 3, 4), 2, 0.5, data_format="NLC"), call(values(3, 4), 1)],
        rejects=[bad(ValueError, values(2, 4, 3), count, says="divide") for count in (0, 3)],
    ),
    norm(
        F.local_response_norm,
        local_response_norm,
        *(values(2, 5, 2), 3, 0.5),
        also=[call(values(1, 2, 5), 4, 2.0, 0.5, 2.0, "NLC"), call(values(1, 2, 2), 9, 2.0)],
        rejects=[bad(ValueError, values(2, 5, 2), 0)],
    ),
    norm(
        F.normalize,
        normalize,
        values(3, 4),
        vary={"p": [2, 2.5, np.inf, 0]},
        also=[call(axis=0), call(epsilon=9.0)],
        rejects=[bad(ValueError, axis=2)],
    ),
]
