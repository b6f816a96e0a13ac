"""Each method of the Fourier transform, against SciPy in higher precision."""

import numpy as np
import pytest
import scipy.fft

import numbagrad as ng
from numbagrad import fft

KINDS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
ON_ALL_PLACES = pytest.mark.parametrize("device", ["cpu", "gpu", "npu"], indirect=True)

SHORT = [*range(1, 41), 49, 64, 85, 121, 127, 256, 999, 1000, 2048, 4096]
CONVOLVED = [131, 262, 1009, 2039]  # within a tile
SPLIT = [2049, 2187, 4100, 2 * 1031, 3 * 5 * 7 * 11 * 13, 1 << 15, 44100]
LONG_PRIMES = [2053, 2 * 2053]


def normal(rng, shape, dtype):
    values = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    return (values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)


def operand(rng, name, shape, real="float32"):
    is_real = name.startswith(("rfft", "ihfft"))
    return normal(rng, shape, real if is_real else np.result_type(real, 1j))


def check(name, x, *args, **options):
    """The error is that of pocketfft, whose own reaches 2.8 units at large primes."""
    result, given = getattr(fft, name)(x, *args, **options).numpy(), x.numpy()
    exact = given.astype(np.result_type(given, np.longdouble))
    expected = getattr(scipy.fft, name)(exact, *args, **options)
    unit = max(np.finfo(result.dtype).eps, 2 * np.finfo(np.longdouble).eps)
    assert result.shape == expected.shape
    assert np.linalg.norm(result - expected) <= 3 * unit * np.linalg.norm(expected), (name, x.shape)


@pytest.mark.parametrize("real", ["float32", pytest.param("float64", marks=pytest.mark.full)])
@pytest.mark.parametrize("lengths", [SHORT, CONVOLVED, SPLIT, LONG_PRIMES])
def test_every_kind_at_each_length(rng, lengths, real):
    for length in lengths:
        for kind in KINDS:
            check(kind, ng.to_tensor(operand(rng, kind, (5, length), real)), length)
        check("fft", ng.to_tensor(normal(rng, (5, length), real)))


def test_double_precision(rng):
    for length in (7, 360, 999, 1009, 4096):
        for kind in ("fft", "irfft"):
            check(kind, ng.to_tensor(operand(rng, kind, (5, length), "float64")), length)


@pytest.mark.full
def test_a_line_that_takes_three_passes(rng):
    check("fft", ng.to_tensor(normal(rng, 5 << 20, "complex64")))


@pytest.mark.parametrize("device", ["gpu", "npu"], indirect=True)
@pytest.mark.parametrize("kinds", [KINDS[:4], pytest.param(KINDS, marks=pytest.mark.full)])
def test_other_places(rng, device, kinds):
    for kind in kinds:
        for length in (1, 2, 15, 48, 67):
            check(kind, ng.to_tensor(operand(rng, kind, (2, length))), length, norm="ortho")
        check(f"{kind}2", ng.to_tensor(operand(rng, kind, (4, 2, 6))), (5, 8), (2, 0))


@pytest.mark.full
@pytest.mark.parametrize("device", ["gpu"], indirect=True)
def test_a_long_line_on_the_gpu(rng, device):
    check("ifft", ng.to_tensor(normal(rng, 5 << 12, "complex128")))


def test_any_axes_strides_and_padding(rng):
    for _ in range(150):
        kind, shape = rng.choice(KINDS), rng.choice([1, 2, 3, 6, 17, 33], rng.integers(1, 4))
        steps = rng.choice([1, 1, 1, 2, -1], len(shape)).tolist()
        x = ng.to_tensor(operand(rng, kind, shape * np.abs(steps)))
        x = x[tuple(slice(None, None, step) for step in steps)]
        x = x.transpose(rng.permutation(x.ndim).tolist())
        x = x.unsqueeze(-1).expand([*x.shape, 4]) if rng.random() < 0.2 else x
        axes = rng.permutation(x.ndim)[: rng.integers(1, x.ndim + 1)].tolist()
        sizes = [max(x.shape[axis] + int(rng.choice([0, 0, -2, 5])), 1) for axis in axes]
        check(f"{kind}n", x, sizes, axes, norm=str(rng.choice(["backward", "ortho", "forward"])))


@pytest.mark.parametrize("length", [2053, 2100, 4200])
def test_long_lines_among_other_axes(rng, length):
    for kind in KINDS[:4]:
        check(kind, ng.to_tensor(operand(rng, kind, (length, 18))), length, 0)
        check(kind, ng.to_tensor(operand(rng, kind, (3, 1001)))[:, 1:], length)
        check(f"{kind}2", ng.to_tensor(operand(rng, kind, (length, 3))))


@ON_ALL_PLACES
def test_the_gradient_is_the_adjoint(rng, device):
    """For a linear ``f``, the real inner products of ``(f(x), g)`` and ``(x, grad)`` agree."""
    for length in (9, 12, 262, 2187, 4200) if device == "cpu" else (9, 12):
        for kind in KINDS:
            for size in (length, length // 3):
                x = ng.to_tensor(operand(rng, kind, (2, size)), stop_gradient=False)
                y = getattr(fft, kind)(x, length, norm="ortho")
                upstream = normal(rng, y.shape, y.numpy().dtype)
                (grad,) = ng.grad(y, x, ng.to_tensor(upstream))
                gap = np.vdot(y.numpy(), upstream).real - np.vdot(x.numpy(), grad.numpy()).real
                assert abs(gap) < 2e-6 * length, (kind, length, size)


@pytest.mark.parametrize("length", [30, 999, 1009, 1024, 2053, 4200])
def test_a_line_has_the_same_bits_in_any_batch_and_layout(rng, length):
    for kind in KINDS[:4]:
        transform, x = getattr(fft, kind), ng.to_tensor(operand(rng, kind, (35, length)))
        together = transform(x, length).numpy()
        assert transform(x[33], length).numpy().tobytes() == together[33].tobytes()
        columns = transform(x.T.contiguous(), length, 0).numpy()
        assert columns.T.tobytes() == together.tobytes()


def test_a_nan_stays_in_its_line(rng):
    x = normal(rng, (20, 50), "float32")
    x[7, 3] = np.nan
    is_nan = np.isnan(fft.rfft(ng.to_tensor(x)).numpy())
    assert is_nan[7].all()
    assert is_nan.sum() == is_nan[7].sum()


@pytest.mark.parametrize("length", [8, 9, 4200])
def test_the_real_bins_of_a_half_spectrum_are_exactly_real(rng, length):
    spectrum = fft.rfft(ng.to_tensor(normal(rng, (5, length), "float32"))).numpy()
    ends = [0] if length % 2 else [0, -1]
    assert not spectrum[:, ends].imag.any()
    signal = fft.irfft(ng.to_tensor(spectrum), length).numpy()
    spectrum.imag[:, ends] = np.nan
    assert fft.irfft(ng.to_tensor(spectrum), length).numpy().tobytes() == signal.tobytes()


def test_empty_lines_are_padded_and_empty_batches_pass():
    assert fft.fft(ng.zeros([2, 0]), 3).tolist() == [[0] * 3] * 2
    assert fft.rfft(ng.zeros([0, 4]), 1 << 40).shape == [0, (1 << 39) + 1]


def test_a_length_that_memory_cannot_hold():
    with pytest.raises(MemoryError):
        fft.fft(ng.ones([4]), (1 << 50) + 1)
