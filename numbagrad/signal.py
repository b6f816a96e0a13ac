"""The short-time Fourier transform. As in ``fft``, NumPy transforms the frames on the host."""

from numbagrad.ops.signal.spectrogram import istft, stft

__all__ = ["istft", "stft"]
