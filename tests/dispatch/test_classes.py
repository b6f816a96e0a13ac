"""Each op of the registry is treated by autocast and by anomaly mode as its classes say.

An interceptor beneath those two stands in for the op, so that no kernel of its own is needed.
"""

import contextlib
import math

import pytest

import numbagrad as ng
from numbagrad.dispatch.interceptors import Interceptor, intercepting
from numbagrad.dispatch.registry import OPS

assert ng.fft  # whose ops are declared when it is first used
HALF, SINGLE = ng.bfloat16, ng.float32


class StandIn(Interceptor):
    def __init__(self, definition, result=None):
        self.definition, self.result, self.operands = definition, result, None

    def call(self, proceed, definition, args, kwargs):
        if definition is not self.definition or isinstance(args[-1], ng.dtype) or self.operands:
            return proceed(definition, args, kwargs)
        self.operands = args[0]
        return self.result


def dtypes_under(definition, **options):
    """Of a float32 and a half operand, and of a float32 result."""
    stand_in = StandIn(definition, ng.ones([1]))
    operands = [ng.ones([1]), ng.ones([1], HALF)]
    with intercepting(stand_in), ng.amp.auto_cast(dtype="bfloat16", **options):
        result = definition.public(operands)
    return [x.dtype for x in stand_in.operands], result.dtype


def due(definition, level):
    kind = definition.autocast.kind
    if kind in ("as given", "by parts") or definition.autocast.after:
        return [SINGLE, HALF]
    if kind == "half":
        return [HALF, HALF]
    is_black = kind == "float32 in O2" or (kind, level) == ("float32", "O1") or level == "OD"
    return [SINGLE, SINGLE] if is_black or not definition.pointwise else [SINGLE, HALF]


@pytest.mark.parametrize("level", ["OD", "O1", "O2"])
def test_autocast_casts_each_op_by_its_class(level):
    found = {path: dtypes_under(each, level=level)[0] for path, each in OPS.items()}
    assert found == {path: due(each, level) for path, each in OPS.items()}


def test_a_custom_list_reaches_each_op_that_writes_nothing():
    for path, each in OPS.items():
        operands, result = dtypes_under(each, custom_white_list=[each.name])
        is_cast = result is HALF if each.autocast.after else operands == [HALF, HALF]
        assert is_cast != each.writes, path


def is_reported(definition, operand, result):
    stand_in, operands = StandIn(definition, ng.full([1], result)), [ng.full([1], operand)]
    with contextlib.ExitStack() as stack:
        stack.enter_context(intercepting(stand_in))
        stack.enter_context(ng.autograd.detect_anomaly())
        try:
            definition.public(operands)
        except RuntimeError as error:
            return str(error).startswith(f"anomaly: {definition.name} gave")
    return False


@pytest.mark.parametrize(
    ("operand", "result", "reported_for"),
    [
        (1.0, 2.0, []),
        (1.0, math.inf, ["COMPUTES", "MOVES"]),
        (math.inf, math.inf, []),
        (math.inf, math.nan, ["COMPUTES", "MOVES"]),
        (math.nan, math.nan, ["COMPUTES"]),
    ],
)
def test_anomaly_mode_judges_each_op_by_its_class(operand, result, reported_for):
    found = [path for path, each in OPS.items() if is_reported(each, operand, result)]
    assert found == [path for path, each in OPS.items() if each.anomaly.name in reported_for]
