"""``elementwise``. Checks of tracing alone run on the NumPy back end, which compiles nothing."""

import functools
import itertools
import math
import pickle
import types

import numpy as np
import pytest
from scipy.special import expit

import numbagrad as ng
import numbagrad.nn.functional as F
from numbagrad.extension import fusing
from tests.ops.case import each
from tests.ops.inputs import values
from tests.ops.table import CASES
from tests.ops.trial import Trial

traced_only = pytest.mark.parametrize("device", ["npu"], indirect=True)
X = values(3, 4)


@ng.elementwise
def swiglu(x, y, scale=1.0):
    """A gated unit."""
    return x * ng.sigmoid(x) * y * scale


SWIGLU = each(swiglu, lambda x, y, scale: x * expit(x) * y * scale, X, values(4), 1.5)


def leaf(data):
    return ng.to_tensor(data, "float64", stop_gradient=False)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_values_and_gradients(device, dtype):
    trial = Trial(SWIGLU, SWIGLU.calls[0], dtype)
    trial.check_value()
    trial.check_gradient()
    if (device, dtype) == ("cpu", "float64"):
        trial.check_second_gradient()


# They loop on values, or add along an axis of their own. The losses reduce unless told not to.
NOT_MAPS = {"gcd", "lcm", "gammainc", "gammaincc", "multigammaln", "masked_select"}


def is_pointwise(case):
    return case.elementwise and not case.in_place and case.name not in NOT_MAPS


@traced_only
@pytest.mark.parametrize("case", [*filter(is_pointwise, CASES)], ids=lambda case: case.id)
def test_every_pointwise_op_can_be_fused(case, device):
    dtype = case.usual_dtype
    calls = [call for call in case.calls if call.kwargs.get("reduction", "none") == "none"]
    for call in calls or [type(case.calls[0])(case.calls[0].args, {"reduction": "none"})]:
        trial = Trial(case, call, dtype)
        tensors = trial.tensors(track=True)

        def body(*symbols, call=call, tensors=tensors):
            typed = [x.astype(like.dtype) for x, like in zip(symbols, tensors, strict=True)]
            args, kwargs = call.filled(typed, dtype)
            return case.op(*args, **kwargs)

        found, due = (ng.utils.flatten(op(*tensors)) for op in (ng.elementwise(body), body))
        for a, b in zip(found, due, strict=True):
            np.testing.assert_allclose(a.numpy(), b.numpy(), 1e-5, 1e-6)
        if not due[0].stop_gradient:
            leaves = [tensors[at] for at in trial.tracked]
            grads = (ng.grad(y[0], leaves, allow_unused=True) for y in (found, due))
            for a, b in zip(*grads, strict=True):
                np.testing.assert_allclose(a.numpy(), 0 if b is None else b.numpy(), 1e-5, 1e-5)


def frozen_square(x):
    with ng.no_grad():
        return x * x


BODIES = {
    "operators": lambda x, y: abs(-x) ** y + 2**x + x**2 + x % y - x // y + 1 / (+y),
    "logic": lambda x, y: ng.where(((x > 0) & (y != 1)) | ~(x <= y) ^ (x == y), x, 2 * y),
    "methods": lambda x, y: x.exp().clip(0.5, y).maximum(x).lerp(y, 0.25),
    "functional": lambda x, y: F.gelu(x) + F.leaky_relu(x, 0.1) + F.leaky_relu(x, y),
    "layer": lambda x, y: ng.nn.Softplus()(x) * np.float32(2) * y,
    "numpy": lambda x, y: np.exp(x) * np.maximum(y, 1),
    "nested": lambda x, y: swiglu(swiglu(y, x), y, 3),
    "straight through": lambda x, y: x + (x.round() * y - x).detach() + y,
    "no_grad": lambda x, y: frozen_square(x) * x * y,
    "constants": lambda x, y: ng.full_like(x, 3) * x + ng.ones_like(y) * y * (x > 0),
}


