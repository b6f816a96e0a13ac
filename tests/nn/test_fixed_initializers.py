import numpy as np
import pytest
from numpy.testing import assert_allclose

import numbagrad as ng
from numbagrad.nn.initializer import Assign, Bilinear


def made_by(initializer, shape, dtype="float32"):
    return ng.create_parameter(shape, dtype, default_initializer=initializer)


@pytest.mark.parametrize("tent", [[1], [0.25, 0.75, 0.75, 0.25], np.array([1, 2, 3, 2, 1]) / 3])
def test_bilinear_fills_every_plane_with_a_separable_tent(device, tent):
    shape = [2, 3, len(tent), len(tent)]
    due = np.broadcast_to(np.outer(tent, tent), shape)
    assert_allclose(made_by(Bilinear(), shape).numpy(), due, rtol=1e-6)


@pytest.mark.parametrize("shape", [[4, 4], [1, 1, 3, 4]])
def test_bilinear_needs_square_planes(shape):
    with pytest.raises(ValueError, match=r"Bilinear: .*\[\*, \*, K, K\]"):
        made_by(Bilinear(), shape)


@pytest.mark.parametrize("kind", [list, np.array, ng.to_tensor])
def test_assign_shares_nothing_with_its_value(device, kind):
    value = kind([1.0, 2.0])
    initializer = Assign(value)
    value[0] = 9.0
    made_by(initializer, [2]).set_value([7, 7])
    assert made_by(initializer, [2]).tolist() == [1, 2]


@pytest.mark.parametrize(("dtype", "due"), [("float64", 0.1), ("bfloat16", 205 / 2048)])
def test_assign_rounds_only_to_the_parameters_dtype(dtype, due):
    param = made_by(Assign([0.1]), [1], dtype)
    assert (param.dtype.name, param.item()) == (dtype, due)


def test_assign_refuses_another_shape():
    with pytest.raises(ValueError, match=r"Assign: .*\[2, 1\], got \[2\]"):
        made_by(Assign([1, 2]), [2, 1])
