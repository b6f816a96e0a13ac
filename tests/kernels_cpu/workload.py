"""Seeded work that is large enough to reach the threads, for this process and its children."""

import hashlib

import numpy as np

import numbagrad as ng
from numbagrad import nn
from numbagrad.backend.expr import fma
from numbagrad.primitives.pointwise import Pointwise


def digest(tensors):
    return hashlib.sha256(b"".join(x.numpy().tobytes() for x in tensors)).hexdigest()


def channelwise_results(data_format):
    """Depthwise convolution and group norm have kernels of their own for each format."""
    shape = [9, 36, 29, 37] if data_format == "NCHW" else [9, 29, 37, 36]
    x = nn.Parameter(ng.randn(shape))
    model = nn.Sequential(
        nn.Conv2D(36, 36, 3, 2, 1, groups=36, data_format=data_format),
        nn.GroupNorm(12, 36, data_format=data_format),
    )
    y = model(x)
    return [y, *ng.grad(y, [x, *model.parameters()], ng.randn(y.shape))]


def training_digest():
    ng.seed(7)
    hidden = nn.LayerNorm(260), nn.GELU(), nn.Dropout(0.1), nn.BatchNorm1D(260)
    model = nn.Sequential(nn.Linear(300, 260), *hidden, nn.Linear(260, 40))
    optimizer = ng.optimizer.AdamW(0.01, parameters=model.parameters())
    for _ in range(3):
        x, labels = ng.randn([330, 300]), ng.randint(0, 40, [330])
        nn.functional.cross_entropy(model(x), labels).backward()
        optimizer.step()
        optimizer.clear_grad()
    images, filters = (
        nn.Parameter(ng.randn([12, 32, 16, 16])),
        nn.Parameter(ng.randn([32, 32, 3, 3])),
    )
    pooled = nn.functional.max_pool2d(nn.functional.conv2d(images, filters, padding=1), 3, 2)
    pooled.backward(pooled.detach())
    x = ng.rand([500_000])
    table = nn.Parameter(ng.ones([7, 4]))
    ng.gather(table, ng.randint(0, 7, [125_000])).backward(x.reshape([-1, 4]))
    return digest(
        [
            *model.parameters(),
            images.grad,
            filters.grad,
            *channelwise_results("NCHW"),
            *channelwise_results("NHWC"),
            table.grad,
            x.sum(),
            x**1.7,
            x.astype("float16"),
        ]
    )


def multiply_add_digest():
    """Of every magnitude, and of products that lie halfway between two floats but for a trace."""
    rng = np.random.default_rng(0)
    a, b, c = rng.integers(1 << 32, size=(3, 300_000), dtype="uint32").view("float32")
    a[:100_000], b[:100_000] = 2 * rng.integers(1 << 11, 1 << 12, (2, 100_000)) + 1
    c[:200_000:2] = rng.choice([-1e-30, 1e-30, 0, np.inf], 100_000)
    result = Pointwise("fma", fma)(*map(ng.to_tensor, (a, b, c)))
    return digest([result.isnan(), result.isnan().where(0, result)])


def gradient_digest(x):
    """Uses no random state, so that threads can run it at once."""
    weight = x.detach()
    weight.stop_gradient = False
    loss = (x @ weight).tanh().sum()
    loss.backward()
    return digest([loss, weight.grad])
