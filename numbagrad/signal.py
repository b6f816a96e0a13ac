"""The short-time Fourier transform."""

from numbagrad.ops.signal.spectrogram import istft, stft

__all__ = ["istft", "stft"]
