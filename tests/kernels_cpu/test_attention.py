"""Attention's backward has the same bits however a head is shared among threads."""

import pytest

import numbagrad as ng
from kernels_cpu.attention import plan as attention
from kernels_cpu.runtime import threads
from kernels_cpu.runtime.launch import unbind
from numbagrad.backend.attention import Attention
from numbagrad.ops.nn.attention import _fused, attend
from tests.ops.nn.test_attention import SETTINGS, derivatives, operands

LONG = [(330, 330, 2, 1, 24, 9, None, 0, 0.25), (200, 450, 1, 1, 16, 16, (200, 450), -70, 0)]


@pytest.mark.parametrize("setting", SETTINGS + LONG, ids=str)
def test_any_number_of_parts(setting, monkeypatch):
    *sizes, mask_shape, diagonal, p = setting
    inputs, mask, found = operands(*sizes), mask_shape and ng.randn(mask_shape), set()
    for parts in (1, 2, 3, 7):
        monkeypatch.setattr(attention, "_parts_of_a_head", lambda *_, parts=parts: parts)
        _fused.cache_clear()
        found.add(b"".join(x.tobytes() for x in derivatives(attend, inputs, mask, p, diagonal)))
    _fused.cache_clear()
    assert len(found) == 1


def test_few_long_heads_employ_many_threads(monkeypatch):
    monkeypatch.setattr(threads, "DEFAULT_COUNT", 64)
    for key_heads in (1, 8):
        query, key = (ng.empty([1, 4096, heads, 16])._layout for heads in (8, key_heads))
        kernel = attention.plan_attention_gradient(Attention(query, key, key, None, 4096, False))
        assert unbind(kernel)[0].tasks == 64
