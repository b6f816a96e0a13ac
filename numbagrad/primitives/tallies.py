"""Counting how often each small integer occurs."""

from __future__ import annotations

from numbagrad.core.tensor import Tensor
from numbagrad.primitives.along import spread_along
from numbagrad.primitives.generating import fill_launcher
from numbagrad.primitives.index_checks import as_vector
from numbagrad.primitives.rows import add_rows, add_rows_into
from numbagrad.primitives.views import broadcast_view, reshaped

# Counts are kept in several tables, which threads share out, if there are many more values.
_TABLES, _MANY_VALUES, _VALUES_FOR_EACH = 8, 1 << 15, 64


def tally(bins: Tensor, count: int) -> Tensor:
    """For int64 ``bins`` from 0 to ``count``, of which the last is left out."""
    one, size = fill_launcher(bins._layout.dense(()))((), (1,)), bins._layout.size
    if size < max(_MANY_VALUES, _VALUES_FOR_EACH * count):
        counts = fill_launcher(bins._layout.dense((count,)))((), (0,))
        add_rows_into(counts, bins, one)
        return counts
    bins, shape = as_vector(bins), (_TABLES, size // _TABLES)
    even = size - size % _TABLES
    parts = reshaped(bins[:even], shape)
    tables = spread_along(broadcast_view(one, shape), parts, 1, (_TABLES, count + 1))
    return add_rows(tables[:, :count].sum(0), bins[even:], one)
