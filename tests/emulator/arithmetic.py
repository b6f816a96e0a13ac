"""C for the instructions that only compute, from registers into registers."""

from __future__ import annotations

from tests.emulator.operands import Scope, c_type
from tests.emulator.ptx import Instruction, UnsupportedError, elements, is_float, width

# {f} is the suffix of the float32 functions. Approximate instructions are computed exactly.
_FLOAT = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "fma": "__builtin_fma{f}({0}, {1}, {2})",
    "mad": "__builtin_fma{f}({0}, {1}, {2})",
    "neg": "-{0}",
    "abs": "__builtin_fabs{f}({0})",
    "copysign": "__builtin_copysign{f}({1}, {0})",
    "min": "emu_min({0}, {1})",
    "max": "emu_max({0}, {1})",
    "rcp": "1 / {0}",
    "sqrt": "__builtin_sqrt{f}({0})",
    "rsqrt": "1 / __builtin_sqrt({0})",
    "ex2": "__builtin_exp2({0})",
    "lg2": "__builtin_log2({0})",
    "sin": "__builtin_sin({0})",
    "cos": "__builtin_cos({0})",
    "tanh": "__builtin_tanh({0})",
}
# The result of dividing by zero is unspecified, so a kernel that does it has a bug.
_NONZERO = '({1} ? {1} : (emu_fault({line}, "integer division by zero"), 1))'
INTEGER = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "div": "(s128){0} / " + _NONZERO,
    "rem": "(s128){0} % " + _NONZERO,
    "neg": "-{0}",
    "abs": "{0} < 0 ? -{0} : {0}",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "not": "~{0}",
    "cnot": "!{0}",
    "shl": "(u32){1} < {bits} ? (u64){0} << (u32){1} : 0",
    "shr": "(s128){0} >> ((u32){1} < {bits} ? (u32){1} : {bits})",
    "popc": "__builtin_popcountll({0})",
    "clz": "{0} ? __builtin_clzll({0}) - (64 - {bits}) : {bits}",
    "brev": "emu_reverse_bits({0}, {bits})",
    "bfe": "emu_extract_field({0}, {1}, {2}, {bits}, {signed})",
    "bfi": "emu_insert_field({0}, {1}, {2}, {3}, {bits})",
    "prmt": "emu_permute_bytes({0}, {1}, {2})",
    "lop3": "emu_logic3({0}, {1}, {2}, {3})",
}
_ORDERED = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_UNSIGNED = {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
_UNORDERED = {"ltu": ">=", "leu": ">", "gtu": "<=", "geu": "<"}  # the opposite does not hold
_COMPARISONS = {
    **{name: f"{{0}} {sign} {{1}}" for name, sign in (_ORDERED | _UNSIGNED).items()},
    **{name: f"!({{0}} {sign} {{1}})" for name, sign in _UNORDERED.items()},
    "ne": "{0} < {1} || {0} > {1}",
    "equ": "!({0} < {1} || {0} > {1})",
    "neu": "{0} != {1}",
    "num": "{0} == {0} && {1} == {1}",
    "nan": "{0} != {0} || {1} != {1}",
}
_CLASSES = {
    "finite": "__builtin_isfinite({0})",
    "infinite": "!!__builtin_isinf({0})",
    "number": "{0} == {0}",
    "notanumber": "{0} != {0}",
}
_TO_INTEGRAL = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}


def translate(op: Instruction, scope: Scope) -> str:
    if special := _SPECIAL.get(op.opcode):
        return special(op, scope)
    if len(op.types) != 1 or op.types[0].endswith("x2"):
        raise UnsupportedError("unknown instruction")
    return (_float if is_float(op.types[0]) else _integer)(op, scope)


