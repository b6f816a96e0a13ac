"""What every test shares: ``--full``, the ``gpu`` marker, places and seeds."""

import gc
import os
import sys
import zlib

import numpy as np
import pytest

import numbagrad as ng
from tests.emulator import ROOT, install, on_hardware
from tests.emulator.fixtures import *  # noqa: F403

GPU_FOLDERS = (ROOT / "tests" / "kernels_cuda", ROOT / "tests" / "emulator")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="every op in every dtype on every device")
    parser.addoption("--huge", action="store_true", help="also the tests that take about 10 GB")
    parser.addoption("--shard", default="1/1", help="2/8 runs the second eighth of the tests")


def pytest_configure():
    # Child processes must import this checkout, whatever is installed.
    paths = [str(ROOT), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, paths)))
    os.environ.pop("NUMBAGRAD_DEVICE", None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each child would compile the source again
    # numba-cuda looks for the driver only once, when a test module imports it.
    if not on_hardware():
        install()


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(config, items):
    shard, shards = map(int, config.getoption("shard").split("/"))
    if not 1 <= shard <= shards:
        raise pytest.UsageError(f"there is no shard {shard} of {shards}")
    items[:] = [x for x in items if zlib.crc32(x.nodeid.encode()) % shards == shard - 1]
    for item in items:
        if item.get_closest_marker("huge") and not config.getoption("huge"):
            item.add_marker(pytest.mark.skip("needs --huge"))
        if item.get_closest_marker("full") and not config.getoption("full"):
            item.add_marker(pytest.mark.skip("needs --full"))
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if (
            "gpu_count" in getattr(item, "fixturenames", ())
            or str(parameters.get("device")) == "gpu"
            or any(map(item.path.resolve().is_relative_to, GPU_FOLDERS))
        ):
            item.add_marker(pytest.mark.gpu)


def pytest_runtest_logfinish():
    """Numba keeps much of each compilation, and every later collection would search all that."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def numpy_backend():
    """Installs a package that provides the place "npu", and gives its folder."""
    folder = ROOT / "tests" / "extension" / "site"
    sys.path.append(str(folder))
    return folder


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    """Runs the test once with each kind of place as the default, and gives its name."""
    if request.param == "gpu":
        request.getfixturevalue("gpu_count")
    if request.param == "npu":
        request.getfixturevalue("numpy_backend")
    before = ng.get_device()
    ng.set_device(request.param)
    yield request.param
    ng.set_device(before)


@pytest.fixture(autouse=True)
def rng(request):
    """Seeds numbagrad by the test's name, so that order does not matter, and NumPy likewise."""
    seed = zlib.crc32(request.node.name.encode())
    ng.seed(seed)
    return np.random.default_rng(seed)
