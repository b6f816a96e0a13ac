"""``gradcheck`` passes right gradients and finds wrong ones."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.autograd import gradcheck
from tests.autograd.support import Tap, const, leaf


@pytest.fixture
def x():
    return leaf([0.5, -1.5], "float64")


def test_right_gradients_pass_and_the_inputs_are_left_alone(x):
    scale = leaf(2, "float64")
    assert gradcheck(lambda a, n, b: (a.multiply_(b), a * n, a > 0), [x, 3.0, scale], order=2)
    assert (x.tolist(), x.grad) == ([0.5, -1.5], None)


@pytest.mark.parametrize(
    "rule",
    [
        lambda grad: grad * 1.001,
        lambda grad: grad[::-1],  # passes under an upstream of ones
        lambda grad: grad * np.nan,
        lambda grad: None,
        lambda grad: grad if ng.is_grad_enabled() else -grad,
    ],
)
def test_a_planted_bug_is_found(x, rule):
    assert not gradcheck(Tap.apply, [x, rule], raise_exception=False)
    with pytest.raises(AssertionError, match=r"order 1, input 0 at \[0\]"):
        gradcheck(Tap.apply, [x, rule])


def test_a_detached_gradient_fails_at_the_second_order(x):
    def square(x):
        y = Tap.apply(x, ng.Tensor.detach)
        return y * y

    assert gradcheck(square, x)
    with pytest.raises(AssertionError, match="order 2"):
        gradcheck(square, x, order=2)


def test_a_wrong_conjugate_is_found():
    z = leaf([1 + 2j], "complex128")
    assert gradcheck(lambda z: z * z, z)
    assert not gradcheck(Tap.apply, [z, ng.conj], raise_exception=False)


def test_a_check_that_would_prove_nothing_is_refused(x):
    with pytest.raises(ValueError, match="no input"):
        gradcheck(ng.exp, const([1], "float64"))
    with pytest.raises(TypeError, match="float64 or complex128"):
        gradcheck(ng.exp, leaf([1]))
    with pytest.raises(ValueError, match="returned nothing"):
        gradcheck(lambda x: x > 0, x)
    with pytest.raises(ValueError, match="must be positive"):
        gradcheck(ng.exp, x, order=0)
