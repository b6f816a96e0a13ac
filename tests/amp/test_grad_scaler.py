import numpy as np
import pytest

import numbagrad as ng
from numbagrad.amp import GradScaler

INF = np.inf


class Model:
    """Weights that start at 0, under plain descent at rate 1."""

    def __init__(self, *shapes, dtype="float32"):
        self.weights = [ng.nn.Parameter(ng.zeros(shape, dtype)) for shape in shapes or [[]]]
        self.optimizer = ng.optimizer.SGD(1.0, self.weights)

    def backward(self, scaler, slope):
        self.optimizer.clear_grad(set_to_zero=False)
        scaler.scale(self.weights[0] * slope).backward()

    def train(self, scaler, *slopes):
        """The weight and the scale after each step."""
        history = []
        for slope in slopes:
            self.backward(scaler, slope)
            scaler.step(self.optimizer)
            scaler.update()
            history.append((self.weights[0].item(), scale_of(scaler)))
        return history


def scale_of(scaler):
    return scaler.scale(ng.ones([])).item()


def test_an_overflow_skips_the_step_and_lowers_the_scale(device):
    scaler = GradScaler(init_loss_scaling=8, incr_every_n_steps=2)
    assert Model().train(scaler, 1, INF, 1, 1) == [(-1, 8), (-1, 4), (-2, 4), (-3, 8)]


def test_only_bad_steps_in_a_row_count():
    scaler = GradScaler(init_loss_scaling=8, decr_ratio=0.25, decr_every_n_nan_or_inf=2)
    history = Model().train(scaler, INF, 1, np.nan, -INF, INF)
    assert [scale for _, scale in history] == [8, 8, 8, 2, 2]


@pytest.mark.parametrize(("scale", "slope"), [(2.0**127, 0), (2.0**-148, INF)])
def test_the_scale_stays_within_float32(scale, slope):
    scaler = GradScaler(init_loss_scaling=scale, incr_every_n_steps=1)
    assert Model().train(scaler, slope, slope)[-1] == (0, scale)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64", "complex64"])
def test_unscaling_is_in_place_and_happens_once(dtype):
    model, scaler = Model(dtype=dtype), GradScaler(init_loss_scaling=8)
    model.backward(scaler, 3)
    grad = model.weights[0].grad
    assert grad.item() == 24
    scaler.unscale_(model.optimizer)
    scaler.step(model.optimizer)
    assert (grad.item(), model.weights[0].item()) == (3, -3)


@pytest.mark.parametrize("culprit", range(3))
def test_one_bad_element_in_any_gradient_skips_the_whole_step(device, culprit):
    model = Model([3], [40, 5], [7], [0], [2])
    for position, weight in enumerate(model.weights[:-1]):
        grad = np.ones(weight.shape, "float32")
        grad.flat[-1:] = np.nan if position == culprit else 1
        weight.grad = ng.to_tensor(grad)
    GradScaler().step(model.optimizer)
    assert not any(weight.numpy().any() for weight in model.weights)


def test_an_overflow_in_the_unscaling_itself_is_noticed():
    model = Model(dtype="float16")
    model.weights[0].grad = ng.to_tensor(60000.0, "float16")
    GradScaler(init_loss_scaling=0.5).step(model.optimizer)
    assert model.weights[0].item() == 0


def test_a_half_precision_loss_is_scaled_in_float32():
    scaled = GradScaler().scale(ng.to_tensor(2.0, "float16"))
    assert (scaled.dtype, scaled.shape, scaled.item()) == (ng.float32, [], 2**17)


def test_optimizers_skip_separately_and_any_lowers_the_scale():
    bad, good, scaler = Model(), Model(), GradScaler(init_loss_scaling=8)
    for model, slope in [(bad, INF), (good, 1)]:
        model.backward(scaler, slope)
        scaler.unscale_(model.optimizer)
    scaler.step(bad.optimizer)
    scaler.step(good.optimizer)
    scaler.update()
    assert (bad.weights[0].item(), good.weights[0].item(), scale_of(scaler)) == (0, -1, 4)


@pytest.mark.parametrize(
    ("first", "second"), [("step", "step"), ("step", "unscale_"), ("unscale_", "unscale_")]
)
def test_gradients_cannot_be_unscaled_twice(first, second):
    optimizer, scaler = Model().optimizer, GradScaler()
    getattr(scaler, first)(optimizer)
    with pytest.raises(RuntimeError, match=rf"{first}\(\) has already been called"):
        getattr(scaler, second)(optimizer)


def test_a_fixed_scale_needs_no_update():
    model, scaler = Model(), GradScaler(init_loss_scaling=8, use_dynamic_loss_scaling=False)
    for slope in (1, INF, 1):
        model.backward(scaler, slope)
        scaler.step(model.optimizer)
    scaler.update()
    assert (model.weights[0].item(), scale_of(scaler)) == (-2, 8)


def test_minimize_steps_and_updates():
    model, scaler = Model(), GradScaler(init_loss_scaling=8, incr_every_n_steps=1)
    scaled = scaler.scale(model.weights[0] * 3)
    scaled.backward()
    _, [(weight, grad)] = scaler.minimize(model.optimizer, scaled)
    assert (weight.item(), grad.item(), scale_of(scaler)) == (-3, 3, 16)


def test_a_disabled_scaler_changes_nothing():
    scaler = GradScaler(enable=False)
    assert Model().train(scaler, 1, INF) == [(-1, 1), (-INF, 1)]
    assert (scaler.is_enable(), scaler.is_use_dynamic_loss_scaling()) == (False, False)
    assert scaler.state_dict() == {}


def test_a_loaded_scaler_goes_on_in_the_same_way():
    first, second = GradScaler(True, 10.1, 1.7, 0.3, 3, 2), GradScaler()
    Model().train(first, 1, 1, 1, 1, 1)
    second.load_state_dict(first.state_dict())
    assert Model().train(second, 1, INF, INF, 1) == Model().train(first, 1, INF, INF, 1)


def test_an_incomplete_state_is_refused():
    with pytest.raises(RuntimeError, match="empty"):
        GradScaler().load_state_dict({})
    with pytest.raises(ValueError, match="lacks incr_ratio"):
        GradScaler().load_state_dict({"scale": 1.0})


@pytest.mark.parametrize(
    ("setting", "good", "bad"),
    [
        ("init_loss_scaling", 4.0, 0),
        ("init_loss_scaling", 0.5, INF),
        ("incr_ratio", 3.0, 1),
        ("decr_ratio", 0.25, 1),
        ("incr_every_n_steps", 7, 0),
        ("decr_every_n_nan_or_inf", 2, 0),
    ],
)
def test_settings_are_checked_when_given_and_when_set(setting, good, bad):
    scaler = GradScaler()
    get, set_ = getattr(scaler, f"get_{setting}"), getattr(scaler, f"set_{setting}")
    set_(good)
    with pytest.raises(ValueError, match=r"GradScaler: .* must be"):
        set_(bad)
    with pytest.raises(ValueError, match=r"GradScaler: .* must be"):
        GradScaler(**{setting: bad})
    assert get() == good
