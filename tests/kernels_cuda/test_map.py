"""Maps, against NumPy and bit for bit against the CPU."""

import numpy as np
import pytest

from kernels_cuda.codegen import geometry
from numbagrad.backend import dtypes, maths
from numbagrad.backend.device import BoundsError
from numbagrad.backend.dtypes import TENSOR_DTYPES, complex128, float32, float64, int64
from numbagrad.backend.expr import cast, index, machine
from numbagrad.backend.formula import Formula
from tests.kernels_cuda import formulas
from tests.kernels_cuda.operands import Mirror, assert_same_bits, noise, run_map, sample, shifted

ADD = formulas.add(float32)
SPECIAL = [0.0, -0.0, 0.5, -1, 2.5, np.inf, -np.inf, np.nan, 1e-40, 6e-8, 65520, -3e9, 1e30]


def views(x):
    """Awkward operands of the shape of a matrix."""
    return {
        "aligned": x,
        "misaligned": shifted(x),
        "reversed": x[::-1, ::-1],
        "stepped": np.repeat(x, 2, axis=1)[:, ::2],
        "scalar": np.broadcast_to(x[:1, 1:2], x.shape),
        "row": np.broadcast_to(x[0], x.shape),
        "column": np.broadcast_to(x[:, :1], x.shape),
    }


@pytest.mark.parametrize("dtype", TENSOR_DTYPES, ids=repr)
def test_every_dtype_in_every_layout(gpu, dtype):
    for shape in [(1, 2), (5, 32), (7, 37)]:
        a = sample(shape, dtype)
        for b in views(sample(shape, dtype, seed=1)).values():
            assert_same_bits(run_map(gpu, formulas.add(dtype), [a, b])[0], a + b)


@pytest.mark.parametrize("dtype", [dtypes.int8, float32, dtypes.complex64], ids=repr)
@pytest.mark.parametrize(
    "part", [np.s_[:, 1:-2], np.s_[::-1, ::-2], np.s_[1:3, :32], np.s_[2, 3:4]]
)
def test_in_place_writes_only_its_own_elements(gpu, dtype, part):
    whole = sample((6, 48), dtype)
    expected, target = whole.copy(), whole[part]
    other = sample(target.shape, dtype)
    expected[part] += other
    run_map(gpu, formulas.add(dtype), [target, other], outputs=[target])
    assert_same_bits(whole, expected)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((), ()),
        ((70, 45), (1, 0)),
        ((3, 41, 5), (0, 2, 1)),
        ((2, 3, 4, 5), (2, 0, 3, 1)),
        ((2, 3, 2, 3, 2, 3), (5, 4, 3, 2, 1, 0)),
    ],
)
def test_the_index_is_row_major_whatever_the_strides(gpu, shape, axes):
    formula = Formula.trace(lambda x: x + index, [int64])
    x = sample(shape, int64).transpose(axes)
    expected = x + np.arange(x.size).reshape(x.shape)
    for output in (np.empty(x.shape, "int64"), np.empty_like(x)):
        run_map(gpu, formula, [x], outputs=[output])
        np.testing.assert_array_equal(output, expected)


def test_a_thread_takes_several_chunks(gpu, monkeypatch):
    monkeypatch.setattr(geometry, "_BLOCKS_PER_MULTIPROCESSOR", 1)
    a = noise((3001 * gpu.context.multiprocessors,))
    assert_same_bits(run_map(gpu, ADD, [a, a[::-1]])[0], a + a[::-1])


def exact_operations(x, y):
    rounded = [machine(name, x) for name in ("floor", "ceil", "trunc", "rint", "sqrt", "fabs")]
    return [*rounded, -x, x / y, x * y + x, x < y, maths.maximum(x, y), maths.remainder(x, y)]


def casts(x, y):
    return [cast(x, dtype) for dtype in TENSOR_DTYPES]


def transcendentals(x, y):
    return maths.exp(x), maths.log(x), maths.tanh(x), maths.erf(x)


def integer_operations(x, y):
    return maths.floor_divide(x, y), maths.remainder(x, y), x * y, ~x >> (y & 7), cast(x, float32)


@pytest.mark.parametrize(
    "formula",
    [
        Formula.trace(exact_operations, [float32] * 2),
        Formula.trace(exact_operations, [float64] * 2),
        Formula.trace(casts, [float64] * 2),
        Formula.trace(casts, [dtypes.float16] * 2),
        Formula.trace(transcendentals, [float32] * 2),
        Formula.trace(integer_operations, [dtypes.int8] * 2),
        formulas.POWER,
        formulas.COMPLEX_DIVIDE,
    ],
)
def test_the_same_bits_as_the_cpu(gpu, cpu, formula):
    dtype = formula.tensors[0]
    with np.errstate(all="ignore"):
        values = np.concatenate([SPECIAL, 20 * noise((30,), float64)]).astype(dtype.numpy)
    if dtype is complex128:
        values.imag = values.real[::-1]
    inputs = np.broadcast_arrays(values, values[:, None])
    for pair in zip(*(run_map(device, formula, inputs) for device in (gpu, cpu)), strict=True):
        assert_same_bits(*pair)


def test_huge_angles_go_to_the_library(gpu):
    x = np.array([0.5, 1e30, -3, -4e12, 1e6], "float32")
    [sines] = run_map(gpu, Formula.trace(maths.sin, [float32]), [x])
    np.testing.assert_allclose(sines, np.sin(x.astype(float)), rtol=3e-7)


def test_the_same_random_numbers_as_the_cpu(gpu, cpu):
    draws = [np.empty((101, 4), "float32") for _ in range(2)]
    for device, draw in zip((gpu, cpu), draws, strict=True):
        run_map(device, formulas.NORMALS, [], -(2**62) - 5, outputs=list(draw.T))
    assert_same_bits(*draws)


def test_several_outputs_in_place(gpu, cpu):
    states = [np.abs(noise((4, 100))) for _ in range(2)]
    for device, state in zip((gpu, cpu), states, strict=True):
        weight, _, mean, square = state
        run_map(device, formulas.ADAM, list(state), 1, 0.9, 0.999, outputs=[weight, mean, square])
    assert_same_bits(*states)


def echo(gpu, *scalars):
    formula = Formula.trace(lambda *values: values, [], [int64, float64, complex128])
    outputs = [np.empty(1, dtype.numpy) for dtype in formula.scalars]
    return tuple(x.item() for x in run_map(gpu, formula, [], *scalars, outputs=outputs))


@pytest.mark.parametrize(
    "scalars", [(True, 2**70, 1 - 2j), (-(2**63), 0.1, 3.0), (2**63 - 1, 1, 2)]
)
def test_scalars_arrive_unchanged(gpu, scalars):
    assert echo(gpu, *scalars) == scalars


@pytest.mark.parametrize("scalars", [(2**63, 0, 0), (-(2**63) - 1, 0, 0), (0, 10**400, 0)])
def test_a_scalar_out_of_range(gpu, scalars):
    with pytest.raises(OverflowError):
        echo(gpu, *scalars)


@pytest.mark.parametrize(("position", "change"), [(1, 4), (1, -4), (3, -4), (5, 4)])
def test_an_operand_outside_its_storage_is_refused(gpu, position, change):
    mirror = Mirror(gpu, noise((8,)), noise((8,))[::-1], noise((8,)))
    mirror.arguments[position] += change
    with pytest.raises(BoundsError, match="outside its storage"):
        mirror.run(gpu.plan_map(ADD, mirror.layouts[:1], mirror.layouts[1:]))
