"""State dicts, pickles and copies of optimizers."""

import copy
import io
import pickle

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.optimizer import Adam, lr
from numbagrad.utils import unique_name


def build(kind=Adam, dtype="float32", **options):
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2), nn.Linear(2, 2)).to(dtype=dtype)
    model[0].bias.stop_gradient = True
    scheduler = lr.LinearWarmup(lr.StepDecay(0.1, 2), 2, 0.01, 0.1)
    return model, kind(scheduler, parameters=model.parameters(), **options)


def train(model, optimizer, steps):
    """The middle layer gets no gradient."""
    for _ in range(steps):
        model[2](model[0](ng.ones([1, 2], model[0].weight.dtype))).square().sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        optimizer._learning_rate.step()
    return [param.tolist() for param in model.parameters()]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in sorted(set(ng.optimizer.__all__) - {"LBFGS", "Optimizer"})),
        ("AdamW", {"dtype": "bfloat16", "multi_precision": True}),
        ("AdamW", {"dtype": "bfloat16", "use_lowprecision_moment": True}),
    ],
)
def test_a_later_model_resumes_bit_for_bit(name, options):
    (model, optimizer), (later, resumed) = (
        build(getattr(ng.optimizer, name), **options) for _ in range(2)
    )
    train(model, optimizer, 3)
    state, weights = optimizer.state_dict(), copy.deepcopy(model.state_dict())
    expected = train(model, optimizer, 4)
    resumed.set_state_dict(dict(reversed(state.items())))
    later.set_state_dict(weights)
    assert train(later, resumed, 4) == expected


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_alike_and_apart(clone):
    both = build(dtype="bfloat16", multi_precision=True, grad_clip=nn.ClipGradByGlobalNorm(1))
    train(*both, 3)
    copied = clone(both)
    assert train(*both, 3) == train(*copied, 3)


def test_the_keys_are_paddles():
    with unique_name.guard():
        layer = nn.Linear(2, 3, bias_attr=False).to(dtype="bfloat16")
    optimizer = Adam(lr.StepDecay(0.1, 2), 0.5, parameters=layer.parameters(), multi_precision=True)
    layer.weight.backward()
    optimizer.step()
    state, prefix = optimizer.state_dict(), "linear_0.w_0_fp32_master_0"
    assert state.pop("LR_Scheduler") == {"last_epoch": 0, "last_lr": 0.1}
    assert list(state.pop("master_weights")) == ["linear_0.w_0"]
    assert {key: x.shape for key, x in state.items()} == {
        f"{prefix}_moment1_0": [2, 3],
        f"{prefix}_moment2_0": [2, 3],
        f"{prefix}_beta1_pow_acc_0": [1],
        f"{prefix}_beta2_pow_acc_0": [1],
    }
    assert state[f"{prefix}_beta1_pow_acc_0"].tolist() == [0.25]


@pytest.mark.parametrize(
    ("key", "value", "error"),
    [
        ("linear_2.b_0_moment2_0", ng.zeros([3]), ValueError),
        ("linear_2.b_0_moment2_0", "zeros", TypeError),
        ("linear_2.b_0_moment2_0", None, ValueError),
        ("linear_2.b_0_velocity_0", ng.zeros([2]), ValueError),
        ("LR_Scheduler", None, ValueError),
    ],
)
def test_a_bad_state_names_its_key_and_changes_nothing(key, value, error):
    with unique_name.guard():
        model, optimizer = build()
    train(model, optimizer, 1)
    state = {k: v for k, v in (optimizer.state_dict() | {key: value}).items() if v is not None}
    train(model, optimizer, 2)
    untouched = copy.deepcopy((model, optimizer))
    with pytest.raises(error, match=f"set_state_dict: .*{key}"):
        optimizer.set_state_dict(state)
    assert train(model, optimizer, 2) == train(*untouched, 2)


def test_the_state_of_another_model_is_refused():
    model, optimizer = build()
    train(model, optimizer, 1)
    with pytest.raises(ValueError, match="names no parameter"):
        Adam(parameters=nn.Linear(2, 2).parameters()).set_state_dict(optimizer.state_dict())


def made_in(order, kind, bias):
    """An optimizer for layers that were made in this order."""
    layers = {at: nn.Linear(1, 1, bias_attr=bias) for at in order}
    return kind(0.1, parameters=[x for at in sorted(layers) for x in layers[at].parameters()])


def stepped(optimizer):
    for at, param in enumerate(optimizer._parameter_list):
        param.grad = ng.full(param.shape, at + 1.0)
    optimizer.step()
    return optimizer.state_dict()


def values(optimizer):
    return [x.tolist() for x in optimizer.state_dict().values()]


@pytest.mark.parametrize("kind", [Adam, ng.optimizer.Momentum, ng.optimizer.Adadelta])
@pytest.mark.parametrize("bias", [None, False])
@pytest.mark.parametrize("orders", [([1, 2, 0], [0, 1, 2]), ([0, 1, 2], [2, 0, 1])])
def test_state_follows_the_order_of_the_parameters(kind, bias, orders):
    first, second = (made_in(order, kind, bias) for order in orders)
    for safetensors in False, True:
        file = io.BytesIO()
        ng.save(stepped(first), file, safetensors=safetensors)
        second.set_state_dict(ng.load(io.BytesIO(file.getvalue())))
        assert values(second) == values(first)


@pytest.mark.parametrize("bias", [None, False])
def test_sorted_keys_are_matched_in_the_order_of_making(bias):
    with unique_name.guard():
        first, second = (made_in(range(12), Adam, bias) for _ in range(2))
    second.set_state_dict(dict(sorted(stepped(first).items())))
    assert values(second) == values(first)


def test_nadams_momentum_goes_on_rising():
    """Under a gradient that flips its sign at each step, the step's size shows the momentum."""

    def build():
        weight = nn.Parameter(ng.zeros([1]))
        return weight, ng.optimizer.NAdam(1.0, parameters=[weight])

    (weight, optimizer), grads = build(), [ng.ones([1]), -ng.ones([1])]
    for step in range(6000):
        if step == 4000:
            state, (weight, optimizer) = optimizer.state_dict(), build()
            optimizer.set_state_dict(state)
        weight.grad, before = grads[step % 2], weight.item()
        optimizer.step()
    momentum = 0.9 * (1 - 0.5 * 0.96 ** (6000 * 0.004))
    due = momentum * 0.1 / 1.9 + 1 - momentum
    np.testing.assert_allclose(weight.item() - before, due, rtol=1e-3)


@pytest.mark.parametrize("rest", [(), (0.1,)])
def test_parameters_in_the_place_of_the_learning_rate(rest):
    layer = nn.Linear(1, 1)
    for given in layer.parameters(), iter(layer.parameters()), layer:
        with pytest.raises(TypeError, match=r"Adam: .*learning_rate.*parameters=model"):
            Adam(given, *rest)
    with pytest.raises(TypeError, match="parameters=model"):
        Adam(0.1, layer.parameters())
