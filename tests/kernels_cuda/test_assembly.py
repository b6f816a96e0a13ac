"""What the kernels compile to, which needs no GPU."""

import re

import pytest

from kernels_cuda.attention.plan import attention_recipe
from kernels_cuda.map.plan import map_recipe
from kernels_cuda.matmul.plan import matmul_recipe
from kernels_cuda.order.scan import scan_recipes
from kernels_cuda.order.sort import COUNT_DIGITS, PLACE_BY_DIGIT, PLACE_BY_RANK
from kernels_cuda.reduce.plan import reduce_recipe
from kernels_cuda.rows.bags import bag_recipe
from kernels_cuda.rows.plan import add_recipe, gather_recipe, put_recipe
from kernels_cuda.sweep.plan import sweep_recipe
from kernels_cuda.windows.plan import window_recipe
from numbagrad.backend.bags import Factor
from numbagrad.backend.dtypes import (
    bool_,
    complex128,
    computed_in,
    float16,
    float32,
    int8,
    int32,
    int64,
)
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.reducers import MAXIMUM, SUM
from numbagrad.primitives.nn import cross_entropy, norm_sweeps
from tests.kernels_cuda import formulas

pytest.importorskip("numba_cuda", reason="needs the 'cuda' extra")


def reduction(reducer, dtype, along_rows):
    wide = computed_in(dtype)
    return reduce_recipe(reducer.lower(conversion(dtype, wide), wide, Formula.lower), along_rows)


BATCH_NORM = norm_sweeps.Form(weighted=True, biased=True, given=False, centred=True, shared=True)

RECIPES = {
    "add": map_recipe(formulas.add(float32).lower()),
    "half add": map_recipe(formulas.add(float16).lower()),
    "byte add": map_recipe(formulas.add(int8).lower()),
    "adam": map_recipe(formulas.ADAM.lower()),
    "power": map_recipe(formulas.POWER.lower()),
    "complex divide": map_recipe(formulas.COMPLEX_DIVIDE.lower()),
    "row sum": reduction(SUM, float32, True),
    "column sum": reduction(SUM, float32, False),
    "half column sum": reduction(SUM, float16, False),
    "row maximum": reduction(MAXIMUM, float32, True),
    "cross entropy": sweep_recipe(cross_entropy._forward(False, float32, int32)),
    "norm gradient": sweep_recipe(norm_sweeps.backward(BATCH_NORM, True, *[float32] * 5)),
    "matmul": matmul_recipe(float32, True),
    "complex matmul": matmul_recipe(complex128, True),
    "convolution": window_recipe("tiled", float32, float32),
    "depthwise convolution": window_recipe("sum", float32, float32),
    "max pool": window_recipe("maximum", float32, float32),
    "attention": attention_recipe("attend", float32),
    "decoding": attention_recipe("decode", float32),
    "attention merge": attention_recipe("merge", float32),
    "query gradient": attention_recipe("query_gradient", float32),
    "wide key gradients": attention_recipe("key_gradients", float32, 128),
    **{f"bag {factor.name.lower()}": bag_recipe(factor, float32) for factor in Factor},
    "gather": gather_recipe(float32),
    "byte gather": gather_recipe(int8),
    "put": put_recipe(float32),
    "scatter add": add_recipe(float32),
    "half scatter add": add_recipe(float16),
    "mask totals": scan_recipes(bool_)[0],
    "scan": scan_recipes(int64)[1],
    "small sort": PLACE_BY_RANK,
    "digit count": COUNT_DIGITS,
    "digit sort": PLACE_BY_DIGIT,
}


def instructions(name):
    return set(re.findall(r"^\s*(?:@\S+\s+)?([a-z][\w.]+)", RECIPES[name].binary((9, 0)).ptx, re.M))


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.parametrize("capability", [pytest.param((8, 0), marks=pytest.mark.full), (9, 0)])
def test_everything_stays_in_registers(name, capability):
    binary = RECIPES[name].binary(capability)
    assert binary.spilled_bytes == 0
    assert ".local" not in binary.ptx


@pytest.mark.parametrize("name", ["half add", "row maximum", "digit count"])
def test_the_newer_dialect_of_nvvm_takes_our_instructions(name):
    assert RECIPES[name].binary((12, 0)).spilled_bytes == 0


@pytest.mark.parametrize(
    "name",
    ["add", "half add", "row sum", "column sum", "gather", "scatter add", "scan", "digit sort"],
)
def test_memory_bound_kernels_leave_room_for_many_threads(name):
    assert RECIPES[name].binary((9, 0)).registers <= 64


TOTALS = {"cvt.f64.f32", "add.rn.f64", "cvt.rn.f32.f64"}


@pytest.mark.parametrize(
    ("name", "intended"),
    [
        *((name, set()) for name in ("add", "half add", "row maximum", "matmul", "scatter add")),
        *((name, {"cvt.rn.f32.f64"}) for name in ("attention", "wide key gradients")),
        ("adam", {"cvt.rn.f32.f64"}),
        *((name, TOTALS) for name in ("row sum", "column sum", "cross entropy")),
    ],
)
def test_float32_kernels_hold_only_the_intended_float64(name, intended):
    arithmetic = {
        x for x in instructions(name) if not x.startswith(("ld.", "st.", "mov.", "selp."))
    }
    assert {x for x in arithmetic if ".f64" in x} == intended


@pytest.mark.parametrize(
    "name",
    ["add", "half add", "byte add", "adam", "column sum", "gather", "put", "half scatter add"],
)
def test_loads_and_stores_take_16_bytes(name):
    assert {"ld.global.v4.b32", "st.global.v4.b32"} <= instructions(name)


@pytest.mark.parametrize("name", ["row sum", "cross entropy"])
def test_rows_are_read_16_bytes_at_a_time_and_merged_by_shuffles(name):
    assert {"ld.global.v4.b32", "shfl.sync.bfly.b32"} <= instructions(name)


@pytest.mark.parametrize("name", RECIPES)
def test_no_integer_division_and_no_atomics(name):
    assert not [x for x in instructions(name) if re.match(r"(div|rem)\.[su]|atom|red\.", x)]
