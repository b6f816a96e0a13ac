"""Places that other packages add. The op table runs on one too, as the device "npu"."""

import copy
import os
import pickle
import re
import subprocess
import sys

import pytest

import numbagrad as ng
from numbagrad.backend.formula import Formula
from numbagrad.extension import Device
from tests.emulator import ROOT

pytestmark = pytest.mark.usefixtures("numpy_backend")


def test_the_numpy_back_end_has_only_what_is_required_and_public(numpy_backend):
    from numpy_backend import NumpyDevice

    assert {name for name in vars(NumpyDevice) if name[0] != "_"} == Device.__abstractmethods__
    source = (numpy_backend / "numpy_backend.py").read_text()
    assert re.findall(r"(?:from|import) (numbagrad\S*)", source) == ["numbagrad.extension"]


def test_a_custom_place():
    assert ng.is_compiled_with_custom_device("npu")
    assert "npu" in ng.device.get_all_custom_device_type()
    x = ng.to_tensor([1.0, 2.0], stop_gradient=False)
    y = x.to("npu:1")
    assert (y.place, y.device) == (ng.CustomPlace("npu", 1), "npu:1")
    assert (y.place.get_device_type(), y.place.get_device_id()) == ("npu", 1)
    assert (y.place.is_custom_place(), x.place.is_custom_place()) == (True, False)
    ng.elementwise(lambda y: y * y)(y).sum().backward()
    assert (x.grad.tolist(), x.grad.place) == ([2, 4], x.place)
    for twin in (copy.deepcopy(y), pickle.loads(pickle.dumps(y))):
        assert (twin.place, twin.tolist()) == (y.place, [1, 2])
    with pytest.raises(ValueError, match="different places"):
        y + x.to("npu")
    with pytest.raises(BufferError, match="npu:1"):
        ng.from_dlpack(y.detach())
    with pytest.raises(ValueError, match=r"no package provides 'tpu'.*npu"):
        ng.CustomPlace("tpu", 0)
    with pytest.raises(ValueError, match=r"'npu', .*got 'tpu'"):
        ng.set_device("tpu")


@pytest.mark.parametrize(
    ("kind", "value", "says"),
    [
        ("absent", "no_such_module:Device", "ModuleNotFoundError"),
        ("unfinished", "numbagrad.extension:Device", "abstract.*plan_map"),
        ("other", "builtins:slice", "not a numbagrad.extension.Device"),
    ],
)
def test_a_broken_package_harms_nothing_else(kind, value, says, tmp_path, monkeypatch):
    folder = tmp_path / "broken-1.0.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    entries = f"[numbagrad.backends]\n{kind} = {value}\ncpu = {value}\n"
    (folder / "entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RuntimeError, match=f"{value} could not open {kind}:0: .*{says}"):
        ng.set_device(kind)
    assert ng.get_device() == "cpu"
    assert ng.ones([1]).to("npu").item() == 1


def test_it_trains_the_digits_model(numpy_backend, tmp_path):
    options = ["--device", "npu", "--epochs", "6", "--picture", tmp_path / "digits.png"]
    path = os.pathsep.join([str(numpy_backend), os.environ["PYTHONPATH"]])
    done = subprocess.run(
        [sys.executable, ROOT / "examples/digits.py", *options],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"test accuracy: (\S+)", done.stdout)[1]) >= 0.97


def test_the_manual_writes_source_from_a_formula():
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/backends.md").read_text(), re.S)[1], names)
    formula = Formula.trace(lambda x, s: x * s + 1, [ng.float64], [ng.float64])
    assert names["source_of"](formula).splitlines() == [
        "float64 v0 = mul(x0, s0);",
        "float64 v1 = constant(1.0);",
        "float64 v2 = add(v0, v1);",
        "return v2;",
    ]
