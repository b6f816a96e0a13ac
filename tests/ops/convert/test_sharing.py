"""Memory shared with NumPy, by DLPack, and by the CUDA array interface."""

import gc
import importlib.util
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.backend.dtypes import TENSOR_DTYPES

POOLED = 1 << 14
IMPORTS = [ng.from_numpy, ng.asarray, ng.as_tensor, ng.from_dlpack]
EXPORTS = [np.from_dlpack, lambda x: np.asarray(x, copy=False)]
VIEWS = [(), np.s_[1:, ::2], np.s_[::-1, 1], np.s_[1, 2, ...], np.s_[:0]]


class Legacy:
    """A producer from before DLPack 1.0."""

    def __init__(self, source):
        self.source, self.__dlpack_device__ = source, source.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__(stream=stream)


@pytest.mark.parametrize("view", VIEWS, ids=str)
@pytest.mark.parametrize("take", [*IMPORTS, lambda a: ng.from_dlpack(Legacy(a))])
def test_an_array_is_shared_whatever_its_strides(take, view):
    array = np.arange(12, dtype=np.float32).reshape(3, 4)
    expected = array.copy()
    expected[view] += 100
    x = take(array[view])
    x.add_(100)
    np.testing.assert_array_equal(array, expected)
    np.testing.assert_array_equal(x.numpy(), expected[view])


@pytest.mark.parametrize("give", EXPORTS)
def test_a_tensor_is_shared(give):
    x = ng.zeros([3, 4])
    give(x[1:, ::2].T)[...] = [[1, 2], [3, 4]]
    assert x.tolist() == [[0, 0, 0, 0], [1, 0, 3, 0], [2, 0, 4, 0]]
    assert give(x[::-1, 0]).tolist() == [2, 1, 0]
    assert give(x[:0]).shape == (0, 4)


@pytest.mark.parametrize("dtype", TENSOR_DTYPES, ids=str)
def test_every_dtype_goes_both_ways(dtype):
    array = np.array([0, 1, 1]).astype(dtype.numpy)
    x = ng.from_numpy(array)
    back = ng.utils.dlpack.from_dlpack(ng.utils.dlpack.to_dlpack(x))
    assert (back.dtype, back.data_ptr()) == (dtype, array.ctypes.data)
    for give in EXPORTS[dtype is ng.bfloat16 :]:
        assert (give(x).dtype, give(x).tobytes()) == (array.dtype, array.tobytes())


def test_what_is_copied():
    array = np.zeros(3, np.float32)
    x = ng.to_tensor(array)
    copies = [ng.tensor(array), ng.asarray(array, copy=True), ng.asarray(array, dtype="float64")]
    copies += [ng.from_dlpack(array, copy=True), np.asarray(x), np.from_dlpack(x, copy=True)]
    array += 1
    x.add_(1)
    assert [each.tolist() for each in copies] == [[0, 0, 0]] * 6
    assert ng.as_tensor(np.ones(1, np.uint32), "int64").tolist() == [1]
    with pytest.raises(ValueError, match="avoid copy"):
        np.asarray(x, np.float64, copy=False)


def test_memory_that_is_not_ours_to_write_is_copied():
    values = np.arange(4, dtype=np.float32)
    frozen = np.frombuffer(values.tobytes(), np.float32)
    overlapping = np.lib.stride_tricks.as_strided(values, (2, 3), (4, 4))
    misaligned = np.frombuffer(bytearray(b"\0" + values.tobytes()), np.float32, offset=1)
    for array in (frozen, overlapping, misaligned, values.astype(">f4")):
        before = array.tolist()
        for take in IMPORTS if array is frozen or array is overlapping else IMPORTS[:3]:
            assert take(array).add_(1).numpy().tolist() == (array + 1).tolist()
        assert array.tolist() == before
        with pytest.raises(ValueError, match="copy=False"):
            ng.asarray(array, copy=False)
    with pytest.raises(BufferError, match="read-only"):
        ng.from_dlpack(frozen, copy=False)


def test_overlap_and_writes_are_seen_across_imports():
    array = np.ones(POOLED, np.float32)
    ng.from_numpy(array[1:]).add_(ng.from_numpy(array[:-1]))
    assert (array[1:] == 2).all()
    for give in EXPORTS:
        w, x = ng.to_tensor([1.0], stop_gradient=False), ng.ones([1])
        y = w * x
        ng.from_numpy(give(x)).zero_()
        with pytest.raises(RuntimeError, match="changed in place"):
            y.backward()


def test_a_strided_array_can_be_trained_where_it_lies():
    array = np.ones((3, 4), np.float32)
    w = ng.asarray(array[1:, ::-2].T, requires_grad=True)
    (w * w).sum().backward()
    ng.optimizer.SGD(0.25, [w]).step()
    assert array.tolist() == [[1, 1, 1, 1], [1, 0.5, 1, 0.5], [1, 0.5, 1, 0.5]]