def _float(op: Instruction, scope: Scope) -> str:
    if op.opcode not in _FLOAT:
        raise UnsupportedError("unknown instruction")
    [type_] = op.types
    op.take("approx", "full")
    flush = op.take("ftz")
    sources = [_flushed(flush, type_, scope.read(type_, x)) for x in op.operands[1:]]
    if op.opcode in ("min", "max") and len(sources) != 2:
        raise UnsupportedError("only two operands are known")
    value = _FLOAT[op.opcode].format(*sources, f="f" if type_ == "f32" else "")
    if op.take("NaN"):
        value = f'{_COMPARISONS["nan"].format(*sources)} ? __builtin_nan("") : {value}'
    return _write_float(op, scope, type_, _flushed(flush, type_, value))


def _flushed(flush: str | None, type_: str, value: str) -> str:
    if flush and type_ not in ("f32", "f64"):
        raise UnsupportedError(f"{type_} cannot be flushed to zero")
    return f"emu_flush_{type_}({value})" if flush else value


def _write_float(op: Instruction, scope: Scope, type_: str, value: str) -> str:
    if op.take("sat"):
        value = f"emu_saturate({value})"
    return _rounded(op, scope.write(type_, op.operands[0], value))


def _rounded(op: Instruction, statement: str) -> str:
    mode = op.take("rn", "rz", "rm", "rp")
    if mode in (None, "rn"):
        return statement
    return f"emu_set_rounding({mode.upper()}); {statement} emu_set_rounding(RN);"


def _integer(op: Instruction, scope: Scope) -> str:
    [type_] = op.types
    target, *operands = op.operands
    bits, signed = width(type_), int(type_[0] == "s")
    sources = [scope.read(type_, operand) for operand in operands]
    if op.opcode in ("mul", "mad", "madc"):
        part = op.take("lo", "hi", "wide")
        product = (
            f"({'s' if signed else 'u'}{128 if part == 'hi' else 64}){sources[0]} * {sources[1]}"
        )
        if part == "hi":
            product = f"{product} >> {bits}"
        elif part == "wide":
            type_ = f"{type_[0]}{2 * bits}"
        if op.opcode == "mul":
            return scope.write(type_, target, product)
        return _sum(op, scope, type_, f"({product})", "+", scope.read(type_, operands[2]))
    if op.opcode in ("addc", "subc") or "cc" in op.modifiers:
        sign = "+" if op.opcode.startswith("add") else "-"
        return _sum(op, scope, type_, sources[0], sign, sources[1])
    if op.opcode not in INTEGER:
        raise UnsupportedError("unknown instruction")
    if op.opcode in ("shl", "shr"):
        sources[1] = scope.read("u32", operands[1])
    value = INTEGER[op.opcode].format(*sources, bits=bits, signed=signed, line=op.line)
    return scope.write(type_, target, value)


def _sum(op: Instruction, scope: Scope, type_: str, a: str, sign: str, b: str) -> str:
    """An addition or a subtraction that may read and set the carry flag."""
    bits = width(type_)
    value = f"(u128)(u{bits}){a} {sign} (u{bits}){b}"
    if op.opcode.endswith("c"):
        value += f" {sign} carry"
    if not op.take("cc"):
        return scope.write(type_, op.operands[0], value)
    store = scope.write(type_, op.operands[0], "sum")
    return f"u128 sum = {value}; {store} carry = sum >> {bits} & 1;"


def _funnel_shift(op: Instruction, scope: Scope) -> str:
    low, high, count = (scope.read("u32", operand) for operand in op.operands[1:])
    clamp = op.take("wrap", "clamp") == "clamp"
    count = f"({count} < 32 ? {count} : 32)" if clamp else f"({count} & 31)"
    both = f"((u64){high} << 32 | {low})"
    value = f"{both} << {count} >> 32" if op.take("l", "r") == "l" else f"{both} >> {count}"
    return scope.write("u32", op.operands[0], value)


def _find_bit(op: Instruction, scope: Scope) -> str:
    [type_] = op.types
    source = scope.read(type_, op.operands[1])
    position = "63 - __builtin_clzll(x)"
    if op.take("shiftamt"):
        position = f"{width(type_) - 1} - ({position})"
    store = scope.write("u32", op.operands[0], f"x ? {position} : -1")
    return f"u64 x = {source} < 0 ? ~{source} : {source}; {store}"


