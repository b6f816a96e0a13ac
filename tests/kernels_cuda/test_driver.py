"""Starting CUDA, and what is said when it cannot start."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import numbagrad as ng
from kernels_cuda import CudaUnavailableError, device_count
from kernels_cuda.driver.context import Context, get_context
from tests.emulator import environment_without_emulator

ASK_FOR_A_GPU = """
import kernels_cuda.matmul.cublas, kernels_cuda.driver.launch, kernels_cuda.driver.memory
try:
    kernels_cuda.driver.context.get_context(0)
except kernels_cuda.CudaUnavailableError as error:
    print(kernels_cuda.device_count(), error)
"""


def test_each_device_has_one_context(driver):
    assert device_count() == 2
    for gpu in driver.gpus:
        context = get_context(gpu.index)
        assert context is get_context(gpu.index)
        assert context.capability == gpu.capability
        assert context.multiprocessors == gpu.multiprocessors


def test_without_the_extra(run_python):
    said = run_python("import sys; sys.modules['cuda'] = None" + ASK_FOR_A_GPU)
    assert said.startswith("0 using a GPU needs numbagrad's 'cuda' extra")
    assert "pip install" in said


def test_without_a_driver(driver, run_python):
    said = run_python(ASK_FOR_A_GPU, environment_without_emulator())
    if not said or "there is no gpu:0" in said:
        pytest.skip("this machine has a driver")
    assert said.startswith("0 ")
    assert "Install NVIDIA's driver" in said


@pytest.mark.parametrize("index", [-1, 2])
def test_without_that_device(driver, index):
    with pytest.raises(CudaUnavailableError, match=f"no gpu:{index}: .* finds gpu:0 to gpu:1"):
        get_context(index)


def test_with_an_old_driver(driver, monkeypatch):
    monkeypatch.setattr(driver, "version", 12040)
    assert device_count() == 0
    with pytest.raises(CudaUnavailableError, match=r"supports CUDA 12\.4, but .* needs CUDA 13"):
        get_context(0)


def test_with_an_old_gpu(driver, context, monkeypatch):
    monkeypatch.setattr(driver.gpus[1], "capability", (7, 0))
    with pytest.raises(CudaUnavailableError, match=r"capability 7\.0, but .* needs 7\.5"):
        Context(context.api, 1)


@pytest.mark.parametrize("theirs", [0, 1])
def test_other_libraries_keep_their_current_gpu(driver, choose_gpu, theirs):
    choose_gpu(theirs)
    x = ng.to_tensor([[1.0, 2], [3, 4]], place=f"gpu:{1 - theirs}")
    assert ng.from_dlpack((x @ x + x).__dlpack__()).tolist() == [[8, 12], [18, 26]]
    assert driver.current_gpu() is driver.gpus[theirs]


def test_a_thread_without_a_context_is_not_left_on_a_later_gpu(driver):
    def work():
        get_context(1).synchronize()
        return int(get_context(1).api.cuCtxGetCurrent()[1] or 0)

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(work).result() == 0


def test_a_new_thread_needs_no_preparation(driver, context):
    before = driver.synchronisations
    with ThreadPoolExecutor(1) as thread:
        thread.submit(context.synchronize).result()
    assert driver.synchronisations == before + 1


SETUP = """
import atexit, os, warnings
from kernels_cuda import CudaUnavailableError, device_count
from kernels_cuda.driver.context import get_context
from kernels_cuda.driver.memory import Pool
from tests.emulator.machine import get_driver
warnings.simplefilter("ignore", DeprecationWarning)  # about forking with threads
"""


def test_a_forked_child_is_refused_and_leaves_the_driver_alone(driver, run_python):
    code = """
pool = Pool(get_context(0))
storage = pool.allocate(8)
if not os.fork():
    get_driver().calls.clear()
    del storage
    for attempt in (lambda: pool.allocate(8), lambda: get_context(1)):
        try:
            attempt()
        except CudaUnavailableError as error:
            print("'spawn'" in str(error))
    print(device_count(), get_driver().calls.total(), flush=True)
    os._exit(0)
os.wait()
print(pool.allocate(8).nbytes)
"""
    assert run_python(SETUP + code).split() == ["True", "True", "0", "0", "8"]


def test_a_child_forked_before_the_first_use_has_the_gpus(driver, run_python):
    code = """
if not os.fork():
    print(Pool(get_context(0)).allocate(8).nbytes, flush=True)
    os._exit(0)
os.wait()
"""
    assert run_python(SETUP + code) == "8"


def test_nothing_is_freed_at_exit(driver, run_python):
    # Handlers run in reverse order, so this one runs after the driver module's.
    first = """
import atexit
atexit.register(lambda: (kept.clear(), print(get_driver().calls["cuMemFreeAsync"])))
"""
    assert run_python(first + SETUP + "kept = [Pool(get_context(0)).allocate(8)]") == "0"
