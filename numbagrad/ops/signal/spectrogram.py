"""The short-time Fourier transform and its inverse."""

from __future__ import annotations

from numbagrad.backend import dtypes
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, one_of
from numbagrad.dispatch.keywords import INPUT
from numbagrad.dispatch.registry import op
from numbagrad.ops.create.creation import ones, zeros
from numbagrad.ops.shape.joining import concat
from numbagrad.primitives.fourier import resized, transform
from numbagrad.primitives.framing import Framing, framed, overlap_added
from numbagrad.primitives.linalg.matrices import conjugated, transposed, widened


def _framing(
    x: Tensor, n_fft: int, hop_length: int | None, win_length: int | None, window: Tensor | None
) -> tuple[int, int, Tensor]:
    """The frames' size and spacing, and the window in the middle of a frame."""
    size = as_int("n_fft", n_fft)
    hop = size // 4 if hop_length is None else as_int("hop_length", hop_length)
    width = size if win_length is None else as_int("win_length", win_length)
    if hop < 1 or not 0 < width <= size:
        raise ValueError(
            f"expected hop_length > 0 and 0 < win_length <= n_fft, got {hop}, {width} and {size}"
        )
    if window is None:
        window = ones([width], dtypes.real_part(x.dtype), device=x.place)
    if window.shape != [width]:
        raise ValueError(f"window must have shape [{width}], got {window.shape}")
    window = window.astype(dtypes.promote(window.dtype, dtypes.real_part(x.dtype)))
    if width == size:
        return size, hop, window
    before = zeros([(size - width) // 2], window.dtype, device=window.place)
    return size, hop, resized(concat([before, window]), 0, size)


@op("signal", method=True, keywords=INPUT)
def stft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """The spectra of windowed frames of ``[T]`` or ``[B, T]``, as ``[..., frequencies, frames]``.

    Frames have ``n_fft`` samples and start ``hop_length`` apart, by default a quarter of that.
    ``center`` first pads each end by half a frame, in ``"reflect"`` or ``"constant"`` mode.
    ``onesided``, the default for real frames, leaves out the negative frequencies.
    """
    x, margin = widened(x), as_int("n_fft", n_fft) // 2
    if x.ndim not in (1, 2) or x.shape[-1] < n_fft:
        raise ValueError(f"expected shape [T] or [B, T] with T >= {n_fft}, got {x.shape}")
    size, hop, window = _framing(x, n_fft, hop_length, win_length, window)
    is_complex = x.is_complex() or window.is_complex()
    if onesided and is_complex:
        raise ValueError("a complex signal or window has no one-sided spectrum")
    reflects = bool(center) and one_of("pad_mode", pad_mode, ("reflect", "constant")) == "reflect"
    samples, margin = x.shape[-1], margin if center else 0
    count = (samples + 2 * margin - size) // hop + 1
    frames = framed(x, window, Framing(samples, margin, reflects, count, hop))
    kind = "rfft" if (not is_complex if onesided is None else onesided) else "fft"
    return transposed(transform(kind, frames, None, -1, "ortho" if normalized else "backward"))


@op("signal", method=True, keywords=INPUT)
def istft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool = True,
    length: int | None = None,
    return_complex: bool = False,
    name: str | None = None,
) -> Tensor:
    """The signal whose ``stft`` with these settings is nearest to ``x``, in ``length`` samples.

    Those after the last frame are 0, and the windows must cover all others. ``return_complex``
    needs a two-sided spectrum.
    """
    if not x.is_complex():
        raise TypeError(f"expected a complex spectrum, got {x.dtype.name}")
    size, hop, window = _framing(x, n_fft, hop_length, win_length, window)
    bins = size // 2 + 1 if onesided else size
    if x.ndim not in (2, 3) or x.shape[-2] != bins or not x.shape[-1]:
        raise ValueError(f"expected shape [{bins}, frames] or [B, {bins}, frames], got {x.shape}")
    if onesided if return_complex else window.is_complex():
        raise ValueError("a complex signal or window needs return_complex=True and onesided=False")
    if length is not None and as_int("length", length) < 0:
        raise ValueError(f"length cannot be negative, got {length}")
    kind, norm = "ifft" if return_complex else "irfft", "ortho" if normalized else "backward"
    frames, count, margin = (
        transform(kind, transposed(x), size, -1, norm),
        x.shape[-1],
        size // 2 if center else 0,
    )
    rest = (count - 1) * hop + size - margin
    wanted = rest - margin if length is None else as_int("length", length)
    framing, mirrored = Framing(min(wanted, rest), margin, False, count, hop), conjugated(window)
    coverage = overlap_added(window.expand([count, size]), mirrored, framing)
    coverage = coverage.real() if coverage.is_complex() else coverage
    if (coverage < 1e-11).any():
        raise ValueError("the windows leave some samples uncovered, so the signal is lost there")
    signal = overlap_added(frames, mirrored, framing) / coverage
    return resized(signal, signal.ndim - 1, wanted)
