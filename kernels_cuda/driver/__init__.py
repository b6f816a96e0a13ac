"""The driver: contexts, memory, and the compiling, loading and launching of kernels."""
