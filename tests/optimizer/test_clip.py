"""Gradient clipping."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.nn import functional as F
from numbagrad.optimizer import SGD


@pytest.mark.parametrize(
    ("clip", "moves", "changes_grad"),
    [
        (nn.ClipGradByValue(5, -1), [3, -1, 5], False),
        (nn.ClipGradByNorm(10), [3, -4, 10], False),
        (nn.ClipGradByGlobalNorm(6.5), [1.5, -2, 6], True),
        (nn.ClipGradByGlobalNorm(13), [3, -4, 12], True),
        (nn.ClipGradByGlobalNorm(float("inf")), [3, -4, 12], True),
    ],
)
def test_what_moves_and_what_grad_shows(clip, moves, changes_grad, device):
    grads = [3.0, -4.0], [12.0], [100.0]
    params = [nn.Parameter(ng.zeros([len(grad)])) for grad in grads]
    params[2].need_clip = False
    for param, grad in zip(params, grads, strict=True):
        param.grad = ng.to_tensor(grad)
    SGD(1.0, params, grad_clip=clip).step()
    assert (-ng.concat(params)).tolist() == pytest.approx([*moves, 100])
    shown = ng.concat([param.grad for param in params[:2]]).tolist()
    assert shown == pytest.approx(moves if changes_grad else [3, -4, 12])


@pytest.mark.parametrize("kind", [nn.ClipGradByValue, nn.ClipGradByNorm, nn.ClipGradByGlobalNorm])
def test_repeated_rows_are_added_before_they_are_clipped(kind):
    table = nn.Parameter(ng.zeros([3, 1]))
    F.embedding(ng.to_tensor([1, 1, 1, 1]), table, sparse=True).backward()
    SGD(1.0, [table], grad_clip=kind(3)).step()
    assert (table.tolist(), table.grad.is_selected_rows()) == ([[0], [-3], [0]], True)


def test_the_norm_of_long_and_of_half_gradients(rng):
    values = rng.standard_normal(20001, np.float32), np.full(3, 60000, np.float16)
    pairs = [(None, ng.to_tensor(x)) for x in values]
    norm = np.linalg.norm(np.concatenate(values).astype(float))
    (_, clipped), _ = nn.ClipGradByGlobalNorm(2)(pairs)
    np.testing.assert_allclose(clipped.numpy(), values[0] * 2 / norm, rtol=1e-6)


def test_bad_limits():
    with pytest.raises(ValueError, match="ClipGradByValue: min"):
        nn.ClipGradByValue(-1)
    with pytest.raises(ValueError, match="ClipGradByGlobalNorm: clip_norm"):
        nn.ClipGradByGlobalNorm(float("nan"))
