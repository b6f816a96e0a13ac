"""``custom_op``: a differentiable op from a user's own kernels."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

import numpy as np

from numbagrad.backend import seam
from numbagrad.backend.dtypes import HALVES, Kind, computed_in, promote
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import copy_of, elements_of, filled
from numbagrad.core.nests import tensors_in
from numbagrad.core.tensor import Tensor, base_of
from numbagrad.dispatch.grad_mode import GradMode, is_recording
from numbagrad.dispatch.interceptors import as_written
from numbagrad.dispatch.primitive import Grads, Op, Scalars, Tensors, Wanted
from numbagrad.dispatch.running import on_one_place, run
from numbagrad.extension.fusing import name_of
from numbagrad.extension.unwritten import count_marks, with_marks

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])


class _Rule(NamedTuple):
    function: Callable[..., Any]
    gives: tuple[str, ...]  # the arguments whose gradients it returns
    needs: tuple[str, ...]  # its parameters after the first


class CustomOp(Generic[P, R]):
    """What ``custom_op`` makes. Call it as the function that it was made from."""

    def __init__(self, outputs: Callable[P, R], kernels: dict[str, Callable[..., object]]) -> None:
        self._outputs, self._kernels = outputs, kernels
        self._name = name_of(outputs, "custom_op")
        self._signature = inspect.signature(outputs)
        self._needs_float32 = hasattr(kernels.get("cpu"), "py_func")  # Numba has no half arrays
        self._rules: dict[str, _Rule] = {}
        for p in self._signature.parameters.values():
            if p.name == "out" or p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
                raise TypeError(f"custom_op: {self._name} cannot have the parameter {p}")
        functools.update_wrapper(self, outputs, updated=())

    def __reduce__(self) -> str:
        return str(vars(self).get("__qualname__", self._name))  # by name, as a function is

    def gradient(self, *arguments: str) -> Callable[[F], F]:
        """Decorate the rule that gives the gradient of an argument, or a tuple for several.

        Its first parameter gets the result's gradient. The others name what it needs, which alone
        is saved: arguments of the op, or ``out`` for the result. It may return None for zero.
        """
        known = list(self._signature.parameters)
        if not arguments or any(name not in known for name in arguments):
            raise ValueError(f"{self._name}.gradient: expected names from {known}, got {arguments}")

        def register(function: F) -> F:
            names = list(inspect.signature(function).parameters)
            if not names or any(name not in (*known, "out") for name in names[1:]):
                raise TypeError(
                    f"{self._name}.gradient: a rule takes the gradient, then any of "
                    f"{[*known, 'out']}; this one takes {names}"
                )
            self._rules |= dict.fromkeys(arguments, _Rule(function, arguments, tuple(names[1:])))
            return function

        return register

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self._name}: {error}") from None
        bound.apply_defaults()
        given = bound.arguments
        for name, value in given.items():
            if not isinstance(value, Tensor) and tensors_in(value):
                raise TypeError(f"{self._name}: {name} holds Tensors; pass each as an argument")
        inputs = on_one_place([x for x in given.values() if isinstance(x, Tensor)])
        result: R
        if self._needs_float32 and any(x.dtype in HALVES for x in inputs):
            result = self._in_float32(given, inputs)
        else:
            result = run(_Call(self, given), inputs)
        return result

    def _in_float32(self, given: dict[str, Any], inputs: Tensors) -> Any:
        """As in any op, half types are computed in float32, and the results are rounded once."""
        if not inputs[0].place.is_cpu_place():
            return run(_Call(self, given), inputs)
        common = functools.reduce(promote, [x.dtype for x in inputs])
        made = run(_Call(self, given), [x.astype(computed_in(x.dtype)) for x in inputs])

        def rounded(y: Tensor) -> Tensor:
            return y.astype(common) if y.dtype is computed_in(common) else y

        return tuple(map(rounded, made)) if isinstance(made, tuple) else rounded(made)


def _is_view(part: Any, result: Any) -> bool:
    both_arrays = isinstance(part, np.ndarray) and isinstance(result, np.ndarray)
    return part is result or (both_arrays and np.may_share_memory(part, result))


class _Call(Op):
    """One call. It holds no tensor, so that only what the rules name stays alive."""

    shares_grads = True

    def __init__(self, op: CustomOp[..., Any], arguments: dict[str, Any]) -> None:
        self.name, self.op, self.rules = op._name, op, op._rules
        self.settings = {name: x for name, x in arguments.items() if not isinstance(x, Tensor)}
        self.shapes = {
            name: x._layout.shape for name, x in arguments.items() if name not in self.settings
        }
        self.names = list(self.shapes)
        self.outputs: list[Layout] = []
        self.gives_tuple = False

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        signature = self.op._signature
        known = self.settings | dict(zip(self.names, inputs, strict=True))
        arguments = {name: known[name] for name in signature.parameters}
        bound = inspect.BoundArguments(signature, arguments)
        with GradMode(False):
            made, marked = as_written(with_marks, self.op._outputs, bound.args, bound.kwargs)
        self.gives_tuple = isinstance(made, tuple | list)
        outputs = self._checked(made if self.gives_tuple else [made], inputs)
        self.outputs = [y._layout for y in outputs]

        device = self.outputs[0].device
        kernel = self.op._kernels.get(device.kind)
        if kernel is None:
            raise NotImplementedError(
                f"{self.name}: there is no kernel for {device}, only for {list(self.op._kernels)}"
            )

        def array(x: Any, writable: bool = False) -> Any:
            if not isinstance(x, Tensor):
                return x
            return device.array_view(x._storage, x._offset, x._layout, writable)

        if size := max(layout.size for layout in self.outputs):
            arrays = [*map(array, arguments.values()), *(array(y, True) for y in outputs)]
            for y in outputs:
                y._storage.version += 1  # in case the memory is a buffer that is used again
            results = arrays[len(arguments) :]
            self._launch(kernel, arrays, results, size, [*inputs, *outputs])
            if seam.watchers:  # it may add to a result, or fill only a part
                reads, writes = elements_of([*inputs, *outputs]), elements_of(outputs)
                seam.report(seam.Step("host call", self.name, reads, writes, (kernel, *arrays)))
            for at, (y, result) in enumerate(zip(outputs, results, strict=True)):
                if y._storage in marked and (count := count_marks(result)):
                    raise ValueError(
                        f"{self.name}: the kernel did not write {count} of the {y.size} elements "
                        f"of result {at}. Assign them, as in out[...] = value; if it adds to the "
                        "result or fills only a part, make that with zeros_like"
                    )
        return tuple(outputs) if self.gives_tuple else outputs[0]

    def _launch(
        self, kernel: Any, arrays: list[Any], results: list[Any], size: int, tensors: Tensors
    ) -> None:
        def checked(*arguments: Any) -> None:
            returned = kernel(*arguments)
            for part in returned if isinstance(returned, tuple | list) else [returned]:
                if part is not None and not any(_is_view(part, result) for result in results):
                    raise TypeError(
                        f"{self.name}: the kernel returned a {type(part).__name__}, which would be "
                        "lost; it must fill its last arguments, as in out[...] = value"
                    )

        try:
            # A `@cuda.jit` kernel cannot return anything, and the device gives it its grid.
            launch = kernel if hasattr(kernel, "forall") else checked
            self.outputs[0].device.run_custom(launch, arrays, size)
        except Exception as error:
            halves = sorted({x.dtype.name for x in tensors if x.dtype in HALVES})
            errors = sys.modules.get("numba.core.errors")  # which only its users have imported
            from_numba = errors is not None and isinstance(error, errors.NumbaError)
            if halves and (from_numba or isinstance(error, NotImplementedError)):
                raise TypeError(
                    f"{self.name}: the kernel failed on {' and '.join(halves)} arrays, which Numba "
                    "may not support. auto_cast makes them too; cast the arguments to float32"
                ) from error
            raise

    def _checked(self, outputs: Sequence[Any], inputs: Tensors) -> list[Tensor]:
        if not outputs or not all(isinstance(y, Tensor) for y in outputs):
            raise TypeError(f"{self.name}: must return the new Tensors that its kernel fills")
        place, taken = (inputs or outputs)[0].place, [x._storage for x in inputs]
        for y in outputs:
            if y.place != place:
                raise ValueError(
                    f"{self.name}: an output is on {y.place}, not {place}; "
                    "make it with empty_like or x.new_empty"
                )
            if y._storage in taken or base_of(y)._edge is not None:
                raise ValueError(f"{self.name}: each output must be a new tensor of its own")
            taken.append(y._storage)
        return [y.detach() for y in outputs]

    def _rules_for(self, wanted: Wanted) -> list[_Rule]:
        names = (name for name, needed in zip(self.names, wanted, strict=True) if needed)
        return list(dict.fromkeys(self.rules[name] for name in names if name in self.rules))

    def saves(self, wanted: Wanted) -> Sequence[int]:
        self.rules = dict(self.rules)  # a rule that comes later would miss what it needs
        needs = {name for rule in self._rules_for(wanted) for name in rule.needs}
        names = [*self.names, *["out"] * len(self.outputs)]
        return [position for position, name in enumerate(names) if name in needs]

    def _as_result(self, parts: list[Any]) -> Any:
        return tuple(parts) if self.gives_tuple else parts[0]

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        for name, needed in zip(self.names, wanted, strict=True):
            if needed and name not in self.rules:
                raise NotImplementedError(
                    f"{self.name} has no gradient for {name}; give it a rule with "
                    f"@{self.name}.gradient({name!r}), or detach that argument"
                )
        given = grad if self.gives_tuple else {0: grad}
        grads = [
            given[at].contiguous() if at in given else filled(layout.dense(), 0)
            for at, layout in enumerate(self.outputs)
        ]
        known = self.settings | {name: saved.get(at) for at, name in enumerate(self.names)}
        known["out"] = self._as_result([saved.get(len(wanted) + at) for at in range(len(grads))])
        found: dict[str, Tensor | None] = {}
        for rule in self._rules_for(wanted):
            results = self._apply(rule, grads, known)
            if is_recording():
                results = self._guarded(rule, results, grads, known, list(saved.values()))
            found |= {name: x for name, x in results.items() if self.rules[name] is rule}
        return [
            found[name] if needed else None for name, needed in zip(self.names, wanted, strict=True)
        ]

    def _apply(
        self, rule: _Rule, grads: list[Tensor], known: dict[str, Any]
    ) -> dict[str, Tensor | None]:
        who = f"{self.name}: the rule for {', '.join(rule.gives)}"
        versions = [x._storage.version for x in grads]
        result = rule.function(self._as_result(grads), **{name: known[name] for name in rule.needs})
        if versions != [x._storage.version for x in grads]:
            raise RuntimeError(f"{who} changed its gradient in place; change a clone")
        results = result if isinstance(result, tuple | list) else [result]
        if len(results) != len(rule.gives):
            raise ValueError(f"{who} returned {len(results)} gradients")
        found = {
            name: x for name, x in zip(rule.gives, results, strict=True) if name in self.shapes
        }
        for name, x in found.items():
            if not isinstance(x, Tensor | None):
                raise TypeError(f"{who} must return Tensors or None, got {type(x).__name__}")
            if x is not None and x._layout.shape != self.shapes[name]:
                raise ValueError(
                    f"{who} returned shape {x.shape}, but {name} has {list(self.shapes[name])}"
                )
        return found

    def _guarded(
        self,
        rule: _Rule,
        results: dict[str, Tensor | None],
        grads: list[Tensor],
        known: dict[str, Any],
        saved: list[Tensor],
    ) -> dict[str, Tensor | None]:
        """The results, in which one that left the graph raises if it is differentiated."""
        sources = [x for x in (*grads, *saved) if x._edge is not None]
        constants = [name for name, x in results.items() if x is not None and x._edge is None]
        if not (sources and constants):
            return results
        # A constant may be right. But a rule is linear in the gradient, so it must follow that.
        probes = [x.detach().requires_grad_(x.dtype.kind >= Kind.FLOAT) for x in grads]
        probed = self._apply(rule, probes, known)
        for name in constants:
            if (x := probed[name]) is not None and x._edge is None:
                results[name] = run(_Untracked(self.name, name), [x, *sources])
        return results


class _Untracked(Op):
    def __init__(self, op: str, argument: str) -> None:
        self.name, self.argument = f"{op}_grad", argument

    def forward(self, inputs: Tensors, scalars: Scalars) -> Tensor:
        return copy_of(inputs[0])

    def backward(self, grad: Any, wanted: Wanted, saved: Any, scalars: Scalars) -> Grads:
        raise NotImplementedError(
            f"{self.name}: the rule for {self.argument} leaves the graph, so it has no derivative; "
            "write it with tensor ops and custom ops, and return None for zero"
        )


def custom_op(**kernels: Callable[..., object]) -> Callable[[Callable[P, R]], CustomOp[P, R]]:
    """Make an op from a kernel for each kind of place: ``@custom_op(cpu=..., gpu=...)``.

    The decorated function checks the arguments and returns new tensors for the results. The kernel
    gets the arguments and then those results, each tensor as an array over the same memory, and
    fills the results; on the CPU it is an error to leave an element of an ``empty`` one unwritten.
    Give the op derivatives with its ``gradient`` method.
    """
    if not kernels or not all(map(callable, kernels.values())):
        raise TypeError("custom_op: expected a kernel for a kind of place, such as cpu=kernel")
    if "cuda" in kernels:
        raise TypeError("custom_op: the kernel for a GPU is given as gpu=")
    return lambda outputs: CustomOp(outputs, kernels)
