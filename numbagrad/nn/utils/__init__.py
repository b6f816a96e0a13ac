"""Tools that act on parameters and their gradients."""

from numbagrad.core.modules import publish
from numbagrad.nn.utils.clipping import clip_grad_norm_, clip_grad_value_
from numbagrad.nn.utils.spectral_norm_hook import spectral_norm
from numbagrad.nn.utils.transform_parameters import parameters_to_vector, vector_to_parameters
from numbagrad.nn.utils.weight_norm_hook import remove_weight_norm, weight_norm

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "parameters_to_vector",
    "remove_weight_norm",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]

publish(__name__, *map(globals().get, __all__))
