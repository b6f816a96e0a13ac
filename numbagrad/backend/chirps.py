"""The tables of Bluestein's method, which makes a transform of any length a convolution.

With ``c[j] = exp(-pi i j^2 / n)``, the transform of ``x`` is ``c`` times the convolution of
``x * c`` with the conjugate of ``c``. That is done by transforms of a convenient length.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagrad.backend.device import Device, Storage
from numbagrad.backend.dtypes import DType
from numbagrad.backend.fourier import Fourier
from numbagrad.backend.layout import Layout, ceil_div
from numbagrad.backend.roots import roots


def convolution_length(n: int) -> int:
    """It has small factors, and room for ``n`` values and their mirror image."""
    return min(odd << (ceil_div(2 * n - 1, odd) - 1).bit_length() for odd in (1, 3, 5, 7, 9))


def chirp(n: int, dtype: DType) -> NDArray[Any]:
    return roots(2 * n, np.arange(n, dtype=np.uint64) ** 2 % np.uint64(2 * n), dtype.numpy)


def response(device: Device, dtype: DType, values: NDArray[Any]) -> Storage | None:
    """What the convolution with this chirp multiplies a spectrum by, if the device can tell."""
    n, size = len(values), convolution_length(len(values))
    line = Layout(device, dtype, (size,))
    kernel = device.plan_fourier(Fourier(line, line, size, scale=1 / size))
    if kernel is None:
        return None
    taps = np.zeros(size, dtype.numpy)
    taps[:n], taps[size - n + 1 :] = values.conj(), values[:0:-1].conj()
    spectrum = device.allocate(line.nbytes)
    kernel(spectrum, 0, device.upload(taps), 0)
    return spectrum
