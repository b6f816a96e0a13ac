"""``nn.utils``, and the initializers that have a structure."""

import copy

import numpy as np
import pytest
import scipy.stats

import numbagrad as ng
from numbagrad import nn
from numbagrad.nn import initializer


def with_grads(*grads):
    params = [nn.Parameter(ng.zeros(np.shape(grad))) for grad in grads]
    for param, grad in zip(params, grads, strict=True):
        param.grad = ng.to_tensor(grad, "float32")
    return params


@pytest.mark.parametrize(
    ("order", "norm"), [(2, 13), (1, 19), (np.inf, 12), (0, 2), (3, 1819 ** (1 / 3))]
)
def test_clip_grad_norm(order, norm):
    params = [*with_grads([3, -4], [[12]], [0]), nn.Parameter(ng.ones([1]))]
    total = nn.utils.clip_grad_norm_(iter(params), 1.5, order)
    assert (total.item(), total.dtype, total.shape) == (pytest.approx(norm), ng.float32, [])
    np.testing.assert_allclose(params[0].grad.numpy(), np.array([3, -4]) * 1.5 / norm, rtol=1e-5)


def test_small_gradients_stay_and_bad_ones_may_raise(device):
    small, bad = with_grads([0.3], [np.inf])
    nn.utils.clip_grad_norm_(small, 1)
    with pytest.raises(RuntimeError, match="norm is inf"):
        nn.utils.clip_grad_norm_([small, bad], 1, error_if_nonfinite=True)
    assert small.grad.item() == np.float32(0.3)


def test_a_sparse_gradient_is_clipped_as_its_sum_and_stays_sparse():
    table = nn.Embedding(9, 1, sparse=True)
    table(ng.to_tensor([1] * 4 + [5] * 5)).sum().backward()
    nn.utils.clip_grad_value_(table.weight, 4)
    assert nn.utils.clip_grad_norm_(table.weight, 2**0.5).item() == pytest.approx(32**0.5)
    assert table.weight.grad.rows() == [1, 5]
    assert table.weight.grad.to_dense().sum().item() == pytest.approx(2)


def test_vectors():
    layer = nn.Linear(2, 2)
    nn.utils.vector_to_parameters(ng.arange(6.0), layer.parameters())
    vector = nn.utils.parameters_to_vector(layer.parameters())
    assert (layer.weight.tolist(), vector.tolist()) == ([[0, 1], [2, 3]], [0, 1, 2, 3, 4, 5])
    with pytest.raises(ValueError, match="vector of 6 elements"):
        nn.utils.vector_to_parameters(ng.zeros([5]), layer.parameters())
    assert layer.weight[1, 1] == 3


@pytest.mark.parametrize(("dim", "others"), [(0, 1), (1, 0), (None, None)])
def test_weight_norm(dim, others):
    layer, x = nn.Linear(3, 2), ng.randn([4, 3])
    weight, before = layer.weight.numpy(), layer(x).numpy()
    nn.utils.weight_norm(layer, dim=dim)
    assert list(layer.state_dict()) == ["bias", "weight_v", "weight_g"]
    np.testing.assert_allclose(layer.weight_g.numpy(), np.linalg.norm(weight, axis=others), 1e-5)
    layer = copy.deepcopy(layer)
    layer.weight_g.set_value(layer.weight_g * 2)
    layer.weight_v.set_value(layer.weight_v * 5)
    layer(x).square().sum().backward()
    along = (layer.weight_v.grad * layer.weight_v).numpy().sum(others)
    np.testing.assert_allclose(along, 0, atol=1e-4)  # the direction's length does not matter
    growth = (layer.weight_g.grad * layer.weight_g).sum().item()
    assert growth == pytest.approx(2 * np.square(2 * before).sum(), 1e-4)
    with pytest.raises(ValueError, match="computes it already"):
        nn.utils.weight_norm(layer)
    nn.utils.remove_weight_norm(layer)
    assert (list(layer.state_dict()), layer.buffers()) == (["bias", "weight"], [])
    np.testing.assert_allclose(layer(x).numpy(), 2 * before, atol=1e-5)


def test_spectral_norm():
    weight = np.array([[3, 1], [1, 2], [0, 1]], "float32")
    layer = nn.utils.spectral_norm(
        nn.Linear(3, 2, initializer.Assign(weight)), n_power_iterations=9
    )
    (layer(ng.eye(3)) + layer(ng.eye(3))).sum().backward()
    left, (largest, _), right = np.linalg.svd(weight, full_matrices=False)
    slope = 1 / largest - weight.sum() / largest**2 * np.outer(left[:, 0], right[0])
    np.testing.assert_allclose(layer.weight.numpy(), weight / largest, 1e-5)
    np.testing.assert_allclose(layer.weight_orig.grad.numpy(), 2 * slope, atol=1e-4)
    shapes = {key: x.shape for key, x in layer.state_dict().items()}
    assert shapes == {"bias": [2], "weight_orig": [3, 2], "weight_u": [2], "weight_v": [3]}
    layer.weight_u.set_value([1, 0])
    layer.eval()(ng.eye(3))
    assert layer.weight_u.tolist() == [1, 0]


@pytest.mark.parametrize("kind", [nn.Conv2D, nn.Conv2DTranspose])
def test_spectral_norm_takes_the_outputs_as_rows(kind):
    assert nn.utils.spectral_norm(kind(2, 5, 3)).weight_u.shape == [5]


def initialised(shape, how):
    return ng.create_parameter(shape, "float32", default_initializer=how).numpy()


@pytest.mark.parametrize("settings", [(0, 1, -2, 2), (1, 2, 2, 9), (0, 0.02, -2, 2)])
def test_truncated_normal(settings):
    mean, std, a, b = settings
    values = initialised([20_000], initializer.TruncatedNormal(*settings))
    due = scipy.stats.truncnorm((a - mean) / std, (b - mean) / std, mean, std)
    assert a <= values.min() < values.max() <= b
    assert scipy.stats.kstest(values, due.cdf).pvalue > 1e-3


@pytest.mark.parametrize("shape", [[6, 2, 2], [3, 8]])
def test_orthogonal(shape):
    matrix = initialised(shape, initializer.Orthogonal(gain=2)).reshape(shape[0], -1)
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2, 1e-5)


def test_dirac():
    ones = np.argwhere(initialised([4, 3, 3], initializer.Dirac(groups=2)))
    assert ones.tolist() == [[0, 0, 1], [1, 1, 1], [2, 0, 1], [3, 1, 1]]
    with pytest.raises(ValueError, match="convolution"):
        initialised([2, 2], initializer.Dirac())


def test_the_global_initializer_beats_a_default_but_not_an_attr():
    initializer.set_global_initializer(initializer.Constant(2), initializer.Constant(3))
    try:
        layer = nn.Linear(1, 1, initializer.Constant(4))
        assert initialised([1], initializer.Constant(9)) == 2
    finally:
        initializer.set_global_initializer(None)
    assert (layer.weight.item(), layer.bias.item(), nn.Linear(1, 1).bias.item()) == (4, 3, 0)


def test_an_initializer_written_for_paddle():
    class Ones(initializer.Initializer):
        def __call__(self, param, block):
            param.add_(ng.ones([2]))

    assert initialised([2], Ones()).tolist() == [1, 1]


def test_gains():
    gains = [initializer.calculate_gain(*x) for x in (["conv2d"], ["tanh"], ["leaky_relu", 1])]
    assert gains == [1, 5 / 3, 1]
