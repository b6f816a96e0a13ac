"""Paddle's path to the state of random numbers."""

# ruff: noqa: F401
from numbagrad.tensor import (
    Generator,
    get_cuda_rng_state,
    get_rng_state,
    seed,
    set_cuda_rng_state,
    set_rng_state,
)
