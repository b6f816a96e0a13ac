"""The example of a custom kernel."""

import subprocess
import sys

from tests.emulator import ROOT


def test_the_stencil_example_finds_the_diffusivity(device):
    command = [
        sys.executable,
        ROOT / "examples/custom_kernel.py",
        "--device",
        device,
        "--size",
        "8",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("gradcheck passed")
    assert done.stdout.endswith("fitted 0.1800, truth 0.1800\n")
