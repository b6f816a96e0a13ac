"""Framing beyond the op table's sizes, where many frames overlap or none do."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad import signal
from tests.ops.table.signal.fft import istft, stft


@pytest.mark.parametrize(("size", "hop"), [(16, 1), (16, 5), (15, 4), (8, 11)])
@pytest.mark.parametrize("pad_mode", ["reflect", "constant"])
def test_stft_and_its_gradients(rng, size, hop, pad_mode):
    """It is linear in the signal and in the window, so each gradient is an adjoint."""
    arrays = rng.normal(size=(3, 70)), rng.normal(size=size)
    x, window = (ng.to_tensor(array, stop_gradient=False) for array in arrays)
    spectrum = signal.stft(x, size, hop, window=window, pad_mode=pad_mode)
    expected = stft(arrays[0], size, hop, window=arrays[1], pad_mode=pad_mode)
    np.testing.assert_allclose(spectrum.numpy(), expected, atol=1e-12)
    upstream = rng.normal(size=expected.shape) + 1j * rng.normal(size=expected.shape)
    grads = ng.grad(spectrum, [x, window], ng.to_tensor(upstream))
    for array, grad in zip(arrays, grads, strict=True):
        assert np.vdot(array, grad.numpy()) == pytest.approx(np.vdot(expected, upstream).real)


@pytest.mark.parametrize(("size", "hop"), [(16, 1), (16, 5), (15, 4)])
def test_istft_and_its_windows_gradient(rng, size, hop):
    shape = (2, size // 2 + 1, 9)
    spectrum, taps = rng.normal(size=shape) + 1j * rng.normal(size=shape), 1 + rng.random(size)
    window, nudge = ng.to_tensor(taps, stop_gradient=False), 1e-6 * rng.normal(size=size)
    restored = signal.istft(ng.to_tensor(spectrum), size, hop, window=window)
    np.testing.assert_allclose(restored.numpy(), istft(spectrum, size, hop, taps), atol=1e-12)
    upstream = rng.normal(size=restored.shape)
    (grad,) = ng.grad(restored, window, ng.to_tensor(upstream))
    change = istft(spectrum, size, hop, taps + nudge) - istft(spectrum, size, hop, taps - nudge)
    assert 2 * grad.numpy() @ nudge == pytest.approx(np.vdot(change, upstream), rel=1e-5)
