"""The primitives that LAPACK computes on the host."""
