"""Resampling: a sparse matrix, known when it is planned, applied along an axis."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend.layout import Layout

Positions = NDArray[np.int64]
Spans = tuple[Positions, Positions]  # where an axis's windows start and stop

NARROW = 16  # with fewer elements behind an axis, a kernel may need a table entry for each


class Taps(NamedTuple):
    """Output ``outputs[t]`` has the term ``weights[t] * x[inputs[t]]``. One with none is zero.

    They are sorted by output, then by input. Without weights, all are 1.
    """

    old: int
    new: int
    outputs: Positions
    inputs: Positions
    weights: NDArray[np.float64] | None = None

    @classmethod
    def of(cls, old: int, rows: NDArray[Any], weights: NDArray[Any] | None = None) -> Taps:
        """From ``[taps, outputs]`` inputs that ascend in each column, where ``old`` is no tap."""
        real = old > rows.T
        outputs, inputs = np.nonzero(real)[0], rows.T[real].astype(np.int64)
        return cls(
            old, rows.shape[1], outputs, inputs, None if weights is None else weights.T[real]
        )

    @property
    def moves(self) -> bool:
        """Whether each output is a copy of an input, or zero."""
        return self.weights is None and bool((self.outputs[1:] != self.outputs[:-1]).all())

    def transposed(self) -> Taps:
        order = np.argsort(self.inputs, kind="stable")
        weights = None if self.weights is None else self.weights[order]
        return Taps(self.new, self.old, self.inputs[order], self.outputs[order], weights)


class Resampling(NamedTuple):
    """Of a contiguous ``[outer, height, width, inner]``: ``down`` its height, then ``across``.

    One of the two may be None. If all ``moves``, any dtype is copied bit for bit. Otherwise it is
    float32 or float64, and an output's products are rounded, and added to zero in order.
    """

    image: Layout
    down: Taps | None
    across: Taps | None

    @property
    def output(self) -> Layout:
        outer, height, width, inner = self.image.shape
        down, across = self.down, self.across
        sizes = down.new if down else height, across.new if across else width
        return self.image.dense((outer, *sizes, inner))
