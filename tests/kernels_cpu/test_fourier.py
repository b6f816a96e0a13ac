"""Fourier transforms have the same bits at any thread count, and on any CPU."""

import platform

import numpy as np
import pytest

import numbagrad as ng
from tests.kernels_cpu.workload import digest

PRINT_DIGEST = "from tests.kernels_cpu.test_fourier import *; print(fourier_digest())"


def fourier_digest():
    rng, results = np.random.default_rng(0), []
    for length in (120, 999, 1009, 2053, 8820):
        x = ng.to_tensor(rng.integers(-999, 999, (70, length)).astype("float32"))
        results += [spectrum := ng.fft.rfft2(x), ng.fft.irfft(spectrum, length)]
    return digest(results)


def test_any_thread_count_gives_the_same_bits():
    before, digests = ng.get_num_threads(), set()
    try:
        for count in (1, 2, 5):
            ng.set_num_threads(count)
            digests.add(fourier_digest())
    finally:
        ng.set_num_threads(before)
    assert len(digests) == 1


@pytest.mark.full
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 CPU")
def test_a_cpu_without_avx_or_fma_gives_the_same_bits(run_python):
    old = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": ""}
    hidden = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2,-AVX"}
    assert run_python(PRINT_DIGEST, **old, **hidden) == fourier_digest()
