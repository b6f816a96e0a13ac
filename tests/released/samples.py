"""Objects that users pickle. Run by a release, this writes that release's fixture.

python -m tests.released.samples OUTPUT
"""

import gzip
import inspect
import pickle
import sys
from pathlib import Path

import numpy as np

import numbagrad as ng
from numbagrad import nn, optimizer
from numbagrad.optimizer import lr
from tests.namespaces import public_names


def _block():
    return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1D(4), nn.GELU(), nn.Linear(4, 2))


def _hooked():
    layer = nn.Linear(4, 4)
    layer.handle = layer.register_forward_post_hook(add_one)
    return layer


def add_one(layer, inputs, output):
    return output + 1


def _holding_settings():
    layer = nn.Linear(4, 4, ng.ParamAttr(regularizer=ng.regularizer.L1Decay(0.1)))
    layer.settings = ng.ParamAttr(initializer=nn.initializer.KaimingNormal()), ng.float16
    layer.found, layer.sizes = ng.topk(ng.arange(3.0), 2), layer.weight.shape
    layer.where, layer.activation = layer.weight.place, nn.functional.gelu
    return layer


def _lazy():
    with ng.LazyGuard():
        layer = nn.Linear(4, 4)
    for parameter in layer.parameters():
        parameter.initialize()
    return layer


def layers():
    """By name, a layer and the shape of its input."""
    images, sequences, rows = [2, 4, 6, 6], [2, 3, 4], [3, 4]
    encoder = nn.TransformerEncoderLayer(4, 2, 8, activation="gelu")
    return {
        "block": (_block(), rows),
        "hooked": (_hooked(), rows),
        "settings": (_holding_settings(), rows),
        "lazy": (_lazy(), rows),
        "weight norm": (nn.utils.weight_norm(nn.Linear(4, 4)), rows),
        "spectral norm": (nn.utils.spectral_norm(nn.Linear(4, 4)), rows),
        "parallel": (ng.DataParallel(_block()), rows),
        "synchronised": (nn.SyncBatchNorm.convert_sync_batchnorm(_block()), rows),
        "convolution": (nn.Sequential(nn.Conv2D(4, 2, 3), nn.Conv2DTranspose(2, 2, 2)), images),
        "pooling": (nn.Sequential(nn.MaxPool2D(2), nn.AdaptiveAvgPool2D(2)), images),
        "norms": (nn.Sequential(nn.GroupNorm(2, 4), nn.InstanceNorm2D(4), nn.PReLU()), images),
        "resizing": (nn.Sequential(nn.Pad2D(1), nn.Upsample([3, 3]), nn.Flatten()), images),
        "dropout": (nn.Sequential(nn.Dropout(), nn.LayerNorm(4)), rows),
        "LSTM": (nn.LSTM(4, 3, 2, "bidirect"), sequences),
        "GRU": (nn.GRU(4, 3), sequences),
        "RNN": (nn.RNN(nn.SimpleRNNCell(4, 3)), sequences),
        "attention": (nn.MultiHeadAttention(4, 2), sequences),
        "encoder": (nn.TransformerEncoder(encoder, 2), sequences),
    }


def output_of(layer, shape):
    layer.eval()
    result = layer(ng.to_tensor(np.random.default_rng(0).random(shape, "float32")))
    return (result[0] if isinstance(result, tuple) else result).astype("float32").numpy()


def _trained(kind):
    model = _block()
    rate = lr.LinearWarmup(lr.CosineAnnealingDecay(0.1, 10), 2, 0.01, 0.1)
    if kind in (optimizer.LBFGS, optimizer.Rprop):
        rate = 0.01
    clip = None if kind is optimizer.LBFGS else nn.ClipGradByGlobalNorm(1.0)
    return model, kind(rate, parameters=model.parameters(), grad_clip=clip)


def _in_half():
    model, rule = _trained(optimizer.AdamW)
    return ng.amp.decorate(model, rule, level="O2", dtype="bfloat16")


def optimizers():
    """By name, a model and its optimizer."""
    kinds = {x for x in vars(optimizer).values() if inspect.isclass(x)} - {optimizer.Optimizer}
    return {kind.__name__: _trained(kind) for kind in kinds} | {"master weights": _in_half()}


def step(model, rule):
    """Trains once, and gives the last layer's weight."""

    def closure():
        rule.clear_grad()
        x = ng.to_tensor(np.random.default_rng(0).random([3, 4], "float32"))
        loss = model(x.astype(model[0].weight.dtype)).astype("float32").square().mean()
        loss.backward()
        return loss

    if isinstance(rule, optimizer.LBFGS):
        rule.step(closure)
    else:
        closure()
        rule.step()
    return model[3].weight.astype("float32").numpy()


def tensors():
    named = ng.to_tensor([[1.5, 2.5]], stop_gradient=False)
    named.name, named.note = "named", "kept"
    return [named, nn.Parameter(ng.ones([2], "float64")), ng.arange(3).astype("bfloat16")]


def functions_and_classes():
    """Any of these may be an attribute of a user's layer."""
    found = {}
    for path, member in public_names():
        if inspect.isfunction(member) or inspect.isclass(member):
            try:
                pickle.dumps(member)
            except (pickle.PicklingError, AttributeError):
                continue
            found[path] = member
    return found


def fixture():
    """Each part is a pickle, beside what the objects in it gave next."""
    ng.seed(0)
    parts = {"tensors": pickle.dumps(tensors()), "names": pickle.dumps(functions_and_classes())}
    for name, (layer, shape) in layers().items():
        parts["layer", name] = pickle.dumps(layer), shape, output_of(layer, shape).tolist()
    for name, pair in optimizers().items():
        step(*pair)
        parts["optimizer", name] = pickle.dumps(pair), step(*pair).tolist()
    return parts


if __name__ == "__main__":
    from tests.released import samples  # so that pickles name this module, and not __main__

    Path(sys.argv[1]).write_bytes(gzip.compress(pickle.dumps(samples.fixture()), mtime=0))
