"""Tools that act on parameters and their gradients."""

from numbagrad.core.modules import add_paths
from numbagrad.nn.utils.clipping import clip_grad_norm_, clip_grad_value_
from numbagrad.nn.utils.reparametrising import remove_weight_norm, spectral_norm, weight_norm
from numbagrad.nn.utils.vectors import parameters_to_vector, vector_to_parameters

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "parameters_to_vector",
    "remove_weight_norm",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]

add_paths(__name__, "spectral_norm_hook transform_parameters weight_norm_hook")
