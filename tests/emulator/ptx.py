"""A parser for the PTX that NVVM writes."""

from __future__ import annotations

import dataclasses
import math
import re

_TYPE = re.compile(r"[usbf](8|16|32|64)|bf16|b?f16x2|pred")
_IGNORED = re.compile(r"//.*|^[ \t]*\.(version|target|address_size|file|loc)\b.*", re.MULTILINE)
_HEADER = r"""
    (?:\.\w+\s+)* \.(?P<kind>entry|func) \s* (?:\((?P<results>[^)]*)\))? \s* (?P<name>[\w$]+)
    \s* (?:\((?P<parameters>[^)]*)\))? [^{;]* (?P<end>[{;])
"""
_TOKEN = re.compile(
    rf"{_HEADER} | (?P<brace>[{{}}]) | (?P<label>[\w$]+)\s*:(?!:) | (?P<statement>[^\s;][^;]*);",
    re.VERBOSE,
)
_DECLARATION = re.compile(
    r"""(?:\.(?:visible|weak|common)\s+)* \.(?P<space>global|const|shared|local|param) \s+
    (?:\.align\s+(?P<alignment>\d+)\s+)? \.(?P<type>\w+) \s+ (?P<name>[\w$]+)
    (?P<sizes>(?:\[\d+\])*) (?:\s*=\s*(?P<initial>.*))?""",
    re.VERBOSE | re.DOTALL,
)
_INSTRUCTION = re.compile(r"(?:@(\S+)\s+)?([\w.:]+)\s*(.*)", re.DOTALL)


class UnsupportedError(NotImplementedError):
    """PTX that the emulator does not know."""


@dataclasses.dataclass(frozen=True)
class Token:
    """A statement, a label or a brace."""

    kind: str
    text: str
    line: int


@dataclasses.dataclass
class Function:
    """A kernel or a device function. Its results come first among its parameters."""

    name: str
    is_entry: bool
    parameters: list[str]
    body: list[Token]


@dataclasses.dataclass(frozen=True)
class Variable:
    """Declared memory."""

    space: str
    name: str
    type: str
    count: int
    alignment: int
    initial: list[str]

    @property
    def size(self) -> int:
        return self.count * width(self.type) // 8


@dataclasses.dataclass
class Instruction:
    """One instruction. Its translation takes each modifier that it honours; none may be left."""

    guard: str | None
    opcode: str
    types: list[str]
    modifiers: list[str]
    operands: list[str]
    line: int

    def take(self, *choices: str) -> str | None:
        """Remove and return whichever of these modifiers is present."""
        for modifier in self.modifiers:
            if modifier in choices:
                self.modifiers.remove(modifier)
                return modifier
        return None


def parse_module(ptx: str) -> tuple[list[Token], list[Function]]:
    """The declarations outside functions, and the functions that have a body."""
    text = _IGNORED.sub("", ptx)
    declarations: list[Token] = []
    functions: list[Function] = []
    depth, line, position = 0, 1, 0
    for match in _TOKEN.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        if match["kind"]:
            if match["end"] == "{":
                listed = split(match["results"] or "") + split(match["parameters"] or "")
                names = [parameter.split()[-1].partition("[")[0] for parameter in listed]
                functions.append(Function(match["name"], match["kind"] == "entry", names, []))
                depth = 1
            continue
        kind = str(match.lastgroup)
        token = Token(kind, match[kind].strip(), line)
        depth += {"{": 1, "}": -1}.get(token.text, 0)
        if depth:
            functions[-1].body.append(token)
        elif kind == "statement":
            declarations.append(token)
    return declarations, functions


def parse_variable(text: str) -> Variable:
    match = _DECLARATION.fullmatch(text)
    if match is None:
        raise UnsupportedError("unknown declaration")
    count = math.prod(int(size) for size in re.findall(r"\d+", match["sizes"]))
    alignment = int(match["alignment"] or width(match["type"]) // 8)
    initial = elements(match["initial"]) if match["initial"] else []
    return Variable(match["space"], match["name"], match["type"], count, alignment, initial)


def parse_instruction(token: Token) -> Instruction:
    match = _INSTRUCTION.fullmatch(token.text)
    if match is None:
        raise UnsupportedError("unknown syntax")
    guard, mnemonic, operands = match.groups()
    opcode, *suffixes = mnemonic.split(".")
    types = [suffix for suffix in suffixes if _TYPE.fullmatch(suffix)]
    modifiers = [suffix for suffix in suffixes if suffix not in types]
    return Instruction(guard, opcode, types, modifiers, split(operands), token.line)


def split(text: str) -> list[str]:
    """The items of a comma-separated list, with bracketed groups kept whole."""
    return [item.strip() for item in re.findall(r"\{[^}]*\}|\([^)]*\)|[^,\s][^,]*", text)]


def elements(operand: str) -> list[str]:
    """The members of a bracketed group; any other operand is a group of one."""
    return split(operand[1:-1]) if operand[0] in "{(" else [operand]


def width(type_: str) -> int:
    """The bits in a value of a type."""
    if type_ == "pred":
        return 8
    return 32 if type_.endswith("x2") else int(type_.lstrip("usbf"))


def is_float(type_: str) -> bool:
    return "f" in type_
