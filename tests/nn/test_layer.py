"""Layers: what they own, how they are walked, and their state."""

import numpy as np
import pytest

import numbagrad as ng
import numbagrad.nn.functional as F
from numbagrad import nn
from numbagrad.utils import unique_name


class TiedNet(nn.Layer):
    def __init__(self):
        super().__init__()
        self.scale = self.create_parameter([1], default_initializer=nn.initializer.Constant(2))
        self.first = nn.Linear(2, 2)
        self.again = self.first
        self.rest = nn.LayerList([nn.Linear(2, 3, bias_attr=False)])
        self.register_buffer("count", ng.zeros([], "int64"))
        self.register_buffer("cache", ng.ones([2]), persistable=False)

    def forward(self, x):
        return self.rest[0](self.again(self.first(x))) * self.scale


def test_a_tied_parameter_is_listed_once_but_saved_under_every_name():
    net = TiedNet()
    assert list(dict(net.named_parameters())) == [
        "scale",
        "first.weight",
        "first.bias",
        "rest.0.weight",
    ]
    assert list(net.state_dict()) == [
        *("scale", "count", "first.weight", "first.bias"),
        *("again.weight", "again.bias", "rest.0.weight"),
    ]
    assert net.state_dict()["again.weight"] is net.first.weight
    assert list(dict(net.named_sublayers())) == ["first", "rest", "rest.0"]
    assert list(dict(net.named_buffers())) == ["count", "cache"]
    assert len(net.parameters(include_sublayers=False)) == 1


def test_assignment_and_deletion_keep_the_lists_right():
    net = TiedNet()
    net.count = ng.ones([], "int64")
    net.first.bias = None
    net.rest = "no longer a layer"
    del net.scale
    assert list(net.state_dict()) == ["count", "first.weight", "again.weight"]
    assert net.state_dict()["count"].item() == 1
    with pytest.raises(TypeError, match="weight is a parameter"):
        net.first.weight = ng.ones([2, 2])


def test_forgetting_to_initialise_the_base_is_explained():
    class Careless(nn.Layer):
        def __init__(self):
            self.inner = nn.ReLU()

    with pytest.raises(RuntimeError, match=r"Careless must call super\(\).__init__"):
        Careless()


def test_state_moves_between_models():
    source, target, x = TiedNet(), TiedNet(), ng.randn([4, 2])
    state = {key: value.numpy() for key, value in source.state_dict().items() if key != "count"}
    with pytest.warns(UserWarning, match="count"):
        assert target.set_state_dict({**state, "extra": 0}) == (["count"], ["extra"])
    assert ng.equal_all(source(x), target(x))


def test_a_state_with_one_wrong_shape_changes_nothing():
    net = TiedNet()
    with pytest.raises(ValueError, match=r"rest.0.weight has shape \[2, 3\], but got \[3, 2\]"):
        net.set_state_dict({"scale": [5.0], "rest.0.weight": np.ones((3, 2))})
    assert net.scale.item() == 2


def test_train_eval_and_apply_reach_every_layer():
    net, seen = TiedNet(), []
    assert not any(layer.training for layer in net.eval().sublayers(include_self=True))
    assert net.train().rest[0].training
    net.apply(lambda layer: seen.append(type(layer).__name__))
    assert seen == ["Linear", "Linear", "LayerList", "TiedNet"]


def test_a_cast_keeps_the_objects_their_gradients_and_integer_buffers():
    net = TiedNet()
    net(ng.ones([1, 2])).sum().backward()
    weight, grad = net.first.weight, net.first.weight.grad.numpy()
    net.to(dtype="float64")
    net(ng.ones([1, 2], "float64")).sum().backward()
    assert net.first.weight is weight
    assert (weight.dtype, weight.grad.dtype, net.count.dtype) == (ng.float64, ng.float64, ng.int64)
    np.testing.assert_allclose(weight.grad.numpy(), 2 * grad, rtol=1e-5, atol=1e-6)


def test_names_and_repr_are_paddles():
    with unique_name.guard():
        net = nn.Sequential(nn.Linear(2, 1), nn.LeakyReLU(0.5), nn.Sequential(nn.Linear(1, 1)))
    names = ["linear_0.w_0", "linear_0.b_0", "linear_1.w_0", "linear_1.b_0"]
    assert [param.name for param in net.parameters()] == names
    assert repr(net).splitlines() == [
        "Sequential(",
        "  (0): Linear(in_features=2, out_features=1, dtype=float32)",
        "  (1): LeakyReLU(negative_slope=0.5)",
        "  (2): Sequential(",
        "    (0): Linear(in_features=1, out_features=1, dtype=float32)",
        "  )",
        ")",
    ]


