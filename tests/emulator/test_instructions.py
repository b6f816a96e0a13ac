"""Single instructions, against values worked out from the PTX manual."""

import ml_dtypes
import numpy as np
import pytest

from tests.emulator.harness import run, snippet

ONE, TINY, NAN = "0f3F800000", "0f30800000", "0f7FC00000"
MINUS_2_5 = "0fC0200000"

# Each sets one register: %rs0 has 16 bits, %r0 has 32, and %rd0 has 64.
CASES = [
    ("mul.hi.s32 %r0, -2, 0x7fffffff", 0xFFFFFFFF),
    ("mul.hi.u32 %r0, -2, 0x7fffffff", 0x7FFFFFFE),
    ("mul.hi.u64 %rd0, -1, -1", 2**64 - 2),
    ("mul.hi.s64 %rd0, -1, 5", 2**64 - 1),
    ("mul.wide.s16 %r0, -300, 300", 2**32 - 90000),
    ("mad.wide.u32 %rd0, -1, 2, 0x100000000", 3 * 2**32 - 2),
    ("add.cc.u32 %r1, -1, 1; addc.u32 %r0, 1, 1", 3),
    ("sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 1", 3),
    ("div.s32 %r0, -7, 2", 2**32 - 3),
    ("div.s64 %rd0, 0x8000000000000000, -1", 2**63),
    ("rem.s16 %rs0, -7, 2", 0xFFFF),
    ("abs.s16 %rs0, -7", 7),
    ("min.u32 %r0, -1, 3", 3),
    ("shl.b32 %r0, 1, 32", 0),
    ("shl.b16 %rs0, 1, 65536", 0),
    ("shr.s32 %r0, -8, 100", 0xFFFFFFFF),
    ("shr.u64 %rd0, -1, 64", 0),
    ("shf.l.wrap.b32 %r0, 0xf0000000, 1, 36", 0x1F),
    ("shf.r.clamp.b32 %r0, 5, 9, 40", 9),
    ("bfe.s32 %r0, 0xf0, 4, 4", 0xFFFFFFFF),
    ("bfe.u64 %rd0, -1, 60, 8", 15),
    ("bfe.s32 %r0, -1, 4, 0", 0),
    ("bfi.b32 %r0, 0x1a, 0xfff, 4, 4", 0xFAF),
    ("prmt.b32 %r0, 0x33221180, 0x77665544, 0x8170", 0xFF117780),
    ("lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1a", 0x1A),
    ("popc.b64 %r0, -2", 63),
    ("clz.b32 %r0, 1", 31),
    ("brev.b32 %r0, 6", 0x60000000),
    ("bfind.s32 %r0, -5", 2),
    ("bfind.shiftamt.u32 %r0, 16", 27),
    ("mov.b32 %r1, 0x12345678; mov.b32 {_, %rs0}, %r1", 0x1234),
    ("mov.b16 %rs1, 0x3f80; mov.b32 %r0, {0, %rs1}", 0x3F800000),
    (f"setp.ne.f32 %p0|%p1, {NAN}, {ONE}; selp.b32 %r0, 1, 2, %p1", 1),
    (f"setp.geu.f32 %p0, {NAN}, {ONE}; not.pred %p0, %p0; selp.b32 %r0, 1, 2, %p0", 2),
    ("mov.pred %p1, -1; setp.lt.xor.s32 %p0, -1, 0, !%p1; selp.b32 %r0, 1, 2, %p0", 1),
    ("set.lo.u32.u32 %r0, 1, -1", 0xFFFFFFFF),
    ("testp.infinite.f32 %p0, 0fFF800000; selp.b32 %r0, 1, 2, %p0", 1),
    (f"add.rp.f32 %r0, {ONE}, {TINY}", 0x3F800001),
    (f"sub.rz.f32 %r0, {ONE}, {TINY}", 0x3F7FFFFF),
    (f"fma.rm.f32 %r0, {ONE}, 0fB0800000, {ONE}", 0x3F7FFFFF),
    (f"mul.rn.f32 %r0, {ONE}, 0f00000001", 1),
    (f"mul.ftz.f32 %r0, {ONE}, 0f80000001", 0x80000000),
    ("rcp.rz.f32 %r0, 0f40400000", 0x3EAAAAAA),
    ("min.f32 %r0, 0f00000000, 0f80000000", 0x80000000),
    (f"max.f32 %r0, {NAN}, {ONE}", 0x3F800000),
    (f"max.NaN.f32 %r1, {NAN}, {ONE}; set.nan.u32.f32 %r0, %r1, %r1", 0xFFFFFFFF),
    (f"copysign.f32 %r0, {MINUS_2_5}, {ONE}", 0xBF800000),
    (f"cvt.rni.s32.f32 %r0, {MINUS_2_5}", 2**32 - 2),
    (f"cvt.rmi.s64.f32 %rd0, {MINUS_2_5}", 2**64 - 3),
    (f"cvt.rzi.u32.f32 %r0, {MINUS_2_5}", 0),
    (f"cvt.rpi.f32.f32 %r0, {MINUS_2_5}", 0xC0000000),
    (f"cvt.sat.f32.f32 %r0, {NAN}", 0),
    (f"cvt.rzi.s32.f32 %r0, {NAN}", 0),
    (f"cvt.rzi.s64.f32 %rd0, {NAN}", 2**63),
    ("cvt.rzi.s16.f32 %rs0, 0f7F800000", 0x7FFF),
    ("cvt.rz.f32.u64 %r0, -1", 0x5F7FFFFF),
    ("cvt.rp.f32.f64 %r0, 0d3FF0000000000001", 0x3F800001),
    ("cvt.rn.f16.f64 %rs0, 0d3FF0020000000001", 0x3C01),
    ("cvt.rz.f16.f32 %rs0, 0f7F000000", 0x7BFF),
    ("cvt.rm.f16.f32 %rs0, 0f80000001", 0x8001),
    ("cvt.rz.bf16.f32 %rs0, 0f3F80FFFF", 0x3F80),
    ("cvt.rn.f16.s32 %rs0, -2049", 0xE800),
    (f"cvt.rn.f16x2.f32 %r0, {ONE}, {MINUS_2_5}", 0x3C00C100),
    ("mov.b32 %r1, 0x180; cvt.s32.s8 %r0, %r1", 2**32 - 128),
    ("cvt.u64.s32 %rd0, -1", 2**64 - 1),
    ("cvt.sat.s8.s32 %r0, -300", 2**32 - 128),
    ("cvt.sat.u16.s32 %rs0, -300", 0),
    ("st.u16 [%data], 0x80ff; ld.s8 %r0, [%data+1]", 2**32 - 128),
    ("st.v2.u32 [%data], {1, 2}; ld.v4.u16 {%rs3, %rs2, %rs0, %rs1}, [%data]", 2),
    ("st.u32 [%data], 4; atom.cas.b32 %r1, [%data], 4, 9; ld.u32 %r0, [%data]", 9),
    (
        "mov.u32 %r0, 1; ways: .branchtargets A, B; brx.idx %r0, ways; A: mov.u32 %r0, 7; B: "
        "add.u32 %r0, %r0, 1",
        2,
    ),
]


