"""The assembly of a stage. Its results are checked with the ops'."""

from kernels_cuda.fourier.plan import fourier_recipe
from numbagrad.backend.dtypes import complex64


def test_a_stage_stays_in_single_precision_registers():
    binary = fourier_recipe(complex64).binary((9, 0))
    assert binary.spilled_bytes == 0
    assert ".local" not in binary.ptx
    assert "mul.rn.f64" not in binary.ptx
