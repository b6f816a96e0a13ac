"""Layers and options whose behaviour a row of the op table cannot state."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import numbagrad as ng
from numbagrad import nn
from numbagrad.nn import functional as F


def tracked(x):
    x.stop_gradient = False
    return x


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(
    ("kind", "mode"),
    {
        "Zero": "constant",
        "Reflection": "reflect",
        "Replication": "edge",
        "Circular": "wrap",
    }.items(),
)
def test_padding_layers(kind, mode, rank):
    x = ng.randn([2, 2, *[3] * rank])
    layer = getattr(nn, f"{kind}Pad{rank}d")([2, 1, *[0, 1] * (rank - 1)])
    assert isinstance(layer, getattr(nn, f"Pad{rank}D"))
    expected = np.pad(x.numpy(), [(0, 0), (0, 0), *[(0, 1)] * (rank - 1), (2, 1)], mode)
    np.testing.assert_array_equal(layer(x).numpy(), expected)


def test_one_margin_serves_all_sides():
    assert nn.ConstantPad1D(1, 7, "NLC")(ng.ones([1, 1, 1])).tolist() == [[[7], [1], [7]]]
    with pytest.raises(ValueError, match="Pad2D: padding must hold 1 or 4"):
        nn.Pad2D([1, 2])


def test_upsampling_layers():
    x = ng.to_tensor([[[[0.0, 3.0]]]])
    assert nn.UpsamplingBilinear2D([1, 4])(x).flatten().tolist() == pytest.approx([0, 1, 2, 3])
    assert nn.Upsample([1, 4], mode="bilinear")(x).flatten().tolist() == [0, 0.75, 2.25, 3]
    assert nn.UpsamplingNearest2D(scale_factor=2)(x)[0, 0].tolist() == [[0, 0, 3, 3]] * 2


@pytest.mark.parametrize("channels", [1, 16])
def test_grid_sample_survives_wild_points(channels):
    x = ng.ones([1, channels, 2, 2])
    grid = ng.to_tensor([[[[math.inf, 0], [0, -1e30], [math.nan, 0]]]])
    for mode in ("border", "reflection", "zeros"):
        found = F.grid_sample(x, grid, padding_mode=mode)[0, -1, 0].tolist()
    assert found[:2] == [0, 0]
    assert math.isnan(found[2])


@pytest.mark.parametrize("pixels", [[], [2]])
def test_nll_loss_keeps_no_tensor_for_each_size_of_batch(pixels):
    x, label = ng.zeros([100_040, 2, *pixels]), ng.zeros([100_040, *pixels], "int64")
    F.nll_loss(x[1:], label[1:])  # so that compiling is not measured
    tracemalloc.start()
    for size in range(100_000, 100_032):
        F.nll_loss(x[:size], label[:size])
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 10 << 20


def test_parameters_of_small_layers():
    assert nn.PReLU(3, 0.5).state_dict()["_weight"].tolist() == [0.5] * 3
    assert nn.PReLU(init=0.5)(ng.to_tensor([-2.0, 2.0])).tolist() == [-1, 2]
    layer = nn.Bilinear(2, 3, 4)
    assert [p.shape for p in layer.parameters()] == [[4, 2, 3], [1, 4]]
    assert layer(ng.ones([5, 2]), ng.ones([5, 3])).shape == [5, 4]
    assert nn.Unflatten(1, [2, -1])(ng.ones([1, 6])).shape == [1, 2, 3]
    assert nn.Softmax2D()(ng.ones([4, 1, 2])).flatten().tolist() == [0.25] * 8


def test_an_embedding_from_a_given_table():
    layer = nn.Embedding(2, 1, _weight=ng.to_tensor([[3.0], [4.0]]), _freeze=True)
    assert [p.stop_gradient for p in layer.parameters()] == [True]
    layer.padding_idx = 0
    assert layer(ng.to_tensor([1, 0])).tolist() == [[4], [0]]
    assert nn.Embedding(2, 1, dtype="float64").weight.dtype is ng.float64


def test_silu_in_place():
    x = tracked(ng.zeros([1]))
    y = x * 1
    assert nn.SiLU(inplace=True)(y) is y
    y.backward()
    assert x.grad.tolist() == [0.5]


def test_rrelu_draws_slopes_only_in_training():
    layer, x = nn.RReLU(0.25, 0.75), tracked(-ng.ones([2000]))
    y = layer(x)
    y.sum().backward()
    assert x.grad.equal_all(-y)
    assert stats.kstest(x.grad.numpy(), stats.uniform(0.25, 0.5).cdf).pvalue > 1e-5
    assert set(layer.eval()(x).tolist()) == {-0.5}


def test_hard_gumbel_samples_follow_the_logits_and_have_the_soft_gradient():
    x, grads = tracked(ng.to_tensor([0.1, 0.3, 0.6]).log()), []
    for hard in (False, True):
        ng.seed(1)
        samples = F.gumbel_softmax(x.expand([4000, 3]), 0.5, hard)
        grads += ng.grad(samples[:, 0].sum(), x)
    assert set(samples.flatten().tolist()) == {0, 1}
    assert samples.mean(0).tolist() == pytest.approx([0.1, 0.3, 0.6], abs=0.04)
    assert ng.equal_all(*grads)


def test_class_center_sample_fills_up_with_other_classes():
    label = ng.to_tensor([7, 2, 2, 5])
    remapped, sampled = F.class_center_sample(label, 10, 6)
    assert sampled[remapped].tolist() == label.tolist()
    assert sampled[:3].tolist() == [2, 5, 7]
    assert len(set(sampled.tolist())) == 6


def test_adaptive_softmax_is_one_distribution_and_trains_its_clusters():
    layer, x = nn.AdaptiveLogSoftmaxWithLoss(16, 9, [2, 4], head_bias=True), ng.randn([9, 16])
    logs = layer.log_prob(x)
    assert logs.exp().sum(1).tolist() == pytest.approx([1] * 9, abs=1e-5)
    assert layer.predict(x).tolist() == logs.argmax(1).tolist()
    output, loss = layer(x, ng.arange(9))
    assert output.tolist() == pytest.approx(logs.diagonal().tolist(), abs=1e-5)
    loss.backward()
    assert [bool(p.grad.any()) for p in layer.parameters()] == [True] * 6


def test_norm_by_times_and_fastemit_scale_only_the_gradient():
    x, rest = tracked(ng.randn([4, 1, 3])), [ng.to_tensor(each) for each in ([[1]], [4], [1])]
    plain, scaled = nn.CTCLoss()(x, *rest), nn.CTCLoss()(x, *rest, True)
    assert plain.item() == scaled.item()
    assert ng.allclose(ng.grad(plain, x)[0], 4 * ng.grad(scaled, x)[0])

    x = tracked(ng.randn([1, 4, 2, 2]))
    plain, eager = (nn.RNNTLoss(fastemit_lambda=each)(x, *rest) for each in (0, 0.5))
    assert plain.item() == eager.item()
    assert ng.allclose(ng.grad(plain, x)[0] * ng.to_tensor([1, 1.5]), ng.grad(eager, x)[0])


def test_an_impossible_alignment_has_no_gradient():
    x = tracked(ng.to_tensor([[[0, -math.inf]]] * 2))
    rest = [ng.to_tensor(each) for each in ([[1]], [2], [1])]
    assert F.ctc_loss(x, *rest).item() == math.inf
    loss = F.ctc_loss(x, *rest, zero_infinity=True)
    assert (loss.item(), ng.grad(loss, x)[0].flatten().tolist()) == (0, [0] * 4)


def test_a_nan_stays_within_its_own_alignment(device):
    x, rest = ng.randn([6, 3, 4]), [ng.to_tensor(each) for each in ([[1, 2]] * 3, [6] * 3, [2] * 3)]
    spoilt, results = x.clone(), []
    spoilt[2, 1, 0] = math.nan
    for logits in map(tracked, (x, spoilt)):
        losses = F.ctc_loss(logits, *rest, reduction="none")
        results.append((losses[::2].tolist(), ng.grad(losses.sum(), logits)[0][:, ::2].tolist()))
    assert losses[1].isnan()
    assert results[0] == results[1]


def test_equal_and_zero_vectors_have_finite_gradients():
    x = tracked(ng.zeros([1, 2]))
    total = F.cosine_similarity(x, x + 1) + F.pairwise_distance(x, x * 2, epsilon=0)
    assert ng.grad(total, x)[0].isfinite().all()
