"""Pytest fixtures for tests that use the emulated GPUs. Import them into a conftest."""

from __future__ import annotations

import os
import subprocess
import sys
import textwrap
from collections.abc import Callable, Mapping

import pytest

from kernels_cuda.driver import Context, get_context
from kernels_cuda.memory import Pool
from tests.emulator import ROOT, install
from tests.emulator.driver import Driver
from tests.emulator.machine import get_driver

__all__ = ["context", "driver", "pool", "run_python"]


@pytest.fixture(scope="session")
def driver() -> Driver:
    """The emulator's driver. Skips the test, with the reason, where there can be none."""
    if reason := install():
        pytest.skip(reason)
    return get_driver()


@pytest.fixture
def context(driver: Driver) -> Context:
    return get_context(0)


@pytest.fixture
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