@traced_only
@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_it_agrees_with_the_eager_ops_to_the_third_order(body, device):
    def derivatives(function):
        x, y = leaf([-1.3, 0.4, 2.2]), leaf([0.7, 1.9, 1.2])
        found = [function(x, y)]
        for _ in range(3):
            found.append(sum(ng.grad(found[-1] * x * y, [x, y], create_graph=True)))
        return [each.numpy() for each in found]

    np.testing.assert_allclose(derivatives(ng.elementwise(body)), derivatives(body), 1e-10)


@traced_only
def test_several_results(device):
    op = ng.elementwise(lambda x, y: (x * y, x > y, x.sin(), 2))
    x, y = leaf([1.0, 3.0]), leaf(2.0)
    product, above, _, two = op(x, y)
    assert (above.tolist(), two.tolist(), two.dtype) == ([False, True], [2, 2], ng.float64)
    product.sum().backward()
    assert (x.grad.tolist(), y.grad.item()) == ([2, 2], 4)
    assert ng.autograd.gradcheck(lambda x, y: op(x, y)[:3:2], [x, y], order=2)
    assert type(ng.elementwise(lambda x: (x,))(x)) is tuple


@traced_only
def test_kinds_of_argument(device):
    x = ng.to_tensor([1, 2])
    op = ng.elementwise(lambda mask, a, b=10: ng.where(mask, a, b))
    assert (op(x > 1, x).tolist(), op(x > 1, x).dtype) == ([10, 2], ng.float32)
    assert op(False, b=np.float32(0.5), a=x).tolist() == [0.5, 0.5]
    assert op(x > 1, np.ones(2)).dtype is ng.float64
    assert ng.elementwise(lambda *xs: sum(xs))(x, x, 1j).tolist() == [2 + 1j, 4 + 1j]
    assert swiglu(ng.zeros([0, 2]), x).shape == [0, 2]
    with pytest.raises(TypeError, match=r"swiglu: missing .* 'y'"):
        swiglu(x)
    with pytest.raises(TypeError, match="swiglu: expected a Tensor or a number, got str"):
        swiglu(x, "y")
    assert pickle.loads(pickle.dumps(swiglu)).__doc__ == "A gated unit."


@traced_only
def test_half_types_are_rounded_once(device):
    x = ng.to_tensor([300.0], "float16")
    assert ng.elementwise(lambda x: x * x / x)(x).tolist() == [300]


@traced_only
def test_numbers_and_shapes_change_without_a_new_trace(device):
    calls = []
    op = ng.elementwise(lambda x, a: calls.append(1) or x * a)
    op(ng.ones([2]), 2.0)
    traced = len(calls)
    assert op(ng.ones([1, 1]), 3.0).tolist() == [[3]]
    assert len(calls) == traced


SETTINGS = types.SimpleNamespace(gain=2.0)
GAIN = 2.0


def amplified(x):
    return x * GAIN


class Amplifier(ng.nn.Layer):
    shared = 1.0

    def __init__(self):
        super().__init__()
        self.gain, self.weight = 2.0, ng.empty([1])

    @property
    def whole_gain(self):
        return self.gain * self.shared

    def scaled(self, x):
        return x * self.whole_gain


class Hidden:
    """Only C code holds its state."""

    def __init__(self):
        self.values = itertools.repeat(2.0)

    def __call__(self, x):
        return x * next(self.values)


