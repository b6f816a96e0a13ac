"""The ``@njit`` kernels. Only a miss in the disk cache imports these modules, and Numba."""
