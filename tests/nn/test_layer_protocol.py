"""Hooks, paths, casts, copies and containers."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.utils import unique_name
from tests.nn.test_layer import TiedNet

DUPLICATES = [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]


class Echo(nn.Layer):
    def forward(self, text, suffix=""):
        return text + suffix


def shout(layer, inputs, output):
    return output.upper()


def test_hooks_run_in_order_and_come_off():
    layer = Echo()
    handles = [
        layer.register_forward_pre_hook(lambda layer, inputs: inputs[0] + "b"),
        layer.register_forward_pre_hook(lambda layer, inputs: (inputs[0] + "a",), prepend=True),
        layer.register_forward_pre_hook(lambda _, x, kw: (x, {"suffix": "c"}), with_kwargs=True),
        layer.register_forward_post_hook(lambda layer, inputs, output: None),
        layer.register_forward_post_hook(lambda _, x, kw, y: y + kw["suffix"], with_kwargs=True),
        layer.register_forward_hook(shout, prepend=True),
    ]
    assert layer("x") == "XABCc"
    for handle in handles * 2:
        handle.remove()
    assert layer("x") == "x"


def test_a_hook_may_remove_itself():
    layer = Echo()
    handle = layer.register_forward_pre_hook(lambda *_: handle.remove() or "once")
    layer.register_forward_pre_hook(lambda *_: None)
    assert (layer("x"), layer("x")) == ("once", "x")


def test_only_an_always_call_hook_runs_after_a_failure():
    layer, seen = Echo(), []
    layer.register_forward_post_hook(lambda *_: seen.append("usual"))
    layer.register_forward_post_hook(shout, always_call=True)
    layer.register_forward_post_hook(lambda _, x, output: seen.append(output), always_call=True)
    with pytest.warns(UserWarning, match="also failed"), pytest.raises(TypeError):
        layer(1)
    assert seen == [None]


def test_state_dict_arguments_and_hooks():
    net = TiedNet()
    assert list(net.state_dict({"a": 0}, False, "net.")) == ["a", "net.scale", "net.count"]
    assert net.state_dict(keep_vars=False)["scale"].stop_gradient
    assert net.state_dict(prefix="m.")["m.scale"].stop_gradient
    net.first.register_state_dict_hook(lambda s: {k: x for k, x in s.items() if "bias" not in k})
    assert set(net.state_dict(use_hook=False)) - set(net.state_dict()) == {
        "first.bias",
        "again.bias",
    }


def test_loading_by_name_strictly_and_by_assignment():
    layer = nn.Linear(1, 1)
    layer.set_dict({layer.weight.name: [[2]], layer.bias.name: [3]}, use_structured_name=False)
    with pytest.raises(RuntimeError, match=r"missing keys \['bias'\]"):
        layer.load_state_dict({"weight": [[5]]})
    with pytest.raises(TypeError, match="set_state_dict: bias: expected numbers"):
        layer.set_state_dict({"weight": [[5]], "bias": "text"})
    assert layer(ng.ones([1])).item() == 5
    keys = layer.load_state_dict({"bias": ng.ones([1], "float64")}, strict=False, assign=True)
    assert (keys.missing_keys, layer.bias.dtype, layer.bias.item()) == (["weight"], ng.float64, 1)


def test_loading_a_layers_own_tensors_crosswise_and_bfloat16_as_bits():
    pair = nn.ParameterList([nn.Parameter(ng.zeros([1])), nn.Parameter(ng.ones([1]))])
    pair.set_state_dict({"0": pair[1], "1": pair[0]})
    assert [x.item() for x in pair] == [1, 0]
    pair.bfloat16().set_state_dict({"0": np.uint16([0x4040]), "1": [2]})
    assert [x.item() for x in pair] == [3, 2]


def test_members_by_path():
    net, relu = TiedNet(), nn.ReLU()
    net.add_sublayer("conv.1", nn.Linear(1, 1))
    assert net.get_parameter("conv.1.bias") is net.state_dict()["conv.1.bias"]
    assert (net.get_sublayer(""), net.get_submodule("rest.0")) == (net, net.rest[0])
    assert net.get_buffer("cache") is net.cache
    net.set_sublayer("rest.0", relu, strict=True)
    assert net.rest[0] is relu
    for mistake in ("rest.1", "scale"):
        with pytest.raises(AttributeError, match=f"no sublayer '{mistake}'"):
            net.set_sublayer(mistake, relu, strict=True)


def test_walking_with_duplicates_or_without_some():
    net = TiedNet()
    assert len(list(net.named_parameters(remove_duplicate=False))) == 6
    assert list(dict(net.named_modules({net.first}, "m"))) == ["m", "m.rest", "m.rest.0"]
    assert list(net.modules()) == [net, net.first, net.rest, net.rest[0]]


def test_pytorchs_keywords():
    net = TiedNet()
    net.register_buffer("mask", ng.ones([1]), persistent=False)
    net.rest.append(module=nn.ReLU())
    assert (len(net.parameters(recurse=False)), len(net.rest)) == (1, 2)
    assert "mask" not in net.state_dict()


def test_a_members_name_hides_no_method_or_state():
    layers = nn.LayerDict({name: nn.Linear(1, 1) for name in ("train", "items", "training")})
    assert layers.eval().train().training is True
    assert [name for name, _ in layers.items()] == ["train", "items", "training"]
    del layers["training"], layers["train"]
    assert (layers.train(False).training, len(layers.parameters())) == (False, 2)


@pytest.mark.parametrize("duplicate", [lambda x: x, copy.copy, *DUPLICATES])
def test_writing_to_the_dicts_of_members_reaches_the_attributes(duplicate):
    net, relu = duplicate(TiedNet()), nn.ReLU()
    net._sub_layers.update(first=relu)
    net._parameters.pop("scale")
    net._buffers = {"other": None}
    assert (net.first, net.other) == (relu, None)
    assert not hasattr(net, "scale")
    assert not hasattr(net, "count")


def test_a_dropped_model_needs_no_garbage_collection():
    net = nn.utils.weight_norm(nn.Linear(1, 1))
    alive = weakref.ref(net.bias)
    gc.disable()
    try:
        del net
        assert alive() is None
    finally:
        gc.enable()


def test_casts_and_exclusions():
    net = nn.Sequential(nn.Linear(1, 1, bias_attr=False), nn.BatchNorm(1))

    def dtypes(layer):
        return [part.weight.dtype.name for part in layer]

    assert dtypes(net.float16()) == ["float16", "float32"]
    assert dtypes(net.half()) == ["float16", "float16"]
    assert dtypes(net.double().float(nn.Linear)) == ["float64", "float32"]
    assert dtypes(net.bfloat16([nn.Linear])) == ["float64", "bfloat16"]
    assert dtypes(net.astype("int8").requires_grad_()) == ["int8", "int8"]
    assert net[0].weight.stop_gradient


def test_cuda_and_cpu(gpu_count):
    layer = nn.Linear(1, 1)
    assert (
        layer.cuda().weight.place == layer.create_parameter([1], is_bias=True, device="gpu").place
    )
    assert layer.cpu().weight.place == ng.CPUPlace()


def test_freezing_and_zeroing():
    layer = nn.Linear(1, 1)
    layer(ng.ones([1])).backward()
    layer.zero_grad(set_to_none=False)
    assert layer.bias.grad.item() == 0
    layer.zero_grad()
    assert layer.bias.grad is None
    assert layer.requires_grad_(False)(ng.ones([1])).stop_gradient


def test_parameter_names_are_paddles():
    with unique_name.guard():
        layer = nn.Linear(1, 1, "given")
        made = [*layer.parameters(), layer.create_parameter([1]), copy.deepcopy(layer.bias)]
        made.append(ng.create_parameter([1], "float32"))
    assert [x.name for x in made] == [
        *("given", "linear_0.b_0", "linear_0.w_0"),
        *("linear_0.b_0_deepcopy_0", "create_parameter_0.w_0"),
    ]
    with unique_name.guard("teacher_"):
        assert nn.ReLU().full_name() == "teacher_re_lu_0"


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_a_copy_keeps_ties_hooks_and_settings(duplicate):
    net = TiedNet()
    attr = ng.ParamAttr(None, None, 0.5, ng.regularizer.L1Decay(0.1), need_clip=False)
    net.half_scale = net.create_parameter([1], attr, "float16")
    net.half_scale._use_master_grad()
    net.echo, net.first.owner = Echo(), [net]
    net.handle = net.echo.register_forward_post_hook(shout)
    twin = duplicate(net)
    assert (twin.again, twin.first.owner, twin.echo("a")) == (twin.first, [twin], "A")
    twin.handle.remove()
    assert (twin.echo("a"), net.echo("a")) == ("a", "A")
    param = twin.half_scale
    param.backward()
    assert (param.optimize_attr, param.need_clip) == ({"learning_rate": 0.5}, False)
    assert (type(param.regularizer), param.grad.dtype) == (ng.regularizer.L1Decay, ng.float32)


@pytest.mark.parametrize("duplicate", DUPLICATES)
@pytest.mark.parametrize("dtype", ["bool", "int8", "bfloat16", "float32", "complex128"])
def test_a_copy_of_a_view_is_dense_and_its_own(duplicate, dtype):
    x = ng.to_tensor(np.arange(6).reshape(2, 3), dtype)
    twin, due = duplicate(x.T[1:]), x.numpy().T[1:]
    x.set_value(np.zeros((2, 3)))
    assert (twin.dtype, twin.is_contiguous(), twin.tolist()) == (x.dtype, True, due.tolist())


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_copies_of_a_result_and_of_a_sparse_gradient(duplicate):
    table = nn.Embedding(3, 1, sparse=True)
    result = table(ng.to_tensor([2]))
    result.backward()
    twin = duplicate(result)
    assert (twin.is_leaf, twin.stop_gradient, twin.grad) == (True, False, None)
    assert duplicate(table.weight.grad).tolist() == [[0], [0], [1]]


def test_lazy_parameters_wait_for_their_first_use():
    calls = []

    def fill(param):
        calls.append(param.name)
        param.set_value([7])

    with ng.LazyGuard():
        huge = nn.Linear(1 << 20, 1 << 20)
        asked, read, loaded = (ng.create_parameter([1], "float32", name, fill) for name in "abc")
    assert (sum(x.size for x in huge.parameters()), calls) == ((1 << 40) + (1 << 20), [])
    asked.initialize()
    (read * 2).backward()
    with pytest.raises(ValueError, match="shape"):
        loaded.set_value([1, 2])
    loaded.set_value([1])
    loaded.initialize()
    assert (calls, [x.item() for x in (asked, read, loaded, read.grad)]) == (
        ["a", "b"],
        [7, 7, 1, 2],
    )


def test_layer_list_is_a_list():
    a, b, c = nn.Linear(1, 1, bias_attr=False), nn.ReLU(), nn.Tanh()
    layers = nn.ModuleList([a, None])
    layers.insert(0, b)
    layers += [c]
    assert (list(layers + layers[:1]), list(layers.state_dict())) == (
        [b, a, None, c, b],
        ["1.weight"],
    )
    assert (layers.pop(0), layers[np.int64(-1)], list(layers.state_dict())) == (b, c, ["0.weight"])
    with pytest.raises(TypeError, match="expected a Layer"):
        layers.insert(0, len)
    assert list(layers) == [a, None, c]


def test_sequential_numbers_its_layers_as_paddle_does():
    def names(layer):
        return list(dict(layer.named_children()))

    net = nn.Sequential(nn.ReLU(), nn.Tanh()).insert(1, nn.Sigmoid())
    assert (type(getattr(net, "1")), names(net[1:])) == (nn.Sigmoid, ["0", "1"])
    del net[1]
    net["head"] = nn.Flatten()
    assert names(net.insert(0, nn.ReLU())) == ["3", "0", "2", "head"]


def test_containers_of_parameters():
    a, b = nn.Parameter(ng.zeros([1])), nn.Parameter(ng.ones([1]))
    listed, named = nn.ParameterList([a]).append(b), nn.ParameterDict([("a", a)])
    named.update(nn.ParameterDict({"b": b}))
    listed[0] = ng.full([1], 5.0)
    assert (listed[-1] is b, named["a"].item(), named.b is b, "b" in named) == (True, 5, True, True)
    assert (list(listed.state_dict()), list(named.state_dict())) == (["0", "1"], ["a", "b"])
    with pytest.raises(TypeError, match="expected a Parameter"):
        named["c"] = ng.ones([1])