def readers(patch):
    """Functions that double, each with a change after which it triples."""
    table, array, layer, hidden = {"gain": [2.0]}, np.array([2.0]), Amplifier(), Hidden()
    inner, leaky = ng.elementwise(amplified), ng.nn.LeakyReLU(2.0)

    def new_gain():
        patch.setitem(globals(), "GAIN", 3.0)

    def new_item():
        table["gain"][0] = 3.0

    return {
        "global": (amplified, new_gain),
        "helper": (lambda x: sum(amplified(x) for _ in range(1)), new_gain),
        "nested op": (lambda x: inner(x), new_gain),
        "partial": (functools.partial(amplified), new_gain),
        "attribute": (lambda x: x * SETTINGS.gain, lambda: patch.setattr(SETTINGS, "gain", 3)),
        "item": (lambda x: x * table["gain"][0], new_item),
        "method of a dict": (lambda x: x * max(table.get("gain")), new_item),
        "appended": (lambda x: x * sum(table["gain"]), lambda: table["gain"].append(1)),
        "array": (lambda x: x * array.sum(), lambda: array.fill(3)),
        "property": (layer.scaled, lambda: setattr(layer, "gain", 3.0)),
        "class": (layer.scaled, lambda: patch.setattr(Amplifier, "shared", 1.5)),
        "setting": (leaky, lambda: setattr(leaky, "negative_slope", 3.0)),
        "hook": (leaky, lambda: leaky.register_forward_post_hook(lambda _, x, y: y * 1.5)),
        "hidden": (hidden, lambda: setattr(hidden, "values", itertools.repeat(3.0))),
    }


@pytest.fixture
def traces(monkeypatch):
    calls, trace = [], fusing.trace
    monkeypatch.setattr(fusing, "trace", lambda *args: calls.append(1) or trace(*args))
    return calls


@traced_only
@pytest.mark.parametrize("way", readers(None))
def test_a_change_to_what_it_reads_is_seen(way, device, monkeypatch, traces):
    body, change = readers(monkeypatch)[way]
    op, x = ng.elementwise(body), leaf([-1.0])
    before = op(x)
    traces.clear()
    assert op(x).item() == -2
    assert bool(traces) == (way == "hidden")
    change()
    after = op(x)
    assert [after.item(), ng.grad(after, x)[0].item(), ng.grad(before, x)[0].item()] == [-3, 3, 2]


@traced_only
def test_a_layers_mode_is_seen(device, traces):
    class Gate(ng.nn.Layer):
        def forward(self, x):
            return x * 2 if self.training else x

    gate, dropout, x = Gate(), ng.nn.Dropout(), ng.ones([1])
    dropout.eval()
    op = ng.elementwise(ng.nn.Sequential(gate, dropout))
    assert (op(x).item(), op(x).item(), len(traces)) == (2, 2, 1)
    gate.eval()
    assert op(x).item() == 1
    dropout.train()
    with pytest.raises(TypeError, match="pointwise"):
        op(x)


@traced_only
def test_a_number_that_keeps_changing_needs_two_kernels(device, monkeypatch):
    formulas, plan = [], fusing.Map
    monkeypatch.setattr(fusing, "Map", lambda *args: formulas.append(args[1]) or plan(*args))
    op, x = ng.elementwise(lambda x: x / temperature + 1), ng.ones([1], "float64")
    for temperature in (1.0, 0.9, 0.8, 0.9, 0.7):
        assert op(x).item() == 1 / temperature + 1
    assert len(formulas) == 2


