"""What Paddle programs rely on beyond the documented names."""

import importlib

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.nn import functional as F


@pytest.mark.parametrize(
    ("path", "home"),
    [
        ("amp.auto_cast.auto_cast", "amp"),
        ("distribution.normal.Normal", "distribution"),
        ("framework.io.save", "checkpoint.files"),
        ("framework.load", "checkpoint.files"),
        ("io.dataloader.BatchSampler", "io"),
        ("io.dataloader.sampler.Sampler", "io"),
        ("nn.clip.ClipGradByNorm", "nn"),
        ("nn.functional.loss.cross_entropy", "nn.functional"),
        ("nn.initializer.normal.Normal", "nn.initializer"),
        ("nn.layer.Conv2D", "nn"),
        ("nn.layer.layers.Layer", "nn"),
        ("nn.layer.transformer.MultiHeadAttention", "nn"),
        ("nn.utils.weight_norm_hook.weight_norm", "nn.utils"),
        ("optimizer.adamw.AdamW", "optimizer"),
        ("tensor.linalg.svd", "linalg"),
    ],
)
def test_paddles_inner_import_paths(path, home):
    module, _, name = path.rpartition(".")
    due = getattr(importlib.import_module(f"numbagrad.{home}"), name)
    assert getattr(importlib.import_module(f"numbagrad.{module}"), name) is due


def test_an_inner_path_can_be_the_first_import(run_python):
    code = """
        from numbagrad.nn.layer.norm import _BatchNormBase
        from numbagrad.distribution.normal import Normal
        from numbagrad import amp, nn
        print(issubclass(nn.BatchNorm2D, _BatchNormBase), callable(amp.auto_cast))
        print(issubclass(nn.Conv2D, nn.layer.conv._ConvNd), hasattr(nn.layer, "nothing"))
    """
    assert run_python(code).split() == ["True", "True", "True", "False"]


def test_part_of_a_shape_is_a_shape():
    rest = ng.zeros([2, 3, 4]).shape[1:]
    assert rest == (3, 4)
    assert (rest + (1,), rest.numel(), rest[-1]) == ([3, 4, 1], 12, 4)  # noqa: RUF005


def test_layers_take_second_spellings():
    x, relu = ng.ones([1, 1, 4]), nn.ReLU()
    assert nn.LayerList(modules=[relu])[0] is nn.LayerDict(modules={"a": relu})["a"] is relu
    assert nn.PairwiseDistance(eps=1.0)(x1=x, x2=x).item() == 2
    assert nn.GLU(dim=2)(input=x).shape == [1, 1, 2]
    assert nn.Pad1D(1)(input=x).shape == [1, 1, 6]
    assert nn.Conv1D(1, 2, 1)(input=x).shape == [1, 2, 4]
    assert nn.Embedding(2, 3)(input=ng.to_tensor([1])).shape == [1, 3]
    assert nn.LayerNorm(2, eps=0.5)._epsilon == nn.GroupNorm(1, 2, eps=0.5)._epsilon == 0.5
    with pytest.raises(TypeError, match="dim"):
        nn.GLU(axis=0, dim=0)


def test_settings_answer_to_paddles_attributes():
    layer = nn.LeakyReLU(0.5)
    assert layer._negative_slope == 0.5
    layer._negative_slope = 0.25
    assert layer(ng.to_tensor(-4.0)).item() == -1
    assert nn.Embedding(3, 2, padding_idx=1)._padding_idx == 1
    for owner in nn.Linear(1, 1, bias_attr=False), nn.Conv2D(1, 1, 1, bias=False):
        assert owner._bias_attr is False
        assert owner._dtype == owner._helper.get_default_dtype() == "float32"
        assert owner.double()._dtype == "float64"


def test_the_first_argument_of_hardsigmoid_is_its_name():
    assert nn.Hardsigmoid(True)(ng.to_tensor(1.5)).item() == pytest.approx(0.75)


def test_batch_norm_takes_the_name_of_a_kernel():
    x = ng.randn([4, 2])
    due = F.hardswish(nn.BatchNorm(2)(x))
    assert nn.BatchNorm(2, act="hard_swish")(x).tolist() == due.tolist()


def test_a_convolution_needs_its_weight():
    with pytest.raises(ValueError, match="Conv2D: weight_attr"):
        nn.Conv2D(1, 1, 1, weight_attr=False)


def test_an_optimizers_settings_can_be_assigned():
    weight = nn.Parameter(ng.zeros([1]))
    optimizer = ng.optimizer.Momentum(1.0, 0.9, [weight])
    assert (optimizer._grad_clip, optimizer._momentum) == (None, 0.9)
    optimizer._grad_clip, optimizer._momentum = nn.ClipGradByValue(2.0), 0.5
    for _ in range(2):
        (10 * weight).sum().backward()
        optimizer.step()
        optimizer.clear_gradients()
    assert weight.item() == -(2 + 3)
    with pytest.raises(ValueError, match="beta1"):
        ng.optimizer.Adam(parameters=[weight])._beta1 = 1.0


