"""What each rank runs: ``python -m tests.distributed.checks FOLDER CHECK...``.

A check asserts what one rank can see. What it returns is hashed, to compare ranks and runs.
"""

import copy
import hashlib
import json
import os
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numbagrad as ng
import numbagrad.distributed as dist
import numbagrad.nn.functional as F
from numbagrad import nn
from numbagrad.communication import exchanges, link
from numbagrad.distributed import reducer

RANK, RANKS = dist.get_rank(), dist.get_world_size()
TINY = {"comm_buffer_size": 1e-4, "last_comm_buffer_size": 1e-4}  # many buckets


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype("float32")


def own(batch):
    return np.array_split(batch, RANKS)[RANK]


def reduced(value, *args):
    x = ng.to_tensor(value)
    dist.all_reduce(x, *args)
    return x.numpy()


def wrapped(build, **options):
    """A parallel model whose ranks started apart, and a plain one with the same start."""
    ng.seed(RANK)
    model = ng.DataParallel(build(), **options)
    ng.seed(0)
    return model, build()


def grads(model):
    dense = [x.grad if x.grad is None else x.grad.to_dense() for x in model.parameters()]
    return [x if x is None else x.numpy() for x in dense]


def assert_same_grads(model, alone, tolerance=1e-5):
    for found, expected in zip(grads(model), grads(alone), strict=True):
        assert (found is None) == (expected is None)
        if found is not None:
            assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    return [x for x in grads(model) if x is not None]


def mlp():
    return nn.Sequential(nn.Linear(5, 7), nn.Tanh(), nn.Linear(7, 7), nn.Tanh(), nn.Linear(7, 3))


def loss_of(model, batch):
    return model(ng.to_tensor(batch)).square().mean()


