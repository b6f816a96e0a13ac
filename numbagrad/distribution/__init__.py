"""Probability distributions, which draw samples and give differentiable densities."""

from numbagrad.distribution.bernoulli import Bernoulli
from numbagrad.distribution.categorical import Categorical
from numbagrad.distribution.distribution import Distribution
from numbagrad.distribution.kl import kl_divergence, register_kl
from numbagrad.distribution.normal import Normal
from numbagrad.distribution.uniform import Uniform

__all__ = [
    "Bernoulli",
    "Categorical",
    "Distribution",
    "Normal",
    "Uniform",
    "kl_divergence",
    "register_kl",
]
