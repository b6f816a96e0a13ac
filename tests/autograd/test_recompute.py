"""``recompute`` gives the gradients and the state that a plain call does, or raises."""

import random
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import numbagrad as ng
import numbagrad.nn.functional as F
from numbagrad import nn
from numbagrad.autograd import recompute
from numbagrad.core.fingerprint import fingerprint
from tests.autograd.support import Memory, check, const, ids, leaf, no_cycle_collector


def directly(function, *args, **kwargs):
    return function(*args, **kwargs)


@pytest.mark.parametrize("nested", [False, True])
def test_recompute_gives_the_same_bits_draws_and_hook_calls(device, nested):
    def outcome(wrap):
        ng.seed(1)
        x, weight, calls = leaf([0.1, 0.2, 0.3]), leaf([0.7, 1.1, 1.3]), []
        weight.register_hook(lambda grad: calls.append("weight"))

        def noisy(v):
            y = (v * weight * ng.rand([3])).multiply_(v)
            y.register_hook(lambda grad: calls.append("inside"))
            return y

        def block(v):
            return (wrap if nested else directly)(noisy, v * v) * ng.rand([3])

        loss = wrap(block, wrap(block, x)) * weight
        ng.rand([3])
        loss.backward(retain_graph=True)
        loss.backward()
        return x.grad.tolist(), weight.grad.tolist(), calls, ng.rand([3]).tolist()

    assert outcome(recompute) == outcome(directly)


def test_recompute_draws_afresh_if_asked():
    x = leaf([1])
    y = recompute(lambda v: v * ng.rand([1]), x, preserve_rng_state=False)
    y.backward()
    assert x.grad.item() != y.item()


def test_recompute_keeps_no_activations_and_runs_once_more():
    x, calls = leaf(np.ones(256)), []

    def block(v):
        calls.append("run")
        for _ in range(10):
            v = v * v
        return v.sum()

    with no_cycle_collector(), Memory(1024).watching() as memory:
        loss = recompute(block, x)
        assert not memory.alive
        loss.backward()
        assert len(memory.alive) == 1  # the gradient
    assert calls == ["run", "run"]
    check(x.grad, np.full(256, 1024))


@pytest.mark.parametrize("make", [leaf, const, lambda values: leaf(values) * 1.0])
@pytest.mark.parametrize(
    "use",
    [
        lambda x, other: recompute(lambda a, b: (a + b * 1.0).exp(), x, other),
        lambda x, other: recompute(lambda a: (a + other).exp(), x),
        lambda x, other: recompute(lambda a: recompute(lambda b: b + other, a).exp(), x),
    ],
    ids=["argument", "closure", "nested"],
)
def test_recompute_notices_that_what_it_read_was_changed(make, use):
    other = make([1])
    y = use(leaf([1]), other)
    other.set_value([5.0])
    with pytest.raises(RuntimeError, match="recompute saved"):
        y.backward()


def test_the_result_of_recompute_may_be_built_and_changed_in_place():
    def block(v):
        y = ng.zeros([2])
        y[0], y[1] = v * v, v
        return y

    x = leaf(3)
    recompute(block, x).scale_(2.0).backward()
    check(x.grad, 14)


def test_recompute_notices_other_ops():
    ops = [ng.exp, ng.sin]
    y = recompute(lambda v: ops.pop()(v), leaf([1]))
    with pytest.raises(RuntimeError, match="other ops"):
        y.backward()


def assert_as_without(outcome):
    found = []
    for wrap in recompute, directly:
        for seed in ng.seed, np.random.seed, random.seed:
            seed(3)
        found.append(outcome(wrap))
    assert found[0] == found[1]


@pytest.fixture(autouse=True)
def host_generators_are_left_as_they_were():
    generator, state = np.random.get_bit_generator(), random.getstate()
    np.random.set_bit_generator(np.random.MT19937())
    yield
    np.random.set_bit_generator(generator)
    random.setstate(state)


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.random,
        lambda: random,
        lambda: np.random.default_rng(1),
        lambda: np.random.RandomState(1),
        lambda: random.Random(1),
    ],
)
def test_the_hosts_generators_are_replayed_and_then_go_on(make):
    def outcome(wrap):
        x, source = leaf([1]), make()

        def noisy(v, options):
            return v * const([options["source"].random()])

        y = wrap(noisy, wrap(noisy, x, {"source": source}), options={"source": source})
        source.random()
        y.backward()
        return x.grad.item(), source.random()

    assert_as_without(outcome)


def test_another_threads_draws_do_not_disturb_the_replay():
    def noisy(v):
        first = ng.rand([1])
        other = threading.Thread(target=ng.rand, args=[[1]])
        other.start()
        other.join()
        return v * first * ng.rand([1])

    x = leaf([1])
    y = recompute(noisy, x)
    y.backward()
    check(x.grad, y.numpy(), rtol=1e-6)


def test_arguments_are_taken_as_they_were():
    def scaled(v, factors, *, options):
        factors.append(2.0)
        return v * const(factors).sum() * const(options["masks"][0]) * options["shared"]

    x, factors, mask, shared = leaf([1, 1]), [3.0], np.array([1, 0]), np.ones(2, "float32")
    options = {"masks": [mask], "shared": ng.from_numpy(shared)}
    y = recompute(scaled, x, factors, options=options)
    factors[0], mask[:], shared[:], options["masks"] = 9.0, 1, 7, None
    y.backward()
    check(x.grad, [5, 0])
    assert factors == [9, 2]


