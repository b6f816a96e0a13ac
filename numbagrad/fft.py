"""Discrete Fourier transforms.

The signal is first cut or padded with zeros to the length ``n``, or the lengths ``s``. ``norm``
says which direction is divided by the number of points: ``"backward"``, ``"forward"``, or with
``"ortho"`` both, by its root. Integers and half types are transformed in float32.
"""

from numbagrad.dispatch.registry import export as _export
from numbagrad.ops.signal import fft as _declared  # noqa: F401

__all__ = _export(globals(), "fft")
