"""A discrete Fourier transform along one axis, as a back end is asked for it."""

from __future__ import annotations

from typing import NamedTuple

from numbagrad.backend.dtypes import Kind
from numbagrad.backend.layout import Layout


class Fourier(NamedTuple):
    """``target[..., k] = scale * sum(source[..., j] * exp(-2 pi i j k / length) for each j)``

    The operands have one batch shape, any strides, and at most ``length`` values in a line. They
    are complex64 or complex128, or one of them is real; a real target takes the real part. A kernel
    takes the target and the source. A line's bits do not depend on strides or on the batch.
    """

    target: Layout
    source: Layout
    length: int
    inverse: bool = False  # the exponent is positive
    scale: float = 1.0
    doubled: bool = False  # the complex side is half a spectrum, whose inner bins count twice
    in_place: bool = False  # the operands are the very same elements; or else they do not overlap

    @property
    def from_real(self) -> bool:
        return self.source.dtype.kind is Kind.FLOAT

    @property
    def to_real(self) -> bool:
        return self.target.dtype.kind is Kind.FLOAT

    @property
    def is_plain(self) -> bool:
        """Whether it takes whole complex lines to whole complex lines."""
        whole = self.source.shape[-1] == self.target.shape[-1] == self.length
        return whole and not self.from_real and not self.to_real


def inner_bins(length: int) -> range:
    """The frequencies of a half spectrum that stand for their negatives too."""
    return range(1, (length + 1) // 2)


def prime_factors(n: int, largest: int) -> list[int] | None:
    """In ascending order; None if one is above ``largest``."""
    found = []
    for prime in range(2, min(n, largest) + 1):
        if n == 1:
            break
        while n % prime == 0:
            found.append(prime)
            n //= prime
    return found if n == 1 else None


def radices(primes: list[int]) -> list[int]:
    """The primes, with the twos joined into as few factors of 8 and 4 as can be."""
    eights, twos = divmod(primes.count(2), 3)
    evens = [8] * (eights - 1) + [4, 4] if eights and twos == 1 else [8] * eights + [1 << twos]
    return [radix for radix in evens if radix > 1] + [prime for prime in primes if prime > 2]
