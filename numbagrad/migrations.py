"""Opens the pickles of release 0.1, which name classes and functions by the files that held them.

Pickle imports each such module. When Python finds no file for one, it is answered from here.
"""

from __future__ import annotations

import functools
import importlib
import operator
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# For a namespace, the modules of 0.1 whose names it now has.
_MOVED = {
    "tensor": """
        ops.aliases ops.arithmetic ops.asarray ops.attributes ops.complex_numbers
        ops.conversion ops.copying ops.creation ops.creation_methods ops.diagonals ops.dlpack
        ops.dtype_shortcuts ops.einsum ops.elementary ops.floating_point ops.gathering
        ops.histograms ops.index_composites ops.indexing ops.inplace ops.inplace_methods
        ops.integers ops.joining ops.lerp ops.logic ops.manipulation ops.manipulation_views
        ops.matmul ops.printing ops.random ops.rearranging ops.reduction ops.rounding ops.sampling
        ops.scans ops.scattering ops.searching ops.signal_windows ops.sorting ops.special
        ops.stacking ops.statistics ops.top_p_sampling ops.twins ops.writes
    """,
    "nn.functional": """
        ops.activation ops.activation_gates ops.adaptive_pooling ops.alignment_losses ops.attention
        ops.attention_masks ops.beam_search ops.channel_shuffles ops.class_losses ops.convolution
        ops.cross_entropy ops.dropout ops.embedding ops.grid_sampling ops.hsigmoid ops.interpolation
        ops.labels ops.likelihood_losses ops.losses ops.many_class_losses ops.margin_losses
        ops.norms ops.padding ops.patches ops.pooling ops.similarity ops.softmax ops.unpooling
    """,
    "nn.functional.flash_attention": "ops.flash_attention",
    "fft": "ops.fft",
    "signal": "ops.spectrogram",
    "nn": """
        nn.activation_layers nn.adaptive_softmax nn.batch_norm nn.common nn.containers
        nn.convolution nn.decoding nn.dropout nn.lookup nn.loss_layers nn.multi_head_attention
        nn.norms nn.pooling nn.resizing nn.rnn nn.rnn_cells nn.sync_batch_norm nn.transformer
        nn.transformer_layers
    """,
    "nn.layer.layers": "nn.layer_hooks nn.layer_state",
    "nn.utils": "nn.utils.reparametrising nn.utils.vectors",
    "amp": "amp.decoration amp.modes",
    "autograd": "autograd.anomaly autograd.drawing autograd.mode",
    "distribution": "distribution.continuous distribution.discrete",
    "io": "io.dataloader.loader io.datasets io.samplers",
    "distributed": "distributed.collectives distributed.exchanges distributed.world",
}
# Names that have changed, or gone elsewhere.
_RENAMED = {
    "autograd.saving:recompute": "autograd:recompute",
    "backend.dtypes:_named": "migrations:_dtype",
    "core.host:tolist": "core.tensor:Tensor.tolist",
    "core.tensor:Found": "core.tensor:ValuesAndIndices",
    "nn.layer_hooks:Hook": "migrations:_Hook",
    "nn.utils.reparametrising:_SpectralNorm": "nn.utils.spectral_norm_hook:SpectralNorm",
    "nn.utils.reparametrising:_WeightNorm": "nn.utils.weight_norm_hook:WeightNorm",
    "ops.copying:_rebuild": "migrations:_tensor",
    "ops.linalg.products:ger": "tensor:ger",
    "ops.matmul:linear": "nn.functional:linear",
}


def _find(place: str) -> Any:
    module, _, name = place.partition(":")
    return operator.attrgetter(name)(importlib.import_module(f"numbagrad.{module}"))


def _dtype(name: str) -> Any:
    return _find("backend.dtypes:BY_NAME")[name]


def _tensor(kind: Any, values: Any, place: str, stopped: bool, master_grad: bool = False) -> Any:
    x = object.__new__(kind)
    _find("core.tensor:Tensor").__setstate__(x, (values, place, stopped, master_grad, {}))
    return x


class _Hook:
    def __new__(cls, *fields: Any) -> Any:
        return fields


def _namespace_for(module: str) -> str | None:
    old = module.removeprefix("numbagrad.")
    return next(
        (new for new, olds in _MOVED.items() if old != module and old in olds.split()), None
    )


def _former_name(module: str, name: str) -> Any:
    """What 0.1 had in ``module`` under ``name``. It serves as that module's ``__getattr__``."""
    place = _RENAMED.get(f"{module.removeprefix('numbagrad.')}:{name}")
    if place is None and not name.startswith("__") and (namespace := _namespace_for(module)):
        place = f"{namespace}:{name}"
    if place is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    if place.startswith("tensor:") and not hasattr(sys.modules["numbagrad.tensor"], name):
        place = f"core.tensor:Tensor.{name}"  # it is a method and nothing else
    return _find(place)


class _FormerModules:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if _namespace_for(name) else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = functools.partial(_former_name, module.__name__)


def install() -> None:
    sys.meta_path.append(_FormerModules())
    for place in _RENAMED:
        if module := sys.modules.get("numbagrad." + place.partition(":")[0]):  # it still exists
            _FormerModules().exec_module(module)
