"""The networks of the training cases, each written once for all libraries."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from bench.libraries import Library

CLASSES = 10


class Network(NamedTuple):
    loss: Callable[[Any, Any], Any]  # of a batch and its targets
    dense: list[Any]  # the layers that AdamW updates
    sparse: list[Any]  # those that lazy Adam updates


class Model(Protocol):
    @property
    def batch(self) -> int: ...
    def build(self, library: Library, dropout: float) -> Network: ...
    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A batch and its targets."""


@dataclass(frozen=True)
class Classifier(ABC):
    """A model whose arithmetic is counted."""

    batch: int

    @abstractmethod
    def logits(self, library: Library, dropout: float) -> tuple[Any, list[Any], list[Any]]:
        """The function from a batch to its logits, and the dense and sparse layers."""

    @abstractmethod
    def inputs(self, rng: np.random.Generator) -> np.ndarray: ...
    @abstractmethod
    def multiplies(self) -> int: ...

    def bytes_moved(self) -> int:
        """Where they, and not the arithmetic, are the limit."""
        return 0

    def build(self, library: Library, dropout: float) -> Network:
        forward, dense, sparse = self.logits(library, dropout)
        entropy = library.functions["cross_entropy"]
        return Network(lambda x, labels: entropy(forward(x), labels), dense, sparse)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.inputs(rng), rng.integers(CLASSES, size=self.batch)


def _uniform(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.uniform(-1, 1, shape).astype(np.float32)


@dataclass(frozen=True)
class Mlp(Classifier):
    widths: tuple[int, ...]

    def __str__(self) -> str:
        return f"MLP {'-'.join(map(str, self.widths))}-{CLASSES}, batch {self.batch}"

    def logits(self, library: Library, dropout: float) -> tuple[Any, list[Any], list[Any]]:
        nn, sizes = library.module.nn, itertools.pairwise((*self.widths, CLASSES))
        layers = [layer for pair in sizes for layer in (nn.Linear(*pair), library.relu())]
        model = nn.Sequential(*layers[:-1])
        return model, [model], []

    def inputs(self, rng: np.random.Generator) -> np.ndarray:
        return _uniform(rng, self.batch, self.widths[0])

    def multiplies(self) -> int:
        first, *rest = (m * n for m, n in itertools.pairwise((*self.widths, CLASSES)))
        return self.batch * (2 * first + 3 * sum(rest))


@dataclass(frozen=True)
class ConvNet(Classifier):
    """In each stage, two 3x3 convolutions with batch norm and ReLU, then max pooling."""

    side: int
    channels: tuple[int, ...]

    def __str__(self) -> str:
        channels = "-".join(map(str, self.channels))
        return f"conv net {channels}, {self.side}x{self.side}, batch {self.batch}"

    def logits(self, library: Library, dropout: float) -> tuple[Any, list[Any], list[Any]]:
        nn, layers = library.module.nn, []
        for inputs, outputs in itertools.pairwise((3, *self.channels)):
            for width in (inputs, outputs):
                layers += [*library.normed_convolution(width, outputs), library.relu()]
            layers.append(library.max_pool())
        features = self.channels[-1] * (self.side >> len(self.channels)) ** 2
        head = nn.Flatten(), nn.Dropout(dropout), nn.Linear(features, CLASSES)
        model = nn.Sequential(*layers, *head)
        return library.for_images(model), [model], []

    def inputs(self, rng: np.random.Generator) -> np.ndarray:
        return _uniform(rng, self.batch, 3, self.side, self.side)

    def multiplies(self) -> int:
        stages = enumerate(itertools.pairwise((3, *self.channels)))
        forward = sum(9 * (self.side >> at) ** 2 * (m + n) * n for at, (m, n) in stages)
        return self.batch * (3 * forward - 27 * self.side**2 * self.channels[0])


@dataclass(frozen=True)
class Transformer(Classifier):
    length: int
    width: int
    heads: int
    depth: int = 2

    def __str__(self) -> str:
        return f"Transformer {self.width}, length {self.length}, batch {self.batch}"

    def logits(self, library: Library, dropout: float) -> tuple[Any, list[Any], list[Any]]:
        encoder = library.encoder(self.width, self.heads, self.depth, dropout)
        head = library.module.nn.Linear(self.width, CLASSES)
        return lambda x: head(encoder(x).mean(1)), [encoder, head], []

    def inputs(self, rng: np.random.Generator) -> np.ndarray:
        return _uniform(rng, self.batch, self.length, self.width)

    def multiplies(self) -> int:
        per_token = self.depth * self.width * (12 * self.width + 2 * self.length)
        return self.batch * self.length * (3 * per_token - 3 * self.width**2)


@dataclass(frozen=True)
class Lstm(Classifier):
    length: int
    width: int
    hidden: int
    depth: int = 1

    def __str__(self) -> str:
        return f"LSTM {self.depth}x{self.hidden}, length {self.length}, batch {self.batch}"

    def logits(self, library: Library, dropout: float) -> tuple[Any, list[Any], list[Any]]:
        lstm = library.lstm(self.width, self.hidden, self.depth)
        head = library.module.nn.Linear(self.hidden, CLASSES)
        return lambda x: head(lstm(x)[0].mean(1)), [lstm, head], []

    def inputs(self, rng: np.random.Generator) -> np.ndarray:
        return _uniform(rng, self.batch, self.length, self.width)

    def multiplies(self) -> int:
        per_step = 4 * self.hidden * (2 * self.width + 3 * (2 * self.depth - 1) * self.hidden)
        return self.batch * self.length * per_step


@dataclass(frozen=True)
class Bag(Classifier):
    """The mean of some rows of a large table, whose gradient is sparse."""

    length: int
    rows: int
    width: int

    def __str__(self) -> str:
        return f"sparse embedding {self.rows}x{self.width}, {self.batch * self.length} ids"

    def logits(self, library: Library, dropout: float) -> tuple[Any, list[Any], list[Any]]:
        nn = library.module.nn
        table, head = (
            nn.Embedding(self.rows, self.width, sparse=True),
            nn.Linear(self.width, CLASSES),
        )
        return lambda x: head(table(x).mean(1)), [head], [table]

    def inputs(self, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(self.rows, size=(self.batch, self.length))

    def multiplies(self) -> int:
        return 3 * self.batch * self.width * CLASSES

    def bytes_moved(self) -> int:
        """Each row is read, and then it and its two moments are read and written."""
        return 7 * self.batch * self.length * self.width * 4
