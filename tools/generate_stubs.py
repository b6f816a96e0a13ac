"""Write the stubs that show type checkers what is derived: methods, twins, layers and exports."""

import ast
import builtins
import functools
import importlib
import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numbagrad
from numbagrad import nn
from numbagrad.core import methods
from numbagrad.ops import twins

PACKAGE = Path(methods.__file__).parents[1]
HEADER = """\
# Written by tools/generate_stubs.py; run that after changing a method.
# mypy: disable-error-code="misc, override"
import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from numbagrad.autograd.selected_rows import SelectedRows
from numbagrad.autograd.tracking import HookHandle
from numbagrad.backend.layout import Shape
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.place import DeviceName, PlaceLike
from numbagrad.ops.attributes import GradFunction
from numbagrad.core.random_state import Generator
from numbagrad.core.tensor import Found, Ints, Operand, Scalar, Tensor

class TensorMethods:
"""
_TRANSPARENT = ("contextlib.", "creation_op", "method", "named_in_errors", "overload", "tensor_op")
NAMESPACE_HEADER = """\
# Written by tools/generate_stubs.py; run that after adding a public name or changing a layer.
# ruff: noqa: F403
# mypy: disable-error-code="override"
"""


class Source(str):
    """An annotation, to be printed as it was written."""

    def __repr__(self) -> str:
        return str(self)


def _in_class(annotation: str) -> Source:
    """Methods such as ``float`` hide Python's types there."""
    text = str(annotation).replace("TypeGuard[Tensor]", "bool")  # ``self`` is one already
    return Source(re.sub(r"\b(bool|float|int)\b", r"builtins.\1", text))


def _definition(name: str, function: Any, decorator: str = "") -> Iterator[str]:
    signature = inspect.signature(function)
    _, *rest = signature.parameters.values()
    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    parameters += [p.replace(annotation=_in_class(p.annotation)) for p in rest]
    typed = inspect.Signature(parameters, return_annotation=_in_class(signature.return_annotation))
    if decorator:
        yield f"    @{decorator}"
    yield f"    def {name}{typed}:"
    doc = inspect.getdoc(function)
    yield f'        """{doc}"""'.replace("\n", "\n        ") if doc else "        ..."


def stub_text() -> str:
    lines = []
    for name, member in sorted(vars(methods.TensorMethods).items()):
        if isinstance(member, property):
            lines += _definition(name, member.fget, "property")
            lines += _definition(name, member.fset, f"{name}.setter") if member.fset else []
        elif inspect.isfunction(member):
            lines += _definition(name, member)
    return HEADER + "\n".join(lines) + "\n"


def twins_text() -> str:
    lines, names = [], sorted(twins.__all__)
    for name in names:
        function = getattr(twins, name)
        signature = inspect.signature(function)
        parameters = [
            p.replace(annotation=Source(p.annotation)) for p in signature.parameters.values()
        ]
        typed = inspect.Signature(parameters, return_annotation=Source("Tensor"))
        lines += [f"def {name}{typed}:", f'    """{function.__doc__}"""']
    imports = HEADER.partition("class ")[0]
    return f"{imports}__all__ = {names}\n\n" + "\n".join(lines) + "\n"


@functools.cache
def imports(module: ModuleType) -> list[tuple[str, str, str]]:
    """Each imported name's module, its name there, and its name here."""
    return [
        (str(node.module), each.name, each.asname or each.name)
        for node in ast.walk(ast.parse(inspect.getsource(module)))
        if isinstance(node, ast.ImportFrom)
        for each in node.names
    ]


def _export(source: str, name: str, public: str) -> str:
    """A type checker takes an import for a public name only in the form ``name as name``."""
    if name == "*":
        return f"from {source} import *"
    if name == public:
        return f"from {source} import {name} as {name}"
    return f"from {source} import {name} as _{public}\n{public} = _{public}"


def _text(module: ModuleType, parts: list[str]) -> str:
    lines = [line for part in dict.fromkeys(parts) for line in part.splitlines()]
    lines.sort(key=lambda line: not re.match(r"from \S+ import |import ", line))
    return "\n".join([f'{NAMESPACE_HEADER}"""{module.__doc__}"""', *lines, ""])


@functools.cache
def _written_out(module: str) -> set[str]:
    """The module's functions that editors can read as they stand."""
    return {
        node.name
        for node in ast.parse(inspect.getsource(sys.modules[module])).body
        if isinstance(node, ast.FunctionDef)
        and all(ast.unparse(x).startswith(_TRANSPARENT) for x in node.decorator_list)
    }


