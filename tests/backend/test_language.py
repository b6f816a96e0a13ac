"""The rules of the formula language: types, sharing, and differentiation."""

import math

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.backend import dtypes, maths
from numbagrad.backend.expr import cast, where
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.lowering import lower
from numbagrad.primitives.formulas import apply_formula
from numbagrad.primitives.pointwise import Pointwise


def operations(function, *types):
    return Formula.trace(function, types).lower().instructions


def slope(function, values):
    x = ng.to_tensor(values, stop_gradient=False)
    return ng.grad(Pointwise("test", function)(x), x)[0].tolist()


def test_literals_do_not_widen_float32():
    steps = operations(lambda x: where(x > 0, 1, 0.5) * maths.tanh(x * 0.5) + 2, dtypes.float32)
    assert not {dtypes.float64, dtypes.int64} & {step.dtype for step in steps}


def test_equal_subexpressions_are_computed_once():
    steps = operations(lambda x, y: maths.sqrt(x + y) * maths.sqrt(x + y), *[dtypes.float32] * 2)
    assert [step.op for step in steps] == ["tensor", "tensor", "add", "sqrt", "mul"]


def test_complex_numbers_become_real_pairs():
    steps = operations(lambda z: maths.exp(z) / z, dtypes.complex64)
    assert all(step.dtype.kind is not dtypes.Kind.COMPLEX for step in steps)


def test_the_cache_key_is_the_content():
    def key(function):
        return repr(Formula.trace(function, [dtypes.float32]).lower())

    assert key(lambda x: x * 2) == key(lambda renamed: renamed * 2)
    assert len({key(lambda x: x * 2), key(lambda x: x * 0.0), key(lambda x: x * -0.0)}) == 3


def test_a_new_python_scalar_needs_no_new_plan():
    op, x = Pointwise("test", lambda x, rate: x * rate), ng.ones([2])
    assert [op(x, rate).tolist() for rate in (0.5, 0.25)] == [[0.5] * 2, [0.25] * 2]
    assert len(op.plans) == 1


def test_branching_on_a_value_points_to_where():
    with pytest.raises(TypeError, match="use where"):
        Formula.trace(lambda x: x if x > 0 else -x, [dtypes.float32])


def test_a_product_with_zero_is_not_dropped():
    assert math.isnan(Pointwise("test", lambda x: x * 0)(ng.to_tensor(math.inf)).item())


def test_the_untaken_side_of_where_cannot_poison_the_gradient():
    assert slope(lambda x: where(x > 0, maths.sqrt(x), x), [0.0, -1.0, 4.0]) == [1, 1, 0.25]


def test_a_value_shared_by_two_untaken_sides_cannot_either():
    def function(x):
        root = maths.sqrt(x)
        return where(x > 3, root, 0) + where(x > 0, 2 * root, x)

    assert slope(function, [0.0, 1.0, 4.0]) == [1, 1, 0.75]


@pytest.mark.parametrize(
    ("function", "saved"),
    [(maths.tanh, [1]), (maths.sin, [0]), (lambda x: x * 2, [])],
    ids=["the output", "the input", "nothing"],
)
def test_a_gradient_saves_only_what_it_reads(function, saved):
    assert Formula.trace(function, [dtypes.float32]).gradient([0], [0])[1] == saved


def test_the_fifth_derivative():
    x = ng.to_tensor(0.3, "float64", stop_gradient=False)
    y = (2 * x).sin()
    for _ in range(5):
        (y,) = ng.grad(y, x, create_graph=True)
    assert y.item() == pytest.approx(32 * math.cos(0.6), rel=1e-14)


def without_half_instructions(source, target):
    formula = Formula.trace(lambda x: cast(x, target), [source])
    formula._programs[True] = lower(formula.tensors, (), formula.outputs, native_half=False)
    return formula


@pytest.mark.parametrize("converter", [conversion, without_half_instructions])
def test_every_float16_and_every_tie_between_two(converter):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    widened = apply_formula("test", converter(ng.float16, ng.float32), [ng.to_tensor(halves)])
    np.testing.assert_array_equal(widened.numpy(), halves.astype(np.float32))

    finite = np.sort(halves[np.isfinite(halves)].astype(np.float32))
    ties = np.append((finite[1:] + finite[:-1]) / 2, np.float32([65520, 1e9, np.inf, np.nan]))
    wide = np.concatenate([ties, *(np.nextafter(ties, np.float32(end)) for end in (-1e30, 1e30))])
    narrowed = apply_formula("test", converter(ng.float32, ng.float16), [ng.to_tensor(wide)])
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(narrowed.numpy(), wide.astype(np.float16))
