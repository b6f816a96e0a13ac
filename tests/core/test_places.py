"""Places, and programs that change or mix them."""

import copy

import numpy as np
import pytest

import numbagrad as ng
import numbagrad.nn.functional as F
from numbagrad import nn
from tests.emulator import environment_without_emulator

CPU, GPU = ng.CPUPlace(), ng.CUDAPlace(0)
needs_gpu = pytest.mark.usefixtures("gpu_count")


def test_places_are_values():
    assert (repr(CPU), repr(ng.CUDAPlace(1))) == ("Place(cpu)", "Place(gpu:1)")
    assert len({CPU, ng.CPUPlace(), GPU, ng.CUDAPlace(0), copy.deepcopy(GPU), ng.CUDAPlace(1)}) == 3
    assert (CPU.is_cpu_place(), GPU.is_gpu_place(), GPU.gpu_device_id()) == (True, True, 0)


def test_everything_new_is_made_on_the_current_place(device):
    made = [ng.to_tensor([1]), ng.zeros([1]), ng.arange(2), ng.rand([1]), nn.Linear(1, 1).weight]
    assert {x.place for x in made} == {CPU if device == "cpu" else GPU}
    assert ng.get_device() == {"cpu": "cpu", "gpu": "gpu:0"}[device]
    assert ng.ones([1], device="cpu").place == ng.to_tensor(1, place=CPU).place == CPU


@needs_gpu
def test_the_environment_names_the_first_place(run_python):
    code = "import numbagrad as ng; print(ng.get_device(), ng.to_tensor(1).place)"
    assert run_python(code, NUMBAGRAD_DEVICE="gpu") == "gpu:0 Place(gpu:0)"


def test_without_the_extra_the_cpu_works_and_the_gpu_says_what_to_install(run_python):
    code = """
        import sys
        sys.modules["cuda"] = sys.modules["numba_cuda"] = None
        import numbagrad as ng
        try:
            ng.set_device("gpu")
        except RuntimeError as error:
            print("[cuda]" in str(error), ng.is_compiled_with_cuda(), ng.device.cuda.device_count())
        print(ng.ones([2]).sum().item(), ng.get_device())
    """
    assert run_python(code, environment_without_emulator()).splitlines() == [
        "True False 0",
        "2.0 cpu",
    ]


def test_a_gpu_that_is_not_there_leaves_the_place_as_it_was(gpu_count):
    assert ng.is_compiled_with_cuda()
    assert ng.device.cuda.device_count() == gpu_count
    with pytest.raises(RuntimeError, match=str(gpu_count)):
        ng.set_device(f"gpu:{gpu_count}")
    assert ng.get_device() == "cpu"


@needs_gpu
@pytest.mark.parametrize("dtype", ["bool", "int16", "bfloat16", "complex128"])
def test_a_round_trip(dtype):
    x = ng.arange(6).reshape([2, 3]).astype(dtype).T
    there = x.cuda()
    assert (there.place, there.dtype, there.cpu().tolist()) == (GPU, x.dtype, x.tolist())
    assert there.cuda() is there.to(GPU) is there
    assert x[:0].cuda().cpu().shape == [0, 2]


@needs_gpu
def test_to_takes_a_place_a_dtype_or_a_tensor():
    x = ng.ones([1]).to("gpu", "float64")
    assert (x.place, x.dtype, x.to("float32").place) == (GPU, ng.float64, GPU)
    assert (ng.ones([1]).to(x).place, ng.ones([1]).to(x).dtype) == (GPU, ng.float64)


@needs_gpu
@pytest.mark.parametrize(
    "op",
    [
        ng.add,
        ng.matmul,
        F.mse_loss,
        F.linear,
        lambda x, y: ng.concat([x, y]),
        lambda x, y: ng.where(x > 0, x, y),
    ],
)
def test_operands_on_different_places_are_refused_by_name(op):
    with pytest.raises(ValueError, match=r"Place\(cpu\) and Place\(gpu:0\)"):
        op(ng.ones([2, 2]), ng.ones([2, 2]).cuda())


@needs_gpu
def test_an_index_or_an_assigned_value_is_an_operand_too():
    x, index = ng.ones([2], device=GPU), ng.to_tensor([1])
    for attempt in (lambda: x[index], lambda: x.gather(index), lambda: x.__setitem__(..., index)):
        with pytest.raises(ValueError, match=r"Place\(gpu:0\) and Place\(cpu\)"):
            attempt()
    x[index[0]] = index[0] + 1
    assert x[np.array([1, 0])].tolist() == [2, 1]


