"""The operands that the survey's calls may name, at its two sizes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Sizes(NamedTuple):
    """A call may name these too."""

    R: int  # the rows and columns of a matrix
    C: int
    N: int  # the side of a square one
    B: int  # the batch, channels and side of images
    K: int
    S: int


SIZES = {"tiny": Sizes(4, 6, 4, 2, 4, 6), "large": Sizes(1000, 1020, 400, 12, 48, 42)}


def _recipes(rng: np.random.Generator, sizes: Sizes) -> dict[str, Callable[[], np.ndarray]]:
    rows, columns, side, batch, channels, pixels = sizes
    matrix, images = (rows, columns), (batch, channels, pixels, pixels)

    def normal(*shape: int) -> Callable[[], np.ndarray]:
        return lambda: rng.standard_normal(shape, dtype=np.float32)

    def below(bound: int, *shape: int) -> Callable[[], np.ndarray]:
        return lambda: rng.integers(bound, size=shape)

    def regular(*shape: int) -> np.ndarray:
        return normal(*shape)() / np.float32(4 * shape[-1] ** 0.5) + np.eye(shape[-1], dtype="f")

    def definite() -> np.ndarray:
        root = regular(side, side)
        return root + root.T

    return {
        **{name: normal(*matrix) for name in ("x", "y", "z")},
        "distinct": lambda: rng.permutation(rows * columns).astype("f").reshape(matrix) / rows,
        "share": lambda: rng.uniform(0.05, 0.95, matrix).astype("f"),
        "truth": lambda: rng.uniform(0.05, 0.95, matrix).astype("f"),
        "near_one": lambda: normal(*matrix)() / 100 + 1,
        "signs": lambda: rng.choice(np.float32([-1, 1]), matrix),
        "row_signs": lambda: rng.choice([-1, 1], rows),
        "spectra": lambda: normal(*matrix)() + 1j * normal(*matrix)(),
        "mask": lambda: rng.random(matrix) < 0.5,
        "row": normal(columns),
        "bias": normal(columns),
        "column": normal(rows),
        "long": normal(rows * columns),
        "edges": lambda: np.sort(normal(columns)()),
        "weight": normal(columns, columns),
        "points": normal(rows, 16),
        "vectors": normal(rows * columns // 3, 3),
        "others": normal(rows * columns // 3, 3),
        "ids": below(rows, rows),
        "unique_ids": lambda: rng.permutation(rows),
        "labels": below(columns, rows),
        "places": below(columns, *matrix),
        "orders": lambda: rng.random(matrix).argsort(1),
        "counts": below(columns, rows * columns),
        "square": lambda: regular(side, side),
        "definite": definite,
        "lower": lambda: np.tril(regular(side, side)),
        "sides": normal(side, side // 2),
        "smalls": lambda: regular(10 * side, 8, 8),
        "stack": normal(batch, side // 2, side // 2),
        "heads": normal(batch // 2, side // 2, 4, 8 * (1 + channels // 8)),
        "series": normal(batch, channels, pixels * pixels),
        "image": normal(*images),
        "volume": normal(batch, channels // 2, 4 + pixels // 3, pixels // 3 + 2, pixels // 3 + 2),
        "taps1": normal(channels, channels, 3),
        "taps2": normal(channels, channels, 3, 3),
        "taps3": normal(channels // 2, channels // 2, 3, 3, 3),
        "gain": normal(channels),
        "shift": normal(channels),
        "grid": lambda: rng.uniform(-1, 1, (batch, pixels, pixels, 2)).astype("f"),
        "maps": normal(batch, 2, 3),
        "frames": normal(4 * pixels, batch, channels),
        "spoken": lambda: rng.integers(1, channels, (batch, pixels), "int32"),
        "frame_counts": lambda: np.full(batch, 4 * pixels),
        "spoken_counts": lambda: np.full(batch, pixels),
    }


NAMES = frozenset(_recipes(np.random.default_rng(), SIZES["tiny"]))
IMAGES = frozenset({"image", "taps2"})  # each library holds them in its best memory format
CONSTANTS = frozenset({"truth", "signs", "edges"})  # floats without a gradient


def operand(name: str, size: str) -> np.ndarray:
    return _recipes(np.random.default_rng([*name.encode()]), SIZES[size])[name]()
