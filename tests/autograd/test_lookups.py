"""What the op table cannot say about ``embedding``, ``hsigmoid_loss`` and their layers."""

import numpy as np
import pytest

import numbagrad as ng
import numbagrad.nn.functional as F
from tests.autograd.support import check, const, differences, ids, leaf

NODES, CODES = [[0, 2, -1], [0, 1, 3]], [[1, 0, 0], [0, 1, 1]]
FEATURES, WEIGHT = np.array([[1, -2], [0.5, 0.25]]), np.arange(10).reshape(5, 2) / 10 - 0.3


def test_a_layer_starts_its_padding_row_at_zero_and_always_looks_up_zeros():
    layer = ng.nn.Embedding(3, 2, padding_idx=-1, sparse=True)
    check(layer.weight[2], [0, 0])
    layer.weight.set_value(np.ones((3, 2)))
    found = layer(ids([2, 0]))
    check(found, [[0, 0], [1, 1]])
    found.backward()
    assert layer.weight.grad.rows() == [0]


def test_max_norm_shortens_the_rows_used_in_the_table_itself():
    table = leaf([[3, 4], [0.3, 0.4], [6, 8]])
    square = table * table
    check(F.embedding(ids([0, 1, 0]), table, max_norm=1.0)[0], [0.6, 0.8], rtol=1e-6)
    check(table, [[0.6, 0.8], [0.3, 0.4], [6, 8]], rtol=1e-6)
    with pytest.raises(RuntimeError, match="multiply saved"):
        square.backward()


@pytest.mark.parametrize("sparse", [False, True])
def test_scaling_by_frequency_averages_a_rows_gradients(sparse):
    table = leaf(np.ones((3, 1)))
    found = F.embedding(ids([2, 0, 2]), table, sparse=sparse, scale_grad_by_freq=True)
    found.backward(const([[1], [5], [3]]))
    check(table.grad, [[5], [0], [2]])


def test_changing_the_indices_later_does_not_move_the_gradient():
    table, rows = leaf(np.ones((2, 1))), ids([1])
    F.embedding(rows, table, sparse=True).backward()
    rows.zero_()
    check(table.grad, [[0], [1]])


@pytest.mark.parametrize("classes", [2, 3, 4, 5, 8, 9])
def test_the_default_tree_is_a_probability_distribution(device, rng, classes):
    weight = const(rng.normal(size=(classes - 1, 2)))
    loss = F.hsigmoid_loss(const(np.ones((classes, 2))), ids(range(classes)), classes, weight)
    assert np.exp(-loss.numpy()).sum() == pytest.approx(1, abs=1e-5)


def tree_loss(features, weight):
    scores = features @ weight.T
    return sum(
        np.logaddexp(0, row[node]) - code * row[node]
        for row, nodes, codes in zip(scores, NODES, CODES, strict=True)
        for node, code in zip(nodes, codes, strict=True)
        if node >= 0
    )


@pytest.mark.parametrize(("features", "sparse"), [(leaf, False), (const, False), (leaf, True)])
def test_a_custom_tree_without_bias(device, features, sparse):
    x, weight = features(FEATURES), leaf(WEIGHT)
    F.hsigmoid_loss(x, ids([0, 1]), 5, weight, None, ids(NODES), ids(CODES), sparse).backward()
    assert weight.grad.is_selected_rows() == sparse
    check(weight.grad, differences(lambda w: tree_loss(FEATURES, w), WEIGHT), atol=1e-6)
    if features is leaf:
        check(x.grad, differences(lambda v: tree_loss(v, WEIGHT), FEATURES), atol=1e-6)


def test_a_large_score_is_not_clipped():
    x = leaf([[100]])
    loss = F.hsigmoid_loss(x, ids([0]), 2, const([[1]]))
    loss.backward()
    check(loss, [[100]])
    check(x.grad, [[1]])


def test_the_loss_layer_has_a_row_for_each_node():
    default = ng.nn.HSigmoidLoss(2, 5, is_sparse=True)
    custom = ng.nn.HSigmoidLoss(2, 5, bias_attr=False, is_custom=True)
    assert [x.shape for x in default.parameters()] == [[4, 2], [4, 1]]
    assert [x.shape for x in custom.parameters()] == [[5, 2]]
    x, label = const(FEATURES), ids([0, 1])
    default(x, label).backward()
    assert default.weight.grad.is_selected_rows()
    custom.weight.set_value(WEIGHT)
    check(custom(x, label, ids(NODES), ids(CODES)).sum(), tree_loss(FEATURES, WEIGHT), rtol=1e-6)
    with pytest.raises(ValueError, match="needs path_table"):
        custom(x, label)
