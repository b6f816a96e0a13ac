"""The kinds of work that can be timed. A case is plain data, sent to each library's process."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from bench.agreement import Results
from bench.libraries import Library


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    values: Literal["normal", "positive", "near zero", "near one", "mask"] = "normal"
    requires_grad: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * (1 if self.values == "mask" else 4)

    def array(self, seed: int) -> np.ndarray:
        normal = _normal(self.shape, seed)
        match self.values:
            case "normal":
                return normal
            case "positive":
                return np.abs(normal) + 0.5
            case "near zero":
                return normal / 100
            case "near one":
                return normal / 100 + 1
            case "mask":
                return normal > 0


@functools.lru_cache(maxsize=6)  # large inputs take longer to draw than to time
def _normal(shape: tuple[int, ...], seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


@dataclass(frozen=True)
class Work:
    """A case made ready on one library."""

    statement: str
    names: Callable[[], dict[str, Any]]  # what the statement sees; asked for before each turn
    results: Results


@dataclass(frozen=True)
class Expression:
    """Python source over named inputs and the library's functions.

    Gradients are compared too. With ``backward`` they are also timed.
    """

    name: str
    source: str
    inputs: dict[str, Input]
    backward: bool = False
    # Room for sums in another order, but none for TF32 or an approximate gelu.
    tolerance: float = 1e-4

    def prepare(self, library: Library) -> Work:
        tensors = {
            name: library.tensor(each.array(seed), each.requires_grad)
            for seed, (name, each) in enumerate(self.inputs.items())
        }
        names = library.functions | tensors
        value = eval(self.source, names)
        results = {"value": library.array(value)}
        if leaves := [name for name, each in self.inputs.items() if each.requires_grad]:
            value.sum().backward()
            results |= {f"gradient of {x}": library.array(tensors[x].grad) for x in leaves}
        statement = f"({self.source}).sum().backward()" if self.backward else self.source
        return Work(statement, lambda: names, results)


@dataclass(frozen=True)
class Training:
    """One step of a ReLU network: forward, cross entropy, backward and AdamW."""

    name: str
    widths: tuple[int, ...]
    batch: int

    # Adam turns the rounding error of a tiny gradient into a whole step.
    tolerance: ClassVar[float] = 1e-2

    _BATCHES: ClassVar[int] = 16
    _CHECKED_STEPS: ClassVar[int] = 3
    _GRADIENTS: ClassVar[str] = "x, y = next(batches); cross_entropy(model(x), y).backward()"
    _STEP: ClassVar[str] = f"{_GRADIENTS}; step(); clear()"

    def prepare(self, library: Library) -> Work:
        rng = np.random.default_rng(0)

        def uniform(bound: float, *shape: int) -> np.ndarray:
            return rng.uniform(-bound, bound, shape).astype(np.float32)

        weights = [
            (uniform(math.sqrt(6 / m), m, n), uniform(0.1, n))
            for m, n in itertools.pairwise(self.widths)
        ]
        batches = [
            (
                library.tensor(uniform(1, self.batch, self.widths[0])),
                library.tensor(rng.integers(self.widths[-1], size=self.batch)),
            )
            for _ in range(self._BATCHES)
        ]

        # Each turn starts afresh. Long training on the same batches would end in subnormal
        # numbers, and the time would show how a library treats those.
        def names() -> dict[str, Any]:
            model = library.mlp(weights)
            step, clear = library.adamw(model)
            own = {"model": model, "step": step, "clear": clear}
            return library.functions | own | {"batches": itertools.cycle(batches)}

        return Work(self._STEP, names, self._results(library, names()))

    def _results(self, library: Library, names: dict[str, Any]) -> Results:
        parameters = list(names["model"].parameters())
        initial = [library.parameter_array(each) for each in parameters]
        exec(self._GRADIENTS, names)
        results = {
            f"gradient {at}": library.parameter_array(each.grad)
            for at, each in enumerate(parameters)
        }
        names["clear"]()
        for _ in range(self._CHECKED_STEPS):
            exec(self._STEP, names)
        # The parameters themselves move too little for a wrong update to show.
        for at, each in enumerate(parameters):
            results[f"change of parameter {at}"] = library.parameter_array(each) - initial[at]
        return results


@dataclass(frozen=True)
class Startup:
    """For each library, the arguments of a fresh Python that prints a line when it is done."""

    name: str
    arguments: dict[str, list[str]]
    max_rounds: int
    empty_cache: bool = False


Case = Expression | Training | Startup
