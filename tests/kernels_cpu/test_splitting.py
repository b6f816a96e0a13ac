"""Large ops and their gradients are cut finely enough for a machine of 64 threads."""

import pytest

import numbagrad as ng
from kernels_cpu.runtime import abi, threads
from numbagrad.nn import functional as F

# Plans are kept, so these shapes must be ones that no other test uses.
CASES = {
    "wide linear": (F.linear, [1031, 523], [523, 1021]),
    "narrow linear": (F.linear, [131_101, 29], [29, 31]),
    "matrix and vector": (ng.matmul, [2053, 2063], [2063]),
    "convolution": (F.conv2d, [17, 61, 59, 59], [67, 61, 3, 3]),
    "max pooling": (lambda x: F.max_pool2d(x, 2), [19, 61, 58, 58]),
    "attention": (lambda x: F.scaled_dot_product_attention(x, x, x), [1, 1051, 4, 16]),
    "layer norm": (lambda x, weight: F.layer_norm(x, [523], weight), [4099, 523], [523]),
    "softmax": (F.softmax, [4111, 523]),
    "gelu": (F.gelu, [4127, 523]),
    "sum": (ng.sum, [4129, 523]),
    "column sums": (lambda x: x.sum(0), [251, 16_411]),
}


@pytest.mark.parametrize("name", CASES)
def test_the_largest_kernels_have_tasks_for_most_threads(name, monkeypatch):
    function, *shapes = CASES[name]
    inputs, launch, tasks = [ng.nn.Parameter(ng.randn(shape)) for shape in shapes], abi.Launch, []

    def noting(*fields):
        tasks.append(launch(*fields).tasks)
        return launch(*fields)

    monkeypatch.setattr(threads, "DEFAULT_COUNT", 64)
    monkeypatch.setattr(abi, "Launch", noting)
    result = function(*inputs)
    assert max(tasks) > 32
    for x in inputs:
        upstream = ng.randn(result.shape)
        tasks.clear()
        ng.grad(result, x, upstream, retain_graph=True)
        assert max(tasks) > 32
