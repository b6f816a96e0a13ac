"""State dicts, pickles and copies of optimizers."""

import copy
import pickle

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
