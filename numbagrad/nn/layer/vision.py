"""Layers that move elements between an image's channels and its other axes."""

from __future__ import annotations

from numbagrad.nn import functional as F
from numbagrad.nn.layer.function_layer import FunctionLayer


class PixelShuffle(FunctionLayer, of=F.pixel_shuffle):
    """``functional.pixel_shuffle`` as a layer."""


class PixelUnshuffle(FunctionLayer, of=F.pixel_unshuffle):
    """``functional.pixel_unshuffle`` as a layer."""


class ChannelShuffle(FunctionLayer, of=F.channel_shuffle):
    """``functional.channel_shuffle`` as a layer."""
