"""Which dtype each op runs in under ``auto_cast``, and training under it."""

import threading

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import amp, nn
from numbagrad.dispatch import interceptors
from numbagrad.distributed.fleet.utils import recompute
from numbagrad.nn import functional as F


def operands(dtype="bfloat16"):
    single = ng.to_tensor([[0.5, 1.0], [1.5, 2.0]])
    return single, single.astype(dtype)


CALLS = {
    "matmul": lambda single, half: single @ single,
    "keywords": lambda single, half: F.linear(x=single, weight=single, bias=single[0]),
    "conv": lambda single, half: F.conv1d(single[None], single[..., None], single[0]),
    "attention": lambda single, half: F.scaled_dot_product_attention(*[single[None, None]] * 3),
    "exp": lambda single, half: half.exp(),
    "power": lambda single, half: 2**half,
    "sum": lambda single, half: half.sum(),
    "loss": lambda single, half: F.l1_loss(half, half),
    "layer_norm": lambda single, half: F.layer_norm(half, 2, single[0]),
    "batch_norm": lambda single, half: F.batch_norm(half, single[0], single[1]),
    "embedding": lambda single, half: F.embedding(ng.to_tensor([0]), half),
    "relu": lambda single, half: F.relu(half),
    "mixed": lambda single, half: half + single,
    "concat": lambda single, half: ng.concat([half, single]),
    "tanh": lambda single, half: single.tanh(),
}
WHITE = {"matmul", "keywords", "conv", "attention"}
IN_O1 = WHITE | {"batch_norm", "relu"}
IN_O2 = IN_O1 | {"exp", "power", "sum", "loss", "layer_norm"}


@pytest.mark.parametrize(
    ("options", "in_half"),
    [
        ({"level": "O1"}, IN_O1),
        ({"level": "OD"}, WHITE),
        ({"level": "O2"}, IN_O2),
        ({"level": "O2", "use_promote": False}, IN_O2 | {"mixed", "concat", "tanh"}),
        ({"custom_white_list": {"elementwise_add", "exp"}}, IN_O1 | {"mixed", "exp"}),
        ({"custom_black_list": ["matmul_v2", "relu"]}, {"conv", "attention", "batch_norm"}),
        ({"level": "O2", "custom_black_list": ["reduce_sum"]}, IN_O2 - {"sum"}),
    ],
)
def test_the_dtype_of_each_op(options, in_half):
    given = operands()
    with amp.auto_cast(dtype="bfloat16", **options):
        found = {name: call(*given).dtype for name, call in CALLS.items()}
    assert found == {name: ng.bfloat16 if name in in_half else ng.float32 for name in CALLS}


def test_other_dtypes_and_explicit_casts_are_left_alone():
    single, half = operands()
    with amp.auto_cast(level="OD", dtype="bfloat16"):
        assert (single.astype("float64") @ single.astype("float64")).dtype == ng.float64
        assert half.clone().dtype == ng.zeros_like(half).dtype == ng.bfloat16


@pytest.mark.parametrize("level", ["OD", "O1", "O2"])
def test_writes_reach_the_tensor_itself(level):
    single, half = operands()
    mean, variance, other = ng.zeros([2]), ng.ones([2]), ng.zeros_like(half)
    with amp.auto_cast(level=level, dtype="bfloat16", use_promote=False):
        F.batch_norm(half, mean, variance, training=True, momentum=0)
        half.add_(single).square_()
        half[0] = single[0]
        other.set_value(single)
        for _ in range(2):  # the second time, by a known plan
            other.add_(other).multiply_(ng.full_like(other, 0.5))
            single.add_(single).multiply_(ng.full_like(single, 0.5))
    assert (half.dtype, half.tolist()) == (ng.bfloat16, [[0.5, 1], [9, 16]])
    assert single.tolist() == other.tolist()
    assert (mean.tolist(), other.tolist()) == ([1, 1.5], [[0.5, 1], [1.5, 2]])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_backward_is_the_same_inside_the_block_and_after_it(dtype, device, rng):
    x, w = (ng.to_tensor(v, "float32", stop_gradient=False) for v in rng.normal(size=(2, 4, 4)))
    expected = ng.grad((x.astype(dtype) @ w.astype(dtype)).astype("float32").sum(), [w])[0]
    with amp.auto_cast(dtype=dtype):
        loss = (x @ w).sum()
        inside = ng.grad(loss, [w], retain_graph=True)[0]
    for grad in inside, ng.grad(loss, [w])[0]:
        assert (grad.dtype, grad.tolist()) == (ng.float32, expected.tolist())


def test_recompute_runs_again_under_the_setting_that_it_first_had():
    model, x = nn.Sequential(nn.Linear(2, 3), nn.Softmax(), nn.Linear(3, 1)), operands()[0]
    grads = []
    for call in model, lambda x: recompute(model, x):
        with amp.auto_cast(dtype="bfloat16"):
            loss = call(x).sum()
        grads.append([grad.tolist() for grad in ng.grad(loss, model.parameters())])
    assert grads[0] == grads[1]


