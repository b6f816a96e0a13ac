"""Saved tensors that are packed by the user, or recomputed."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.autograd import gradcheck, recompute, saved_tensors_hooks
from tests.autograd.support import Memory, check, const, leaf, no_cycle_collector


def same(x):
    return x


def directly(function, *args):
    return function(*args)


def test_packed_tensors_may_come_back_with_other_strides(device):
    values, packed = np.arange(6).reshape(2, 3), []
    x = leaf(values)
    with saved_tensors_hooks(lambda x: packed.append(x.shape) or x.numpy(), ng.to_tensor):
        y = x.T[::-1] * x[:, 0]
    y.backward()
    assert packed == [[3, 2], [2]]
    check(x.grad, [[3, 0, 0], [15, 3, 3]])


def test_packing_lets_the_original_go():
    with Memory(1024).watching() as memory, saved_tensors_hooks(ng.Tensor.numpy, ng.to_tensor):
        loss = (const(np.ones(256)) * leaf([2])).exp().sum()
    assert not loss.stop_gradient
    assert not memory.alive


def test_a_wrong_or_changed_unpacked_tensor_raises():
    with saved_tensors_hooks(same, ng.sum):
        shrunk = leaf([1]).exp()
    with saved_tensors_hooks(same, same):
        changed = leaf([1]).exp()
    with pytest.raises(ValueError, match=r"exp saved .* but got back"):
        shrunk.backward()
    with pytest.raises(RuntimeError, match=r"exp saved .* changed"):
        changed.scale_(2.0).backward()


def test_second_derivatives_flow_through_packed_and_recomputed_tensors():
    def cube(x):
        with saved_tensors_hooks(ng.Tensor.numpy, ng.to_tensor):
            y = x * x
        return recompute(lambda v: (v * x).exp(), y)

    assert gradcheck(cube, leaf([0.5, -1], "float64"), order=2)


@pytest.mark.parametrize("nested", [False, True])
def test_recompute_gives_the_same_bits_draws_and_hook_calls(device, nested):
    def outcome(wrap):
        ng.seed(1)
        x, weight, calls = leaf([0.1, 0.2, 0.3]), leaf([0.7, 1.1, 1.3]), []
        weight.register_hook(lambda grad: calls.append("weight"))

        def noisy(v):
            y = (v * weight * ng.rand([3])).multiply_(v)
            y.register_hook(lambda grad: calls.append("inside"))
            return y

        def block(v):
            return (wrap if nested else directly)(noisy, v * v) * ng.rand([3])

        loss = wrap(block, wrap(block, x)) * weight
        ng.rand([3])
        loss.backward(retain_graph=True)
        loss.backward()
        return x.grad.tolist(), weight.grad.tolist(), calls, ng.rand([3]).tolist()

    assert outcome(recompute) == outcome(directly)


def test_recompute_draws_afresh_if_asked():
    x = leaf([1])
    y = recompute(lambda v: v * ng.rand([1]), x, preserve_rng_state=False)
    y.backward()
    assert x.grad.item() != y.item()


def test_recompute_keeps_no_activations_and_runs_once_more():
    x, calls = leaf(np.ones(256)), []

    def block(v):
        calls.append("run")
        for _ in range(10):
            v = v * v
        return v.sum()

    with no_cycle_collector(), Memory(1024).watching() as memory:
        loss = recompute(block, x)
        assert not memory.alive
        loss.backward()
        assert len(memory.alive) == 1  # the gradient
    assert calls == ["run", "run"]
    check(x.grad, np.full(256, 1024))


@pytest.mark.parametrize("make", [leaf, const, lambda values: leaf(values) * 1.0])
@pytest.mark.parametrize(
    "use",
    [
        lambda x, other: recompute(lambda a, b: (a + b * 1.0).exp(), x, other),
        lambda x, other: recompute(lambda a: (a + other).exp(), x),
        lambda x, other: recompute(lambda a: recompute(lambda b: b + other, a).exp(), x),
    ],
    ids=["argument", "closure", "nested"],
)
def test_recompute_notices_that_what_it_read_was_changed(make, use):
    other = make([1])
    y = use(leaf([1]), other)
    other.set_value([5.0])
    with pytest.raises(RuntimeError, match="recompute saved"):
        y.backward()


def test_the_result_of_recompute_may_be_built_and_changed_in_place():
    def block(v):
        y = ng.zeros([2])
        y[0], y[1] = v * v, v
        return y

    x = leaf(3)
    recompute(block, x).scale_(2.0).backward()
    check(x.grad, 14)


def test_recompute_notices_other_ops():
    ops = [ng.exp, ng.sin]
    y = recompute(lambda v: ops.pop()(v), leaf([1]))
    with pytest.raises(RuntimeError, match="other ops"):
        y.backward()
