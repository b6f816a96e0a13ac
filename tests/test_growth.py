"""The check for costs that outgrow their job can tell one when it sees it."""

from bench import growth
from bench.growth import Family


def memory_growth(op):
    family = Family("", "n", {"n": 200}, op)
    return {each.along: each.memory for each in growth.findings(family)}


def test_quadratic_memory_is_found_along_its_axis():
    assert max(memory_growth(lambda s, x: x * x).values()) < growth.MEMORY_SLACK
    found = memory_growth(lambda s, x: (x[:, None] * x).sum(0))
    assert found["n"] > 5 > growth.MEMORY_SLACK > found["calls"]


def test_memory_that_changing_shapes_leave_behind_is_found():
    tables = []

    def leaky(s, x):
        tables.append(x.detach() * x.detach())
        return x * x

    assert growth.kept_share(Family("", "n", {"n": 1 << 18}, lambda s, x: x * x)) < 1
    assert growth.kept_share(Family("", "n", {"n": 1 << 18}, leaky)) > 1
