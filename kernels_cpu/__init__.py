"""numbagrad's CPU back end. The modules here plan work; those in ``jit`` are the Numba kernels."""
