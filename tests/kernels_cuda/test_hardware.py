"""What the emulator cannot show: work that is still queued, a real driver, and real neighbours."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numbagrad as ng
import numbagrad.nn.functional as F
from tests.emulator import on_hardware

pytestmark = [
    pytest.mark.skipif(not on_hardware(), reason="needs a real GPU"),
    pytest.mark.parametrize("device", ["gpu"], indirect=True),
    pytest.mark.usefixtures("device"),
]

# Loading a kernel can wait for the device, which would hide a race in the first round.
ROUNDS = range(3)
ADDITIONS = 200
LARGE = 1 << 26


def counted_slowly(x):
    """Adds to a large tensor, ours or PyTorch's, in work that is still queued on return."""
    for _ in range(ADDITIONS):
        x.add_(1)
    return x


@pytest.fixture(params=["default stream", "side stream"])
def torch(request):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    with torch.cuda.stream(torch.cuda.Stream() if request.param == "side stream" else None):
        yield torch


@pytest.fixture(params=["pageable", "pinned"])
def host_array(request, context):
    if request.param == "pageable":
        yield np.empty(1000, np.float32)
        return
    address = context.check(context.call(context.api.cuMemAllocHost, 4000))
    yield np.ctypeslib.as_array((ctypes.c_float * 1000).from_address(int(address)))
    context.synchronize()
    context.check(context.call(context.api.cuMemFreeHost, address))


def test_an_array_may_be_refilled_after_its_upload(host_array):
    for _ in ROUNDS:
        host_array[:] = 1
        counted_slowly(ng.zeros([LARGE]))
        x = ng.to_tensor(host_array)
        host_array[:] = 2
        assert (x.numpy() == 1).all()


@pytest.mark.parametrize("take", ["as_tensor", "from_dlpack"])
def test_pytorch_reads_our_finished_work(torch, take):
    for _ in ROUNDS:
        theirs = getattr(torch, take)(counted_slowly(ng.zeros([LARGE])))
        assert theirs.min().item() == ADDITIONS


@pytest.mark.parametrize("take", [ng.asarray, ng.from_dlpack])
def test_we_read_pytorchs_finished_work(torch, take):
    for _ in ROUNDS:
        ours = take(counted_slowly(torch.zeros(LARGE, device="cuda")))
        assert ours.min().item() == ADDITIONS


def test_numba_reads_our_finished_work():
    from numba import cuda

    for _ in ROUNDS:
        theirs = cuda.as_cuda_array(counted_slowly(ng.zeros([LARGE])))
        assert (theirs[-9:].copy_to_host() == ADDITIONS).all()


def test_threads_queue_work_at_once():
    def work(value):
        x = ng.full([300, 300], value, "float32").cuda()
        return {(x @ x).mean().item() for _ in range(50)}

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(4))) == [{300.0 * n * n} for n in range(4)]


def test_a_tensor_larger_than_the_card_is_refused():
    with pytest.raises(MemoryError, match="gpu:0"):
        ng.empty([1 << 40])
    assert ng.ones([3]).sum().item() == 3


def test_an_emptied_cache_gives_memory_back():
    cuda = ng.device.cuda
    cuda.empty_cache()
    before = cuda.memory_reserved()
    x = ng.ones([LARGE])
    assert cuda.memory_reserved() >= cuda.memory_allocated() >= 4 * LARGE
    del x
    cuda.empty_cache()
    assert cuda.memory_reserved() <= before


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int64"])
def test_more_matrices_than_a_grid_has_layers(rng, dtype):
    a, b = rng.integers(-4, 5, (2, 70_000, 3, 3))
    product = ng.to_tensor(a, dtype) @ ng.to_tensor(b, dtype)
    np.testing.assert_array_equal(product.astype("int64").numpy(), a @ b)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("skipped", [(1, 0), (0, 1), (3, 2)])
def test_a_product_of_misaligned_operands(rng, dtype, skipped):
    values = rng.integers(-1, 2, (2, 64 * 64))
    a, b = (
        ng.to_tensor(np.pad(x, (n, 0)), dtype)[n:].reshape([64, 64])
        for x, n in zip(values, skipped, strict=True)
    )
    expected = np.matmul(*values.reshape(2, 64, 64))
    np.testing.assert_array_equal((a @ b).astype("int64").numpy(), expected)


def test_float32_products_keep_all_their_bits(rng):
    a = rng.standard_normal((512, 512), np.float32)
    np.testing.assert_array_equal((ng.to_tensor(a) @ ng.eye(512)).numpy(), a)


def attend(x):
    heads = x.reshape([4, 512, 8, 64])
    return F.scaled_dot_product_attention(heads, heads, heads, is_causal=True)


def convolve(x):
    weight = x[:9].reshape([-1, 32, 3, 3]) / 16
    return F.max_pool2d(F.conv2d(x.reshape([8, 32, 64, 64]), weight, padding=1), 3, 2)


# Each takes a matrix that gives every multiprocessor several blocks.
WORKLOADS = {
    "sums": lambda x: x.sum(0) + x.sum(1) + x.sum(),
    "product": lambda x: x @ x.T,
    "softmax": lambda x: F.softmax(x, 0) + F.softmax(x, 1),
    "layer norm": lambda x: F.layer_norm(x, [1024], x[0], x[1]),
    "instance norm": lambda x: F.instance_norm(x.reshape([8, 32, 64, 64])),
    "lookup": lambda x: x[(x.detach()[:50].flatten().abs() * 64).astype("int64")],
    "sort": lambda x: x.sort(1),
    "cumsum": lambda x: x.cumsum(1),
    "mask": lambda x: x[x > 0],
    "attention": attend,
    "convolution": convolve,
}


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_full_card_repeats_its_bits_and_agrees_with_the_cpu(rng, name):
    # With whole multiples of 1/64, a convolution is exact, so both devices pool the same winners.
    values = np.round(64 * rng.standard_normal((1024, 1024), np.float32)) / 64

    def results(place):
        x = ng.to_tensor(values, place=place, stop_gradient=False)
        y = WORKLOADS[name](x)
        y.backward(ng.to_tensor(np.resize(values.T, y.shape), place=place))
        return y.numpy(), x.grad.numpy()

    first = results("gpu")
    for ours, expected in zip(first, results("cpu"), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=0, atol=2e-5 * np.abs(expected).max())
    for _ in ROUNDS:
        assert [x.tobytes() for x in results("gpu")] == [x.tobytes() for x in first]