def test_sequential_by_name_position_and_slice():
    net = nn.Sequential(("up", nn.Linear(2, 5)), ("bend", nn.Tanh())).append(nn.Flatten(0))
    x = ng.randn([3, 2])
    expected = np.tanh(x.numpy() @ net["up"].weight.numpy()).ravel()
    np.testing.assert_allclose(net(x).numpy(), expected, atol=1e-6)
    assert (len(net), net[-2], net[:2](x).shape) == (3, net.bend, [3, 5])
    with pytest.raises(IndexError, match="3 layers"):
        net[3]


@pytest.mark.parametrize(
    ("layer", "function"),
    [
        (nn.ReLU(), F.relu),
        (nn.Sigmoid(), F.sigmoid),
        (nn.GELU(approximate=True), lambda x: F.gelu(x, True)),
        (nn.Softmax(0), lambda x: F.softmax(x, 0)),
        (nn.Hardtanh(-0.5, max=0.2), lambda x: F.hardtanh(x, -0.5, 0.2)),
    ],
)
def test_an_activation_layer_passes_its_settings_on(layer, function):
    x = ng.randn([3, 4])
    assert ng.equal_all(layer(x), function(x))


def test_param_attr():
    attr = ng.ParamAttr("mine", nn.initializer.Constant(3), trainable=False)
    layer = nn.Linear(2, 1, attr)
    assert (layer.weight.name, layer.weight.tolist()) == ("mine", [[3], [3]])
    assert (layer.weight.stop_gradient, layer.bias.trainable, layer.bias.tolist()) == (
        True,
        True,
        [0],
    )


@pytest.mark.parametrize(
    ("initializer", "mean", "std", "bounded"),
    [
        (None, 0, (2 / 500) ** 0.5, True),
        (nn.initializer.XavierNormal(gain=2), 0, 2 * (2 / 500) ** 0.5, False),
        (nn.initializer.KaimingUniform(), 0, (2 / 400) ** 0.5, True),
        (nn.initializer.KaimingNormal(mode="fan_out"), 0, (2 / 100) ** 0.5, False),
        (nn.initializer.Normal(1, 3), 1, 3, False),
        (nn.initializer.Uniform(2, 5), 3.5, 0.75**0.5, True),
    ],
)
def test_random_initializers(initializer, mean, std, bounded):
    scores = (nn.Linear(400, 100, initializer).weight.numpy() - mean) / std
    assert (scores.mean(), scores.std()) == pytest.approx((0, 1), abs=0.02)
    assert (np.abs(scores).max() < 1.7321) == bounded


def test_an_assigned_tensor_moves_with_the_layer_but_is_not_saved(device):
    layer = nn.Identity()
    layer.mask = ng.ones([2], device="cpu")
    layer.to(device, "float64")
    assert (layer.mask.dtype, layer.mask.place) == (ng.float64, ng.empty([]).place)
    assert (list(dict(layer.named_buffers())), layer.state_dict()) == (["mask"], {})
    layer.mask = layer.create_parameter([2])
    assert (layer.buffers(), list(layer.state_dict())) == ([], ["mask"])


@pytest.mark.parametrize("name", ["scale", "first", "forward"])
def test_a_buffer_cannot_displace_another_member(name):
    with pytest.raises(KeyError, match=f"register_buffer: '{name}'"):
        TiedNet().register_buffer(name, ng.ones([1]))


def test_train_takes_a_mode():
    assert not any(layer.training for layer in TiedNet().train(False).sublayers(True))


def test_deleting_from_a_list_numbers_it_afresh():
    layers = nn.LayerList([nn.ReLU(), nn.Linear(1, 1), nn.Tanh(), nn.Tanh()])
    del layers[0], layers[1:]
    assert (len(layers), list(layers.state_dict())) == (1, ["0.weight", "0.bias"])


def test_misplaced_lists_are_explained():
    layer = nn.Linear(1, 1)
    with pytest.raises(TypeError, match=r"Sequential\(\*layers\)"):
        nn.Sequential([layer, layer])
    with pytest.raises(TypeError, match=r"set_state_dict: .*got list"):
        layer.set_state_dict(layer.parameters())
    with pytest.raises(TypeError, match=r"SGD: the first argument is learning_rate.*parameters="):
        ng.optimizer.SGD(layer.parameters(), 0.1)
