import inspect
import math
import threading

import numpy as np
import pytest

import numbagrad as ng
import numbagrad.nn.functional as F
from bench import models, training
from bench.with_paddle_api import PaddleApi
from numbagrad import nn
from numbagrad.autograd import PyLayer, detect_anomaly, is_anomaly_enabled, set_detect_anomaly
from numbagrad.dispatch import interceptors

LARGE = 3e38


@pytest.fixture
def detecting():
    with detect_anomaly():
        yield
    assert not interceptors.in_use


def leaf(*values):
    return ng.to_tensor(values, stop_gradient=False)


def alarm(pattern):
    return pytest.raises(RuntimeError, match=f"(?s)^anomaly: {pattern}")


def this_line():
    return inspect.currentframe().f_back.f_lineno


def test_forward_names_the_op_the_line_and_the_element(device, detecting):
    x = ng.to_tensor([[1.0, 2.0], [0.0, 3.0]])
    with alarm(
        rf"divide gave inf \(1 of 4 elements, first at \[1, 0\]; float32 \[2, 2\] on {device}"
    ) as caught:
        1 / x
    line = caught.tb.tb_lineno
    assert f'File "{__file__}", line {line}' in str(caught.value)


def test_backward_names_the_line_that_recorded_the_op(device, detecting):
    x = leaf(0.0, 4.0)
    x.name = "gain"
    y, line = x.sqrt(), this_line()
    with alarm(f"the gradient of sqrt gave inf.*of 'gain'.*line {line}, in test_backward"):
        y.sum().backward()
    assert x.grad is None


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("var", lambda x: x.var()),
        ("exp_", lambda x: x.exp_()),
        ("multiply_", lambda x: x.multiply_(x)),
        ("linear", lambda x: nn.Linear(2, 2, nn.initializer.Constant(9.0))(x)),
        ("astype", lambda x: x.astype("float16")),
        ("setitem", lambda x: ng.zeros([2], "float16").__setitem__(slice(None), x)),
        ("softmax", lambda x: F.softmax(ng.full([2], -math.inf))),
        ("add", lambda x: ng.to_tensor([math.nan, 0.0]) + x),
    ],
)
def test_an_op_is_named_as_it_was_called(name, call, detecting):
    with alarm(f"{name} gave"):
        call(ng.to_tensor([LARGE, 1.0]))


def test_a_built_in_layer_is_named(detecting):
    model = nn.Sequential(nn.ReLU(), nn.Linear(2, 2, nn.initializer.Constant(9.0)))
    with alarm(f"linear gave inf.*called by the layer {model[1].full_name()} at"):
        model(ng.to_tensor([LARGE, 1.0]))


def test_a_users_formula_is_one_op(detecting):
    @ng.elementwise
    def ratio(x, y):
        return ng.where(y > 0, x / y, x * x)

    assert ratio(leaf(2.0), leaf(0.0)).item() == 4
    with alarm("ratio gave inf"):
        ratio(leaf(LARGE), leaf(0.0))


@pytest.mark.parametrize("dtype", ["bfloat16", "float64", "complex64"])
def test_other_dtypes_and_no_axes(dtype, detecting):
    one = ng.ones([], dtype)
    assert (one / one).astype("float32").item() == 1
    with alarm("divide gave"):
        one / ng.zeros([], dtype)


def test_a_composite_is_blamed_for_the_gradient_of_its_parts(detecting):
    x = leaf(1.0, 1.0)
    y = F.linear(x.reshape([1, 1, 2]), ng.full([2, 2], LARGE) * ng.to_tensor([[1.0], [-1.0]]))
    with alarm("the gradient of linear gave inf.*the result of reshape"):
        y.sum().backward()


def test_second_derivatives_lead_back_to_the_forward_line(detecting):
    x = leaf(1e-30)
    y, line = x.log(), this_line()
    (slope,) = ng.grad(y, x, create_graph=True)
    with alarm(f"the gradient of log_grad gave.*line {line},"):
        slope.backward()


def test_sums_of_gradients_are_checked(detecting):
    large, x = ng.to_tensor([LARGE]), leaf(0.0)
    with alarm("adding up the gradients of a leaf gave inf"):
        ng.grad((x * large + x * large).sum(), x)
    with alarm("summing or casting the gradient of a leaf gave inf"):
        (x * ng.concat([large, large])).sum().backward()
    (x * large).backward()
    with alarm("adding up the gradients of a leaf gave inf"):
        (x * large).backward()


def test_a_hook_is_checked_by_its_result(detecting):
    y = leaf(1.0) * 2
    y.register_hook(lambda grad: ng.where(grad > 0, grad, grad / 0))
    y.backward(retain_graph=True)
    y.register_hook(lambda grad: grad / 0)
    with alarm("a hook on the result of multiply gave inf"):
        y.backward()


def test_a_py_layer_is_one_op(detecting):
    class Root(PyLayer):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return ng.where(x > -5, x.sqrt(), ng.zeros_like(x))

        @staticmethod
        def backward(ctx, grad):
            return grad / ctx.saved_tensor()[0]

    y, line = Root.apply(leaf(0.0, -9.0)), this_line()
    with alarm(f"the gradient of Root gave inf.*line {line},"):
        y.sum().backward()
    with alarm("Root gave nan"):
        Root.apply(leaf(-1.0))


