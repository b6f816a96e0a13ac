"""The gradients of slices and of writes to them, where they skip a copy or a fill."""

import numpy as np
import pytest

import numbagrad as ng

WINDOWS = [np.s_[1:], np.s_[:, 1:-1], np.s_[::2, 3:, 5:-2], np.s_[::-1, 1:], np.s_[..., ::2]]


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_large_windows(device, rng, window):
    upstream = rng.normal(size=(5, 130, 110)).astype("float32")
    inside = np.zeros_like(upstream)
    inside[window] = upstream[window]
    x, value = (ng.nn.Parameter(ng.ones(each.shape)) for each in (upstream, upstream[window]))
    (taken,) = ng.grad(x[window], x, ng.to_tensor(upstream[window]))
    np.testing.assert_array_equal(taken.numpy(), inside)
    y, given = x.clone(), ng.to_tensor(upstream)
    y[window] = value
    y.backward(given)
    np.testing.assert_array_equal(x.grad.numpy(), upstream - inside)
    np.testing.assert_array_equal(value.grad.numpy(), upstream[window])
    np.testing.assert_array_equal(given.numpy(), upstream)


def test_a_loop_of_writes_copies_the_whole_gradient_once(device, monkeypatch):
    x, value = ng.nn.Parameter(ng.ones([20, 3])), ng.nn.Parameter(ng.ones([3]))
    y, upstream, sizes = x.clone(), ng.arange(60.0).reshape([20, 3]), []
    for row in range(19):
        y[row] = value
    allocate = x._layout.device.allocate
    monkeypatch.setattr(x._layout.device, "allocate", lambda n: sizes.append(n) or allocate(n))
    y.backward(upstream)
    assert sizes.count(x.size * 4) == 1
    assert value.grad.tolist() == upstream[:19].sum(0).tolist()
    assert x.grad.tolist() == [[0, 0, 0]] * 19 + [[57, 58, 59]]


def test_a_gradient_that_others_see_is_not_overwritten():
    x, other, seen = ng.nn.Parameter(ng.ones([2])), ng.nn.Parameter(ng.ones([2])), []
    added, hooked, retained = written = [x.clone() for _ in range(3)]
    for each in written:
        each[0] = 5
    hooked.register_hook(seen.append)
    retained.retain_grads()
    ((added + other) * 2 + hooked * 3 + retained * 4).sum().backward()
    found = [each.tolist() for each in (other.grad, *seen, retained.grad, x.grad)]
    assert found == [[2, 2], [3, 3], [4, 4], [0, 9]]
