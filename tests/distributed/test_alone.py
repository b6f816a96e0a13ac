"""What needs no second process."""

import re
import sys

import pytest

import numbagrad as ng
import numbagrad.distributed as dist
from numbagrad import nn
from numbagrad.communication.lifetime import fair_share
from numbagrad.distributed.buckets import into_buckets


def test_a_program_for_many_ranks_runs_alone_without_mpi(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    assert (dist.init_parallel_env(), dist.is_initialized()) == (None, False)
    env = dist.ParallelEnv()
    assert (env.rank, env.world_size, env.device_id) == (0, 1, 0)
    x, found = ng.to_tensor([1.0, 2.0]), []
    assert dist.all_reduce(x, dist.ReduceOp.AVG, sync_op=False).wait()
    assert dist.broadcast(x, 0).is_completed()
    dist.all_gather(found, x)
    dist.barrier()
    x.zero_()
    assert [each.tolist() for each in found] == [[1.0, 2.0]]
    model = ng.DataParallel(nn.Linear(2, 1))
    with model.no_sync():
        model(found[0]).backward()
    assert model._layers.weight.grad.tolist() == [[1.0], [2.0]]


def test_several_ranks_need_mpi_and_a_connection(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    monkeypatch.setenv("PMI_SIZE", "2")
    with pytest.raises(ImportError, match=re.escape("numbagrad[mpi]")):
        dist.init_parallel_env()
    norm = nn.SyncBatchNorm(2)
    for call in (dist.barrier, lambda: ng.DataParallel(norm), lambda: norm(ng.ones([3, 2]))):
        with pytest.raises(RuntimeError, match=r"init_parallel_env\(\) first"):
            call()


def test_the_state_dict_is_that_of_the_wrapped_layer():
    model, plain = ng.DataParallel(nn.Linear(2, 2)), nn.Linear(2, 2)
    assert [name for name, _ in model.named_parameters()] == ["_layers.weight", "_layers.bias"]
    assert list(model.state_dict()) == ["weight", "bias"]
    assert model.set_state_dict(plain.state_dict()) == ([], [])
    assert model.load_state_dict(plain.state_dict()) == ([], [])
    assert model._layers.weight.tolist() == plain.weight.tolist()


def test_converted_batch_norms_keep_their_parameters_and_settings():
    norm = nn.BatchNorm1D(3, momentum=0.5)
    model = nn.Sequential(nn.Sequential(norm), nn.ReLU()).eval()
    converted = nn.SyncBatchNorm.convert_sync_batchnorm(model)[0][0]
    assert type(converted) is nn.SyncBatchNorm
    assert (converted._momentum, converted.training) == (0.5, False)
    assert list(map(id, converted.parameters())) == list(map(id, norm.parameters()))
    x = ng.randn([4, 3])
    assert converted.train()(x).tolist() == norm.train()(x).tolist()
    assert type(nn.SyncBatchNorm.convert_sync_batchnorm(norm)) is nn.SyncBatchNorm
    owner = nn.Layer()
    owner.norm = norm
    assert type(nn.SyncBatchNorm.convert_sync_batchnorm(owner).norm) is nn.SyncBatchNorm


def test_buckets_run_from_the_last_parameter_to_a_small_first_one():
    assert into_buckets([1, 1, 4, 4, 20, 3], 8, 2) == [[5], [4], [2, 3], [0, 1]]


def test_ranks_divide_the_cores_that_they_share():
    assert fair_share(range(6), [range(6)] * 3) == 2
    assert fair_share(range(2), [range(2)] * 3) == 1
    assert fair_share(range(4), [range(4), range(4, 8)]) == 4


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: dist.all_reduce([1.0]), TypeError, "all_reduce: tensor must be a Tensor"),
        (lambda x: dist.all_reduce(x, "sum"), ValueError, "op must be a ReduceOp"),
        (lambda x: dist.all_reduce(x, dist.ReduceOp.AVG), TypeError, "AVG does not take int64"),
        (lambda x: dist.all_reduce(x, group=[0]), ValueError, "group must be None"),
        (lambda x: dist.broadcast(x, 1), ValueError, "src must be from 0 to 0"),
        (lambda x: dist.all_gather([x, x], x), ValueError, "empty, or hold 1 of int64"),
        (lambda x: ng.DataParallel(x), TypeError, "must be a Layer"),
        (lambda x: ng.DataParallel(nn.ReLU(), comm_buffer_size=-1), ValueError, "negative"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(ng.to_tensor([1]))
