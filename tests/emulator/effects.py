"""C for the instructions that touch memory, transfer control or involve other threads."""

from __future__ import annotations

from tests.emulator.arithmetic import INTEGER
from tests.emulator.operands import Scope, c_type, split_address
from tests.emulator.ptx import Instruction, UnsupportedError, elements, is_float, width

_SPACES = ("global", "const", "shared", "local")
_ATOMICS = {name: INTEGER[name] for name in ("add", "min", "max", "and", "or", "xor")} | {
    "exch": "{1}",
    "cas": "{0} == {1} ? {2} : {0}",
}


def _space(op: Instruction) -> str:
    return (op.take(*_SPACES) or "generic").upper()


def _element_type(op: Instruction) -> str:
    """The integer type that moves the same bits, after taking the hints that change nothing."""
    op.take("v2", "v4")
    op.take("volatile")
    op.take("ca", "cg", "cs", "lu", "cv", "wb", "wt")
    [type_] = op.types
    return type_ if type_[0] == "s" else f"u{width(type_)}"


def _parameter(scope: Scope, operand: str) -> str:
    name, offset = split_address(operand)
    if name not in scope.parameters:
        raise UnsupportedError(f"unknown parameter {name}")
    return f"({scope.parameters[name]} + {offset})"


def _load(op: Instruction, scope: Scope) -> str:
    type_, targets = _element_type(op), elements(op.operands[0])
    op.take("nc")
    if op.take("param"):
        source = _parameter(scope, op.operands[1])
    else:
        size = len(targets) * width(type_) // 8
        source = f"emu_load({_space(op)}, {scope.address(op.operands[1])}, {size}, {op.line})"
    stores = (scope.write(type_, target, f"from[{i}]") for i, target in enumerate(targets))
    return f"{type_} *from = (void *){source}; {' '.join(stores)}"


def _store(op: Instruction, scope: Scope) -> str:
    type_ = _element_type(op)
    values = ", ".join(scope.read(type_, source) for source in elements(op.operands[1]))
    if op.take("param"):
        call = f"__builtin_memcpy({_parameter(scope, op.operands[0])}, value, sizeof value)"
    else:
        address = scope.address(op.operands[0])
        call = f"emu_store({_space(op)}, {address}, sizeof value, value, {op.line})"
    return f"{type_} value[] = {{{values}}}; {call};"


def _atomic(op: Instruction, scope: Scope) -> str:
    [type_] = op.types
    if is_float(type_):
        raise UnsupportedError("floating-point atomics give other bits on each run")
    kind = op.take(*_ATOMICS)
    if kind is None:
        raise UnsupportedError("unknown atomic operation")
    op.take("relaxed")
    op.take("cta", "gpu", "sys")
    target, address, *sources = op.operands if op.opcode == "atom" else ["_", *op.operands]
    cell = f"emu_atomic({_space(op)}, {scope.address(address)}, sizeof *cell, {op.line})"
    new = _ATOMICS[kind].format("old", *(scope.read(type_, source) for source in sources))
    result = scope.write(type_, target, "old")
    return f"{c_type(type_)} *cell = {cell}, old = *cell; *cell = {new}; {result}"


def _convert_address(op: Instruction, scope: Scope) -> str:
    """Every space has addresses of its own among the generic ones, so nothing changes."""
    op.take("to")
    op.take(*_SPACES)
    [type_] = op.types
    return scope.write(type_, op.operands[0], scope.read(type_, op.operands[1]))


def _jump(scope: Scope, label: str) -> str:
    if label not in scope.labels:
        raise UnsupportedError(f"unknown label {label}")
    return f"goto {scope.labels[label]};"


def _branch(op: Instruction, scope: Scope) -> str:
    op.take("uni")
    return _jump(scope, op.operands[0])


def _indexed_branch(op: Instruction, scope: Scope) -> str:
    op.take("idx")
    op.take("uni")
    index, table = op.operands
    cases = (f"case {i}: {_jump(scope, x)}" for i, x in enumerate(scope.branch_tables[table]))
    fault = f'emu_fault({op.line}, "branch index out of range");'
    return f"switch ({scope.read('u32', index)}) {{ {' '.join(cases)} }} {fault}"


def _call(op: Instruction, scope: Scope) -> str:
    op.take("uni")
    name = next(operand for operand in op.operands if operand[0] != "(")
    if name not in scope.functions:
        raise UnsupportedError(f"{name} is not defined in this module")
    groups = (elements(operand) for operand in op.operands if operand[0] == "(")
    passed = "".join(f"{_parameter(scope, x)}, " for group in groups for x in group)
    return f"{scope.functions[name]}((u8 *[]){{{passed}0}});"


def _return(op: Instruction, scope: Scope) -> str:
    op.take("uni")
    return "return;"


def _trap(op: Instruction, scope: Scope) -> str:
    return f'emu_fault({op.line}, "trap");'


def _barrier(op: Instruction, scope: Scope) -> str:
    op.take("sync")
    op.take("aligned")
    op.take("cta")
    if op.take("warp"):
        return f"emu_warp_barrier({scope.read('u32', op.operands[0])}, {op.line});"
    if op.operands != ["0"]:
        raise UnsupportedError("only barrier 0, for the whole block, is known")
    return f"emu_block_barrier({op.line});"


def _shuffle(op: Instruction, scope: Scope) -> str:
    mode = op.take("up", "down", "bfly", "idx")
    if not (mode and op.take("sync")):
        raise UnsupportedError("unknown shuffle")
    target, _, in_range = (part.strip() for part in op.operands[0].partition("|"))
    sources = ", ".join(scope.read("u32", source) for source in op.operands[1:])
    return (
        f"u64 result = emu_shuffle({mode.upper()}, {sources}, {op.line});"
        + scope.write("u32", target, "result")
        + scope.write("pred", in_range or "_", "result >> 32")
    )


def _vote(op: Instruction, scope: Scope) -> str:
    mode = op.take("ballot", "any", "all")
    if not (mode and op.take("sync")):
        raise UnsupportedError("unknown vote")
    target, predicate, mask = op.operands
    vote = f"{'!' if mode == 'all' else ''}{scope.read('pred', predicate)}"
    votes = f"emu_ballot({vote}, {scope.read('u32', mask)}, {op.line})"
    test = {"ballot": "", "any": " != 0", "all": " == 0"}[mode]
    return scope.write(op.types[0], target, votes + test)


TRANSLATORS = {
    "ld": _load,
    "ldu": _load,
    "st": _store,
    "atom": _atomic,
    "red": _atomic,
    "cvta": _convert_address,
    "bra": _branch,
    "brx": _indexed_branch,
    "call": _call,
    "ret": _return,
    "trap": _trap,
    "bar": _barrier,
    "barrier": _barrier,
    "shfl": _shuffle,
    "vote": _vote,
}
