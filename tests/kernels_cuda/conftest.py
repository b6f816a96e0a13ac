import pytest

import kernels_cpu.device
import kernels_cuda.device


@pytest.fixture
def gpu(gpu_count):
    return kernels_cuda.device.open_device(0)


@pytest.fixture(scope="session")
def cpu():
    return kernels_cpu.device.open_device(None)
