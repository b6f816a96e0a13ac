"""Sparse gradients: a few rows of a tall matrix."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from numbagrad.backend.device import Storage
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import copy_into, copy_of
from numbagrad.core.tensor import Tensor, allocate, method, tensor_over
from numbagrad.dispatch.interceptors import as_written


class SelectedRows:
    """The ``[height, D]`` sum of the rows of ``value``, each placed where ``rows`` says.

    Rows may repeat and come in any order, until ``merged``.
    """

    def __init__(self, rows: Tensor, value: Tensor, height: int, is_merged: bool = False) -> None:
        self._rows, self._value, self._height, self._is_merged = rows, value, height, is_merged

    @property
    def value(self) -> Tensor:
        """One row for each entry of ``rows()``."""
        return self._value

    def rows(self) -> list[int]:
        """Where each row of ``value`` belongs."""
        rows: list[int] = self._rows.tolist()
        return rows

    def height(self) -> int:
        """The number of rows of the whole matrix."""
        return self._height

    def merged(self) -> SelectedRows:
        """The same sum with sorted, distinct rows. Half types add in float32."""
        if self._is_merged:
            return self
        rows, value = self._value._merge_rows(self._rows, self._height)
        return SelectedRows(rows, value, self._height, is_merged=True)

    def to_dense(self) -> Tensor:
        """The whole matrix."""
        return self._value._spread_rows(self._rows, self._height)

    def __repr__(self) -> str:
        return f"SelectedRows(height={self._height}, rows={self.rows()}, value={self._value!r})"


class _Sum(SelectedRows):
    """Merged rows, which are worked out from the first ``count`` terms when someone looks.

    Merging at each addition would make the gradient of many lookups quadratic in their number.
    """

    def __init__(self, terms: list[SelectedRows], count: int, size: int, height: int) -> None:
        self._terms, self._count, self._size = terms, count, size  # the size counts their rows
        self._height, self._is_merged = height, True
        self._found: SelectedRows | None = None

    def _total(self) -> SelectedRows:
        if self._found is None:
            terms = self._terms[: self._count]
            rows, value = _joined([x._rows for x in terms]), _joined([x.value for x in terms])
            self._found = as_written(SelectedRows(rows, value, self._height).merged)
        return self._found

    @property
    def _rows(self) -> Tensor:  # type: ignore[override]
        return self._total()._rows

    @property
    def _value(self) -> Tensor:  # type: ignore[override]
        return self._total()._value

    def is_extensible(self) -> bool:
        """Whether its terms end their list, and nobody has written to their total."""
        is_changed = self._found is not None and self._found.value._storage.version
        return len(self._terms) == self._count and not is_changed


def _joined(parts: list[Tensor]) -> Tensor:
    """Not ``concat``, which would keep a plan for every list of lengths."""
    first = parts[0]._layout
    whole, offset = allocate(first.dense((sum(map(len, parts)), *first.shape[1:]))), 0
    for part in parts:
        copy_into(tensor_over(whole._storage, offset, part._layout.dense()), part)
        offset += part._layout.nbytes
    return whole


def _as_term(x: SelectedRows) -> SelectedRows:
    """Whoever holds ``x`` may write to its value before the sum is worked out."""
    return SelectedRows(x._rows, copy_of(x.value), x.height())


_FEW_ROWS = 1024


def sparse_sum(held: SelectedRows, new: SelectedRows, layout: Layout) -> SparseGrad:
    """The sum of two gradients of ``layout``, with sorted, distinct rows."""
    # Terms are merged whenever their rows have doubled, which bounds both time and memory.
    if (
        isinstance(held, _Sum)
        and held.is_extensible()
        and held._size < 2 * len(held._terms[0]._rows) + _FEW_ROWS
    ):
        terms, size = held._terms, held._size
    else:
        terms, size = [_as_term(held)], len(held._rows)
    terms.append(_as_term(new))
    return SparseGrad(_Sum(terms, len(terms), size + len(new._rows), held.height()), layout)


class SparseGrad(Tensor):
    """A gradient that is held as ``SelectedRows``.

    ``shape`` and ``numpy()`` are those of its value, as in Paddle. An op sees the whole matrix,
    which is made when one first asks for the storage. A write to that makes it dense for good.
    """

    __slots__ = ("_dense", "_dense_from", "_selected")

    def __init__(self, selected: SelectedRows, layout: Layout | None = None) -> None:
        if layout is None:
            value = selected.value._layout
            layout = value.dense((selected.height(), *value.shape[1:]))
        self._layout = layout
        self._offset, self._edge, self._selected = 0, None, selected
        self._dense: Storage | None = None
        self._dense_from = -1  # the version of the value

    @property
    def _storage(self) -> Storage:  # type: ignore[override]
        version = self._selected.value._storage.version
        if self._dense is None or (self._dense_from != version and not self._dense.version):
            self._dense, self._dense_from = self._selected.to_dense()._storage, version
        return self._dense

    @property
    def shape(self) -> list[int]:
        return self._selected.value.shape if self.is_selected_rows() else super().shape

    def numpy(self) -> NDArray[Any]:
        return self._selected.value.numpy() if self.is_selected_rows() else super().numpy()

    def __repr__(self) -> str:
        return repr(self._selected) if self.is_selected_rows() else super().__repr__()


def selected_rows_of(x: Tensor) -> SelectedRows | None:
    """None for a dense tensor."""
    if type(x) is SparseGrad and (x._dense is None or not x._dense.version):
        return x._selected
    return None


def with_value(selected: SelectedRows, value: Tensor) -> SparseGrad:
    """The same rows with other values, perhaps on another place."""
    rows = selected._rows.to(value.place)
    return SparseGrad(SelectedRows(rows, value, selected.height(), selected._is_merged))


@method()
def is_selected_rows(x: Tensor) -> bool:
    """Whether this is a sparse gradient."""
    return selected_rows_of(x) is not None


@method()
def get_selected_rows(x: Tensor) -> SelectedRows:
    """The rows, value and height of a sparse gradient."""
    selected = selected_rows_of(x)
    if selected is None:
        raise ValueError("get_selected_rows: this tensor is dense")
    return selected


@method()
def rows(x: Tensor) -> list[int]:
    """The rows that a sparse gradient holds."""
    return get_selected_rows(x).rows()


@method()
def to_dense(x: Tensor) -> Tensor:
    """The whole matrix of a sparse gradient; a dense tensor as it is."""
    selected = selected_rows_of(x)
    return x if selected is None else selected.to_dense()