def test_a_sparse_gradient_is_checked_and_stays_sparse(detecting):
    table = nn.Embedding(5, 2, sparse=True)
    table.weight.set_value(np.zeros((5, 2), "float32"))
    (table(ng.to_tensor([1])) * LARGE).sum().backward()
    assert table.weight.grad.is_selected_rows()
    assert table.weight.grad._dense is None
    with alarm(f"adding up the gradients of '{table.weight.name}' gave inf"):
        (table(ng.to_tensor([1])) * LARGE).sum().backward()


def test_an_optimizer_step_is_checked(device, detecting):
    x = leaf(1.0)
    x.name, x.grad = "w", ng.to_tensor([math.nan])
    with alarm("SGD.step was given nan.*gradient of 'w'"):
        ng.optimizer.SGD(parameters=[x]).step()
    assert x.item() == 1
    x.grad = ng.to_tensor([LARGE])
    with alarm("SGD.step gave inf.*in 'w'"):
        ng.optimizer.SGD(10.0, [x]).step()


def test_an_optimizers_state_is_checked(detecting):
    x = leaf(1.0)
    x.grad = ng.to_tensor([1e30])
    with alarm("AdamW.step gave inf.*the state of"):
        ng.optimizer.AdamW(parameters=[x]).step()


def test_masks_raise_no_alarm(detecting):
    scores, hidden = ng.randn([3, 3]).requires_grad_(), ng.ones([3, 3]).triu(1) > 0
    written = scores * 1
    written[hidden] = -math.inf
    for masked in (
        scores + ng.full([3, 3], -math.inf).triu(1),
        scores.masked_fill(hidden, -math.inf) / 2,
        (scores * 1).masked_fill_(hidden, -math.inf),
        ng.where(hidden, -math.inf, scores),
        written,
    ):
        F.softmax(masked)[:, 0].sum().backward()
    assert np.isfinite(scores.grad.numpy()).all()


def test_a_nan_may_be_moved_about(detecting):
    cache = ng.empty([4, 2]).fill_(math.nan)  # as memory may be found
    cache[:2] = ng.Tensor([[1.0, 2.0], [3.0, 4.0]])
    assert cache[:2].sum().item() == 10
    assert ng.concat([cache, cache]).T.nan_to_num().sum().item() == 20


@pytest.mark.parametrize(
    "model",
    [models.ConvNet(4, 8, (8,)), models.Transformer(2, 9, 16, 2), models.Lstm(3, 5, 8, 8)],
    ids=str,
)
def test_training_raises_no_alarm_and_keeps_its_bits(model):
    def losses():
        ng.seed(1)
        library = PaddleApi(ng, "cpu", ng.get_num_threads())
        train = training.Trainer(library, model)
        return [train(*batch).item() for batch in training.batches(library, model, 3)]

    assert detect_anomaly()(losses)() == losses()


def test_overflow_is_left_to_a_grad_scaler_until_its_scale_is_one(detecting):
    x, scaler = leaf(0.0), ng.amp.GradScaler(init_loss_scaling=4.0)
    sgd = ng.optimizer.SGD(parameters=[x])
    for _ in range(2):
        scaler.scale(x.sqrt()).backward()
        scaler.unscale_(sgd)
        nn.utils.clip_grad_norm_([x], 1.0)
        scaler.step(sgd)
        scaler.update()
        sgd.clear_grad()
    with alarm("add gave nan"):
        x + math.nan
    with alarm("the gradient of sqrt gave inf"):
        scaler.scale(x.sqrt()).backward()


def test_a_graph_from_before_is_still_checked():
    y = leaf(0.0).sqrt()
    with detect_anomaly(), alarm("the gradient of sqrt.*recorded outside anomaly mode"):
        y.backward()


def test_a_block_is_for_its_thread_and_the_flag_for_all():
    def enabled_elsewhere():
        found = []
        thread = threading.Thread(target=lambda: found.append(is_anomaly_enabled()))
        thread.start()
        thread.join()
        return found[0]

    with set_detect_anomaly(True):
        assert (is_anomaly_enabled(), enabled_elsewhere()) == (True, False)
    set_detect_anomaly(True)
    try:
        assert enabled_elsewhere()
        with set_detect_anomaly(False):
            assert ng.zeros([]).log().item() == -math.inf
        with alarm("log gave inf"):
            ng.zeros([]).log()
    finally:
        ng.set_flags({"FLAGS_check_nan_inf": False})
    assert not interceptors.in_use
    with pytest.raises(TypeError, match="set_detect_anomaly: mode must be True or False"):
        set_detect_anomaly("on")


def test_the_switch_as_a_decorator_reaches_only_its_function():
    inside = set_detect_anomaly(True)(is_anomaly_enabled)
    assert (is_anomaly_enabled(), inside(), inside()) == (False, True, True)
    assert not interceptors.in_use


def test_the_environment_turns_it_on(run_python):
    code = """
        import numbagrad
        try:
            numbagrad.zeros([]).log()
        except RuntimeError as error:
            print(error)
    """
    assert 'File "<string>", line 4' in run_python(code, FLAGS_check_nan_inf="1")
