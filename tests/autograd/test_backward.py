"""``backward`` and ``grad``: their arguments, the work they do, and the life of a graph."""

import weakref

import numpy as np
import pytest

import numbagrad as ng
from tests.autograd.support import Memory, Tap, check, const, leaf, logged, no_cycle_collector


def test_several_roots_may_depend_on_each_other(device):
    x = leaf([1, 2])
    y = x * 2.0
    ng.autograd.backward([y, y * 3.0, const([1])], [const([1, 10]), None, None])
    check(x.grad, [8, 26])


@pytest.mark.parametrize(
    ("start", "error", "says"),
    [
        (lambda x, y: y.backward(const([1, 2])), ValueError, r"shape \[1\] got .* \[2\]"),
        (lambda x, y: y.backward(1.0), TypeError, "must hold Tensors"),
        (lambda x, y: ng.autograd.backward([y], [y, y]), ValueError, "2 gradients for 1"),
        (lambda x, y: ng.autograd.backward([]), ValueError, "empty"),
        (lambda x, y: ng.grad([y, y], x), ValueError, "outputs holds the same"),
        (lambda x, y: ng.grad(y, [x, x]), ValueError, "inputs holds the same"),
        (lambda x, y: ng.grad(y, x, only_inputs=False), ValueError, "only_inputs"),
        (lambda x, y: ng.grad(y, [x, leaf([1])]), ValueError, "input 1 does not affect"),
        (lambda x, y: ng.grad(y, const([1])), ValueError, "input 0 has stop_gradient"),
    ],
)
def test_a_refused_call_leaves_the_graph_whole(start, error, says):
    x = leaf([3])
    y = x * x
    with pytest.raises(error, match=says):
        start(x, y)
    y.backward()
    check(x.grad, [6])


def test_a_second_pass_needs_a_retained_graph():
    x = leaf([1])
    y = x + 1.0
    y.backward(retain_graph=True)
    ng.grad(y, x, create_graph=True)
    y.backward()
    check(x.grad, [2])
    with pytest.raises(RuntimeError, match="retain_graph=True"):
        y.backward()


def test_grad_takes_non_leaves_and_leaves_dot_grad_alone():
    x, idle = leaf([2]), leaf([1])
    y = x * x
    dy, dx, unused = ng.grad(y * x, [y, x, idle], const([10]), allow_unused=True)
    assert (dy.item(), dx.item(), unused, x.grad) == (20, 120, None, None)
    assert dx.stop_gradient


def test_no_grad_vars_cut_paths():
    x = leaf([2])
    y = x * x
    check(ng.grad(y * x, x, no_grad_vars=[y])[0], [4])


def test_grad_visits_and_frees_only_the_ops_between_outputs_and_inputs():
    x, other, log = leaf([2]), leaf([3]), []
    middle, beside = logged(x, log, "below"), logged(other, log, "beside")
    ng.grad(logged(middle, log, "between") * beside, middle)
    assert log == ["between"]
    (middle + beside).backward()
    assert log == ["between", "beside", "below"]


def test_grad_computes_no_gradient_for_another_operand():
    x, weight = leaf(np.ones((1, 32))), leaf(np.ones((32, 32)))
    y = x @ weight
    with Memory(4 * weight.size).watching() as memory:
        check(ng.grad(y, x)[0], np.full((1, 32), 32))
    assert memory.made == 0


def test_derivatives_of_any_order(device):
    x = leaf([2])
    y, found = x * x * x * x, []
    for _ in range(4):
        (y,) = ng.grad(y, x, create_graph=True)
        found.append(y.item())
    assert found == [32, 48, 48, 24]


def test_a_gradient_depends_on_its_upstream_and_on_saved_outputs():
    x, upstream = leaf([0]), leaf([3])
    (slope,) = ng.grad(x.exp(), x, upstream, create_graph=True)
    slope.backward()
    assert (x.grad.item(), upstream.grad.item()) == (3, 1)


def test_the_engine_survives_an_exception_in_mid_pass():
    x, failures = leaf([1]), [KeyError("once")]

    def fail_once(grad):
        if failures:
            raise failures.pop()
        return grad

    y = Tap.apply(x, fail_once) + x * 2.0
    with pytest.raises(KeyError, match="once"):
        y.backward(retain_graph=True)
    assert ng.is_grad_enabled()
    assert x.grad is None
    y.backward()
    check(x.grad, [3])


def test_a_pass_frees_saved_tensors_as_it_goes():
    with no_cycle_collector(), Memory(1024).watching() as memory:
        y = const(np.zeros(256)) * leaf([1])
        for _ in range(10):
            y = y * y
        assert len(memory.alive) == 12  # the constant, and each product
        y.backward()
        assert len(memory.alive) == 1


def test_graphs_with_views_writes_hooks_and_gradients_hold_no_cycles():
    with no_cycle_collector():
        x = leaf([1, 2])
        y = x.exp()
        (slope,) = ng.grad(y, x, create_graph=True)
        z = Tap.apply(y + slope, lambda grad: grad)
        z.retain_grads()
        view = z[1:]
        view.multiply_(z[:1])
        z.backward(retain_graph=True)
        watched = [weakref.ref(each) for each in (x._edge, y._storage, z._storage)]
        del x, y, slope, z, view
        assert [reference() for reference in watched] == [None] * 3


def test_a_million_ops_run_and_are_freed_without_recursion_or_the_collector():
    with no_cycle_collector():
        x, one = leaf(0), const(1)
        y = x + one
        first = weakref.ref(y._edge)
        for _ in range(1_000_000):
            y = y + one
        y.backward()
        check(x.grad, 1)
        del y
        assert first() is None
