"""The fused paths of a step give the bits of the plain ones."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.backend.device import BoundsError, Device
from numbagrad.backend.formula import conversion
from numbagrad.core.maps import map_call
from numbagrad.nn import functional as F
from numbagrad.optimizer import SGD, Adam, update


@pytest.fixture
def three_threads():
    before = ng.get_num_threads()
    ng.set_num_threads(3)
    yield
    ng.set_num_threads(before)


def test_one_launch_for_all_equals_one_for_each(three_threads, monkeypatch, rng):
    sizes = [0, 1, 70001, 5, *range(500, 3000, 97), 40000, 33]
    values = [rng.standard_normal((2, size), np.float32) for size in sizes]

    def stepped():
        params = [nn.Parameter(ng.to_tensor(start)) for start, _ in values]
        optimizer = Adam(0.1, parameters=params, grad_clip=nn.ClipGradByGlobalNorm(1))
        for _ in range(2):
            for param, (_, grad) in zip(params, values, strict=True):
                param.grad = ng.to_tensor(grad)
            optimizer.step()
        return ng.concat(params).numpy()

    together, cpu = stepped(), ng.ones([1])._layout.device
    monkeypatch.setattr(type(cpu), "launch_all", Device.launch_all)
    np.testing.assert_array_equal(together, stepped())


def test_no_kernel_of_a_batch_runs_if_one_is_out_of_bounds():
    target, source = ng.zeros([4]), ng.ones([4])
    call = map_call(conversion(ng.float32, ng.float32), (target, source))
    with pytest.raises(BoundsError):
        target._layout.device.launch_all([call, (*call[:-1], 4)])
    assert target.tolist() == [0] * 4


def test_parameters_that_share_memory_both_move_it(three_threads):
    memory = ng.zeros([200000])
    params = [nn.Parameter(memory) for _ in range(2)]
    for param in params:
        param.backward()
    SGD(1.0, params).step()
    assert (memory == -2).all()


@pytest.mark.parametrize(
    ("dtype", "width"),
    [("float32", 1), ("float32", 64), ("float32", 77), ("float32", 2100), ("bfloat16", 40)],
)
def test_lazy_rows_in_place_equal_gathered_ones(dtype, width, three_threads, monkeypatch, rng):
    start, batches = rng.standard_normal((300, width)), rng.zipf(1.3, (2, 400)) % 299
    upstream = ng.to_tensor(rng.standard_normal((400, width)), dtype)

    def stepped():
        table = nn.Parameter(ng.to_tensor(start, dtype))
        optimizer = Adam(0.1, parameters=[table], lazy_mode=True, multi_precision=True)
        for ids in batches:
            F.embedding(ng.to_tensor(ids), table, sparse=True).backward(upstream)
            optimizer.step()
            optimizer.clear_grad()
        return [x.astype("float32").numpy() for x in (table, *optimizer._states[id(table)].slots)]

    fused = stepped()
    monkeypatch.setattr(update, "_row_mapper", lambda *layouts: None)
    np.testing.assert_array_equal(fused, stepped())
    assert set(np.flatnonzero(fused[1].any(axis=1))) == set(batches.flat)


@pytest.mark.parametrize("name", sorted(set(ng.optimizer.__all__) - {"LBFGS", "Optimizer"}))
def test_a_sparse_gradient_counts_as_its_dense_form(name, rng):
    start, results = rng.standard_normal((6, 3), np.float32), []
    for sparse in False, True:
        table = nn.Parameter(ng.to_tensor(start))
        optimizer = getattr(ng.optimizer, name)(0.1, parameters=[table])
        for ids in [3, 1, 3], [0, 1]:
            F.embedding(ng.to_tensor(ids), table, sparse=sparse).square().sum().backward()
            optimizer.step()
            optimizer.clear_grad()
        results.append(table.tolist())
    assert results[0] == results[1] != start.tolist()
