"""Import paths, the current device, and what the package says of itself."""

import importlib
import itertools
import time

import pytest

import numbagrad as ng


@pytest.mark.parametrize(
    ("part", "name"),
    [("math", "add"), ("manipulation", "concat"), ("creation", "zeros"), ("linalg", "matmul")],
)
def test_paddles_paths_lead_to_the_functions(part, name):
    module = importlib.import_module(f"numbagrad.tensor.{part}")
    assert module is getattr(ng.tensor, part)
    assert getattr(module, name) is getattr(ng, name)
    assert not hasattr(module, "argsort")
    assert ng.linalg is not ng.tensor


def test_a_guard_restores_the_device(device):
    with ng.device_guard("cpu"):
        assert ng.ones([1]).place.is_cpu_place()
    assert ng.get_device().startswith(device)
    ng.set_default_device(None)
    assert ng.get_default_device() == ng.device("cpu")
    ng.disable_static(device)
    assert ng.get_device().startswith(device)


def test_what_is_built_in():
    assert ng.in_dynamic_mode()
    assert not ng.is_compiled_with_custom_device("tpu")
    assert ng.device("cuda", 1).index == 1
    assert ng.__version__.startswith(f"{ng.version.major}.{ng.version.minor}.")


def test_events_measure_milliseconds(device, monkeypatch):
    start, end = ng.Event(enable_timing=True), ng.Event(enable_timing=True)
    with pytest.raises(ValueError, match="recorded"):
        start.elapsed_time(end)
    ng.device.synchronize()
    with monkeypatch.context() as patch:
        patch.setattr(time, "perf_counter", itertools.count(5, 2).__next__)
        start.record()
        ng.device.current_stream().record_event(end)
    assert start.elapsed_time(end) == 2000


def test_batches_of_a_reader():
    assert list(ng.batch(lambda: range(5), 2)()) == [[0, 1], [2, 3], [4]]
    assert list(ng.batch(lambda: range(5), 2, drop_last=True)()) == [[0, 1], [2, 3]]
