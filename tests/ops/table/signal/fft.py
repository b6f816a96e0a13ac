"""Fourier transforms and window functions, against SciPy and plain loops."""

import numpy as np
import scipy.fft
import scipy.signal

import numbagrad as ng
from numbagrad import fft, signal
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import ALL, COMPLEX, FLOATS, INEXACT, ORDERED, real_part
from tests.ops.inputs import DTYPE, positive, values

X = values(2, 3, 4)


def complex_type(dtype):
    return "complex128" if real_part(dtype) == "float64" else "complex64"


def real_type(dtype):
    return real_part(complex_type(dtype))


def transform(name):
    kind = name.rstrip("2n")
    also = {
        "t": [call(n=5, norm="ortho"), call(n=2, axis=1, norm="forward")],
        "2": [call(s=[2, 5], axes=[2, 0], norm="ortho")],
        "n": [call(s=[4, 3], norm="forward"), call(axes=[1])],
    }
    return Case(
        getattr(fft, name),
        getattr(scipy.fft, name),
        X,
        takes=ORDERED if kind in ("rfft", "ihfft") else ALL,
        gives=real_type if kind in ("irfft", "hfft") else complex_type,
        also=also[name[-1]],
        rejects=[bad(ValueError, norm="both"), bad(ValueError, values())],
        slack=16,
    )


def frequencies(op, reference):
    return Case(
        op,
        lambda n, d=1, dtype=None: reference(n, d),
        kwargs={"n": 5, "dtype": DTYPE},
        takes=INEXACT,
        also=[call(n=4, d=0.1), call(n=1)],
        rejects=[bad(ValueError, n=0), bad(ValueError, d=0)],
    )


def centred(window, size):
    return np.pad(window, [(size - len(window)) // 2, (size - len(window) + 1) // 2])


def stft(x, n_fft, hop_length, win_length=None, window=None, center=True, **options):
    window = centred(np.ones(win_length or n_fft) if window is None else window, n_fft)
    if center:
        x = np.pad(
            x, [(0, 0)] * (x.ndim - 1) + [(n_fft // 2,) * 2], options.get("pad_mode", "reflect")
        )
    bins = n_fft // 2 + 1 if options.get("onesided", np.isrealobj(x)) else n_fft
    basis = np.exp(-2j * np.pi * np.outer(np.arange(n_fft), np.arange(bins)) / n_fft)
    starts = range(0, x.shape[-1] - n_fft + 1, hop_length)
    frames = np.stack([x[..., at : at + n_fft] * window @ basis for at in starts], -1)
    return frames / np.sqrt(n_fft) if options.get("normalized") else frames


def istft(x, n_fft, hop_length, window=None, center=True, normalized=False, length=None):
    window = np.ones(n_fft) if window is None else window
    frames = scipy.fft.irfft(x, n_fft, -2, "ortho" if normalized else None)
    size = n_fft + hop_length * (x.shape[-1] - 1)
    total, coverage = np.zeros((*x.shape[:-2], size)), np.zeros(size)
    for at in range(x.shape[-1]):
        total[..., at * hop_length :][..., :n_fft] += frames[..., at] * window
        coverage[at * hop_length :][:n_fft] += window**2
    margin = center * (n_fft // 2)
    return (total / coverage)[..., margin : margin + length if length else size - margin]


def window(op, specification, **kwargs):
    def reference(window_length, periodic, dtype, **_):
        return (
            scipy.signal.get_window(specification, window_length, periodic)
            if window_length
            else np.zeros(0)
        )

    return Case(
        op,
        reference,
        kwargs={"dtype": DTYPE, **kwargs},
        vary={"window_length": [8, 5, 1, 0], "periodic": [True, False]},
        takes=FLOATS,
        slack=4,
        rejects=[bad(ValueError, window_length=-1)],
    )


KINDS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
CASES = [
    *[transform(kind + axes) for kind in KINDS for axes in ("", "2", "n")],
    frequencies(fft.fftfreq, scipy.fft.fftfreq),
    frequencies(fft.rfftfreq, scipy.fft.rfftfreq),
    *[
        Case(
            getattr(fft, name),
            getattr(scipy.fft, name),
            X,
            also=[call(axes=1)],
            skip={"zero_dim": "SciPy refuses it"},
        )
        for name in ("fftshift", "ifftshift")
    ],
    Case(
        signal.stft,
        stft,
        values(2, 9),
        4,
        2,
        takes=INEXACT,
        gives=complex_type,
        also=[
            call(values(9), 5, 3, 3, positive(3), pad_mode="constant", normalized=True),
            call(center=False, onesided=False),
        ],
        rejects=[
            bad(ValueError, values(), 4),
            bad(ValueError, values(3), 4),
            bad(ValueError, values(9), 4, 0),
            bad(ValueError, pad_mode="wrap"),
        ],
        slack=16,
    ),
    Case(
        signal.istft,
        istft,
        values(2, 3, 4),
        4,
        2,
        takes=COMPLEX,
        gives=real_type,
        also=[call(values(3, 3), 5, 2, center=False, normalized=True), call(length=5)],
        rejects=[
            bad(ValueError, values(), 4),
            bad(ValueError, X, 8),
            bad(ValueError, X, 4, 5, says="uncovered"),
        ],
        slack=16,
    ),
    window(ng.bartlett_window, "bartlett"),
    window(ng.blackman_window, "blackman"),
    window(ng.hamming_window, ("general_hamming", 0.6), alpha=0.6, beta=0.4),
    window(ng.hann_window, "hann"),
    window(ng.kaiser_window, ("kaiser", 12.0)),
]
