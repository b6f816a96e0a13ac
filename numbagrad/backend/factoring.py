"""The contract of the kernels that factor matrices, and that use the factors."""

from __future__ import annotations

from typing import Literal, NamedTuple

from numbagrad.backend.layout import Layout


class Triangle(NamedTuple):
    """A triangle of a square matrix, or of its transpose. The other elements have no effect."""

    upper: bool
    unit: bool = False  # ones stand in for the diagonal
    transposed: bool = False  # the matrix is transposed first

    def flipped(self) -> Triangle:
        """The transpose of this triangle."""
        return Triangle(not self.upper, self.unit, not self.transposed)


class Factoring(NamedTuple):
    """One step on each matrix of a batch. A matrix has the same bits alone and in any batch.

    All operands have the same batch shape, and all matrices one dtype. The outputs are contiguous
    and the inputs have any strides. ``pivots`` are LAPACK's row swaps, as int32 from 1. ``info`` is
    an int32 for each matrix: 0, or the position from 1 of the first fault on the diagonal.

    - ``cholesky``: ``lower, info`` from the lower triangle of ``a``. A matrix has a fault if it is
      not positive definite, or holds nan or inf anywhere.
    - ``lu``: ``packed, pivots, info`` from ``a``, as by ``getrf``. A zero is a fault.
    - ``qr``: ``r, q`` or just ``r`` from ``a``, as by ``geqrf`` and ``orgqr``. Their shapes tell
      whether they are complete.
    - ``substitute``: ``x, info`` from ``a``, ``b`` unless that is the ``identity``, and ``pivots``
      if there are ``swaps``. It solves with each of at most two ``triangles`` of ``a`` in turn. A
      zero divisor is a fault, and a pivot out of range gives an ``info`` of -1.
    - ``determinant``: that from ``packed, pivots``. No partial product overflows or underflows.
    - ``log_determinant``: likewise its sign and the log of its magnitude, along a new first axis.
    """

    step: Literal["cholesky", "lu", "qr", "substitute", "determinant", "log_determinant"]
    outputs: tuple[Layout, ...]
    inputs: tuple[Layout, ...]
    # Of rows. ``lu`` makes them unless this is 0. ``substitute`` makes them first if this is 1,
    # and undoes them last if it is -1.
    swaps: int = 0
    triangles: tuple[Triangle, ...] = ()
    identity: bool = False
