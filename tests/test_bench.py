"""The benchmark's logic. Nothing here depends on a time or needs a peer."""

from __future__ import annotations

import json
import math
from concurrent.futures import Future

import numpy as np
import pytest

from bench import contest, libraries, report, suite, survey
from bench.agreement import Results, disagreement
from bench.cases import Cost, Expression, Input
from bench.libraries import OURS
from bench.limits import Limits
from bench.run import Run
from bench.summary import (
    FASTER_PEER,
    FewBelow,
    Measurement,
    ShareOfCopy,
    Speedup,
    Summary,
    Within,
    summarise,
)

VALUES = np.linspace(1, 2, 1000, dtype=np.float32)
CASE = Expression("double", "a * 2", {"a": Input((1000,))})


class FakeWorker:
    def __init__(self, name: str, value: np.ndarray, seconds: float) -> None:
        self.name, self.value, self.seconds, self.turns = name, value, seconds, 0

    def prepare(self, case: Expression) -> Future[Results]:
        future: Future[Results] = Future()
        future.set_result({"value": self.value})
        return future

    def take_turn(self, seconds: float) -> float:
        self.turns += 1
        return self.seconds


def measured(name: str, ours: float, torch: float) -> Measurement:
    return Measurement(name, {OURS: [ours], "torch": [torch]})


def with_first(value: float) -> np.ndarray:
    return np.concatenate([np.float32([value]), VALUES[1:]])


def test_rounding_is_no_disagreement() -> None:
    assert disagreement({"x": VALUES}, {"x": np.nextafter(VALUES, 3)}, 1e-4) is None


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        (VALUES * 1.001, VALUES, "error of norm"),
        (with_first(0), VALUES, "error of norm"),
        (with_first(np.nan), VALUES, "finite"),
        (VALUES, with_first(np.inf), "finite"),
        (VALUES[None], VALUES, "float32[1, 1000]"),
        (VALUES.astype("float64"), VALUES, "float64"),
        (np.array([10**9, 1]), np.array([10**9, 2]), "1 of 2"),
        (np.array(1, "float32"), np.array(2, "float32"), "error of norm"),
    ],
)
def test_disagreements_are_found(ours: np.ndarray, theirs: np.ndarray, words: str) -> None:
    assert words in (disagreement({"x": ours}, {"x": theirs}, 1e-4) or "")


def test_a_missing_result_is_a_disagreement() -> None:
    assert disagreement({"x": VALUES}, {"x": VALUES, "gradient": VALUES}, 1e-4)


def test_a_disagreement_fails_the_run_and_is_not_timed() -> None:
    workers = [FakeWorker(OURS, VALUES, 1), FakeWorker("torch", -VALUES, 2)]
    run = Run(workers, rounds=3, deadline=math.inf)
    record = run.group(suite.Group("group", [CASE], [Speedup(1.0)]), total=1)
    assert "disagree" in run.failures["group: double"]
    assert not record["complete"]
    assert list(record["targets"].values()) == [None]
    assert [worker.turns for worker in workers] == [0, 0]


def test_the_record_holds_ratios_and_shares_of_the_faster_copy() -> None:
    run = Run([FakeWorker(OURS, VALUES, 2), FakeWorker("torch", VALUES, 1)], 3, math.inf)
    group = suite.Group("group", [CASE], [ShareOfCopy(0.85)], copy=CASE)
    record = json.loads(json.dumps(run.group(group, total=1)))
    [case] = record["cases"]
    assert record["copy_bandwidth"] == 8000
    assert case["rounds"] == {OURS: [2, 2, 2], "torch": [1, 1, 1]}
    assert (case["speedup"], case["share"]) == ({"torch": 0.5, FASTER_PEER: 0.5}, 0.5)
    assert list(record["targets"].values()) == [False]


def test_no_case_starts_after_the_deadline() -> None:
    run = Run([FakeWorker(OURS, VALUES, 1)], rounds=1, deadline=-math.inf)
    assert run.group(suite.Group("group", [CASE]), total=1)["cases"] == []
    assert run.out_of_time == [CASE.name]


def test_each_round_is_led_by_the_next_library() -> None:
    clock = iter(range(9))
    times = contest.in_turns("abc", 3, lambda name: next(clock))
    assert times == {"a": [0, 5, 7], "b": [1, 3, 8], "c": [2, 4, 6]}


def test_one_slow_round_moves_neither_time_nor_spread() -> None:
    row = Measurement("case", {OURS: [9, 10, 500, 11, 8]})
    assert (row.seconds(OURS), row.spread(OURS)) == (10, 0.2)


def test_summaries_and_targets() -> None:
    rows = [measured("win", 1, 8), measured("loss", 2, 1)]
    assert summarise(rows, "torch") == Summary(pytest.approx(2), 0.5, "loss")
    assert summarise(rows, "paddle") is None
    assert Speedup(0.5, geometric_mean=1.9).met(rows) is True
    assert Speedup(0.5, geometric_mean=2.1).met(rows) is False
    assert Speedup(0.6).met(rows) is False
    assert Speedup(8, case="win").met(rows) is True
    assert [Within(name, 1.5).met(rows) for name in ("win", "loss", "other")] == [True, False, None]


def test_targets_are_held_against_the_faster_peer_of_each_case() -> None:
    rows = [
        Measurement("first", {OURS: [1], "torch": [8], "paddle": [4]}),
        Measurement("second", {OURS: [1], "torch": [1], "paddle": [9]}),
        Measurement("alone", {OURS: [1]}),
    ]
    assert summarise(rows, FASTER_PEER) == Summary(pytest.approx(2), 1, "second")


def test_the_limit_is_the_slower_of_arithmetic_and_traffic_at_that_size() -> None:
    limits = Limits(flops=100, bandwidths={10: 50, 1000: 5})
    assert limits.least_seconds(Cost(flops=300, bytes_moved=100)) == 3
    assert limits.least_seconds(Cost(flops=300, bytes_moved=2000)) == 400


def test_a_verdict_on_part_of_a_group_says_so() -> None:
    group = suite.Group("group", [CASE], [Speedup(1.0)])
    assert "met (ran 1 of 3 cases)" in report.footer(group, [measured("a", 1, 2)], ["torch"], 3)


@pytest.mark.parametrize("groups", [suite.cpu_groups(), suite.gpu_groups()], ids=["cpu", "gpu"])
def test_cases_have_distinct_names_and_can_be_selected(groups: list[suite.Group]) -> None:
    names = [(group.name, case.name) for group in groups for case in group.cases]
    assert len(set(names)) == len(names)
    assert suite.select(groups, [], []) == groups
    [group] = suite.select(groups, ["dispatch"], ["add"])
    assert [case.name for case in group.cases] == ["add 16"]


def test_the_survey_accounts_for_every_op_of_the_table():
    surveyed, absent = {case.op for case in survey.cases()}, set(survey.NOT_IN_TORCH)
    assert set(survey.rows()) - surveyed - absent == set()
    assert surveyed & absent == set()


def test_a_target_for_the_share_of_slow_cases() -> None:
    rows = [measured("loss", 2, 1), *[measured("win", 1, 2)] * 3]
    assert [FewBelow(0.9, share).met(rows) for share in (0.2, 0.25)] == [False, True]


def test_a_missing_library_is_unavailable() -> None:
    with pytest.raises(libraries.Unavailable, match="no_such_library"):
        libraries.load("no_such_library", "cpu", 1)
