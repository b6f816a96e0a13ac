"""Ops that a user writes."""

import pytest

import numbagrad as ng
from numbagrad.autograd import PyLayer, gradcheck
from tests.autograd.support import Tap, check, const, leaf


class ScaledExp(PyLayer):
    """Saves an input, an output and None."""

    @staticmethod
    def forward(ctx, x, *, scale):
        assert not ng.is_grad_enabled()
        y = x.exp() * scale
        ctx.save_for_backward(scale, None, y)
        return y

    @staticmethod
    def backward(ctx, grad):
        scale, nothing, y = ctx.saved_tensor()
        assert nothing is None
        return grad * y, grad * y / scale


class Fork(PyLayer):
    @staticmethod
    def forward(ctx, x, seen, materialize):
        ctx.seen, constant = seen, x * 4.0
        ctx.set_materialize_grads(materialize)
        ctx.mark_non_differentiable(constant)
        ctx.save_for_backward(x * 0.0 + 2.0)
        return x * 2.0, "label", x * 3.0, constant

    @staticmethod
    def backward(ctx, *grads):
        ctx.seen += [None if grad is None else grad.item() for grad in grads]
        return grads[0] * ctx.saved_tensor()[0]


def test_higher_derivatives_flow_through_saved_inputs_and_outputs():
    inputs = [leaf([0.5, -1], "float64"), leaf([2, 3], "float64")]
    assert gradcheck(lambda x, scale: ScaledExp.apply(x, scale=scale), inputs, order=3)


@pytest.mark.parametrize(("materialize", "unused"), [(True, 0), (False, None)])
def test_unused_and_constant_outputs(device, materialize, unused):
    x, seen = leaf([1]), []
    first, label, _, constant = Fork.apply(x, seen, materialize)
    (first + first).backward()
    assert (seen, label, constant.stop_gradient) == ([2, unused, unused], "label", True)
    check(x.grad, [4])


def test_nothing_is_recorded_for_constants():
    assert ScaledExp.apply(const([1]), scale=const([1])).stop_gradient


def test_a_returned_input_is_a_tensor_of_its_own():
    x = leaf([1])
    Tap.apply(x, lambda grad: grad).scale_(3.0).backward()
    assert (x.item(), x.is_leaf, x.grad.item()) == (1, True, 3)


def test_backward_may_write_to_its_gradient():
    x, upstream = leaf([1]), const([1])
    Tap.apply(x, lambda grad: grad.scale_(5.0)).backward(upstream)
    assert (x.grad.item(), upstream.item()) == (5, 1)


def test_none_stops_a_gradient():
    x = leaf([1])
    Tap.apply(x * 2.0, lambda grad: None).backward()
    assert x.grad is None
    with pytest.raises(ValueError, match="does not affect"):
        ng.grad(Tap.apply(x, lambda grad: None), x)


def test_backward_may_start_a_pass_of_its_own():
    @ng.enable_grad()
    def slope_of_a_square(grad):
        inner = leaf([3])
        (inner * inner).backward(grad)
        return inner.grad

    x = leaf([1])
    Tap.apply(x * 2.0, slope_of_a_square).backward()
    check(x.grad, [12])


def test_a_changed_saved_tensor_names_the_layer():
    y = ScaledExp.apply(leaf([1]), scale=const([1]))
    with pytest.raises(RuntimeError, match="ScaledExp saved"):
        y.scale_(2.0).backward()


@pytest.mark.parametrize(
    ("rule", "error", "says"),
    [
        (lambda grad: (grad, grad), ValueError, "returned 2 gradients for 1"),
        (lambda grad: grad.sum(), ValueError, r"input 0 has shape \[1\]"),
        (lambda grad: 1.0, TypeError, "expected Tensors or None"),
    ],
)
def test_what_backward_returns_is_checked(rule, error, says):
    with pytest.raises(error, match=f"Tap.backward: {says}"):
        Tap.apply(leaf([1]), rule).backward()


def test_a_saved_input_shows_whether_it_needs_a_gradient():
    class Product(PyLayer):
        @staticmethod
        def forward(ctx, x, y):
            ctx.save_for_backward(x, y)
            return x * y

        @staticmethod
        def backward(ctx, grad):
            x, y = ctx.saved_tensor()
            assert y.stop_gradient
            return None if x.stop_gradient else grad * y, None

    x = ng.to_tensor(2.0, stop_gradient=False)
    Product.apply(x * 1, ng.to_tensor(3.0)).backward()
    assert x.grad.item() == 3
