"""A recurrence in one launch gives the bits of its steps launched one by one."""

import pytest

import numbagrad as ng
from kernels_cpu.matmul.steps import plan_steps
from kernels_cpu.runtime import threads
from numbagrad.primitives.nn import recurrence
from tests.kernels_cpu.workload import digest


@pytest.mark.parametrize("kind", [ng.nn.LSTM, ng.nn.GRU])
@pytest.mark.parametrize(("batch", "cores"), [(1, 1), (13, 2), (37, 5), (49, 8)])
def test_any_cut_of_the_batch(kind, batch, cores, monkeypatch):
    layer, x = kind(5, 19, direction="bidirect"), ng.nn.Parameter(ng.randn([batch, 6, 5]))
    lengths, plans = ng.randint(1, 7, [batch]), []

    def outcome(plan):
        monkeypatch.setattr(recurrence, "_plan_steps", plan)
        y, _ = layer(x, sequence_length=lengths)
        return digest([y, *ng.grad((y * y).sum(), [x, *layer.parameters()])])

    monkeypatch.setattr(threads, "DEFAULT_COUNT", cores)
    assert outcome(lambda steps: plans.append(plan_steps(steps)) or plans[-1]) == outcome(
        lambda _: None
    )
    assert len(plans) == 4
    assert all(plans)
