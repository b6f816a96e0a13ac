"""Networks of fields and graphs. Each function builds one, and returns its loss for a batch."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from bench.zoo.kit import Kit, Module, chain

NODES, FEATURES, CLASSES = 10_000, 128, 40


def fourier_operator(kit: Kit) -> Module:
    width, modes, lib = 32, 12, kit.lib

    def block() -> Module:
        weights = [kit.weight(width, width, modes, modes, 2) for _ in range(2)]
        local = kit.conv(width, width, 1)

        def forward(x: Any) -> Any:
            spectrum = lib.fft.rfft2(x)
            kept = lib.zeros_like(spectrum)
            for rows, weight in zip((slice(modes), slice(-modes, None)), weights, strict=True):
                factors = spectrum[:, :, rows, :modes], lib.view_as_complex(weight())
                kept[:, :, rows, :modes] = lib.einsum("bixy,ioxy->boxy", *factors)
            return kit.F.gelu(lib.fft.irfft2(kept) + local(x))

        return forward

    lift, blocks = kit.linear(3, width), chain(*(block() for _ in range(4)))
    project = chain(kit.linear(width, 128), kit.F.gelu, kit.linear(128, 1))

    def loss(x: Any, target: Any) -> Any:
        x = blocks(lift(x).permute(0, 3, 1, 2))
        return kit.F.mse_loss(project(x.permute(0, 2, 3, 1)), target)

    return loss


def graph_network(kit: Kit) -> Module:
    """GraphSAGE on a whole graph, with a message for each of ten edges a node."""
    ends = np.random.default_rng(0).integers(NODES, size=(2, 10 * NODES))
    degrees = np.bincount(ends[1], minlength=NODES).clip(1)[:, None].astype("float32")
    senders, receivers, shares = map(kit.library.tensor, (*ends, 1 / degrees))
    gather, add_rows = (kit.library.functions[name] for name in ("gather", "add_rows"))

    def layer(inputs: int, outputs: int) -> Module:
        own, heard = kit.linear(inputs, outputs), kit.linear(inputs, outputs, bias=False)

        def forward(x: Any) -> Any:
            totals = add_rows(kit.lib.zeros_like(x), receivers, gather(x, senders))
            return own(x) + heard(totals * shares)

        return forward

    first, second, last = itertools.starmap(layer, itertools.pairwise((FEATURES, 64, 64, CLASSES)))
    logits = chain(first, kit.relu, kit.dropout, second, kit.relu, kit.dropout, last)
    return lambda x, labels: kit.classify(logits(x[0]), labels[0])
