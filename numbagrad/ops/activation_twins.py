"""Activations in place."""

from numbagrad.ops import activation, elementary
from numbagrad.ops.inplace import map_twin, twin

__all__ = ["elu_", "hardtanh_", "leaky_relu_", "relu_", "softmax_", "tanh_", "thresholded_relu_"]

elu_ = map_twin(activation.elu)
hardtanh_ = map_twin(activation.hardtanh)
leaky_relu_ = map_twin(activation.leaky_relu)
relu_ = map_twin(activation.relu)
softmax_ = twin(activation.softmax)
tanh_ = map_twin(elementary.tanh)
thresholded_relu_ = map_twin(activation.thresholded_relu)
