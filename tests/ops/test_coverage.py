"""Every public op has a row."""

import inspect

import numbagrad as ng
from tests.ops.table import CASES, NOT_OPS

NAMESPACES = {"": ng, "F.": ng.nn.functional, "Tensor.": ng.Tensor}
NAMESPACES |= {f"{name}.": getattr(ng, name) for name in ("linalg", "fft", "signal")}


def public_functions():
    for prefix, namespace in NAMESPACES.items():
        for name in namespace.__all__ if prefix[:1].islower() else dir(namespace):
            member = getattr(namespace, name)
            member = member.fget if isinstance(member, property) else member
            is_operator = namespace is ng.Tensor and name.endswith("__")
            if inspect.isfunction(member) and (name[0] != "_" or is_operator):
                yield prefix + name, member


def derived_forms(case):
    """The other spellings that the row's checks call."""
    yield f"Tensor.{case.name}_"
    yield f"{case.name}_"
    yield f"F.{case.name}_"
    if case.operator:
        yield f"Tensor.__{case.operator}__"
        yield f"Tensor.__r{case.operator}__"


def test_every_public_op_has_a_row():
    ops = {op for case in CASES for op in (case.op, getattr(case.op, "__wrapped__", None))}
    excused = NOT_OPS.union(*map(derived_forms, CASES))
    assert [name for name, op in public_functions() if op not in ops and name not in excused] == []


def test_no_name_is_excused_that_does_not_exist():
    for name in NOT_OPS:
        prefix, dot, attribute = name.rpartition(".")
        assert hasattr(NAMESPACES[prefix + dot], attribute), name


def test_rows_can_be_told_apart():
    ids = [case.id for case in CASES]
    assert sorted({each for each in ids if ids.count(each) > 1}) == []