@pytest.mark.parametrize(
    "read",
    [
        lambda held: held.tensor * 1.0,  # by an op that is not recorded
        lambda held: const(held.array),
        lambda held: ng.from_numpy(held.array),
        lambda held: const([held.number]),
        lambda held: const([held.generator.random()]),
    ],
)
def test_any_other_change_that_reaches_a_gradient_raises(device, read):
    held = SimpleNamespace(tensor=const([1, 0]), array=np.float32([1, 0]), number=1.0)
    held.generator, x = np.random.default_rng(0), leaf([1, 1])
    y = recompute(lambda v: v * read(held), x)
    held.tensor.set_value([0.0, 1.0])
    held.array[:], held.number = [0, 1], 2.0
    with pytest.raises(RuntimeError, match="that multiply needs had other values"):
        y.backward()
    assert x.grad is None


def test_a_loop_variable_that_was_bound_late_raises():
    y = leaf([1])
    for factor in 2.0, 3.0:
        y = recompute(lambda v: (v * factor).exp(), y * 0.1)  # noqa: B023
    with pytest.raises(RuntimeError, match="other values"):
        y.backward()


@pytest.mark.parametrize(
    "update",
    [
        lambda state: state.add_(const([1, 2])),
        lambda state: state.scale_(3.0),
        lambda state: state.set_value(state * 2.0),
        lambda state: state[1:].add_(state[:1]),
        lambda state: state.__setitem__(ids([0]), state[1:] * 5.0),
        lambda state: (state[:1].scale_(2.0), state.scale_(2.0), state[:1].scale_(2.0)),
    ],
)
@pytest.mark.parametrize("nested", [False, True])
def test_a_buffer_is_updated_once_and_read_as_it_was(update, nested):
    def outcome(wrap):
        x, state = leaf([0.5, 0.25]), const([1, 2])

        def step(v):
            v = v * state.clone()
            update(state)
            return v * state.clone()

        def block(v):
            return (wrap if nested else directly)(step, v * v) * state.clone()

        loss = wrap(block, wrap(block, x))
        loss.backward(retain_graph=True)
        loss.backward()
        return x.grad.tolist(), state.tolist(), state.inplace_version

    assert_as_without(outcome)


def test_a_cache_that_only_the_first_call_fills_is_not_emptied():
    cache = {}

    def masked(v):
        if not cache:
            cache["mask"] = ng.zeros([2])
            cache["mask"][0] = 3
        return v * cache["mask"]

    x = leaf([1, 1])
    recompute(masked, x).backward()
    check(x.grad, [3, 0])
    check(cache["mask"], [3, 0])


def test_a_recorded_write_to_a_tensor_from_outside_is_not_repeated():
    y = leaf([1]) * 1.0
    z = recompute(lambda v: v.scale_(2.0).exp(), y)
    with pytest.raises(RuntimeError, match="writes in place"):
        z.backward()
    check(y, [2])


def trained_twice(make, shape=(3, 4), between=lambda layer: None):
    """The outcome of two calls of a layer before one backward pass."""

    def outcome(wrap):
        layer, x = make(), leaf(np.random.rand(*shape))
        loss = sum((wrap(layer, v) * ng.rand(shape)).sum() for v in (x, x * x))
        between(layer)
        loss.backward()
        grads = [each.grad for each in (x, *layer.parameters()) if not each.stop_gradient]
        state = layer.state_dict().values()
        return [each.tolist() for each in (*grads, *state)], layer.extra_repr(), layer.training

    return outcome


def test_running_statistics_move_once_for_each_call():
    assert_as_without(trained_twice(lambda: nn.BatchNorm1D(4)))


def test_a_layer_runs_again_in_the_mode_that_it_had():
    def make():
        return nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.5), nn.BatchNorm1D(4))

    assert_as_without(trained_twice(make, between=nn.Layer.eval))


def test_attributes_that_a_layer_replaces_are_replaced_once():
    class Counting(nn.Layer):
        def __init__(self):
            super().__init__()
            self.calls, self.source = 0, np.random.default_rng(0)
            self.register_buffer("average", ng.ones([4]))

        def forward(self, x):
            self.calls += 1
            self.average = (self.average + x.detach().mean(0)) / 2
            return (x * self.average * self.calls * self.source.random()).sin()

        def extra_repr(self):
            return f"{self.calls} calls"

    assert_as_without(trained_twice(Counting))


def test_a_spectral_norm_takes_one_step_for_each_call():
    assert_as_without(trained_twice(lambda: nn.utils.spectral_norm(nn.Linear(4, 4))))


def test_rows_are_shortened_once():
    def outcome(wrap):
        table = leaf([[3, 4], [6, 8]])
        wrap(lambda: F.embedding(ids([1]), table, max_norm=1.0).exp()).backward()
        return table.tolist(), table.grad.tolist(), table.inplace_version

    assert_as_without(outcome)


def test_a_fingerprint_sees_every_bit_and_its_position(device):
    values = np.arange(1, 11, dtype="float32")
    variants = [values, -values, values[::-1], np.roll(values, 2), values * 0, values * -0.0]
    for at in range(10):
        variants.append(values.copy())
        variants[-1].view("int32")[at] ^= 1
    for cut in (lambda x: x), (lambda x: x.reshape([2, 5]).T):
        assert len({fingerprint(cut(const(each))).item() for each in variants}) == len(variants)
    assert fingerprint(const(values)[1:4]).item() == fingerprint(const(values[1:4])).item()
    assert fingerprint(const(values)[1:4]).item() != fingerprint(const([2, 4, 3])).item()
