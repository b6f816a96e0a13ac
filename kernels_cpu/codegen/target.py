"""Our kernels as a target of Numba, which spares them what only code that Python calls needs.

Numba's CPU target loads its support for arrays, strings and containers, and compiles a run-time
library. It then optimises each function three times and makes machine code of it, and does so
again in every caller. Here a function stays LLVM text until a whole kernel is assembled.
"""

from __future__ import annotations

import functools
import importlib
from types import BuiltinFunctionType
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cpu, dispatcher, target_extension, typing
from numba.core.descriptors import TargetDescriptor

from kernels_cpu.codegen.machine import new_module, target_machine
from kernels_cpu.codegen.pipeline import Pipeline

NAME = "numbagrad_cpu"

# What kernels may use besides our intrinsics: numbers, tuples, ranges and the module `math`.
_IMPLEMENTATIONS = ("builtins", "iterators", "numbers", "rangeobj", "slicing", "tupleobj")


class Library:
    """A function's modules, and the libraries of those that it calls."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._callees: dict[Library, None] = {}

    def create_ir_module(self, name: str) -> ir.Module:
        return new_module()

    def add_ir_module(self, module: ir.Module) -> None:
        self._texts.append(str(module))

    def add_linking_library(self, library: Library) -> None:
        self._callees[library] = None

    def texts(self) -> list[str]:
        """Of all the modules that the function needs, each once."""
        needed = [self]
        for library in needed:
            needed += [callee for callee in library._callees if callee not in needed]
        return [text for library in needed for text in library._texts]


class _Codegen:
    def create_library(self, name: str) -> Library:
        return Library()


def _is_built_in(function: Any, signature: Any) -> bool:
    return signature is not None and function._impl_keys.get(signature.args) is function.typing_key


class _TypingContext(typing.BaseContext):
    def init(self) -> None:
        self._signatures: dict[Any, Any] = {}

    def load_additional_registries(self) -> None:
        self.install_registry(importlib.import_module("numba.core.typing.mathdecl").registry)

    def resolve_function_type(self, function: Any, args: Any, named: Any) -> Any:
        """Inference asks again in each round, and an operator has dozens of templates to try."""
        if named or not isinstance(function, types.Function | types.Dispatcher):
            return super().resolve_function_type(function, args, named)
        signature = self._signatures.get(key := (function, *args))
        if signature is None:
            signature = super().resolve_function_type(function, args, named)
            # Typing an overload also notes which target's code is to be called, in a table that
            # all targets share. So that must be done each time.
            if isinstance(function, types.Dispatcher) or _is_built_in(function, signature):
                self._signatures[key] = signature
        return signature

    def resolve_value_type(self, value: Any) -> Any:
        """Numba comes to its table of built-in functions last, by way of an exception."""
        known = self._lookup_global(value) if isinstance(value, BuiltinFunctionType) else None
        return known or super().resolve_value_type(value)


class _Context(cpu.CPUContext):
    def init(self) -> None:
        self.is32bit, self._internal_codegen = False, _Codegen()

    def load_additional_registries(self) -> None:
        for name in _IMPLEMENTATIONS:
            importlib.import_module(f"numba.cpython.{name}")
        self.install_registry(importlib.import_module("numba.cpython.mathimpl").registry)

    @property
    def target_data(self) -> Any:
        return target_machine().target_data

    def post_lowering(self, module: ir.Module, library: Library) -> None:
        """There is no run-time library to link."""

    def _compile_subroutine_no_cache(
        self, builder: Any, function: Any, signature: Any, **rest: Any
    ) -> Any:
        """Some of Numba's operators, such as the power, are written in Python."""
        return jit(function).get_compile_result(signature)


class _Descriptor(TargetDescriptor):
    options = cpu.CPUTargetOptions

    @functools.cached_property
    def typing_context(self) -> _TypingContext:
        return _TypingContext()

    @functools.cached_property
    def target_context(self) -> _Context:
        return _Context(self.typing_context, NAME)


class _Dispatcher(dispatcher.Dispatcher):
    """Only compiled code can call it."""

    targetdescr = _Descriptor(NAME)

    def add_overload(self, compiled: Any) -> None:
        self.overloads[tuple(compiled.signature.args)] = compiled


class _Target(target_extension.CPU):
    """Numba's overloads for the CPU serve it too."""


def jit(*function: Any, forceinline: bool = True, **options: Any) -> Any:
    """No reference counts or exceptions: the code must run where Numba is not loaded.

    Numba calls it too, for those of its built-in functions that are written in Python.
    """
    options.pop("nopython", None)
    options |= {"_nrt": False, "error_model": "numpy", "boundscheck": False}
    options["forceinline"] = forceinline  # unless stated, it is inherited from the first caller
    return njit(*function, _target=NAME, pipeline_class=Pipeline, **options)


def without_literals(function: Any) -> Any:
    """Make what ``jit`` gave take a constant as any other number, and so compile only once."""
    template_for = function.get_call_template
    function.get_call_template = lambda args, named: template_for(_plain(args), named)
    return function


def _plain(kinds: Any) -> tuple[Any, ...]:
    return tuple(
        types.Tuple(_plain(kind))
        if isinstance(kind, types.BaseAnonymousTuple)
        else types.unliteral(kind)
        for kind in kinds
    )


target_extension.target_registry[NAME] = _Target
target_extension.dispatcher_registry[_Target] = _Dispatcher
target_extension.jit_registry[_Target] = jit