@needs_gpu
def test_a_0d_cpu_tensor_goes_with_any_place_and_gets_its_gradient_at_home():
    scale = ng.to_tensor(2.0, stop_gradient=False)
    result = scale * ng.to_tensor([1.0, 2.0], place=GPU)
    result.sum().backward()
    assert (result.place, scale.grad.place, scale.grad.item()) == (GPU, CPU, 3)


@needs_gpu
def test_a_graph_that_spans_both_places_to_second_order():
    x = ng.to_tensor([1.0, 2.0], stop_gradient=False)
    y = ((x * x).cuda() * x.cuda()).cpu() + x
    (slope,) = ng.grad(y, x, create_graph=True)
    slope.backward()
    assert (slope.tolist(), x.grad.tolist(), x.grad.place) == ([4, 13], [6, 12], CPU)


def test_two_gpus(driver):
    x = ng.to_tensor([3.0], place="gpu:0", stop_gradient=False)
    (x.cuda(1) * x.cuda(1)).backward()
    assert (x.grad.place, x.grad.item()) == (GPU, 6)
    with pytest.raises(ValueError, match=r"Place\(gpu:0\) and Place\(gpu:1\)"):
        x + x.cuda(1)


@needs_gpu
def test_random_numbers_and_maths_have_the_same_bits_on_both():
    def draws(place):
        ng.seed(3)
        x = ng.randn([1001], device=place)
        return [
            t.tolist()
            for t in (x, x.tanh(), ng.rand([7], device=place), ng.randint(0, 9, [7], device=place))
        ]

    assert draws(GPU) == draws(CPU)


def train(places):
    ng.seed(0)
    model = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 3))
    optimizer = ng.optimizer.AdamW(0.05, parameters=model.parameters())
    x, labels = ng.randn([20, 6]), ng.randint(0, 3, [20])
    for place, next_place in zip(places, [*places[1:], CPU], strict=True):
        F.cross_entropy(model(x.to(place)), labels.to(place)).backward()
        model.to(next_place)  # with its gradients, and ahead of the optimizer's state
        optimizer.step()
        optimizer.clear_grad()
    return np.concatenate([param.numpy().ravel() for param in model.parameters()])


@needs_gpu
def test_a_model_moved_in_mid_training_goes_on_as_if_it_had_stayed():
    np.testing.assert_allclose(
        train([CPU, CPU, GPU, GPU, GPU, CPU, GPU]), train([CPU] * 7), atol=1e-4
    )


def test_a_training_step_neither_waits_nor_copies(stays_on_device):
    model = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 3)).to(GPU)
    optimizer = ng.optimizer.AdamW(parameters=model.parameters())
    x, target = ng.randn([20, 6], device=GPU), ng.randn([20, 3], device=GPU)
    before = F.mse_loss(model(x), target).item()
    with stays_on_device():
        F.mse_loss(model(x), target).backward()
        optimizer.step()
    assert F.mse_loss(model(x), target).item() < before


@needs_gpu
def test_memory_statistics_follow_the_tensors():
    cuda = ng.device.cuda
    cuda.reset_max_memory_allocated()
    before = cuda.memory_allocated()
    x = ng.empty([1 << 20], device=GPU)
    ng.device.synchronize(GPU)
    assert cuda.max_memory_reserved(0) >= cuda.memory_reserved("gpu") >= before + (4 << 20)
    assert cuda.memory_allocated(GPU) == before + (4 << 20)
    del x
    cuda.empty_cache()
    cuda.synchronize()
    cuda.reset_max_memory_reserved()
    assert (cuda.memory_allocated(), cuda.max_memory_allocated()) == (before, before + (4 << 20))
    assert cuda.max_memory_reserved() == cuda.memory_reserved()


@needs_gpu
def test_running_out_of_device_memory_is_survived():
    x = ng.ones([1 << 20], device=GPU)
    with pytest.raises(MemoryError, match=r"add: .*\[1048576, 1048576\]"):
        x[:, None] + x
    assert (x[:3] + x[:3]).tolist() == [2, 2, 2]
