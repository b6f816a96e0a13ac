"""Networks of text. Each function builds one, and returns its loss for a batch and targets."""

from __future__ import annotations

import itertools
import random
from typing import Any

import numpy as np

from bench.zoo.kit import Kit, Module, chain

WORDS = 8000


def text_cnn(kit: Kit) -> Module:
    """Kim's classifier, whose windows span the whole width of the embedding."""
    width, filters = 300, 100
    table = kit.embedding(WORDS, width)
    convs = [kit.conv(1, filters, (taps, width), padding=0) for taps in (3, 4, 5)]
    head = kit.linear(3 * filters, 2)

    def loss(words: Any, labels: Any) -> Any:
        x = table(words).unsqueeze(1)
        found = [kit.relu(conv(x)).squeeze(3) for conv in convs]
        pooled = [kit.F.max_pool1d(each, each.shape[2]).squeeze(2) for each in found]
        return kit.classify(head(kit.dropout(kit.lib.concat(pooled, 1))), labels)

    return loss


def llama(kit: Kit) -> Module:
    width, heads, hidden, length = 384, 6, 1024, 256
    half = width // heads // 2
    angles = np.outer(np.arange(length), 1e4 ** (-np.arange(half) / half))[:, None]
    cos, sin = (
        kit.library.tensor(np.tile(f(angles), 2).astype("float32")) for f in (np.cos, np.sin)
    )

    def rotated(x: Any) -> Any:
        return x * cos + kit.lib.concat([-x[..., half:], x[..., :half]], -1) * sin

    def rms_norm() -> Module:
        gain = kit.weight(width)
        return lambda x: x * kit.lib.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * gain()

    def block() -> Module:
        first, second = rms_norm(), rms_norm()
        *into, out = (kit.linear(width, width, bias=False) for _ in range(4))
        gate, up = (kit.linear(width, hidden, bias=False) for _ in range(2))
        down = kit.linear(hidden, width, bias=False)

        def forward(x: Any) -> Any:
            normed = first(x)
            q, k, v = (each(normed).reshape([*x.shape[:2], heads, 2 * half]) for each in into)
            x = x + out(kit.attention(rotated(q), rotated(k), v, causal=True))
            normed = second(x)
            return x + down(kit.F.silu(gate(normed)) * up(normed))

        return forward

    blocks = [kit.embedding(WORDS, width), *(block() for _ in range(4)), rms_norm()]
    logits = chain(*blocks, kit.linear(width, WORDS, bias=False))
    return lambda words, following: kit.classify(logits(words), following)


def _sizes() -> list[tuple[int, int]]:
    """Every batch and length that make about 600 tokens, shuffled."""
    pairs = [(b, n) for b in range(3, 49) for n in range(12, 201) if 540 <= b * n <= 660]
    return random.Random(0).sample(pairs, len(pairs))


_SIZES = itertools.cycle(_sizes())  # it outlives a network, and no run reaches its end


def ragged_bert(kit: Kit) -> Module:
    """A tagger that cuts each batch to another size, so that no plan is used twice."""
    width, heads = 128, 4

    def block() -> Module:
        *into, out = (kit.linear(width, width) for _ in range(4))
        first, second = kit.layer_norm(width), kit.layer_norm(width)
        mlp = chain(kit.linear(width, 4 * width), kit.F.gelu, kit.linear(4 * width, width))

        def forward(x: Any) -> Any:
            q, k, v = (each(x).reshape([*x.shape[:2], heads, width // heads]) for each in into)
            x = first(x + kit.dropout(out(kit.attention(q, k, v))))
            return second(x + kit.dropout(mlp(x)))

        return forward

    table, positions = kit.embedding(WORDS, width), kit.weight(200, width)
    body = chain(kit.layer_norm(width), block(), block(), kit.linear(width, 9))
    # Libraries take unequal numbers of timed steps, so the ones that they compare keep one size.
    sizes = _SIZES if kit.dropout.p else itertools.repeat((8, 75))

    def loss(words: Any, tags: Any) -> Any:
        batch, length = next(sizes)
        x = table(words[:batch, :length]) + positions()[:length]
        return kit.classify(body(x), tags[:batch, :length])

    return loss


def translator(kit: Kit) -> Module:
    """An encoder and a decoder of GRUs, with Luong's attention."""
    width = 256
    tables = kit.embedding(WORDS, width), kit.embedding(WORDS, width)
    encoder, decoder = kit.gru(width, width), kit.gru(width, width)
    head = chain(kit.linear(2 * width, width), kit.lib.tanh, kit.linear(width, WORDS))

    def loss(source: Any, target: Any) -> Any:
        memory, state = encoder(tables[0](source))
        x, _ = decoder(tables[1](target[:, :-1]), state)
        context = kit.F.softmax(x @ memory.permute(0, 2, 1), -1) @ memory
        return kit.classify(head(kit.lib.concat([x, context], -1)), target[:, 1:])

    return loss
