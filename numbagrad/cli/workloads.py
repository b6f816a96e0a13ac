"""Small float32 programs that between them use the common kernels.

A kernel serves all shapes of a kind, but planners choose other kernels for narrow or tiny operands.
So each program runs at a few sizes.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numbagrad as ng
from numbagrad import nn, optimizer
from numbagrad.autograd import no_grad
from numbagrad.core.tensor import Tensor
from numbagrad.nn import functional as F

DONE = "<workload done>"
_CLASSES = 10


def _train(model: nn.Layer, x: Tensor, forward: Callable[[Tensor], Tensor] | None = None) -> None:
    """Two steps, since the second meets cleared gradients; then an evaluation."""
    forward, labels = forward or model, ng.randint(0, _CLASSES, [len(x)])
    adam = optimizer.AdamW(parameters=model.parameters())
    for _ in range(2):
        F.cross_entropy(forward(x), labels).backward()
        adam.step()
        adam.clear_grad()
    model.eval()
    with no_grad():
        logits = forward(x)
        F.cross_entropy(logits, labels)
        (logits.argmax(1) == labels).astype("float32").mean().item()


def _train_on_sequences(body: nn.Layer, features: int, x: Tensor) -> None:
    head = nn.Linear(features, _CLASSES)

    def forward(x: Tensor) -> Tensor:
        found = body(x)
        logits: Tensor = head((found[0] if isinstance(found, tuple) else found).mean(1))
        return logits

    _train(nn.LayerList([body, head]), x, forward)


def _transformer() -> None:
    for batch, length, width, heads, activation in (8, 128, 256, 8, "gelu"), (3, 21, 72, 3, "relu"):
        layer = nn.TransformerEncoderLayer(width, heads, 4 * width, 0.1, activation)
        _train_on_sequences(
            nn.TransformerEncoder(layer, 2), width, ng.randn([batch, length, width])
        )


def _convolution() -> None:
    for batch, side, widths in (32, 32, (32, 64, 128)), (8, 28, (16, 48)):
        layers: list[nn.Layer] = []
        for inputs, outputs in zip((3, *widths), widths, strict=False):
            for width in (inputs, outputs):
                convolution = nn.Conv2D(width, outputs, 3, padding=1, bias_attr=False)
                layers += [convolution, nn.BatchNorm2D(outputs), nn.ReLU()]
            layers.append(nn.MaxPool2D(2))
        head = nn.Linear(widths[-1] * (side >> len(widths)) ** 2, _CLASSES)
        model = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(), head)
        _train(model, ng.randn([batch, 3, side, side]))


def _plain_convolution() -> None:
    model = nn.Sequential(
        *(nn.Conv2D(1, 6, 3, padding=1), nn.ReLU(), nn.MaxPool2D(2)),
        *(nn.Conv2D(6, 16, 5), nn.ReLU(), nn.Conv2D(16, 32, 3, stride=2), nn.Conv2D(32, 32, 1)),
        *(nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(32, _CLASSES)),
    )
    _train(model, ng.randn([16, 1, 28, 28]))


def _recurrent() -> None:
    for kind, batch, hidden in (nn.LSTM, 32, 256), (nn.LSTM, 3, 20), (nn.GRU, 32, 64):
        _train_on_sequences(kind(64, hidden, 2), hidden, ng.randn([batch, 12, 64]))


def _generation() -> None:
    width, heads, words = 256, 4, 50_000
    table, norm = nn.Embedding(words, width), nn.LayerNorm(width)
    into, out = nn.Linear(width, 3 * width), nn.Linear(width, width)
    keys, values = (ng.zeros([1, 80, heads, width // heads]) for _ in range(2))
    tokens, start = ng.randint(0, words, [1, 70]), 0
    with no_grad():
        for following in (1, 4, 0):  # a prompt, one token, and a few at once
            stop = start + tokens.shape[1]
            x = table(tokens) + table.weight[start:stop]
            q, k, v = into(norm(x)).reshape([1, stop - start, 3, heads, -1]).unbind(2)
            keys[:, start:stop], values[:, start:stop] = k, v
            mixed = F.scaled_dot_product_attention(
                q, keys[:, :stop], values[:, :stop], is_causal=not start, training=False
            )
            x = x + out(F.gelu(out(mixed.reshape([1, -1, width])), approximate=True))
            logits = ng.matmul(norm(x[:, -1]), table.weight, transpose_y=True)
            best, candidates = logits.topk(40)
            candidates.take_along_axis(F.softmax(best / 0.8).multinomial(), 1)
            table.weight[logits.argmax(1)]
            tokens, start = ng.randint(0, words, [1, following]), stop


def _mlp() -> None:
    for batch, width in (128, 512), (64, 64), (1, 16):
        layers = nn.Linear(width, width), nn.ReLU(), nn.Linear(width, _CLASSES)
        _train(nn.Sequential(*layers), ng.randn([batch, width]))


def _embedding() -> None:
    for sparse in (True, False):
        table = nn.Embedding(5000, 64, sparse=sparse)
        adam = optimizer.Adam(parameters=table.parameters(), lazy_mode=True)
        for each in (adam, optimizer.SGD(parameters=table.parameters())):
            table(ng.randint(0, 5000, [256, 16])).mean(1).sum().backward()
            each.step()
            each.clear_grad()


def _optimizers() -> None:
    model, clip = nn.Linear(64, 64), nn.ClipGradByGlobalNorm(1.0)
    kinds: list[Any] = [optimizer.SGD, optimizer.Momentum, optimizer.Adam, optimizer.RMSProp]
    for kind in kinds:
        for settings in ({}, {"weight_decay": 0.01, "grad_clip": clip}):
            F.mse_loss(model(ng.randn([16, 64])), ng.rand([16, 64])).backward()
            kind(0.01, parameters=model.parameters(), **settings).step()


def _arithmetic() -> None:
    x, y = (ng.rand([64, 64]).requires_grad_() for _ in range(2))
    for operation in (operator.add, operator.sub, operator.mul, operator.truediv):
        for operands in ((x, y), (x, y.detach()), (x.detach(), y), (x, 2.0), (2.0, x), (x, 2)):
            operation(*operands).sum().backward()
    for result in (x**2, -x, x.max(1), x.mean(0), ng.where(x > y, x, y), ng.concat([x, y])):
        result.mean().backward()


def _functions() -> None:
    x = ng.rand([64, 64]).requires_grad_()
    functions: list[Any] = [ng.exp, ng.log, ng.sqrt, ng.abs, ng.tanh, F.sigmoid, F.silu]
    for function in (*functions, F.leaky_relu, F.softmax, F.log_softmax):
        function(x).sum().backward()
    F.binary_cross_entropy_with_logits(x, x.detach()).backward()


# The longest come first, so that the workers end together.
WORKLOADS = {
    "convolution": _convolution,
    "transformer": _transformer,
    "generation": _generation,
    "recurrent": _recurrent,
    "lenet": _plain_convolution,
    "mlp": _mlp,
    "embedding": _embedding,
    "optimizers": _optimizers,
    "arithmetic": _arithmetic,
    "functions": _functions,
}
