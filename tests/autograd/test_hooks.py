"""Tensor hooks, reduce hooks and retained gradients."""

import pytest

import numbagrad as ng
from tests.autograd.support import check, const, leaf, logged


def test_hooks_see_this_pass_and_reduce_hooks_the_total(device):
    x, seen = leaf([1]), []
    x._register_backward_hook(lambda: seen.append(x.grad.item()))
    x.register_hook(lambda grad: seen.append(grad.item()) or grad + 1.0)
    x.register_hook(lambda grad: seen.append(grad.item()) or grad * 10.0)
    for _ in range(2):
        (x * 2.0 + x * 3.0).backward()
    assert seen == [5, 6, 60, 5, 6, 120]


def test_a_handle_removes_its_hook_once():
    x = leaf([1])
    y = x * 1.0
    doubling = y.register_hook(lambda grad: grad * 2.0)
    y.register_hook(lambda grad: grad * 3.0)
    assert [doubling.remove(), doubling.remove()] == [True, False]
    y.backward()
    check(x.grad, [3])


def test_a_hook_may_remove_itself():
    x, removals = leaf([1]), []
    handle = x.register_hook(lambda grad: removals.append(handle.remove()))
    x.backward()
    x.backward()
    assert removals == [True]


def test_a_hook_that_writes_to_its_gradient_changes_no_other():
    x, y, upstream = leaf([1]), leaf([1]), const([1])
    y.register_hook(lambda grad: grad.scale_(5.0))
    (x + y).backward(upstream)
    assert [each.item() for each in (x.grad, y.grad, upstream)] == [1, 5, 1]


def test_a_gradient_that_a_hook_keeps_is_not_added_into():
    x, kept = leaf([1]), []
    x.register_hook(kept.append)
    for _ in range(2):
        (x * 2.0).backward()
    assert [grad.item() for grad in kept] == [2, 2]


@pytest.mark.parametrize(
    ("hook", "error", "says"),
    [
        (lambda grad: grad.astype("float64"), ValueError, "dtype"),
        (lambda grad: grad.reshape([1, 1]), ValueError, "shape"),
        (lambda grad: 1.0, TypeError, "Tensor or None"),
        (lambda grad: {}["mine"], KeyError, "mine"),
    ],
)
def test_a_faulty_hook_raises(hook, error, says):
    x = leaf([1])
    x.register_hook(hook)
    with pytest.raises(error, match=says):
        x.backward()


def test_what_cannot_be_hooked():
    with pytest.raises(RuntimeError, match="stop_gradient=True"):
        const([1]).register_hook(print)
    with pytest.raises(ValueError, match="only a leaf"):
        (leaf([1]) * 2.0)._register_backward_hook(print)
    with pytest.raises(TypeError, match="callable"):
        leaf([1]).register_hook(None)


def test_a_leaf_finishes_as_soon_as_its_last_contribution_arrives():
    log, weights = [], {name: leaf([2]) for name in ("first", "tied", "last")}
    for name, weight in weights.items():
        weight._register_backward_hook(lambda name=name: log.append(name))
    y = leaf([1])
    for depth, name in enumerate(["first", "tied", "tied", "last"]):
        y = logged(y, log, depth) * weights[name]
    y.backward()
    assert log == ["last", 3, 2, "tied", 1, "first", 0]


def test_grad_runs_only_the_hooks_of_non_leaves():
    x, log = leaf([1]), []
    y = x * 2.0
    x.register_hook(lambda grad: log.append("leaf"))
    x._register_backward_hook(lambda: log.append("reduce"))
    y.register_hook(lambda grad: grad * 10.0)
    assert [each.item() for each in ng.grad(y * 3.0, [x, y])] == [60, 30]
    assert log == []


def test_a_retained_gradient_is_the_latest_and_takes_its_turn_among_hooks():
    y = leaf([1]) * 1.0
    y.register_hook(lambda grad: grad * 3.0)
    y.retain_grads()
    y.register_hook(lambda grad: grad * 10.0)
    for _ in range(2):
        y.backward(retain_graph=True)
    check(y.grad, [3])


def test_after_a_write_hooks_stay_with_the_value_and_retention_with_the_tensor():
    y, seen = leaf([1]) * 1.0, []
    y.retain_grads()
    y.register_hook(lambda grad: seen.append(grad.item()))
    (y.scale_(5.0) * 3.0).backward()
    assert seen == [15]
    check(y.grad, [3])
