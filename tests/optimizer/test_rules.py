"""Optimizers against their textbook formulas in NumPy."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.optimizer import (
    ASGD,
    LBFGS,
    SGD,
    Adadelta,
    Adagrad,
    Adam,
    Adamax,
    AdamW,
    Lamb,
    Momentum,
    NAdam,
    RAdam,
    RMSProp,
    Rprop,
)
from numbagrad.regularizer import L1Decay, L2Decay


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


def momentum(p, grads, lr, use_nesterov=False, rescale_grad=1, weight_decay=0):
    v = 0
    for g in grads:
        g = rescale_grad * g + weight_decay * p
        v = 0.9 * v + g
        p = p - lr * (g + 0.9 * v if use_nesterov else v)
    return p


def asgd(p, grads, lr, batch_num):
    return p - lr * sum(np.mean(grads[: t + 1][-batch_num:], axis=0) for t in range(len(grads)))


def adagrad(p, grads, lr, initial_accumulator_value):
    totals = initial_accumulator_value + np.cumsum(np.square(grads), axis=0)
    return p - lr * (grads / (np.sqrt(totals) + 1e-6)).sum(axis=0)


def adadelta(p, grads, lr, epsilon):
    v = u = 0
    for g in grads:
        v = 0.95 * v + 0.05 * g**2
        move = np.sqrt(u + epsilon) / np.sqrt(v + epsilon) * g
        p, u = p - lr * move, 0.95 * u + 0.05 * move**2
    return p


def rmsprop(p, grads, lr, momentum=0, centered=False):
    m = v = move = 0
    for g in grads:
        m, v = 0.95 * m + 0.05 * g, 0.95 * v + 0.05 * g**2
        move = momentum * move + lr * g / np.sqrt(v - centered * m**2 + 1e-6)
        p = p - move
    return p


def rprop(p, grads, lr, learning_rate_range):
    last = 0
    for g in grads:
        lr = np.clip(
            lr * np.select([g * last > 0, g * last < 0], [1.2, 0.5], 1), *learning_rate_range
        )
        last = g * (g * last >= 0)
        p = p - lr * np.sign(last)
    return p


def moments(grads, beta2):
    """The step's number and gradient, the mean, and the mean square without its bias."""
    m = v = 0
    for t, g in enumerate(grads, start=1):
        m, v = 0.9 * m + 0.1 * g, beta2 * v + (1 - beta2) * g**2
        yield t, g, m, v / (1 - beta2**t)


def adamax(p, grads, lr):
    u = 0
    for t, g, m, _ in moments(grads, 0.999):
        u = np.maximum(0.999 * u + 1e-8, abs(g))
        p = p - lr * m / (1 - 0.9**t) / u
    return p


def nadam(p, grads, lr, momentum_decay):
    mu = 0.9 * (1 - 0.5 * 0.96 ** (np.arange(1, 9) * momentum_decay))
    for t, g, m, v in moments(grads, 0.999):
        m = mu[t] * m / (1 - mu[: t + 1].prod()) + (1 - mu[t - 1]) * g / (1 - mu[:t].prod())
        p = p - lr * m / (np.sqrt(v) + 1e-8)
    return p


def radam(p, grads, lr, beta2):
    limit = 2 / (1 - beta2) - 1
    for t, _, m, v in moments(grads, beta2):
        rho = limit - 2 * t * beta2**t / (1 - beta2**t)
        if rho > 5:
            trust = np.sqrt((rho - 4) * (rho - 2) * limit / ((limit - 4) * (limit - 2) * rho))
            m = m * trust / (np.sqrt(v) + 1e-8 / np.sqrt(1 - beta2**t))
        p = p - lr * m / (1 - 0.9**t)
    return p


def lamb(p, grads, lr, lamb_weight_decay, always_adapt=False):
    for t, _, m, v in moments(grads, 0.999):
        move = m / (1 - 0.9**t) / (np.sqrt(v) + 1e-6) + lamb_weight_decay * p
        if lamb_weight_decay or always_adapt:
            move *= np.linalg.norm(p) / np.linalg.norm(move)
        p = p - lr * move
    return p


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