def test_a_tensor_that_gets_gradients_cannot_be_written_from_outside():
    x = ng.to_tensor([1.0], stop_gradient=False)
    assert not np.asarray(x, copy=False).flags.writeable
    with pytest.raises(BufferError, match="detach"):
        np.from_dlpack(x)


@pytest.mark.parametrize("give", [*EXPORTS, ng.to_dlpack])
def test_exported_memory_is_not_reused_until_it_is_let_go(give):
    x = ng.ones([POOLED])
    storage, held = weakref.ref(x._storage), give(x)
    del x
    others = [ng.zeros([POOLED]) for _ in range(4)]
    if isinstance(held, np.ndarray):
        assert held.min() == 1 > others[0].max()
    assert storage() is not None
    del held
    assert storage() is None


@pytest.mark.parametrize("take", IMPORTS)
def test_imported_memory_lives_as_long_as_any_view(take):
    array = np.ones(POOLED, np.float32)
    alive, view = weakref.ref(array), take(array)[5:]
    del array
    assert alive() is not None
    del view
    assert alive() is None


def test_bad_capsules():
    capsule = ng.to_dlpack(ng.ones([1]))
    ng.from_dlpack(capsule)
    with pytest.raises(ValueError, match="used already"):
        ng.from_dlpack(capsule)
    with pytest.raises(TypeError, match="from_dlpack: expected a DLPack capsule"):
        ng.from_dlpack([1.0])
    with pytest.raises(BufferError, match="no dtype"):
        ng.from_dlpack(np.ones(1, np.uint64))
    with pytest.raises(TypeError, match="from_numpy: expected a NumPy array"):
        ng.from_numpy([1.0])


AT_EXIT = """
    import sys, numbagrad as ng, {0}
    sys.kept = [{0}.from_dlpack(ng.ones([9999])), ng.from_dlpack({0}.ones(9))]
    sys.kept += [sys.kept, ng.to_dlpack(ng.ones([9]))]
"""


def test_shared_memory_may_outlive_the_interpreter(run_python):
    run_python(AT_EXIT.format("numpy"))


def test_pytorch(run_python):
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    checks = """
    theirs = torch.zeros(3, 4, dtype=torch.bfloat16)
    ours = ng.from_dlpack(theirs.T[::2])
    ours.add_(1.5)
    assert (ours.dtype, theirs[0].tolist()) == (ng.bfloat16, [1.5, 0, 1.5, 0])
    assert ng.asarray(theirs).data_ptr() == theirs.data_ptr()
    for back in torch.from_dlpack(ours), torch.from_dlpack(ng.to_dlpack(ours)):
        assert (back.dtype, back.stride()) == (torch.bfloat16, (2, 4))
        assert back.data_ptr() == theirs.data_ptr()
    del theirs, back
    assert ours.tolist() == [[1.5] * 3] * 2
    assert ng.from_dlpack(torch.to_dlpack(torch.tensor([True, False]))).tolist() == [True, False]
    assert torch.from_dlpack(ng.arange(3)[::-1]).tolist() == [2, 1, 0]
    assert torch.from_dlpack(ng.zeros([0, 2])).shape == (0, 2)
    """
    run_python(AT_EXIT.format("torch") + checks)


def test_gpu_tensors_by_dlpack(driver):
    x = ng.to_tensor([[1.0, 2], [3, 4]], place="gpu:1")
    ours = x.__cuda_array_interface__["stream"]
    assert x.__dlpack_device__() == (2, 1)
    ng.from_dlpack(x[:, 1]).add_(10)
    assert x.tolist() == [[1, 12], [3, 14]]
    capsule = x.__dlpack__()
    assert driver.order[-1] == ("wait", 1, ours)
    assert ng.from_dlpack(capsule).place == x.place
    assert driver.order[-1] == ("wait", ours, 1)
    assert np.from_dlpack(x, device="cpu").tolist() == x.tolist()
    assert ng.from_dlpack(np.ones(2), device="gpu").place.is_gpu_place()
    with pytest.raises(BufferError, match="without a copy"):
        ng.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(x, copy=False)


def test_the_cuda_array_interface(driver):
    x = ng.to_tensor([[1.0, 2], [3, 4]], place="gpu:1")
    given = x.T.__cuda_array_interface__
    assert (given["shape"], given["strides"], given["typestr"]) == ((2, 2), (4, 8), "<f4")
    assert not hasattr(x.cpu(), "__cuda_array_interface__")
    row = given | {"data": (x.data_ptr() + 8, False), "shape": (2,), "strides": None, "stream": 1}
    y = ng.asarray(SimpleNamespace(__cuda_array_interface__=row))
    assert (y.place, driver.order[-1]) == (x.place, ("wait", given["stream"], 1))
    y.zero_()
    gc.collect()
    waits = driver.synchronisations
    del y
    ng.empty([1], device="gpu:1")  # its owner gets the memory back, once our kernels have ended
    assert driver.synchronisations == waits + 1
    assert x.tolist() == [[1, 2], [0, 0]]