def test_blocks_nest_decorate_and_belong_to_one_thread():
    single, seen = operands()[0], []

    def look():
        seen.append((ng.is_autocast_enabled(), ng.get_autocast_dtype(), (single @ single).dtype))

    decorated = ng.autocast("cpu", "bfloat16")(look)
    with amp.auto_cast():
        decorated()
        with amp.auto_cast(False):
            look()
        thread = threading.Thread(target=look)
        thread.start()
        thread.join()
        with pytest.raises(ValueError, match="matmul"):
            single @ ng.ones([3])
        look()
    off = (False, "float16", ng.float32)
    assert seen == [(True, "bfloat16", ng.bfloat16), off, off, (True, "float16", ng.float16)]
    assert not interceptors.in_use


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"level": "O3"}, ValueError, "level"),
        ({"dtype": "float32"}, ValueError, "dtype"),
        ({"custom_white_list": "exp"}, TypeError, "custom_white_list"),
        ({"custom_white_list": ["exp"], "custom_black_list": ["exp"]}, ValueError, "'exp'"),
    ],
)
def test_bad_settings(options, error, message):
    with pytest.raises(error, match=f"auto_cast: {message}"):
        amp.auto_cast(**options)


@pytest.mark.parametrize(("dtype", "norm"), [("float16", "float32"), ("bfloat16", "bfloat16")])
def test_decorate_spares_norms_and_excluded_layers(dtype, norm):
    layers = (
        nn.Linear(2, 2),
        nn.BatchNorm1D(2),
        nn.LayerNorm(2),
        nn.Linear(2, 2),
        nn.Embedding(2, 2),
    )
    model = nn.Sequential(*layers)
    assert amp.decorate(model, dtype=dtype) is model
    assert model[0].weight.dtype == ng.float32
    excluded = [layers[3], nn.Embedding]
    amp.decorate(model, level="O2", dtype=dtype, excluded_layers=excluded, save_dtype="float32")
    assert [x.weight.dtype.name for x in layers] == [dtype, "float32", norm, "float32", "float32"]
    assert {x.dtype for x in model.state_dict().values()} == {ng.float32}
    model.set_state_dict({**model.state_dict(), "0.bias": ng.ones([2])})
    assert (model[0].bias.dtype.name, model[0].bias.tolist()) == (dtype, [1, 1])


def test_master_gradients_and_weights_keep_what_bfloat16_would_lose(device):
    model = nn.Linear(1, 1, nn.initializer.Constant(512), bias_attr=False)
    optimizer = ng.optimizer.SGD(1 / 600, model.parameters())
    amp.decorate(model, optimizer, "O2", "bfloat16", master_grad=True)
    with amp.auto_cast(level="O2", dtype="bfloat16"):
        for _ in range(300):
            model(ng.ones([1, 1])).backward()
    assert (model.weight.grad.dtype, model.weight.grad.item()) == (ng.float32, 300)
    for _ in range(8):
        optimizer.step()
    assert (model.weight.dtype, model.weight.item()) == (ng.bfloat16, 508)


def test_a_sparse_gradient_stays_sparse():
    table = amp.decorate(nn.Embedding(5, 2, sparse=True), None, "O2", "bfloat16", master_grad=True)
    with amp.auto_cast(level="O2", dtype="bfloat16"):
        table(ng.to_tensor([3, 1])).sum().backward()
    assert (table.weight.grad.rows(), table.weight.grad.dtype) == ([3, 1], ng.float32)


def test_an_observer_sees_calls_ops_and_every_gradient():
    seen = []

    class Observer(interceptors.Interceptor):
        def call(self, proceed, definition, args, kwargs):
            seen.append(("call", definition.name))
            return proceed(definition, args, kwargs)

        def run(self, proceed, op, inputs, scalars):
            seen.append(("run", op.name))
            return proceed(op, inputs, scalars)

        def backward(self, proceed, node, grad, wanted):
            seen.append(("backward", node.op.name))
            return proceed(node, grad, wanted)

    x, observer = ng.to_tensor(np.eye(2), stop_gradient=False), Observer()
    (x @ x).tanh().backward()  # so that the engine knows its shortcut
    interceptors.attach(observer)
    try:
        (x @ x).tanh().backward()
    finally:
        interceptors.detach(observer)
    assert seen[:4] == [("call", "matmul"), ("run", "matmul"), ("call", "tanh"), ("run", "tanh")]
    assert [name for point, name in seen if point == "backward"] == ["tanh", "matmul"]


def test_a_list_names_an_op_in_either_of_its_signatures():
    x, index = ng.ones([2], "float16"), ng.to_tensor([0])
    with ng.amp.auto_cast(custom_black_list=["gather"]):
        assert ng.gather(x, index).dtype == ng.gather(x, 0, index).dtype == ng.float32