def test_instructions(pool):
    """They share one kernel, since building it is nearly all the cost."""
    lines = []
    for code, _ in CASES:
        register, bits = next(x for x in [("%rd0", 64), ("%rs0", 16), ("%r0", 32)] if x[0] in code)
        lines.append(f"{code}; st.u64 [%data], 0; st.b{bits} [%data], {register};")
    data = np.zeros(len(CASES), "uint64")
    run(pool, snippet("add.u64 %data, %data, 8;\n".join(lines)), 1, 1, data)
    found = {code: hex(value) for (code, _), value in zip(CASES, data, strict=True)}
    assert found == {code: hex(value) for code, value in CASES}


def map_words(pool, code, words):
    """Applies code that replaces %r0 to each word."""
    body = f"""
        mad.wide.u32 %mine, %block, 1024, %mine;
        ld.global.u32 %r0, [%mine]; {code} st.global.u32 [%mine], %r0;
    """
    data = words.astype("uint32")
    run(pool, snippet(body), data.size // 256, 256, data)
    return data


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_every_half_widens_and_every_tie_rounds_to_even(pool, name, dtype):
    bits = np.arange(1 << 16, dtype="uint16")
    wide = map_words(pool, f"cvt.u16.u32 %rs0, %r0; cvt.f32.{name} %r0, %rs0;", bits)
    with np.errstate(all="ignore"):
        exact = bits.view(dtype).astype("float32")
        np.testing.assert_array_equal(wide.view("float32"), exact)
        ties = (exact + (np.roll(exact, -1) - exact) / 2).view("uint32")
        words = np.concatenate([wide, ties - 1, ties, ties + 1])
        expected = words.view("float32").astype(dtype).astype("float32")
        narrow = map_words(pool, f"cvt.rn.{name}.f32 %rs0, %r0; cvt.u32.u16 %r0, %rs0;", words)
        np.testing.assert_array_equal(narrow.astype("uint16").view(dtype).astype("f"), expected)


LANE = np.arange(256) % 32


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("shfl.sync.up.b32 %r0, %r0, 3, 0, -1;", np.where(LANE < 3, LANE, LANE - 3)),
        ("shfl.sync.bfly.b32 %r0, %r0, 5, 31, -1;", LANE ^ 5),
        ("shfl.sync.idx.b32 %r0, %r0, 2, 0x181f, -1;", LANE // 8 * 8 + 2),
        (
            "shfl.sync.down.b32 %r1|%p0, %r0, 4, 0x101f, -1; selp.b32 %r0, 1, 0, %p0;",
            LANE % 16 < 12,
        ),
        ("setp.lt.u32 %p0, %r0, 3; vote.sync.ballot.b32 %r0, %p0, -1;", 7),
        ("setp.lt.u32 %p0, %r0, 3; vote.sync.all.pred %p1, %p0, -1; selp.b32 %r0, 1, 0, %p1;", 0),
    ],
)
def test_warp_exchanges(pool, code, expected):
    np.testing.assert_array_equal(map_words(pool, code, LANE), expected)


def test_a_function_may_synchronise(pool):
    swap = """
        .func (.param .b32 result) swap(.param .b32 value) {
            .reg .b32 %r<2>;
            ld.param.b32 %r0, [value];
            shfl.sync.bfly.b32 %r1, %r0, 1, 31, -1;
            st.param.b32 [result], %r1;
            ret;
        }
    """
    body = """
        { .param .b32 x; .param .b32 y; st.param.b32 [x], %thread;
          call.uni (y), swap, (x); ld.param.b32 %r0, [y]; }
        st.u32 [%mine], %r0;
    """
    data = np.zeros(32, "uint32")
    run(pool, snippet(body, swap), 1, 32, data)
    np.testing.assert_array_equal(data, np.arange(32) ^ 1)
