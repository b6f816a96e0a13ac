"""Compiling without a driver, and the cache of cubins."""

import importlib
import re
import struct

import numpy as np
import pytest

from kernels_cuda import CudaError
from kernels_cuda.driver.binary import Binary
from kernels_cuda.driver.recipe import Recipe
from tests.emulator import environment_without_emulator
from tests.emulator.harness import run, snippet

pytest.importorskip("numba_cuda", reason="needs the 'cuda' extra")
toolchain = importlib.import_module("kernels_cuda.driver.toolchain")

KERNELS = "tests.emulator.kernels"


def pointwise(name):
    return Recipe(KERNELS, "pointwise", (name, "float32"))


@pytest.mark.parametrize("capability", [(8, 0), (9, 0), (12, 0)])
def test_a_cubin_and_its_log(capability):
    binary = pointwise("square_minus").binary(capability)
    assert binary.cubin.startswith(b"\x7fELF")
    assert "for 'sm_{}{}'".format(*capability) in binary.log
    assert re.search(r"\.maxntid 256\b", binary.ptx)
    assert (binary.entry, binary.parameters) == ("numbagrad_pointwise", "qqqq")
    assert 0 < binary.registers <= 64
    assert binary.spilled_bytes == 0
    assert Binary.from_bytes(binary.to_bytes()) == binary


def test_spills_are_reported():
    loads = "".join(f"ld.volatile.u32 %r{i}, [%rd+{4 * i}];" for i in range(64))
    stores = "".join(f"st.volatile.u32 [%rd+{4 * i}], %r{63 - i};" for i in range(64))
    ptx = f"""
        .version 8.0
        .target sm_90
        .address_size 64
        .visible .entry crowded(.param .u64 data) .maxnreg 24
        {{ .reg .b32 %r<64>; .reg .b64 %rd; ld.param.u64 %rd, [data]; {loads} {stores} ret; }}
    """
    cubin, log = toolchain.assemble(ptx, (9, 0))
    assert Binary("crowded", "q", ptx, log, cubin).spilled_bytes > 0


@pytest.mark.parametrize(
    ("name", "instructions"),
    [
        ("square_minus", {"mul.rn.f32", "sub.rn.f32"}),  # ptxas never fuses those marked .rn
        ("fused_square_minus", {"neg.f32", "fma.rn.f32"}),
        ("divide", {"div.rn.f32"}),
        ("sqrt", {"sqrt.rn.f32"}),
    ],
)
def test_arithmetic_is_ieee_as_written(name, instructions):
    found = re.findall(r"^\s*((?!ld|st|\.)[\w.]+\.f\d\d)", pointwise(name).binary((9, 0)).ptx, re.M)
    assert set(found) == instructions


@pytest.mark.parametrize(
    ("name", "expected"), [("square_minus", 0), ("fused_square_minus", 2**-26)]
)
def test_only_fma_fuses(pool, name, expected):
    x, out = np.array([1 + 2**-13], "float32"), np.ones(1, "float32")
    run(pool, pointwise(name), 1, 1, out, x, x * x, 1)
    assert out[0] == expected


def test_ptxas_does_not_fuse_even_where_ptx_allows_it(monkeypatch):
    def cubin():
        body = "ld.f32 %r0, [%data]; mul.f32 %r1, %r0, %r0; add.f32 %r1, %r1, %r0;"
        return snippet(body + "st.f32 [%data], %r1;").cubin

    def code(image):
        """The bytes of the executable sections, without the notes that record the options."""
        table, size, count = struct.unpack_from("<40xQ10x2H", image)
        headers = (struct.unpack_from("<8x4Q", image, table + i * size) for i in range(count))
        return [image[start : start + length] for flags, _, start, length in headers if flags & 4]

    ours = code(cubin())
    assert ours == code(cubin())
    allowed = [x.replace("fmad=false", "fmad=true") for x in toolchain._LINKER_OPTIONS]
    monkeypatch.setattr(toolchain, "_LINKER_OPTIONS", allowed)
    assert ours != code(cubin())


def test_other_parameter_types_are_refused():
    with pytest.raises(TypeError, match="int64, float64 and tuples of them, not float32"):
        Recipe(KERNELS, "narrow_parameter").binary((9, 0))


@pytest.mark.parametrize(
    "declarations",
    [
        ".param .u64 a",
        ".param .u64 a, .param .u32 b",
        ".param .u64 a, .param .f64 b",
        ".param .u64 a, .param .align 8 .b8 b[8]",
    ],
)
def test_another_parameter_layout_is_noticed(declarations):
    with pytest.raises(CudaError, match="packed as 'qq'"):
        toolchain.check_parameters(declarations, "qq")


def test_bad_ptx_shows_the_log():
    with pytest.raises(CudaError, match=r"(?s)ptxas rejected.*nonsense"):
        toolchain.assemble(".version 8.0\n.target sm_90\nnonsense", (9, 0))


def test_arguments_need_a_stable_description():
    with pytest.raises(TypeError, match="described by their repr"):
        Recipe(KERNELS, "pointwise", (object(),)).binary((9, 0))


def test_a_cache_filled_without_a_driver_runs_without_a_compiler(context, run_python, tmp_path):
    recipe = "from kernels_cuda.driver.recipe import Recipe\n"
    recipe += f"recipe = {Recipe(KERNELS, 'positions')!r}\n"
    use = """
import sys
import numpy as np
from kernels_cuda.driver.context import get_context
from kernels_cuda.driver.memory import Pool
from tests.emulator.harness import run, snippet
out = np.zeros(3, "int64")
run(Pool(get_context(0)), recipe, 1, 3, out)
print(out, {"numba", "llvmlite", "numba_cuda", recipe.module} & set(sys.modules))
"""
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    run_python(
        recipe + f"recipe.binary({context.capability})", environment_without_emulator(), **cache
    )
    assert run_python(recipe + use, **cache) == "[0 1 2] set()"
