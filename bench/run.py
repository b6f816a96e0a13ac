"""Takes groups through their cases, and keeps the record of a run."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bench import contest, report
from bench.cases import Case
from bench.libraries import OURS
from bench.limits import Limits
from bench.suite import Group
from bench.summary import Measurement
from bench.worker import Worker


@dataclass
class Run:
    workers: Sequence[Worker]
    rounds: int
    deadline: float  # on the monotonic clock; no case starts after it
    limits: Limits | None = None
    failures: dict[str, str] = field(default_factory=dict)
    out_of_time: list[str] = field(default_factory=list)

    def group(self, group: Group, total: int) -> dict[str, Any]:
        """Print the group's table, and return its JSON."""
        peers = [worker.name for worker in self.workers if worker.name != OURS]
        print(report.header(group, peers), flush=True)
        bandwidth = None
        if group.copy and (copy := self._measure(group.copy, group)):
            bandwidth = max(map(copy.bandwidth, copy.rounds))
            print(report.row(copy, peers))
            print(f"  the faster copy reads and writes {bandwidth / 1e9:.4g} GB/s")
        rows = []
        for case in group.cases:
            if row := self._measure(case, group):
                if bandwidth:
                    row = replace(row, share=row.bandwidth(OURS) / bandwidth)
                elif group.limited and self.limits:
                    row = replace(
                        row, share=self.limits.least_seconds(row.cost) / row.seconds(OURS)
                    )
                rows.append(row)
                print(report.row(row, peers), flush=True)
        print(report.footer(group, rows, peers, total), flush=True)
        return report.as_json(group, rows, peers, total) | {"copy_bandwidth": bandwidth}

    def _measure(self, case: Case, group: Group) -> Measurement | None:
        if time.monotonic() > self.deadline:
            self.out_of_time.append(case.name)
            return None
        name = f"{group.name}: {case.name}"
        try:
            rounds = min(self.rounds, group.most_rounds or self.rounds)
            return contest.measure(case, self.workers, rounds, group.turn_seconds)
        except Exception as error:  # it fails the run, but the other cases are still worth having
            self.failures[name] = f"{type(error).__name__}: {error}"
            print(f"  {case.name} FAILED. {self.failures[name]}", flush=True)
            return None