@pytest.mark.parametrize(
    ("kind", "reference", "options"),
    [
        (Momentum, momentum, {}),
        (Momentum, momentum, {"use_nesterov": True, "rescale_grad": 0.5, "weight_decay": 0.1}),
        (ASGD, asgd, {"batch_num": 4}),
        (Adagrad, adagrad, {"initial_accumulator_value": 0.3}),
        (Adadelta, adadelta, {"epsilon": 0.1}),
        (RMSProp, rmsprop, {}),
        (RMSProp, rmsprop, {"momentum": 0.5, "centered": True}),
        (Rprop, rprop, {"learning_rate_range": (0.03, 0.13)}),
        (Adamax, adamax, {}),
        (NAdam, nadam, {"momentum_decay": 0.5}),
        (RAdam, radam, {"beta2": 0.9}),
        (Lamb, lamb, {"lamb_weight_decay": 0.2}),
        (Lamb, lamb, {"lamb_weight_decay": 0}),
        (Lamb, lamb, {"lamb_weight_decay": 0, "always_adapt": True}),
    ],
)
def test_the_other_rules(kind, reference, options, device, rng, request):
    if device == "gpu" and kind not in (ASGD, Lamb) and not request.config.getoption("--full"):
        pytest.skip("one more formula in the same kernel; run with --full")
    start, *grads = rng.standard_normal((7, 37))
    found = trained(kind, start, grads, "float32", **options).numpy()
    np.testing.assert_allclose(found, reference(start, grads, 0.1, **options), atol=5e-6)


@pytest.mark.parametrize("search", [None, "strong_wolfe"])
def test_lbfgs_solves_least_squares_and_resumes(search, rng):
    matrix, target = rng.standard_normal((12, 5)), rng.standard_normal(12)

    def solved(resumes):
        parts = [nn.Parameter(ng.zeros([n], "float64")) for n in (2, 3)]

        def closure():
            optimizer.clear_grad()
            loss = (ng.to_tensor(matrix) @ ng.concat(parts) - target).square().sum()
            loss.backward()
            return loss

        optimizer = None
        for _ in range(8):
            if optimizer is None or resumes:
                state = optimizer and optimizer.state_dict()
                optimizer = LBFGS(
                    max_iter=4, history_size=4, line_search_fn=search, parameters=parts
                )
                optimizer.set_state_dict(state or {"state": {}})
            optimizer.step(closure)
        return ng.concat(parts).tolist()

    assert solved(False) == pytest.approx(np.linalg.lstsq(matrix, target)[0], abs=1e-4)
    assert solved(True) == solved(False)


def test_the_line_search_crosses_a_curved_valley():
    point = nn.Parameter(ng.to_tensor([-1.2, 1.0], "float64"))
    optimizer = LBFGS(max_iter=60, line_search_fn="strong_wolfe", parameters=[point])

    def closure():
        optimizer.zero_grad()
        loss = (1 - point[0]).square() + 100 * (point[1] - point[0].square()).square()
        loss.backward()
        return loss

    assert optimizer.step(closure).item() == pytest.approx(24.2)
    assert point.tolist() == pytest.approx([1, 1], abs=1e-4)


def test_groups_and_a_parameters_own_settings():
    attrs = [{}, {"regularizer": L2Decay(0.25)}, {}, {"learning_rate": 0.5}]
    two = nn.initializer.Constant(2)
    params = [ng.create_parameter([1], "float32", attr=ng.ParamAttr(None, two, **x)) for x in attrs]
    groups = [
        {"params": params[:2]},
        {"params": params[2:], "learning_rate": 0.5, "weight_decay": 0},
    ]
    optimizer = SGD(0.5, groups, weight_decay=L1Decay(2))
    ng.add_n(params).backward()
    optimizer.step()
    assert [param.item() for param in params] == [0.5, 1.25, 1.75, 1.875]


def test_minimize_steps_on_the_gradients_that_backward_left():
    params = [nn.Parameter(ng.ones([1])) for _ in range(3)]
    loss = ng.add_n(params)
    loss.backward()
    _, pairs = SGD(0.5, params).minimize(loss, parameters=params[:2], no_grad_set={params[0].name})
    assert ([param.item() for param in params], len(pairs)) == ([1, 0.5, 1], 1)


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
        ({"parameters": [{"weights": []}]}, ValueError, "a group of parameters needs the key"),
        ({"parameters": [{"params": ng.ones([1])}] * 2}, ValueError, "a parameter is in more"),
        ({"grad_clip": object()}, TypeError, "grad_clip"),
    ],
)
def test_bad_settings(options, error, message):
    with pytest.raises(error, match=f"Adam: {message}"):
        Adam(**{"parameters": nn.Linear(1, 1).parameters(), **options})
