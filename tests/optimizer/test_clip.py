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


def test_the_global_norm_is_over_the_groups_that_share_the_clip():
    params = [nn.Parameter(ng.zeros([1])) for _ in range(4)]
    for param, grad in zip(params, [30.0, 7.0, 40.0, 9.0], strict=True):
        param.grad = ng.to_tensor([grad])
    groups = [{"params": [param]} for param in params]
    groups[1]["grad_clip"], groups[3]["grad_clip"] = nn.ClipGradByGlobalNorm(2), None
    SGD(1.0, groups, grad_clip=nn.ClipGradByGlobalNorm(1)).step()
    assert (-ng.concat(params)).tolist() == pytest.approx([0.6, 2, 0.8, 9])


def by_function(order):
    def clip(limit, pairs):
        nn.utils.clip_grad_norm_([param for param, _ in pairs], limit, order)
        return pairs

    return clip


@pytest.mark.parametrize(
    ("clip", "order"),
    [
        (lambda limit, pairs: nn.ClipGradByNorm(limit)(pairs), 2),
        (lambda limit, pairs: nn.ClipGradByGlobalNorm(limit)(pairs), 2),
        *((by_function(order), order) for order in (2, 40, np.inf)),
    ],
)
@pytest.mark.parametrize(
    ("dtype", "size", "limit"),
    [
        *(("float32", 8e37, 1e-10), ("float32", 1e-30, 1e-31), ("float32", 1e-30, 1e-20)),
        *(("float32", 0, 1), ("float64", 1e300, 1), ("float64", 1e-300, 1e-301)),
    ],
)
def test_gradients_whose_powers_are_out_of_range(clip, order, dtype, size, limit):
    param, direction = nn.Parameter(ng.zeros([2], dtype)), np.array([3.0, -4.0])
    param.grad = ng.to_tensor(direction * size, dtype)
    ((_, clipped),) = clip(limit, [(param, param.grad)])
    due = direction * min(size, limit / np.linalg.norm(direction, order))
    np.testing.assert_allclose(clipped.numpy(), due, rtol=2e-6)


def test_the_norm_is_joined_across_places_and_dtypes(device):
    params = [nn.Parameter(x) for x in (ng.zeros([1]), ng.zeros([1], "complex128").cpu())]
    params[0].grad = ng.to_tensor([12e30])
    params[1].grad = ng.to_tensor([3e30 + 4e30j], "complex128", "cpu")
    assert nn.utils.clip_grad_norm_(params, 13).item() == pytest.approx(13e30)
    assert [x.grad.item() for x in params] == pytest.approx([12, 3 + 4j], rel=1e-5)
