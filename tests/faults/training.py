"""A small model that reaches the fused kernels, for tests that disturb its training."""

import numpy as np

import numbagrad as ng
from numbagrad import nn
from numbagrad.autograd.engine import outermost_pass
from numbagrad.core.random_state import default_generator
from numbagrad.dispatch import interceptors
from numbagrad.dispatch.nodes import current_saver
from numbagrad.distributed.fleet.utils import recompute
from numbagrad.nn import functional as F
from tests.kernels_cpu.workload import digest

IN_FLOAT32 = ["conv2d", "scaled_dot_product_attention"]  # which saves compiling them again


class Doubled(ng.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        return x * 2.0

    @staticmethod
    def backward(ctx, grad):
        return grad * 2.0


class Model(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(20, 16, sparse=True)
        self.conv, self.norm = nn.Conv2D(2, 4, 3, padding=1), nn.LayerNorm(16)
        self.rnn, self.head = nn.LSTM(16, 16), nn.Linear(16, 5)

    def forward(self, tokens):
        x = self.table(tokens).reshape([0, 2, -1, 16])
        x = F.max_pool2d(self.conv(x), [2, 1])
        x = recompute(lambda x: F.dropout(self.norm(x), 0.25), x)
        x = F.scaled_dot_product_attention(x, x, x).reshape([0, -1, 16])
        x = Doubled.apply(self.rnn(x[:, :2])[0])
        x.scale_(0.5).register_hook(lambda grad: None)
        return self.head(x.mean(1))


class Trainer:
    """Its numbers depend on ``seed`` alone, and not on what other threads draw."""

    def __init__(self, seed=1, mixed=False, batch=2):
        self.seed, self.mixed = seed, mixed
        with self._own_draws():
            self.model = Model()
            self.tokens, self.labels = ng.randint(0, 20, [batch, 8]), ng.randint(0, 5, [batch])
        table, *others = self.model.parameters()
        self.optimizer = ng.optimizer.Adam(
            0.01, parameters=[{"params": others}, {"params": [table]}], lazy_mode=True
        )

    def _own_draws(self):
        return default_generator._replaying((self.seed, 0))

    def loss(self):
        with self._own_draws(), ng.amp.auto_cast(self.mixed, None, IN_FLOAT32):
            return F.cross_entropy(self.model(self.tokens).astype("float32"), self.labels)

    def gradients(self):
        self.optimizer.clear_grad()
        self.loss().backward()
        return digest(x.grad.to_dense() for x in self.model.parameters())

    def step(self):
        self.optimizer.clear_grad()
        self.loss().backward()
        self.optimizer.step()
        with ng.no_grad():
            return self.model.head.weight.sum()

    def trained(self, steps=3):
        for _ in range(steps):
            self.step()
        assert all(np.isfinite(x.numpy()).all() for x in self.model.parameters())
        return digest(self.model.parameters())


def assert_no_setting_leaked():
    assert ng.is_grad_enabled()
    assert not ng.amp.is_autocast_enabled()
    assert interceptors.in_use == []
    assert current_saver() is None
    assert outermost_pass() is None
    assert default_generator._in_use() is default_generator
    assert not default_generator._lock.locked()
