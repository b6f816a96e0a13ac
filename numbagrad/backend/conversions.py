"""Casts, in terms of the machine conversions that every device performs alike."""

from __future__ import annotations

from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType, Kind, float32, float64, int32, uint16, uint32
from numbagrad.backend.expr import Expr, bitcast, cast, imag, machine, make_complex, real, where


def convert(x: Expr, dtype: DType, native_half: bool) -> Expr:
    """``x`` as ``dtype``. The result may hold further casts, each simpler than this one."""
    source = x.dtype
    if source is dtype:
        return x
    if source in dtypes.HALVES:
        if source is dtypes.bfloat16:
            wide = bitcast(cast(bitcast(x, uint16), uint32) << 16, float32)
        else:
            wide = _convert(x, float32) if native_half else _from_float16(x)
        return cast(wide, dtype)
    if dtype.kind is Kind.BOOL:
        return x != 0
    if dtype.kind is Kind.COMPLEX:
        part = dtypes.real_part(dtype)
        return make_complex(cast(real(x), part), cast(imag(x), part))
    if x.is_complex:
        return cast(real(x), dtype)
    if dtype in dtypes.HALVES:
        if source.itemsize >= 4 and source is not float32:
            x = _round_to_odd(cast(x, float64))
        x = cast(x, float32)
        if dtype is dtypes.bfloat16:
            return _to_bfloat16(x)
        return _convert(x, dtype) if native_half else _to_float16(x)
    if source.kind is Kind.FLOAT and dtype.kind is Kind.INTEGER:
        return cast(_truncate(x, dtype if dtype.itemsize == 8 else int32), dtype)
    return _convert(x, dtype)


def _convert(x: Expr, dtype: DType) -> Expr:
    return Expr("convert", dtype, (x,))


def _truncate(x: Expr, dtype: DType) -> Expr:
    """Saturates, and takes nan to 0: outside the range, machines differ."""
    limit = 1 << (8 * dtype.itemsize - 1)
    fits = machine("fabs", x) < float(limit)
    outside = where(x > 0, limit - 1, where(x < 0, -limit, 0))
    return where(fits, _convert(where(fits, x, 0), dtype), outside)


def _round_to_odd(x: Expr) -> Expr:
    """float64 to float32 with a sticky last bit, so that rounding again is still correct."""
    near = cast(x, float32)
    back = cast(near, float64)
    bits = bitcast(near, uint32) - cast(machine("fabs", back) > machine("fabs", x), uint32)
    return bitcast(bits | cast(back != x, uint32), float32)


def _to_bfloat16(x: Expr) -> Expr:
    bits = bitcast(x, uint32)
    nearest_even = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return bitcast(cast(where(x != x, 0x7FC0, nearest_even), uint16), dtypes.bfloat16)


def _from_float16(x: Expr) -> Expr:
    bits = cast(bitcast(x, uint16), uint32)
    shifted = (bits & 0x7FFF) << 13
    finite = bitcast(bitcast(shifted, float32) * 2.0**112, uint32)  # also normalises subnormals
    magnitude = where(shifted >= 0x7C00 << 13, shifted | 0x7F800000, finite)
    return bitcast(magnitude | (bits & 0x8000) << 16, float32)


def _to_float16(x: Expr) -> Expr:
    size = machine("fabs", x)
    bits = bitcast(size, uint32)
    normal = (bits - (112 << 23) + 0xFFF + ((bits >> 13) & 1)) >> 13
    # Beside 0.5, float32's last place is worth 2**-24, which is float16's smallest step.
    subnormal = bitcast(size + 0.5, uint32) - 0x3F000000
    beyond = where(x != x, 0x7E00, 0x7C00)
    magnitude = where(size < 2.0**-14, subnormal, where(size < 65536.0, normal, beyond))
    sign = (bitcast(x, uint32) >> 16) & 0x8000
    return bitcast(cast(magnitude | sign, uint16), dtypes.float16)
