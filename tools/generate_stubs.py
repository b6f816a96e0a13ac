"""Write the stubs that show type checkers what is derived: exports, methods and layers."""

import ast
import builtins
import functools
import inspect
import re
import subprocess
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numbagrad
from numbagrad import nn, tensor
from numbagrad.autograd.selected_rows import SelectedRows
from numbagrad.autograd.tracking import HookHandle
from numbagrad.core import methods
from numbagrad.dispatch.registry import DEFINITIONS
from numbagrad.framework import dtype as framework_dtype
from numbagrad.ops.shape.attributes import GradFunction

PACKAGE = Path(methods.__file__).parents[1]
IMPORTS = """\
import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol
from numpy.typing import NDArray
from numbagrad.backend.layout import Shape
from numbagrad.core.dtype import DTypeLike
from numbagrad.core.place import DeviceName, PlaceLike
from numbagrad.core.random_state import Generator
from numbagrad.core.tensor import Ints, Operand, Scalar, Tensor, ValuesAndIndices
"""
HEADER = """\
# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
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


def _members(owner: type, public_only: bool = False) -> Iterator[str]:
    for name, member in sorted(vars(owner).items()):
        if public_only and name[0] == "_":
            continue
        if isinstance(member, property):
            yield from _definition(name, member.fget, "property")
            yield from _definition(name, member.fset, f"{name}.setter") if member.fset else []
        elif inspect.isfunction(member):
            yield from _definition(name, member)


def methods_text() -> str:
    """Classes of higher layers are described here, since to import them would close a circle."""
    lines = []
    for result in (GradFunction, HookHandle, SelectedRows):
        lines += [f"class {result.__name__}(Protocol):", *_members(result, public_only=True)]
    lines += ["class TensorMethods:", *_members(methods.TensorMethods)]
    return HEADER + IMPORTS + "\n".join(lines) + "\n"


@functools.cache
def imports(module: ModuleType) -> list[tuple[str, str, str]]:
    """Each imported name's module, its name there, and its name here; late imports too."""
    found = [
        (str(node.module), each.name, each.asname or each.name)
        for node in ast.walk(ast.parse(inspect.getsource(module)))
        if isinstance(node, ast.ImportFrom)
        for each in node.names
    ]
    for here, place in vars(module).get("_LATE", {}).items():
        source, name = place.split(":") if ":" in place else place.rsplit(".", 1)
        found.append((source, name, here))
    return found


def _exports(names: list[tuple[str, str, str]]) -> list[str]:
    """A type checker takes an import for a public name only in the form ``name as name``."""
    by_source, lines = defaultdict(list), []
    for source, name, public in names:
        if name == public:
            by_source[source].append(f"{name}\0as\0{name}")
        else:
            lines += [f"from {source} import {name} as _{public}", f"{public} = _{public}"]
    for source, items in sorted(by_source.items()):
        packed = textwrap.fill(
            f"from\0{source}\0import\0({', '.join(sorted(items))})",
            100,
            subsequent_indent="    ",
            break_long_words=False,
        )
        lines.append(packed.replace("\0", " ") + "  # fmt: skip")
    return lines


def _text(module: ModuleType, parts: list[str]) -> str:
    parts = sorted(dict.fromkeys(parts), key=lambda part: not part.startswith(("from ", "import ")))
    return "\n".join([f'{HEADER}"""{module.__doc__}"""', *parts, ""])


@functools.cache
def _written_out(module: str) -> set[str]:
    """The module's functions that editors can read as they stand."""
    return {
        node.name
        for node in ast.parse(inspect.getsource(sys.modules[module])).body
        if isinstance(node, ast.FunctionDef)
        and not any(ast.unparse(x).startswith("pointwise") for x in node.decorator_list)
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
    for source, names in re.findall(r"from (\S+) import (.*)", IMPORTS):
        for word in sorted({*names.split(", ")} & {*re.findall(r"\w+", str(typed))} - public):
            yield f"from {source} import {word}"
    for source, _, here in imports(sys.modules[inspect.unwrap(function).__globals__["__name__"]]):
        if re.search(rf"\b{re.escape(here)}\.", str(typed)):
            yield f"from {source} import {here}"
    yield "import builtins"
    yield f'def {name}{typed}:\n"""{inspect.getdoc(function)}"""'.replace("\n", "\n    ")


def _ops_in(module: ModuleType) -> dict[str, Any]:
    found = {name: x for name, x in vars(module).items() if inspect.isfunction(x)}
    return {
        name: found[name] for name in sorted(found) if name[0] != "_" and found[name] in DEFINITIONS
    }


def namespace_text(module: ModuleType, *more: str, lender: ModuleType | None = None) -> str:
    """For a module that gets ops from the registry. Those that ``lender`` has are written there."""
    found = [each for each in imports(module) if each[2][0] != "_"]
    ops = {name: x for name, x in _ops_in(module).items() if name not in {x[2] for x in found}}
    parts, everything = [], {*ops, *(public for _, _, public in found)}
    for name, function in ops.items():
        home = inspect.unwrap(function).__globals__
        if lender is not None and getattr(lender, name, None) is function:
            found.append((lender.__name__, name, name))
        elif home.get(name) is function and name in _written_out(home["__name__"]):
            found.append((home["__name__"], name, name))
        else:
            parts += _derived_function(name, function, everything)
    return _text(module, [*_exports(found), *parts, *more])


def _typed(parameters: Any) -> str:
    self = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return str(
        inspect.Signature([self, *(p.replace(annotation=Source(p.annotation)) for p in parameters)])
    )


def _derived_layer(layer: Any) -> Iterator[str]:
    """The class with its true signatures, after the imports that their annotations need."""
    function, settings = inspect.unwrap(layer._function), layer.__signature__.parameters
    signature, home = inspect.signature(function), sys.modules[function.__globals__["__name__"]]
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
    found, parts = [], []
    for source, name, public in sorted(
        imports(nn), key=lambda x: x[2] != getattr(getattr(nn, x[2]), "__name__", "")
    ):
        member = getattr(nn, public)
        if not _is_derived(member):
            found.append((source, name, public))
        elif public == member.__name__:
            parts += _derived_layer(member)
        else:
            parts.append(f"{public} = {member.__name__}")
    return _text(nn, [*_exports(found), *parts])


def _of_package(package: ModuleType) -> Iterator[tuple[str, Any]]:
    folder = package.__name__.removeprefix("numbagrad.").replace(".", "/")
    yield f"{folder}/__init__.pyi", functools.partial(namespace_text, package)
    for source, name, _ in imports(package):
        if source == package.__name__:
            part = getattr(package, name)
            yield f"{folder}/{name}.pyi", functools.partial(namespace_text, part, lender=package)


STUBS = {
    "core/methods.pyi": methods_text,
    "__init__.pyi": lambda: namespace_text(
        numbagrad, "newaxis: None", "__version__: str", lender=tensor
    ),
    "fft.pyi": lambda: namespace_text(numbagrad.fft),
    "framework/dtype.pyi": lambda: namespace_text(framework_dtype),
    "nn/__init__.pyi": nn_text,
    "nn/layer/__init__.pyi": lambda: namespace_text(nn.layer),
    **dict(_of_package(tensor)),
    **dict(_of_package(nn.functional)),
}

if __name__ == "__main__":
    for name, text in STUBS.items():
        (PACKAGE / name).write_text(text(), encoding="utf-8", newline="\n")
    for command in (["format"], ["check", "--fix"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet"]
        subprocess.run([*ruff, *(PACKAGE / name for name in STUBS)], check=True)
