"""Seeded work that is large enough to reach the threads, for this process and its children."""

import hashlib

import numbagrad as ng
from numbagrad import nn


def digest(tensors):
    return hashlib.sha256(b"".join(x.numpy().tobytes() for x in tensors)).hexdigest()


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
    x = ng.rand([500_000])
    table = nn.Parameter(ng.ones([7, 4]))
    ng.gather(table, ng.randint(0, 7, [125_000])).backward(x.reshape([-1, 4]))
    return digest([*model.parameters(), table.grad, x.sum(), x**1.7, x.astype("float16")])


def gradient_digest(x):
    """Uses no random state, so that threads can run it at once."""
    weight = x.detach()
    weight.stop_gradient = False
    loss = (x @ weight).tanh().sum()
    loss.backward()
    return digest([loss, weight.grad])