ON_INTEGERS = {
    "equal": lambda x, a, b: ng.where(a == b, x, 0 * x),
    "difference": lambda x, a, b: x * (a - b),
    "remainder": lambda x, a, b: x * (a % 4 + (a + 1) // 2 - b // 2),
    "order": lambda x, a, b: x * (a.maximum(b) > ng.where(x > 0, b, 0)),
    "literal": lambda x, a, b: x * (a == 2**60 + 1) + x * (abs(-a) != 2**24),
    "cast": lambda x, a, b: x * (a.astype("int64") & 1),
}


@traced_only
@pytest.mark.parametrize("body", ON_INTEGERS.values(), ids=ON_INTEGERS)
@pytest.mark.parametrize(("dtype", "large"), [("int32", 2**24), ("int64", 2**60)])
def test_large_integers_are_told_apart(body, dtype, large, device):
    x, a = ng.to_tensor([3.0, 5.0], stop_gradient=False), ng.to_tensor([large + 1, large], dtype)
    for b in ng.full([2], large, dtype), large:
        found, due = (op(x, a, b) for op in (ng.elementwise(body), body))
        assert found.tolist() == due.tolist()
        assert ng.grad(found, x)[0].tolist() == ng.grad(due, x)[0].tolist()


def test_integers_beyond_int64_or_over_zero_are_still_floats():
    op = ng.elementwise(lambda a, b: (a * a - b, a // b))
    product, quotient = op(ng.to_tensor([2**40, 2**24 + 1]), ng.to_tensor([0, 2**48 + 2**25]))
    assert (product.tolist(), quotient.tolist()) == ([2.0**80, 1], [math.inf, 0])


@traced_only
def test_autocast_does_not_reach_inside(device):
    with ng.amp.auto_cast(level="O1", custom_white_list=["multiply"]):
        y = ng.elementwise(lambda x: x * x)(ng.to_tensor([300.0]))
    assert y.tolist() == [90000]


@traced_only
def test_autocast_does_not_take_it_for_the_op_of_the_same_name(device):
    def linear(x):
        return x * x

    with ng.amp.auto_cast():
        assert ng.elementwise(linear)(ng.to_tensor([300.0])).tolist() == [90000]


@traced_only
def test_an_optional_operand_and_a_layer(device):
    x = ng.to_tensor([-3.0, 2.0])
    shifted = ng.elementwise(lambda x, bias=None: x if bias is None else x + bias)
    assert shifted(x).tolist() == shifted(x, None).tolist() == [-3, 2]
    assert shifted(x, bias=x).tolist() == [-6, 4]
    assert ng.elementwise(ng.nn.Hardtanh(-2, 1))(x).tolist() == [-2, 1]


class Doubled(ng.autograd.PyLayer):
    forward = staticmethod(lambda ctx, x: 2 * x)


def closes_over_a_symbol(x):
    return ng.elementwise(lambda y: y * x)(x + 1)


VECTOR, NUMBER, COUNTER = ng.ones([3]), ng.ones([]), itertools.count()
MISTAKES = {
    "use numbagrad.where": [
        lambda x: x if x > 0 else -x,
        lambda x: max(x, 0),
        lambda x: 0 < x < 1,
        lambda x: math.exp(x),
        lambda x: np.cbrt(x),
        lambda x: x.numpy(),
    ],
    "not one of its arguments": [
        lambda x: x * VECTOR,
        lambda x: NUMBER * x,
        lambda x: x * float(NUMBER),
        lambda x: x if NUMBER else -x,
        lambda x: x * VECTOR.tolist()[0],
        lambda x: x * np.ones(3),
        lambda x: ng.lerp(x, x, VECTOR),
        lambda x: VECTOR,
        closes_over_a_symbol,
    ],
    "only pointwise": [
        lambda x: x - x.mean(),
        lambda x: F.softmax(x),
        lambda x: x.cumsum(),
        lambda x: x.flip(0) if x.ndim else x,
        lambda x: x.flatten(),
        lambda x: x[..., None],
        lambda x: x.unsqueeze(0).swapaxes(0, -1),
        lambda x: F.dropout(x),
        lambda x: ng.rand_like(x),
        lambda x: ng.empty_like(x),
    ],
    "in place": [lambda x: (x + 1).exp_(), lambda x: x.detach().zero_()],
    "do the same at each call": [lambda x: x / int(x.size), lambda x: x * next(COUNTER)],
    "PyLayer": [Doubled.apply],
    "a result must be": [lambda x: None],
}


@pytest.mark.parametrize(
    ("says", "body"), [(says, body) for says, bodies in MISTAKES.items() for body in bodies]
)
def test_mistakes(says, body):
    with pytest.raises(TypeError, match=f"^(elementwise|apply|closes_over_a_symbol): .*{says}"):
        ng.elementwise(body)(VECTOR)
    assert (VECTOR + 1).tolist() == [2, 2, 2]


def test_a_second_process_compiles_nothing(run_python):
    code = """
        import sys, numbagrad as ng
        x = ng.to_tensor([2.0], stop_gradient=False)
        ng.elementwise(lambda x: x * x * 1.25)(x).backward()
        print(x.grad.item(), "numba" in sys.modules)
    """
    run_python(code)
    assert run_python(code) == "5.0 False"
