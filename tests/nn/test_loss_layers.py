import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.nn import functional as F

LOSSES = {
    nn.BCELoss: F.binary_cross_entropy,
    nn.KLDivLoss: F.kl_div,
    nn.L1Loss: F.l1_loss,
    nn.MSELoss: F.mse_loss,
    nn.SmoothL1Loss: F.smooth_l1_loss,
}


@pytest.mark.parametrize(("kind", "function"), LOSSES.items())
def test_a_layer_follows_its_reduction_attribute(kind, function):
    x, label, layer = ng.rand([2, 3]), ng.rand([2, 3]), kind()
    assert layer.reduction == "mean"
    assert layer(x, label).item() == function(x, label).item()
    layer.reduction = "none"
    assert layer(x, label=label).tolist() == function(x, label, reduction="none").tolist()


@pytest.mark.parametrize("kind", [*LOSSES, nn.CrossEntropyLoss])
def test_a_bad_reduction_is_refused_at_once(kind):
    message = f"{kind.__name__}: reduction must be one of"
    with pytest.raises(ValueError, match=message):
        kind(reduction="average")
    with pytest.raises(ValueError, match=message):
        kind().reduction = "average"


def test_only_kl_div_has_batchmean():
    assert nn.KLDivLoss("batchmean", True)(ng.full([2, 3], -1.0), ng.zeros([2, 3])).item() == 3
    with pytest.raises(ValueError, match="batchmean"):
        nn.L1Loss("batchmean")


def test_settings_come_in_paddles_order():
    smooth = nn.SmoothL1Loss("sum", 2.0, False)
    assert smooth(ng.to_tensor([3.0]), ng.zeros([1])).item() == 2
    assert repr(smooth) == "SmoothL1Loss(reduction='sum', delta=2.0, is_huber=False)"
    weighted = nn.BCELoss(ng.to_tensor([1.0, 3.0]), "none")
    assert weighted(ng.zeros([2]), ng.ones([2])).tolist() == [100, 300]
