"""Paddle's path to the state of random numbers."""

from numbagrad.tensor import (
    Generator as Generator,
    get_cuda_rng_state as get_cuda_rng_state,
    get_rng_state as get_rng_state,
    seed as seed,
    set_cuda_rng_state as set_cuda_rng_state,
    set_rng_state as set_rng_state,
)
