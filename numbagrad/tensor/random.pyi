# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""Random tensors."""

from numbagrad.tensor import (bernoulli as bernoulli, bernoulli_ as bernoulli_,
    binomial as binomial, log_normal as log_normal, log_normal_ as log_normal_,
    multinomial as multinomial, normal as normal, normal_ as normal_, poisson as poisson,
    rand as rand, rand_like as rand_like, randint as randint, randint_like as randint_like,
    randn as randn, randn_like as randn_like, randperm as randperm,
    standard_gamma as standard_gamma, standard_normal as standard_normal, uniform as uniform)  # fmt: skip
