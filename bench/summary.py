"""What was measured, and whether it meets the targets."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bench.cases import Cost
from bench.libraries import OURS

FASTER_PEER = "the faster peer"


@dataclass(frozen=True)
class Measurement:
    name: str
    rounds: dict[str, list[float]]  # for each library, the seconds in each round
    cost: Cost = field(default_factory=Cost)
    share: float | None = None  # of the machine's limit, or of a copy's bandwidth

    def seconds(self, library: str) -> float:
        return statistics.median(self.rounds[library])

    def spread(self, library: str) -> float:
        """The interquartile range of the rounds, as a share of their median."""
        if len(self.rounds[library]) < 2:
            return 0.0
        low, median, high = statistics.quantiles(self.rounds[library], method="inclusive")
        return (high - low) / median

    def speedup(self, peer: str) -> float:
        """Above 1 where numbagrad is the faster. Comparing within rounds cancels slow drift."""
        if peer == FASTER_PEER:
            return min(self.speedup(name) for name in self.rounds if name != OURS)
        pairs = zip(self.rounds[peer], self.rounds[OURS], strict=True)
        return statistics.median(theirs / ours for theirs, ours in pairs)

    def ran(self, peer: str) -> bool:
        return len(self.rounds) > 1 if peer == FASTER_PEER else peer in self.rounds

    def bandwidth(self, library: str) -> float:
        return self.cost.bytes_moved / self.seconds(library)


@dataclass(frozen=True)
class Summary:
    geometric_mean: float
    slowest: float
    slowest_case: str


def summarise(rows: Sequence[Measurement], peer: str) -> Summary | None:
    """Our speed-ups over a peer, or None if it ran none of these cases."""
    speedups = {row.name: row.speedup(peer) for row in rows if row.ran(peer)}
    if not speedups:
        return None
    worst = min(speedups, key=speedups.__getitem__)
    return Summary(statistics.geometric_mean(speedups.values()), speedups[worst], worst)


class Target(Protocol):
    def met(self, rows: Sequence[Measurement]) -> bool | None:
        """None if these rows cannot tell."""


@dataclass(frozen=True)
class Speedup:
    """Over the faster peer, in every case or in the one named."""

    slowest: float
    geometric_mean: float = 0.0
    case: str | None = None

    def met(self, rows: Sequence[Measurement]) -> bool | None:
        summary = summarise([row for row in rows if self.case in (None, row.name)], FASTER_PEER)
        if summary is None:
            return None
        return summary.slowest >= self.slowest and summary.geometric_mean >= self.geometric_mean

    def __str__(self) -> str:
        mean = f", geometric mean {self.geometric_mean}x" if self.geometric_mean else ""
        return f"{self.case or 'each case'} at least {self.slowest}x {FASTER_PEER}{mean}"


@dataclass(frozen=True)
class FewBelow:
    speedup: float
    share: float  # of the cases

    def met(self, rows: Sequence[Measurement]) -> bool | None:
        slow = [row.speedup(FASTER_PEER) < self.speedup for row in rows if row.ran(FASTER_PEER)]
        return sum(slow) <= self.share * len(slow) if slow else None

    def __str__(self) -> str:
        return f"at most {self.share:.1%} of the cases under {self.speedup}x {FASTER_PEER}"


@dataclass(frozen=True)
class Within:
    case: str
    seconds: float

    def met(self, rows: Sequence[Measurement]) -> bool | None:
        verdicts = (row.seconds(OURS) < self.seconds for row in rows if row.name == self.case)
        return next(verdicts, None)

    def __str__(self) -> str:
        return f"{self.case} under {self.seconds} s"


@dataclass(frozen=True)
class ShareOfCopy:
    share: float

    def met(self, rows: Sequence[Measurement]) -> bool | None:
        shares = [row.share for row in rows if row.share is not None]
        return min(shares) >= self.share if shares else None

    def __str__(self) -> str:
        return f"each case at least {self.share:.0%} of the bandwidth of a copy"
