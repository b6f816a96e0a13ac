"""Probability distributions, which draw samples and give differentiable densities."""

from numbagrad.core.modules import add_paths
from numbagrad.distribution.continuous import Normal, Uniform
from numbagrad.distribution.discrete import Bernoulli, Categorical
from numbagrad.distribution.distribution import Distribution
from numbagrad.distribution.kl import kl_divergence, register_kl

__all__ = [
    "Bernoulli",
    "Categorical",
    "Distribution",
    "Normal",
    "Uniform",
    "kl_divergence",
    "register_kl",
]

add_paths(__name__, "bernoulli categorical normal uniform")