def _derived_function(name: str, function: Any, public: set[str]) -> Iterator[str]:
    """Its definition, after the imports that its annotations need."""

    def unhidden(annotation: str) -> Source:
        hidden = "|".join(public & {*vars(builtins)} or ["$^"])
        return Source(re.sub(rf"\b({hidden})\b", r"builtins.\1", annotation))

    signature = inspect.signature(function)
    parameters = [
        p.replace(annotation=unhidden(p.annotation)) for p in signature.parameters.values()
    ]
    typed = inspect.Signature(parameters, return_annotation=unhidden(signature.return_annotation))
    for source, names in re.findall(r"from (\S+) import (.*)", HEADER):
        for word in sorted({*names.split(", ")} & {*re.findall(r"\w+", str(typed))} - public):
            yield f"from {source} import {word}"
    for source, _, here in imports(sys.modules[function.__module__]):
        if re.search(rf"\b{re.escape(here)}\.", str(typed)):
            yield f"from {source} import {here}"
    yield "import builtins"
    yield f'def {name}{typed}:\n"""{inspect.getdoc(function)}"""'.replace("\n", "\n    ")


def functions_text(module: ModuleType, *more: str) -> str:
    """For a module that only gathers names. Derived functions are written out, with docstrings."""
    found = []
    for source, name, public in imports(module):
        starred = vars(importlib.import_module(source))
        names = sorted(starred.get("__all__", starred))
        found += [(source, x, x) for x in names] if name == "*" else [(source, name, public)]
    found = [each for each in found if each[2][0] != "_" and each[0] != "__future__"]
    parts, everything = [], {public for _, _, public in found}
    for source, name, public in found:
        member = getattr(module, public)
        has_stub = member is getattr(twins, name, None) and name in twins.__all__
        if not inspect.isfunction(member) or has_stub or name in _written_out(member.__module__):
            parts.append(_export(source, name, public))
        else:
            parts += _derived_function(public, member, everything)
    return _text(module, [*parts, *more])


def _typed(parameters: Any) -> str:
    self = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return str(
        inspect.Signature([self, *(p.replace(annotation=Source(p.annotation)) for p in parameters)])
    )


def _derived_layer(layer: Any) -> Iterator[str]:
    """The class with its true signatures, after the imports that their annotations need."""
    function, settings = inspect.unwrap(layer._function), layer.__signature__.parameters
    signature, home = inspect.signature(function), sys.modules[function.__module__]
    inputs = list(signature.parameters.values())[: layer._input_count]
    result = signature.return_annotation
    annotations = [p.annotation for p in (*inputs, *settings.values())]
    origins = {here: source for source, _, here in imports(home)}
    for word in re.findall(r"\b[A-Z]\w+", " ".join([*annotations, result])):
        if word in vars(home):
            yield f"from {origins.get(word, home.__name__)} import {word}"
    base = layer.__base__
    yield f"from {base.__module__} import {base.__name__}"
    lines = [f"class {layer.__name__}({base.__name__}):", f'"""{inspect.getdoc(layer)}"""']
    lines += [f"{name}: {setting.annotation}" for name, setting in settings.items()]
    lines += [f"def __init__{_typed(settings.values())} -> None: ..."]
    lines += [f"def forward{_typed(inputs)} -> {result}: ..."]
    yield "\n".join(lines).replace("\n", "\n    ")


def _is_derived(member: Any) -> bool:
    return "__signature__" in getattr(member, "__dict__", ())


def nn_text() -> str:
    parts = []
    for source, name, public in imports(nn):
        module = sys.modules[source]
        members = {key: getattr(module, key) for key in module.__all__} if name == "*" else {}
        if not any(map(_is_derived, members.values())):
            parts.append(_export(source, name, public))
            continue
        for key, member in sorted(members.items(), key=lambda item: item[0] != item[1].__name__):
            if not _is_derived(member):
                parts.append(_export(source, key, key))
            elif key == member.__name__:
                parts += _derived_layer(member)
            else:
                parts.append(f"{key} = {member.__name__}")
    return _text(nn, parts)


STUBS = {
    "core/methods.pyi": stub_text,
    "ops/twins.pyi": twins_text,
    "__init__.pyi": lambda: functions_text(numbagrad, "newaxis: None", "__version__: str"),
    "fft.pyi": lambda: functions_text(numbagrad.fft),
    "nn/functional.pyi": lambda: functions_text(nn.functional),
    "nn/__init__.pyi": nn_text,
}

if __name__ == "__main__":
    for name, text in STUBS.items():
        (PACKAGE / name).write_text(text(), encoding="utf-8", newline="\n")
    for command in (["format"], ["check", "--fix"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet"]
        subprocess.run([*ruff, *(PACKAGE / name for name in STUBS)], check=True)
