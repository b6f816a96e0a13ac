"""PTX operands as C expressions."""

from __future__ import annotations

import re
from collections import ChainMap

from tests.emulator.ptx import UnsupportedError, is_float, width

_HALVES = ("f16", "bf16")
_SPECIAL_REGISTERS = {
    f"%{name}.{axis}": f"emu_position.{name}[{index}]"
    for name in ("tid", "ntid", "ctaid", "nctaid")
    for index, axis in enumerate("xyz")
} | {"%laneid": "emu_position.thread % 32", "%warpid": "emu_position.thread / 32", "WARP_SZ": "32"}


def c_type(type_: str) -> str:
    """The C type that stores a PTX type, which is also a member of the union ``Register``."""
    return type_ if type_[0] in "su" or type_ in ("f32", "f64") else f"u{width(type_)}"


def literal_bits(text: str) -> str:
    """The bit pattern of a literal."""
    if re.fullmatch(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}", text):
        return f"0x{text[2:]}ull"
    if re.fullmatch(r"-?(0[xX][0-9a-fA-F]+|\d+)U?", text):
        return f"{text.removesuffix('U')}ull"
    raise UnsupportedError(f"unknown operand {text}")


class Scope:
    """The names that an instruction can see, and the C that each stands for."""

    def __init__(self) -> None:
        self.registers: ChainMap[str, str] = ChainMap({"_": "discarded"})
        self.values: ChainMap[str, str] = ChainMap(dict(_SPECIAL_REGISTERS))  # and addresses
        self.parameters: ChainMap[str, str] = ChainMap()
        self.labels: ChainMap[str, str] = ChainMap()
        self.branch_tables: dict[str, list[str]] = {}
        self.functions: dict[str, str] = {}

    def enter(self) -> None:
        for names in (self.registers, self.values, self.parameters, self.labels):
            names.maps.insert(0, {})

    def leave(self) -> None:
        for names in (self.registers, self.values, self.parameters, self.labels):
            del names.maps[0]

    def read(self, type_: str, operand: str) -> str:
        """An operand's value. Half types are read as float32."""
        if type_ in _HALVES:
            return f"emu_from_{type_}({self.read('u16', operand)})"
        if operand.startswith("!"):
            return f"(!{self.read(type_, operand[1:])})"
        if operand in self.registers:
            return f"{self.registers[operand]}.{c_type(type_)}"
        bits = self.values.get(operand) or literal_bits(operand)
        if type_ == "pred":
            return f"({bits} != 0)"
        if type_ in ("f32", "f64"):
            if not operand.lower().startswith("0f" if type_ == "f32" else "0d"):
                raise UnsupportedError(f"{operand} is not a literal of type {type_}")
            return f"(Register){{.u64 = {bits}}}.{type_}"
        return f"(({c_type(type_)})({bits}))"

    def write(self, type_: str, operand: str, value: str) -> str:
        """A statement that sets a register."""
        if operand not in self.registers:
            raise UnsupportedError(f"unknown register {operand}")
        register = self.registers[operand]
        if type_ in _HALVES:
            return f"{register}.u16 = emu_to_{type_}({value});"
        if type_ == "pred":
            return f"{register}.u8 = ({value}) & 1;"
        if is_float(type_):
            return f"{register}.{c_type(type_)} = {value};"
        # Loads and conversions extend a value to fill a wider register.
        return f"{register}.u64 = ({c_type(type_)})({value});"

    def address(self, operand: str) -> str:
        """The value of ``[base+offset]``. A 32-bit base is an address in shared memory."""
        base, offset = split_address(operand)
        if base.startswith("%r") and not base.startswith("%rd"):
            return f"(u32)({self.read('u32', base)} + {offset})"
        return f"{self.read('u64', base)} + {offset}"


def split_address(operand: str) -> tuple[str, str]:
    base, _, offset = operand.strip("[]").partition("+")
    return base.strip(), literal_bits(offset.strip() or "0")
