"""The dtype in which mixed operands meet."""

import array
import itertools

import numpy as np
import pytest

import numbagrad as ng
from tests.ops.dtypes import ALL

SHORT = dict(
    zip(
        ["b", "u8", "i8", "i16", "i32", "i64", "f16", "bf", "f32", "f64", "c64", "c128"],
        ALL,
        strict=True,
    )
)
TABLE = """
    b    u8   i8   i16  i32  i64  f16  bf   f32  f64  c64  c128
    u8   u8   i16  i16  i32  i64  f16  bf   f32  f64  c64  c128
    i8   i16  i8   i16  i32  i64  f16  bf   f32  f64  c64  c128
    i16  i16  i16  i16  i32  i64  f16  bf   f32  f64  c64  c128
    i32  i32  i32  i32  i32  i64  f16  bf   f32  f64  c64  c128
    i64  i64  i64  i64  i64  i64  f16  bf   f32  f64  c64  c128
    f16  f16  f16  f16  f16  f16  f16  f32  f32  f64  c64  c128
    bf   bf   bf   bf   bf   bf   f32  bf   f32  f64  c64  c128
    f32  f32  f32  f32  f32  f32  f32  f32  f32  f64  c64  c128
    f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  c128 c128
    c64  c64  c64  c64  c64  c64  c64  c64  c64  c128 c64  c128
    c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 c128
"""
PROMOTED = dict(zip(itertools.product(ALL, ALL), map(SHORT.get, TABLE.split()), strict=True))


def nothing(dtype):
    """An empty operand is typed like any other, but compiles no kernel."""
    return ng.empty([0, 0], dtype)


@pytest.mark.parametrize(
    "op",
    [
        ng.add,
        ng.matmul,
        lambda x, y: ng.concat([x, y]),
        lambda x, y: ng.where(nothing("bool"), x, y),
    ],
    ids=["add", "matmul", "concat", "where"],
)
def test_two_tensors(op):
    assert {pair: op(*map(nothing, pair)).dtype.name for pair in PROMOTED} == PROMOTED


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [
        ("bool", ["bool", "int64", "float32", "complex64"]),
        ("uint8", ["uint8", "uint8", "float32", "complex64"]),
        ("int64", ["int64", "int64", "float32", "complex64"]),
        ("bfloat16", ["bfloat16"] * 3 + ["complex64"]),
        ("float64", ["float64"] * 3 + ["complex128"]),
        ("complex64", ["complex64"] * 4),
    ],
)
@pytest.mark.parametrize(
    "numbers", [(True, 2, 2.5, 2j), (np.True_, np.int64(2), np.float64(2.5), np.complex128(2j))]
)
def test_a_scalar_only_raises_the_kind(dtype, numbers, expected):
    assert [(nothing(dtype) * number).dtype.name for number in numbers] == expected
    assert [(number * nothing(dtype)).dtype.name for number in numbers] == expected


@pytest.mark.parametrize(
    ("shaped", "zero_dim", "expected"),
    [
        ("float16", "float64", "float16"),
        ("int8", "int64", "int8"),
        ("int64", "float64", "float64"),
        ("float64", "complex64", "complex128"),
    ],
)
def test_a_zero_dim_tensor_does_not_widen_its_own_kind(shaped, zero_dim, expected):
    x, y = nothing(shaped), ng.empty([], zero_dim)
    assert (x + y).dtype.name == (y + x).dtype.name == expected


def test_values_are_converted_before_they_meet():
    assert (ng.to_tensor([200], "uint8") + ng.to_tensor([100], "int8")).item() == 300
    assert (ng.to_tensor([1], "float16") + ng.to_tensor([2.0**20], "bfloat16")).item() == 2**20 + 1


def test_a_scalar_keeps_its_precision():
    assert (ng.ones([], "float64") * 0.1).item() == 0.1
    assert (ng.ones([], "int64") + 2**62).item() == 2**62 + 1
    assert (ng.full([], 2**-10, "float16") * 2**20).item() == 2**10


def test_comparisons_do_not_wrap_a_scalar():
    x = ng.to_tensor([44], "uint8")
    assert [(x < 300).item(), (x == 300).item(), (x > -1).item()] == [True, False, True]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_float_equals_the_number_that_it_was_made_from(dtype):
    assert (ng.to_tensor([0.1], dtype) == 0.1).item()


def test_division_sums_and_means_of_integers():
    x = ng.to_tensor([3, 4], "int32")
    results = [x.sum() / 2, x.sum(), x.sum(dtype="float64"), (x > 0).sum(), x.mean()]
    assert [y.dtype.name for y in results] == ["float32", "int64", "float64", "int64", "int32"]
    assert [y.item() for y in results] == [3.5, 7, 7, 2, 3]


def test_gradients_keep_each_input_dtype():
    x = ng.to_tensor([2], "float16", stop_gradient=False)
    z = ng.to_tensor([3 + 4j], "complex128", stop_gradient=False)
    (x * z).backward()
    assert (x.grad.dtype, x.grad.item()) == (ng.float16, 3)
    assert (z.grad.dtype, z.grad.item()) == (ng.complex128, 2)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (True, "bool"),
        (1, "int64"),
        ([1, 0.5], "float32"),
        (1j, "complex64"),
        ([], "float32"),
        (np.zeros(1), "float64"),
        (np.int8(1), "int8"),
    ],
)
def test_the_dtype_of_data(data, expected):
    assert ng.to_tensor(data).dtype.name == expected


def test_the_default_dtype(request):
    request.addfinalizer(lambda: ng.set_default_dtype("float32"))
    ng.set_default_dtype("float64")
    made = [ng.to_tensor(0.5), ng.zeros([1]), ng.full([1], 2), ng.rand([1]), ng.arange(2.0)]
    assert {x.dtype.name for x in made} == {ng.get_default_dtype()} == {"float64"}
    assert (ng.to_tensor(1j).dtype, ng.arange(2).dtype) == (ng.complex128, ng.int64)


def test_integers_follow_a_float64_default(request):
    request.addfinalizer(lambda: ng.set_default_dtype("float32"))
    x = nothing("int64")
    for default, due in ("float32", "float32"), ("float64", "float64"), ("float16", "float32"):
        ng.set_default_dtype(default)
        made = [x * 0.1, 0.1 + x, x / 3, x.sqrt(), (x * 1j).real(), ng.where(x > 0, x, 0.5)]
        made += [ng.nn.functional.mse_loss(x, x), ng.nn.functional.softmax(x), x.lerp(x, 1)]
        assert {y.dtype.name for y in made} == {due}
        assert (nothing("float32") * 0.1).dtype is ng.float32


class Column:
    def __array__(self, dtype=None, copy=None):
        return np.array([1700000001.5])


def test_data_with_a_dtype_of_its_own_keeps_it():
    mixed = [ng.zeros([1]), ng.to_tensor([1700000001.5], "float64")]
    for data in Column(), array.array("d", [1700000001.5]), mixed:
        assert ng.to_tensor(data).flatten()[-1].item() == 1700000001.5