def environment():
    group, env = dist.init_parallel_env(), dist.ParallelEnv()
    assert dist.is_initialized()
    assert (group.rank, dist.get_world_size(group), env.rank, env.nranks) == (RANK, RANKS) * 2
    assert ng.get_num_threads() == max(1, int(os.environ["CORES"]) // RANKS)
    (batch,) = ng.io.DistributedBatchSampler(range(2 * RANKS), 2)
    assert batch == [2 * RANK, 2 * RANK + 1]


def sums_in_the_order_of_the_ranks():
    results = []
    for shape in [(), (0, 3), (3, 5), (70_001,)]:
        terms = [normal(*shape, seed=rank) * 100**rank for rank in range(RANKS)]
        results.append(reduced(terms[RANK]))
        assert_array_equal(results[-1], sum(terms[1:], terms[0]), strict=True)
    return results


def other_reductions():
    terms = np.arange(RANKS * 4).reshape(RANKS, 4) * 7 % 5 - 2
    for op, reference in [("MAX", np.max), ("MIN", np.min), ("PROD", np.prod)]:
        assert_array_equal(reduced(terms[RANK], dist.ReduceOp[op]), reference(terms, 0))
    assert reduced(float(RANK), dist.ReduceOp.AVG) == (RANKS - 1) / 2
    assert reduced([RANK == 1, False]).tolist() == [True, False]
    assert reduced(1j * RANK) == 1j * sum(range(RANKS))
    # In float16 the first two overflow.
    assert reduced(np.float16([6e4, 6e4, -6e4][RANK]), dist.ReduceOp.AVG) == [6e4, 2e4][RANKS - 2]


def broadcasts_and_gathers():
    terms = [normal(3, 4, seed=rank) for rank in range(RANKS)]
    x = ng.to_tensor(terms[RANK])
    dist.broadcast(x[:, 1], src=1)
    assert_array_equal(x.numpy(), np.where(np.arange(4) == 1, terms[1], terms[RANK]))
    found = []
    for sign in (1, -1):
        dist.all_gather(found, ng.to_tensor(sign * terms[RANK]).T)
        assert_array_equal([x.numpy() for x in found], [sign * term.T for term in terms])
        assert {x.place for x in found} == {x.place}


def runs_in_the_background():
    x, y, found = ng.ones([3]), ng.full([2], float(RANK)), []
    dist.all_reduce(x, sync_op=False)
    twice = dist.all_reduce(x, sync_op=False)
    dist.all_gather(found, y, sync_op=False)
    y.set_value(y * 0)
    assert twice.wait()
    assert twice.is_completed()
    assert x.tolist() == [RANKS**2] * 3
    dist.barrier()
    assert [x.tolist() for x in found] == [[rank] * 2 for rank in range(RANKS)]


def cuts_long_messages():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(link, "MESSAGE_BYTES", 1000)
        patch.setattr(exchanges, "SEGMENT_BYTES", 80_000)
        return sums_in_the_order_of_the_ranks()


def beyond_two_gibibytes():
    x = ng.full([2**31 + 5], RANK + 1, "uint8")
    dist.all_reduce(x)
    x[-1] = RANK
    dist.broadcast(x, 1)
    assert (x[:-1].min().item(), x.max().item(), x[-1].item()) == (3, 3, 1)


def disagreements():
    last = RANK == RANKS - 1
    for call, message in [
        (lambda: dist.all_reduce(ng.ones([2 + last])), r"float32 \[2\].*float32 \[3\]"),
        (lambda: dist.all_gather([], ng.to_tensor([1.0, 1][last])), "float32.*int64"),
        (lambda: dist.all_reduce(ng.ones([2]), int(last)), "SUM.*MAX"),
        (lambda: dist.broadcast(ng.ones([2]), int(last)), "src=0.*src=1"),
        (lambda: dist.barrier() if last else reduced(1.0), rf"rank {RANKS - 1} is at barrier"),
        (lambda: ng.DataParallel(nn.Linear(2, 2 + last)), r"weight is float32 \[2, 3\]"),
    ]:
        with pytest.raises(RuntimeError, match=f"the ranks disagree.*{message}"):
            call()
    assert reduced(1.0) == RANKS


def forked_children():
    if (child := os.fork()) == 0:
        with pytest.raises(RuntimeError, match="forked child"):
            dist.barrier()
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0
    dist.barrier()


def trains_like_one_process():
    model, alone = wrapped(mlp, **TINY)
    for network, part in [(model, own), (alone, np.asarray)]:
        optimizer = ng.optimizer.Momentum(0.1, parameters=network.parameters())
        for step in range(4):
            loss_of(network, part(normal(12, 5, seed=step))).backward()
            optimizer.step()
            optimizer.clear_grad()
    assert list(model.state_dict()) == list(alone.state_dict())
    for found, expected in zip(model.parameters(), alone.parameters(), strict=True):
        assert_allclose(found.numpy(), expected.numpy(), atol=1e-5)
    return [x.numpy() for x in model.parameters()]


def sends_while_backward_goes_on():
    model, _ = wrapped(mlp, **TINY)
    done, average = threading.Event(), reducer.average
    hidden = model._layers[0].weight.register_hook(lambda _: seen.append(done.wait(60)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reducer, "average", lambda *args: (average(*args), done.set())[0])
        seen = []
        loss_of(model, normal(4, 5)).backward()
    assert (seen, hidden.remove()) == ([True], True)


def accumulates():
    model, alone = wrapped(mlp)
    batches = [normal(6, 5, seed=seed) for seed in range(3)]
    with model.no_sync():
        loss_of(model, own(batches[0])).backward()
    loss_of(alone, own(batches[0])).backward()
    assert_same_grads(model, alone, 0)
    alone.clear_gradients()
    for batch in batches[1:]:
        loss_of(model, own(batch)).backward()
    for batch in batches:
        loss_of(alone, batch).backward()
    return assert_same_grads(model, alone)


class Nested(ng.autograd.PyLayer):
    """Recomputation as users write it, with a backward pass of its own."""

    @staticmethod
    def forward(ctx, x, layer):
        ctx.x, ctx.layer = x.detach(), layer
        return layer(x)

    @staticmethod
    def backward(ctx, grad):
        ctx.x.stop_gradient = False
        with ng.enable_grad():
            ctx.layer(ctx.x).backward(grad)
        return ctx.x.grad


class Reusing(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.tied, self.inner = (nn.Linear(5, 5) for _ in range(3))
        self.tied.weight = self.first.weight

    def forward(self, x):
        x = ng.autograd.recompute(lambda x: self.tied(self.first(x).tanh()), x)
        return self.inner(Nested.apply(Nested.apply(x, self.inner), self.tied))


def shares_and_recomputes():
    model, alone = wrapped(Reusing, **TINY)
    loss_of(model, own(normal(6, 5))).backward()
    loss_of(alone, normal(6, 5)).backward()
    return assert_same_grads(model, alone)


def follows_changes_to_the_model():
    model, alone = wrapped(lambda: mlp().requires_grad_(False), **TINY)
    for network, part in [(model, own), (alone, np.asarray)]:
        for x in network.parameters()[2:]:
            x.stop_gradient = False
        loss_of(network, part(normal(6, 5))).backward()
    twin = copy.deepcopy(model)
    twin.clear_gradients()
    model.clear_gradients()
    model = ng.DataParallel(model._layers)
    (loss_of(twin, own(normal(6, 5))) + loss_of(model, own(normal(6, 5)))).backward()
    assert len(model.parameters()[-1]._edge.reduce_hooks) == 1
    return assert_same_grads(model, alone) + assert_same_grads(twin, alone)


class Branches(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.norm = nn.Linear(5, 5), nn.SyncBatchNorm(5)
        self.heads = nn.LayerList([nn.Linear(5, 2) for _ in range(RANKS + 1)])

    def forward(self, x):
        return self.heads[RANK](self.norm(self.first(x)))


def follows_a_replaced_layer():
    model, alone = wrapped(mlp)
    for net, seed in [(model._layers, 5 + RANK), (alone, 5)]:
        ng.seed(seed)
        net[4] = nn.Linear(7, 2)
    batch = normal(6, 5)
    loss_of(model, own(batch)).backward()
    loss_of(alone, batch).backward()
    return assert_same_grads(model, alone)


def unused_parameters():
    batch = normal(4 * RANKS, 5)
    model, alone = wrapped(Branches, find_unused_parameters=True, **TINY)
    loss_of(model, own(batch)).backward()
    norm = alone.norm
    x = alone.first(ng.to_tensor(batch))
    x = F.batch_norm(x, norm._mean, norm._variance, norm.weight, norm.bias, training=True)
    heads = zip(alone.heads, x.split(RANKS), strict=False)
    (sum(head(part).square().mean() for head, part in heads) / RANKS).backward()
    assert model._layers.heads[RANKS].weight.grad is None
    with pytest.raises(RuntimeError, match=r"rank 0 did not use \['heads.1.weight.*find_unused"):
        loss_of(wrapped(Branches)[0], own(batch)).backward()
    return assert_same_grads(model, alone)


class Tables(nn.Layer):
    def __init__(self):
        super().__init__()
        self.common, self.rare, self.mixed = (nn.Embedding(50, 4, sparse=True) for _ in range(3))

    def forward(self, ids, rank):
        total = self.common(ids).square().sum()
        if rank == 1:
            return total + self.rare(ids).sum() + self.mixed.weight.square().sum()
        return total + self.mixed(ids).sum()


def sparse_gradients():
    model, alone = wrapped(Tables, find_unused_parameters=True)
    ids = [ng.to_tensor([7, 40 - rank, 7, 3][: 4 - rank]) for rank in range(RANKS)]
    model(ids[RANK], RANK).backward()
    (sum(alone(ids[rank], rank) for rank in range(RANKS)) / RANKS).backward()
    common, rare, mixed = (x.grad for x in model.parameters())
    assert common.rows() == [3, 7, *range(41 - RANKS, 41)]
    assert (rare.rows(), mixed.is_selected_rows()) == ([7, 39], False)
    assert common.get_selected_rows().value.place == ids[0].place
    return assert_same_grads(model, alone)


def mixed_precision():
    results = []
    for master_grad in (False, True):
        model, alone = wrapped(lambda: nn.Linear(5, 3))
        optimizer, scaler = ng.optimizer.SGD(0.1, model.parameters()), ng.amp.GradScaler(True, 8.0)
        ng.amp.decorate([model, alone], optimizer, "O2", master_grad=master_grad)
        batch = normal(6, 5).astype("float16")
        scaler.scale(loss_of(model, own(batch))).backward()
        scaler.unscale_(optimizer)
        loss_of(alone, batch).backward()
        results += assert_same_grads(model, alone, 5e-3)
        assert results[-1].dtype == ("float32" if master_grad else "float16")
        scaler.minimize(optimizer)
        before = model._layers.weight.numpy()
        scaler.scale(loss_of(model, own(batch)) * [1.0, np.inf, 1.0][RANK]).backward()
        scaler.minimize(optimizer)
        assert_array_equal(model._layers.weight.numpy(), before)
        assert scaler.state_dict()["scale"] == 4
        results.append(before)
    return results


def ignores_autocast():
    x, found, norm = ng.full([2], 1.0001), [], nn.SyncBatchNorm(2)
    batch = ng.to_tensor(normal(4, 2, seed=RANK))
    with ng.amp.auto_cast(level="O2"):
        dist.all_gather(found, x)
        dist.all_reduce(x)
        inside, half = norm(batch), norm(batch.astype("float16"))
    assert_allclose([found[0].numpy() * RANKS, x.numpy()], 1.0001 * RANKS, rtol=1e-6)
    assert_array_equal(inside.numpy(), norm(batch).numpy(), strict=True)
    assert half.dtype is ng.float16
    assert_allclose(half.numpy(), inside.numpy(), atol=5e-3)


def survives_a_failed_pass():
    model, alone = wrapped(mlp, **TINY)
    hook = model._layers[2].weight.register_hook(lambda grad: grad * (1 / (RANK != 1)))
    with pytest.raises(Exception, match="by zero" if RANK == 1 else "backward failed on rank 1"):
        loss_of(model, own(normal(6, 5))).backward()
    hook.remove()
    model.clear_gradients()
    loss_of(model, own(normal(6, 5))).backward()
    loss_of(alone, normal(6, 5)).backward()
    return assert_same_grads(model, alone)


def batch_norm_over_uneven_batches():
    results = []
    for data_format, ends in [("NCHW", [0, 5, 7, 8]), ("NHWC", [0, 0, 3, 8])]:
        whole, weights = normal(8, 3, 2, 3)[: ends[RANKS]] + 100, normal(8, 3, 2, 3, seed=1)
        part = slice(ends[RANK], ends[RANK + 1])
        plain = nn.Sequential(nn.BatchNorm2D(3, data_format=data_format))
        plain[0].weight.set_value(normal(3))
        synced = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(plain))
        found = []
        for norm, rows in [(synced, part), (plain, slice(len(whole)))]:
            x = ng.to_tensor(whole[rows], stop_gradient=False)
            y = norm(x)
            (y * ng.to_tensor(weights[rows])).sum().backward()
            found.append((y.numpy(), x.grad.numpy()))
        for ours, expected in zip(*found, strict=True):
            assert_allclose(ours, expected[part], atol=2e-4)
        assert_allclose(reduced(synced[0].weight.grad), plain[0].weight.grad.numpy(), atol=1e-3)
        for ours, expected in zip(synced.parameters(), plain.parameters(), strict=True):
            assert_allclose(ours.numpy(), expected.numpy(), rtol=1e-4)
            results.append(ours.numpy())
    return results


def batch_norm_twice_differentiated():
    whole, found = normal(3 * RANKS, 2), []
    for norm, batch in [(nn.SyncBatchNorm(2), own(whole)), (nn.BatchNorm1D(2), whole)]:
        x = ng.to_tensor(batch, stop_gradient=False)
        (slope,) = ng.grad(norm(x).tanh().sum(), x, create_graph=True)
        found.append(ng.grad(slope.square().sum(), x)[0].numpy())
    assert_allclose(found[0], own(found[1]), atol=1e-4)


def chooses_its_gpu():
    ng.set_device("gpu")
    assert ng.get_device() == f"gpu:{RANK % ng.device.cuda.device_count()}"
    assert ng.ones([1]).place == ng.CUDAPlace(dist.ParallelEnv().device_id)
    assert ng.ones([1]).cpu().cuda().place == ng.ones([1]).place


if __name__ == "__main__":
    folder, *names = sys.argv[1:]
    dist.init_parallel_env()
    hashes = {}
    for name in names:
        arrays = globals()[name]() or []
        hashes[name] = hashlib.sha256(b"".join(x.tobytes() for x in arrays)).hexdigest()
    Path(folder, f"{RANK}.json").write_text(json.dumps(hashes))
