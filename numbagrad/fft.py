"""Discrete Fourier transforms. NumPy's pocketfft computes them on the host, whatever the place.

The signal is first cut or padded with zeros to the length ``n``, or the lengths ``s``. ``norm``
says which direction is divided by the number of points: ``"backward"``, ``"forward"``, or with
``"ortho"`` both, by its root. Integers and half types are transformed in float32.
"""

from numbagrad.ops.fft import *  # noqa: F403
from numbagrad.ops.fft import __all__ as __all__
