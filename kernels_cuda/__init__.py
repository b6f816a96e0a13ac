"""The CUDA back end.

numba-cuda serves only as a compiler; memory and launches go straight to the driver. Importing
this package needs neither, and initialises nothing.
"""

from kernels_cuda.driver.context import CudaError, CudaUnavailableError, device_count

__all__ = ["CudaError", "CudaUnavailableError", "device_count"]
