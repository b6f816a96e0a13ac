"""Memory, threads, and the loading and launching of kernels."""
