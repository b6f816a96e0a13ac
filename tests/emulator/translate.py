"""From a PTX module to C that exports ``entry`` and ``variables``."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator

from tests.emulator import arithmetic, effects, ptx
from tests.emulator.operands import Scope, literal_bits
from tests.emulator.ptx import Function, Token, UnsupportedError

_MOST_VARIABLES = 255  # each has a window of the 32-bit addresses


def translate(source: str) -> str:
    """Raises UnsupportedError, with the line, for anything that it cannot translate faithfully."""
    declarations, functions = ptx.parse_module(source)
    if sum(function.is_entry for function in functions) != 1:
        raise UnsupportedError("a module must hold exactly one kernel")
    return _Translator().module(declarations, functions)


class _Translator:
    def __init__(self) -> None:
        self._scope = Scope()
        self._serial = itertools.count()
        self._tables: list[str] = []
        self._variables: list[str] = []
        self._register_count = 0

    def module(self, declarations: list[Token], functions: list[Function]) -> str:
        for token in declarations:
            with _located(token):
                self._declare_variable(token.text)
        names = self._scope.functions
        for function in functions:
            names[function.name] = "entry" if function.is_entry else self._fresh("function")
        prototypes = [f"static void {name}(u8 **);" for name in names.values() if name != "entry"]
        bodies = [self._function(function) for function in functions]
        variables = f"const Variable variables[] = {{{''.join(self._variables)}{{0}}}};"
        return "\n".join(['#include "kernel.h"', *self._tables, variables, *prototypes, *bodies])

    def _fresh(self, stem: str) -> str:
        return f"{stem}{next(self._serial)}"

    def _function(self, function: Function) -> str:
        scope, body = self._scope, function.body
        self._register_count = 0
        self._enter(body)
        scope.parameters.update({x: f"parameters[{i}]" for i, x in enumerate(function.parameters)})
        lines = []
        for index, token in enumerate(body):
            if token.text == "{":
                self._enter(body[index + 1 :])
                lines.append("{")
            elif token.text == "}":
                scope.leave()
                lines.append("}")
            elif token.kind == "label":
                lines.append(f"{scope.labels[token.text]}:;")
            elif token.text.startswith(".branchtargets"):
                targets = token.text.removeprefix(".branchtargets")
                scope.branch_tables[body[index - 1].text] = ptx.split(targets)
            else:
                with _located(token):
                    lines.append(self._statement(token))
        scope.leave()
        head = f"void {scope.functions[function.name]}(u8 **parameters) {{"
        state = f"Register r[{self._register_count + 1}], discarded; u8 carry = 0;"
        return "\n".join([head, state, *lines, "}"])

    def _enter(self, rest: list[Token]) -> None:
        """Open a scope and name its labels, since a branch may come before its label."""
        self._scope.enter()
        depth = 0
        for token in rest:
            depth += {"{": 1, "}": -1}.get(token.text, 0)
            if depth < 0:
                break
            if depth == 0 and token.kind == "label":
                self._scope.labels[token.text] = self._fresh("label")

    def _statement(self, token: Token) -> str:
        if token.text.startswith(".pragma"):
            return ""
        if token.text.startswith(".reg"):
            self._declare_registers(token.text)
            return ""
        if token.text.startswith("."):
            return self._declare_variable(token.text)
        op = ptx.parse_instruction(token)
        code = effects.TRANSLATORS.get(op.opcode, arithmetic.translate)(op, self._scope)
        if op.modifiers:
            raise UnsupportedError(f"unknown modifier .{op.modifiers[0]}")
        guard = f"if ({self._scope.read('pred', op.guard)}) " if op.guard else ""
        return f"{guard}{{ {code} }}"

    def _declare_registers(self, text: str) -> None:
        for item in ptx.split(re.sub(r"^\.reg\s*\.\w+", "", text)):
            stem, _, count = item.removesuffix(">").partition("<")
            for name in [f"{stem}{i}" for i in range(int(count))] if count else [stem]:
                self._scope.registers[name] = f"r[{self._register_count}]"
                self._register_count += 1

    def _declare_variable(self, text: str) -> str:
        """Returns the C that the declaration needs in its own place."""
        variable = ptx.parse_variable(text)
        if variable.space == "param":
            name = self._scope.parameters[variable.name] = self._fresh("argument")
            return f"_Alignas(16) u8 {name}[{variable.size}];"
        index = len(self._variables)
        if index == _MOST_VARIABLES or not variable.size:
            raise UnsupportedError("too many variables, or an empty one")
        table = "0"
        if variable.space in ("global", "const"):
            table, values = self._fresh("table"), ", ".join(map(literal_bits, variable.initial))
            element = f"u{ptx.width(variable.type)}"
            self._tables.append(f"static {element} {table}[{variable.count}] = {{{values or 0}}};")
        space = variable.space.upper()
        self._variables.append(f"{{{space}, {variable.size}, {variable.alignment}, {table}}}, ")
        self._scope.values[variable.name] = f"VARIABLE_ADDRESS({index}, {variable.alignment})"
        return ""


@contextlib.contextmanager
def _located(token: Token) -> Iterator[None]:
    try:
        yield
    except UnsupportedError as error:
        text = " ".join(token.text.split())[:120]
        raise UnsupportedError(
            f"cannot emulate '{text}' at PTX line {token.line}: {error}"
        ) from None
