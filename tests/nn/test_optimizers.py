"""Optimizers against their textbook formulas in NumPy."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.optimizer import SGD, Adam, AdamW


def sgd(p, grads, lr, weight_decay=0):
    for g in grads:
        p = p - lr * (g + weight_decay * p)
    return p


def adam(
    p, grads, lr, beta1=0.9, beta2=0.999, epsilon=1e-8, weight_decay=0, amsgrad=False, shrink=0
):
    m = v = peak = 0
    for t, g in enumerate(grads, start=1):
        g = g + weight_decay * p
        m, v = beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g**2
        peak = np.maximum(peak, v) if amsgrad else v
        update = m / (1 - beta1**t) / (np.sqrt(peak / (1 - beta2**t)) + epsilon)
        p = p * (1 - lr * shrink) - lr * update
    return p


def adamw(p, grads, lr, weight_decay=0.01):
    return adam(p, grads, lr, shrink=weight_decay)


def trained(kind, start, grads, dtype, **options):
    param = nn.Parameter(ng.to_tensor(start, dtype))
    optimizer = kind(0.1, parameters=[param], **options)
    for grad in grads:
        param.backward(ng.to_tensor(grad, dtype))
        optimizer.step()
        optimizer.clear_grad()
    return param


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-6), ("float64", 1e-13)])
@pytest.mark.parametrize(
    ("kind", "reference", "options"),
    [
        (SGD, sgd, {}),
        (SGD, sgd, {"weight_decay": 0.3}),
        (Adam, adam, {}),
        (Adam, adam, {"beta1": 0.5, "beta2": 0.7, "epsilon": 0.1, "weight_decay": 0.3}),
        (Adam, adam, {"beta2": 0.5, "amsgrad": True}),
        (AdamW, adamw, {}),
        (AdamW, adamw, {"weight_decay": 0.5}),
    ],
)
def test_six_steps(kind, reference, options, dtype, tolerance, device, rng):
    start, *grads = rng.standard_normal((7, 37))
    found = trained(kind, start, grads, dtype, **options).numpy()
    np.testing.assert_allclose(found, reference(start, grads, 0.1, **options), atol=tolerance)


def test_a_complex_parameter_is_two_real_ones(rng):
    start, *grads = rng.standard_normal((4, 10))
    found = trained(Adam, start.view(complex), [g.view(complex) for g in grads], "complex128")
    np.testing.assert_allclose(found.numpy().view(float), adam(start, grads, 0.1), atol=1e-13)


@pytest.mark.parametrize(("multi_precision", "expected"), [(False, 256), (True, 246)])
def test_master_weights_keep_steps_that_bfloat16_would_lose(multi_precision, expected):
    param = trained(SGD, [256], [[1]] * 100, "bfloat16", multi_precision=multi_precision)
    assert (param.dtype, param.item()) == (ng.bfloat16, expected)


def test_a_master_copy_gives_way_to_a_value_that_the_user_sets(device):
    layer = nn.Linear(1, 1, bias_attr=False).to("cpu", "bfloat16")
    optimizer = SGD(1.0, layer.parameters(), multi_precision=True)
    layer.weight.backward()
    optimizer.step()
    layer.weight.set_value([[8]])
    layer.to(device)
    optimizer.step()
    assert layer.weight.item() == 7


def test_rates_for_each_parameter_and_decay_by_name():
    params = [
        ng.create_parameter(
            [1], "float32", attr=ng.ParamAttr(name, nn.initializer.Constant(1), rate)
        )
        for name, rate in [("plain", 1), ("slow", 0.5), ("halved", 1), ("decays", 1)]
    ]
    optimizer = AdamW(
        parameters=params,
        weight_decay=1,
        lr_ratio=lambda param: 0.5 if param.name == "halved" else 1,
        apply_decay_param_fun=lambda name: name == "decays",
    )
    optimizer.set_lr(0.2)
    ng.add_n(params).backward()
    optimizer.step()
    assert [param.item() for param in params] == pytest.approx([0.8, 0.9, 0.9, 0.6])


def test_only_parameters_with_gradients_move_and_each_once():
    used, unused, frozen = params = [nn.Parameter(ng.ones([1])) for _ in range(3)]
    optimizer = SGD(0.25, [*params, used], weight_decay=1)
    (used + frozen).backward()
    frozen.stop_gradient = True
    optimizer.step()
    assert (used.item(), unused.item(), frozen.item()) == (0.5, 1, 1)
    optimizer.clear_grad()  # zeros, so decay goes on
    optimizer.step()
    optimizer.clear_grad(set_to_zero=False)
    optimizer.step()
    assert used.item() == 0.375


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"learning_rate": -1}, ValueError, "learning_rate"),
        ({"learning_rate": "fast"}, TypeError, "learning_rate"),
        ({"beta2": 1}, ValueError, "beta2"),
        ({"parameters": None}, TypeError, "parameters must be a list"),
        ({"parameters": []}, ValueError, "parameters is empty"),
        ({"parameters": [1.0]}, TypeError, "each parameter"),
        ({"grad_clip": object()}, TypeError, "grad_clip"),
    ],
)
def test_bad_settings(options, error, message):
    with pytest.raises(error, match=f"Adam: {message}"):
        Adam(**{"parameters": nn.Linear(1, 1).parameters(), **options})
