"""Device code. These modules import Numba, so they are imported only when a kernel is compiled."""
