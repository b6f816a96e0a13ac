"""Every launch, host read and host call passes the seam, with what it reads and writes."""

import threading

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.backend import seam
from tests.backend.replay import bits, recording, refill, replay


def trainer():
    ng.seed(1)
    model = nn.Sequential(
        nn.Linear(4, 8), nn.LayerNorm(8), nn.GELU(), nn.Dropout(0.25), nn.Linear(8, 2)
    )
    clip = nn.ClipGradByGlobalNorm(0.01)
    rule = ng.optimizer.AdamW(0.1, parameters=model.parameters(), grad_clip=clip)

    def step(x):
        loss = model(x).square().mean()
        loss.backward()
        rule.step()
        return [loss, *model.parameters(), *(v for v in rule.state_dict().values() if v.ndim > 1)]

    return model, step


@pytest.mark.parametrize("device", ["cpu", "gpu", "npu"], indirect=True)
def test_the_steps_of_a_training_step_repeat_it_on_another_batch(device, rng):
    first, second = rng.normal(size=(2, 6, 4)).astype("float32")
    expected = bits(trainer()[1](ng.to_tensor(second))[:7])

    model, step = trainer()
    x, start = ng.to_tensor(first), [p.numpy() for p in model.parameters()]
    with recording() as steps:
        results = step(x)[:7]
    assert bits(results) != expected
    for tensor, array in zip([x, *model.parameters()], [second, *start], strict=True):
        refill(tensor, array)
    assert replay(steps)
    assert bits(results) == expected


def test_the_gpu_launches_nothing_else(driver):
    with ng.device_guard("gpu:0"):
        step, x = trainer()[1], ng.ones([6, 4])
        counts = [driver.calls["cuLaunchKernel"]]
        with recording() as steps:
            step(x)
        counts.append(driver.calls["cuLaunchKernel"])
        for kernel, *arguments in (each.call for each in steps if each.kind == "launch"):
            kernel(*arguments)
    assert driver.calls["cuLaunchKernel"] - counts[1] == counts[1] - counts[0] > 30


def described(steps, **tensors):
    names = {x._storage: name for name, x in tensors.items()}
    return [
        (
            step.kind,
            *("".join(names[x.storage] for x in part) for part in (step.reads, step.writes)),
        )
        for step in steps
    ]


def test_a_step_says_what_it_reads_and_writes(device):
    with recording() as steps:
        x = ng.to_tensor(np.eye(2, dtype="float32"))
        y = x * 3
        y.add_(x)
        z = ng.linalg.svdvals(y)
        z.tolist()
    assert described(steps, x=x, y=y, z=z) == [
        ("upload", "", "x"),
        ("launch", "x", "y"),
        ("launch", "yx", "y"),
        ("host call", "y", "z"),
        ("download", "z", ""),
    ]
    assert (steps[1].call[-1], len(steps[1].formula.scalars)) == (3, 1)


def test_a_users_kernel_and_a_loan_are_steps():
    @ng.custom_op(cpu=lambda x, out: np.multiply(x, 2, out=out))
    def double(x):
        return ng.empty_like(x)

    x = ng.ones([3])
    with recording() as steps:
        y = double(x)
        np.from_dlpack(y)
    assert described(steps, x=x, y=y) == [("host call", "xy", "y"), ("loan", "y", "y")]


def test_memory_from_outside_is_a_step(tmp_path):
    ng.save(ng.ones([1 << 20]), tmp_path / "large")
    with recording() as steps:
        x, y = ng.from_dlpack(np.ones(3)), ng.load(tmp_path / "large")
    assert described(steps, x=x, y=y) == [("loan", "x", "x"), ("upload", "", "y")]


def test_a_watcher_sees_its_own_thread_and_not_its_own_steps():
    x, seen = ng.ones([1]), []
    with seam.watching(lambda step: seen.append((x + 1).item())):
        thread = threading.Thread(target=lambda: x * 2)
        thread.start()
        thread.join()
        assert seen == []
        x.exp()
    x.exp()
    assert (seen, seam.watchers) == ([2], [])


def test_a_watchers_error_reaches_the_caller(device):
    x = ng.ones([1])
    with pytest.raises(KeyError, match="map"), seam.watching(lambda step: {}[step.name]):
        x + x
