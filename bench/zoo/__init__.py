"""Published architectures, each written once from the layers and ops that their users write."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bench.libraries import Library
from bench.models import Network
from bench.zoo import images, science, sequences
from bench.zoo.kit import Kit, Module


class Sample(NamedTuple):
    """Of floats, or of integers below ``bound``."""

    shape: tuple[int, ...] = ()
    bound: int = 0

    def drawn(self, rng: np.random.Generator, batch: int) -> np.ndarray:
        shape = (batch, *self.shape)
        return rng.integers(self.bound, size=shape) if self.bound else rng.random(shape, "float32")


@dataclass(frozen=True)
class Architecture:
    name: str
    loss: Callable[[Kit], Module]
    batch: int
    given: Sample
    target: Sample

    def __str__(self) -> str:
        return f"{self.name}, {'x'.join(map(str, (self.batch, *self.given.shape)))}"

    def build(self, library: Library, dropout: float) -> Network:
        kit = Kit(library, dropout)
        return Network(self.loss(kit), kit.layers, [])

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self.given.drawn(rng, self.batch), self.target.drawn(rng, self.batch)


def _rgb(side: int) -> Sample:
    return Sample((3, side, side))


def _words(length: int) -> Sample:
    return Sample((length,), sequences.WORDS)


_CLASS = Sample(bound=images.CLASSES)
_NODE_FEATURES = Sample((science.NODES, science.FEATURES))
_NODE_CLASSES = Sample((science.NODES,), science.CLASSES)
ZOO = [
    Architecture("ResNet-18", images.resnet18, 16, _rgb(112), _CLASS),
    Architecture("ResNet-50", images.resnet50, 4, _rgb(224), _CLASS),
    Architecture("MobileNetV2", images.mobilenet_v2, 16, _rgb(128), _CLASS),
    Architecture("ConvNeXt", images.convnext, 8, _rgb(160), _CLASS),
    Architecture("ViT", images.vit, 8, _rgb(224), _CLASS),
    Architecture("DCGAN", images.dcgan, 16, Sample((100, 1, 1)), _rgb(64)),
    Architecture("U-Net", images.unet, 8, _rgb(64), _rgb(64)),
    Architecture("text CNN", sequences.text_cnn, 50, _words(60), Sample(bound=2)),
    Architecture("Llama", sequences.llama, 4, _words(256), _words(256)),
    Architecture("BERT of new shapes", sequences.ragged_bert, 48, _words(200), Sample((200,), 9)),
    Architecture("GRU translator", sequences.translator, 32, _words(30), _words(30)),
    Architecture(
        "Fourier operator", science.fourier_operator, 8, Sample((64, 64, 3)), Sample((64, 64, 1))
    ),
    Architecture("graph network", science.graph_network, 1, _NODE_FEATURES, _NODE_CLASSES),
]
