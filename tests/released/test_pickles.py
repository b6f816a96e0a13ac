"""What a release pickled opens now, and what is pickled now names only public paths."""

import gzip
import importlib
import inspect
import io
import pickle
from pathlib import Path

import numpy as np
import pytest

import numbagrad as ng
from tests.released import samples

RELEASED = pickle.loads(gzip.decompress((Path(__file__).parent / "pickles-0.1.gz").read_bytes()))
# The modules that Paddle has too, or the manual gives.
PUBLIC = """
    nn nn.clip nn.parameter nn.functional.activation nn.initializer.kaiming optimizer optimizer.lr
    regularizer distributed.parallel nn.utils.weight_norm_hook nn.utils.spectral_norm_hook
    nn.layer.activation nn.layer.common nn.layer.container nn.layer.conv nn.layer.layers
    nn.layer.norm nn.layer.pooling nn.layer.rnn nn.layer.transformer tensor.search
    autograd callbacks device distributed profiler
"""


def names_of(kind):
    return [key[1] for key in RELEASED if key[0] == kind]


def test_released_tensors():
    named, parameter, half = pickle.loads(RELEASED["tensors"])
    assert (named.tolist(), named.name, named.note) == ([[1.5, 2.5]], "named", "kept")
    assert (type(parameter), parameter.dtype) == (ng.nn.Parameter, ng.float64)
    assert (half.tolist(), half.dtype) == ([0, 1, 2], ng.bfloat16)
    assert [x.stop_gradient for x in (named, parameter, half)] == [False, False, True]


@pytest.mark.parametrize("name", names_of("layer"))
def test_a_released_layer_gives_its_output(name):
    pickled, shape, expected = RELEASED["layer", name]
    layer = pickle.loads(pickled)
    for each in layer, pickle.loads(pickle.dumps(layer)):
        np.testing.assert_allclose(samples.output_of(each, shape), expected, atol=1e-5)


@pytest.mark.parametrize("name", names_of("optimizer"))
def test_a_released_optimizer_takes_its_next_step(name):
    pickled, expected = RELEASED["optimizer", name]
    tolerance = 0.02 if name == "master weights" else 1e-4
    for pair in pickle.loads(pickled), pickle.loads(pickle.dumps(pickle.loads(pickled))):
        np.testing.assert_allclose(samples.step(*pair), expected, atol=tolerance)


def test_each_released_function_and_class_is_found():
    for path, found in pickle.loads(RELEASED["names"]).items():
        owner = ng
        for name in path.split(".")[1:]:
            owner = getattr(owner, name)
        assert found is owner, path


@pytest.mark.parametrize(
    ("module", "name", "now"),
    [
        ("ops.conversion", "astype", ng.Tensor.astype),
        ("ops.inplace", "zero_", ng.Tensor.zero_),
        ("core.host", "tolist", ng.Tensor.tolist),
        ("amp.decoration", "decorate", ng.amp.decorate),
        ("nn.layer_state", "IncompatibleKeys", type(ng.nn.Layer().set_state_dict({}))),
    ],
)
def test_a_released_method_or_result_is_found(module, name, now):
    assert pickle.loads(f"cnumbagrad.{module}\n{name}\n.".encode()) is now


def test_each_method_of_tensors_can_be_pickled():
    methods = [x for _, x in inspect.getmembers(ng.Tensor, inspect.isfunction)]
    assert pickle.loads(pickle.dumps(methods)) == methods


def test_a_module_that_never_was_is_not_found():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("numbagrad.ops.no_such_family")


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_new_pickles_name_only_public_paths(protocol):
    named = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            named.add((module, name))
            return super().find_class(module, name)

    pairs = list(samples.optimizers().values())
    for pair in pairs:
        samples.step(*pair)
    x = ng.ones([1])
    others = [x.place, x.device, ng.finfo("float32"), ng.callbacks.EarlyStopping, ng.no_grad]
    others += [ng.distributed.ReduceOp.SUM, ng.profiler.SortedKeys.CPUTotal, ng.save]
    others += [ng.nn.Layer().set_state_dict({}), ng.nn.MultiHeadAttention.Cache(x, x)]
    everything = samples.tensors(), samples.layers(), pairs, others
    Noting(io.BytesIO(pickle.dumps(everything, protocol))).load()
    public = {"numbagrad", *(f"numbagrad.{name}" for name in PUBLIC.split())}
    ours = {(module, name) for module, name in named if module.startswith("numbagrad")}
    assert len(ours) > 50
    assert {
        (module, name) for module, name in ours if module not in public or name[0] == "_"
    } == set()
