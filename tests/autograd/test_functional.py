"""Jacobians, Hessians and their products with vectors."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.autograd import hessian, jacobian, jvp, vjp
from tests.autograd.support import check, const, leaf

MATRIX = np.array([[1, 2, 3], [4, 5, 6]])


def linear(x):
    return (const(MATRIX) * x).sum(1)


def test_a_jacobian_is_indexed_by_output_and_then_input():
    x, scale = leaf([1, 1, 2]), leaf(2)
    (by_x, by_scale), (own, unused) = jacobian([linear(x) * scale, x], [x, scale])
    check(by_x, 2 * MATRIX)
    check(by_scale, [9, 21])
    check(own, np.eye(3))
    check(unused, np.zeros(3))
    assert x.grad is None


def test_the_batch_axis_comes_once():
    x = leaf(MATRIX)
    check(jacobian(x * x, x, batch_axis=0), [np.diag(2 * row) for row in MATRIX])
    check(hessian((x * x * x).sum(1), x, batch_axis=0), [np.diag(6 * row) for row in MATRIX])


def test_an_empty_output_has_an_empty_jacobian():
    x = leaf([1, 2])
    check(jacobian(x[:0], x), np.zeros((0, 2)))


@pytest.mark.parametrize("derivative", [jacobian, hessian])
def test_an_input_that_the_output_never_met_is_refused(derivative):
    x = leaf([1, 2])
    y, copy = (x * x).sum(), x.clone()
    with pytest.raises(ValueError, match=f"{derivative.__name__}: input 1 does not affect"):
        derivative(y, [x, copy])
    assert not derivative(y, copy, allow_unused=True).numpy().any()


def test_the_hessian_of_a_linear_function_is_zero():
    x = leaf([1, 2, 3])
    check(hessian(linear(x).sum(), x), np.zeros((3, 3)))


@pytest.mark.parametrize("derivative", [ng.grad, jacobian, hessian])
def test_a_forgotten_create_graph_is_named(derivative):
    x = leaf([2])
    square = x * x
    (slope,) = ng.grad(square, x)
    for output in slope, slope * leaf([3]), slope * square:
        with pytest.raises((ValueError, RuntimeError), match="create_graph=True"):
            derivative(output, x)


def test_a_hessian_has_a_block_for_each_pair_of_inputs():
    x, y = leaf([1, 2]), leaf(3)
    (xx, xy), (yx, yy) = hessian((x * x * y).sum(), [x, y])
    check(xx, 6 * np.eye(2))
    check(xy, [2, 4])
    check(yx, [2, 4])
    check(yy, 0)


def test_products_with_vectors(device):
    x = const([1, 1, 2])
    value, pulled = vjp(linear, x, const([1, 10]))
    check(value, [9, 21])
    check(pulled, [41, 52, 63])
    check(jvp(linear, x, const([1, 0, 10]))[1], [31, 64])
    assert x.stop_gradient


def test_a_tensor_given_twice_is_two_arguments():
    x = leaf([3])
    assert [each.item() for each in vjp(lambda a, b: a * b * x, [x, x])[1]] == [9, 9]


def test_a_complex_jvp_is_the_directional_derivative():
    check(
        jvp(lambda z: z * z, const([3 + 4j], "complex64"), const([1j], "complex64"))[1], [-8 + 6j]
    )


@pytest.mark.parametrize(
    "slope",
    [
        lambda x: jacobian(x * x * x, x),
        lambda x: vjp(lambda v: v * v * v, x)[1],
        lambda x: jvp(lambda v: v * v * v, x)[1],
    ],
)
def test_results_can_be_differentiated(slope):
    x = leaf(2)
    check(ng.grad(slope(x), x)[0], 12)


@pytest.mark.parametrize("product", [vjp, jvp])
def test_products_work_while_recording_is_off(product):
    with ng.no_grad():
        slope = product(lambda v: v * v, leaf([3]))[1]
    assert (slope.item(), slope.stop_gradient) == (6, True)


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda x: jacobian(x, x, batch_axis=1), "batch_axis must be"),
        (lambda x: jacobian(x[:1], x, batch_axis=0), "no common batch axis"),
        (lambda x: jacobian(x, x.detach()), "stop_gradient=True"),
        (lambda x: hessian(x, x), "one number"),
        (lambda x: vjp(linear, x, x), "v must have shapes"),
    ],
)
def test_bad_arguments(call, says):
    with pytest.raises(ValueError, match=says):
        call(leaf([1, 2, 3]))


def test_paddles_import_paths():
    from numbagrad.distributed.fleet.utils import recompute
    from numbagrad.incubate.autograd import jvp, vjp

    assert (jvp, vjp) == (ng.autograd.jvp, ng.autograd.vjp)
    assert recompute is ng.distributed.fleet.recompute is ng.autograd.recompute
