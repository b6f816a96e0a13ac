"""The primitives that factor matrices, by a device's kernels or by LAPACK on the host."""