def _move(op: Instruction, scope: Scope) -> str:
    """A copy, which may join several registers or split one."""
    [type_] = op.types
    targets, sources = map(elements, op.operands)
    if type_ == "pred":
        return scope.write(type_, targets[0], scope.read(type_, sources[0]))
    bits = width(type_) // max(len(targets), len(sources))
    part = f"u{bits}"
    if len(targets) > 1:
        stores = (scope.write(part, x, f"whole >> {bits * i}") for i, x in enumerate(targets))
        return f"u64 whole = {scope.read(f'u{width(type_)}', sources[0])}; {' '.join(stores)}"
    joined = " | ".join(f"(u64){scope.read(part, x)} << {bits * i}" for i, x in enumerate(sources))
    return scope.write("u64", targets[0], joined)


def _select(op: Instruction, scope: Scope) -> str:
    target, a, b, condition = op.operands
    bits = f"u{width(op.types[0])}"
    value = f"{scope.read('pred', condition)} ? {scope.read(bits, a)} : {scope.read(bits, b)}"
    return scope.write(bits, target, value)


def _compare(op: Instruction, scope: Scope) -> str:
    """``setp`` sets a predicate and perhaps its opposite; ``set`` gives a number."""
    type_, flush = op.types[-1], op.take("ftz")
    relation = op.take(*_COMPARISONS)
    if relation is None or type_.endswith("x2"):
        raise UnsupportedError("unknown comparison")
    sources = [_flushed(flush, type_, scope.read(type_, x)) for x in op.operands[1:3]]
    outcomes = ["holds", "!holds"]
    if logic := op.take("and", "or", "xor"):
        outcomes = [INTEGER[logic].format(x, "other") for x in outcomes]
    code = f"u8 holds = {_COMPARISONS[relation].format(*sources)};"
    if logic:
        code += f" u8 other = {scope.read('pred', op.operands[3])};"
    if op.opcode == "set":
        true = 1 if is_float(op.types[0]) else -1
        return code + scope.write(op.types[0], op.operands[0], f"({outcomes[0]}) ? {true} : 0")
    targets = zip(op.operands[0].split("|"), outcomes, strict=False)
    return code + "".join(scope.write("pred", target.strip(), x) for target, x in targets)


def _classify(op: Instruction, scope: Scope) -> str:
    kind = op.take(*_CLASSES)
    if kind is None:
        raise UnsupportedError("unknown class of numbers")
    test = _CLASSES[kind].format(scope.read(op.types[0], op.operands[1]))
    return scope.write("pred", op.operands[0], test)


def _convert(op: Instruction, scope: Scope) -> str:
    if len(op.types) != 2:
        raise UnsupportedError("unknown conversion")
    to, source = op.types
    target, value = op.operands[0], scope.read(source, op.operands[1])
    if to.endswith("x2"):
        high, low = (f"emu_to_{to[:-2]}({scope.read(source, x)})" for x in op.operands[1:])
        return _rounded(op, scope.write("u32", target, f"(u32){high} << 16 | {low}"))
    flush = op.take("ftz")
    if source == "f32":
        value = _flushed(flush, source, value)
    if integral := op.take(*_TO_INTEGRAL):
        value = f"__builtin_{_TO_INTEGRAL[integral]}({value})"
    if is_float(to):
        return _write_float(op, scope, to, _flushed(flush if to == "f32" else None, to, value))
    bits, signed = width(to), int(to[0] == "s")
    saturate = op.take("sat")
    if is_float(source):
        value = f"emu_to_integer({value}, {bits}, {signed}, {width(source)})"
    elif saturate:
        highest = f"(s128){(1 << (bits - signed)) - 1}ull"
        lowest = f"~{highest}" if signed else "0"
        value = f"{value} > {highest} ? {highest} : {value} < {lowest} ? {lowest} : {value}"
    return scope.write(c_type(to), target, value)


_SPECIAL = {
    "mov": _move,
    "selp": _select,
    "setp": _compare,
    "set": _compare,
    "testp": _classify,
    "cvt": _convert,
    "shf": _funnel_shift,
    "bfind": _find_bit,
}