def test_emptying_the_cache_needs_no_gpu(run_python):
    assert run_python("import numbagrad as ng; print(ng.device.cuda.empty_cache())") == "None"


def test_the_gradient_of_a_hermitian_pinv_is_hermitian():
    a, upstream = np.array([[2.0, 1], [1, 3]]), np.array([[0.0, 1], [3, 4]])
    x = ng.to_tensor(a, stop_gradient=False)
    ng.linalg.pinv(x, hermitian=True).backward(ng.to_tensor(upstream))
    inverse = np.linalg.inv(a)
    np.testing.assert_allclose(x.grad, -inverse @ (upstream + upstream.T) @ inverse / 2)


def test_assign_sets_a_parameter_outside_the_graph():
    target, source = nn.Parameter(ng.zeros([2])), nn.Parameter(ng.ones([2]))
    ng.assign(0.5 * target + 0.5 * source, target)
    (target * target).sum().backward()
    assert (target.tolist(), target.grad.tolist(), source.grad) == ([0.5, 0.5], [1, 1], None)


@pytest.mark.parametrize(("shape", "dtype"), [([3], ng.float32), ([2], ng.float64)])
def test_assigning_data_gives_a_parameter_another_form(shape, dtype):
    weight, value = nn.Parameter(ng.zeros([2])), ng.ones(shape, dtype)
    optimizer = ng.optimizer.SGD(0.5, [weight])
    weight.data = value
    weight.sum().backward()
    optimizer.step()
    assert (weight.tolist(), weight.dtype) == ([0.5] * shape[0], dtype)
    assert value.tolist() == [1] * shape[0]


def test_integers_stay_constants():
    with pytest.warns(UserWarning, match="stop_gradient stays True"):
        assert ng.to_tensor([1, 2], stop_gradient=False).stop_gradient
    with pytest.raises(TypeError, match=r"vjp: .* int64"):
        ng.autograd.vjp(ng.exp, ng.to_tensor([1]))


def test_class_numbers_may_be_whole_floats():
    scores, labels = ng.randn([2, 3]), ng.to_tensor([2, 0])
    assert F.cross_entropy(scores, labels * 1.0).item() == F.cross_entropy(scores, labels).item()
    with pytest.raises(TypeError, match="integer labels"):
        F.cross_entropy(scores, labels * 0.25)


def test_a_subclass_is_never_ignored():
    class Halving(nn.ClipGradByGlobalNorm):
        def _dygraph_clip(self, params_grads):
            return [(param, grad / 2) for param, grad in super()._dygraph_clip(params_grads)]

    weight = nn.Parameter(ng.zeros([1]))
    (8 * weight).sum().backward()
    ng.optimizer.SGD(1.0, [weight], grad_clip=Halving(2.0)).step()
    assert weight.item() == -1
    with pytest.raises(TypeError, match="Mine: _append_optimize_op"):
        type("Mine", (ng.optimizer.AdamW,), {"_append_optimize_op": print})


def test_hints_to_cudnn_hide_no_other_flag():
    with pytest.raises(ValueError, match="no flag 'FLAGS_unheard_of'"):
        ng.set_flags({"FLAGS_conv_workspace_size_limit": 1500, "FLAGS_unheard_of": 1})


def test_windows_have_one_layout():
    with pytest.raises(ValueError, match="hann_window: layout"):
        ng.hann_window(3, layout="sparse")


@pytest.mark.parametrize(
    "call",
    [
        lambda x, t: ng.nn.functional.gumbel_softmax(x, t),
        lambda x, t: ng.nn.functional.smooth_l1_loss(x, x, delta=t),
        lambda x, t: ng.nn.functional.pad(x, [1, 1], value=t),
        lambda x, t: ng.linalg.norm(x, t),
        lambda x, t: ng.add(x, x, alpha=t),
    ],
)
def test_a_learnt_setting_is_not_read_as_a_number(call):
    x, setting = ng.ones([2]), ng.to_tensor(2.0, stop_gradient=False)
    with pytest.raises(TypeError, match="would get no gradient"):
        call(x, setting)
    with ng.no_grad():
        assert call(x, setting).shape == call(x, 2.0).shape


def test_a_tracked_tensor_may_bound_a_range_or_fill_a_tensor():
    top = ng.to_tensor(2.0, stop_gradient=False)
    assert ng.linspace(0, top, 3).tolist() == ng.arange(top + 1).tolist() == [0, 1, 2]
    assert ng.histogram(ng.ones([1]), 2, 0, top).tolist() == [0, 1]
    ng.optimizer.lr.ReduceOnPlateau(0.1).step(top)
    ng.zeros([3]).fill_(top).sum().backward()
    assert top.grad.item() == 3


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: [x, x]])
def test_masked_elements_do_not_become_numbers(wrap):
    with pytest.raises(TypeError, match="no masked elements"):
        ng.to_tensor(wrap(np.ma.array([1.0, -9999], mask=[0, 1])))
    assert ng.to_tensor(wrap(np.ma.array([1.0, 2]))).max() == 2
