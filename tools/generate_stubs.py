"""Write the stubs that show Tensor's attached methods and the in-place twins to type checkers."""

import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numbagrad.core import methods
from numbagrad.ops import twins

TARGET = Path(methods.__file__).with_suffix(".pyi")
TWINS_TARGET = Path(twins.__file__).with_suffix(".pyi")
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


class _Source(str):
    """An annotation, to be printed as it was written."""

    def __repr__(self) -> str:
        return str(self)


def _in_class(annotation: str) -> _Source:
    """Methods such as ``float`` hide Python's types there."""
    text = str(annotation).replace("TypeGuard[Tensor]", "bool")  # ``self`` is one already
    return _Source(re.sub(r"\b(bool|float|int)\b", r"builtins.\1", text))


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
            p.replace(annotation=_Source(p.annotation)) for p in signature.parameters.values()
        ]
        typed = inspect.Signature(parameters, return_annotation=_Source("Tensor"))
        lines += [f"def {name}{typed}:", f'    """{function.__doc__}"""']
    imports = HEADER.partition("class ")[0]
    return f"{imports}__all__ = {names}\n\n" + "\n".join(lines) + "\n"


if __name__ == "__main__":
    TARGET.write_text(stub_text())
    TWINS_TARGET.write_text(twins_text())
    for command in (["format"], ["check", "--fix"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet"]
        subprocess.run([*ruff, TARGET, TWINS_TARGET], check=True)
