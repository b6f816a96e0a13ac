"""Pytest fixtures for tests that use a GPU. Import them all into a conftest.

The GPUs are emulated, unless NUMBAGRAD_TEST_HARDWARE is 1.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping

import pytest

from kernels_cuda.driver.context import Context, device_count, get_context
from kernels_cuda.driver.memory import Pool
from tests.emulator import ROOT, install, on_hardware
from tests.emulator.driver import Driver
from tests.emulator.machine import get_driver

__all__ = [
    "choose_gpu",
    "context",
    "driver",
    "gpu_count",
    "pool",
    "run_python",
    "stays_on_device",
]


@pytest.fixture(scope="session")
def gpu_count() -> int:
    """Provides real or emulated GPUs. Skips the test, with the reason, if it cannot emulate."""
    if on_hardware():
        get_context(0)  # a run that was asked to use hardware must not pass without it
    elif reason := install():
        pytest.skip(reason)
    return device_count()


@pytest.fixture(scope="session")
def driver(gpu_count: int) -> Driver:
    """The emulator's driver, for the tests that cannot run on hardware."""
    if on_hardware():
        pytest.skip("needs the emulator's own checks, counters or devices")
    return get_driver()


@pytest.fixture
def stays_on_device(gpu_count: int) -> Callable[[], contextlib.AbstractContextManager[None]]:
    """Asserts that a block neither waits nor copies to or from the host, where that is counted."""

    @contextlib.contextmanager
    def counted() -> Iterator[None]:
        driver = get_driver()
        before = driver.synchronisations, driver.host_copies
        yield
        assert (driver.synchronisations, driver.host_copies) == before

    return contextlib.nullcontext if on_hardware() else counted


@pytest.fixture(scope="session")
def context(gpu_count: int) -> Context:
    return get_context(0)


@pytest.fixture
def choose_gpu(driver: Driver, context: Context) -> Iterator[Callable[[int], None]]:
    """Makes a GPU the thread's current one, as another library would."""

    def choose(index: int) -> None:
        api = context.api
        api.cuCtxSetCurrent(context.check(api.cuDevicePrimaryCtxRetain(index)))

    yield choose
    choose(0)


@pytest.fixture(scope="session")  # a real pool holds address space for as long as its process
def pool(context: Context) -> Pool:
    return Pool(context)


@pytest.fixture
def run_python() -> Callable[..., str]:
    """Runs code in a new interpreter, which must succeed in silence on stderr, for its output."""

    def run(code: str, environment: Mapping[str, str] = os.environ, **changes: str) -> str:
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            env={**environment, **changes},
            cwd=ROOT,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run
