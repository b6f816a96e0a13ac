"""The kinds of work that can be timed. A case is plain data, sent to each library's process."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from bench.agreement import Results
from bench.libraries import Library

ITEM_BYTES = {"float16": 2, "bfloat16": 2, "float32": 4, "complex64": 8}


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    values: Literal["normal", "positive", "near zero", "near one", "mask", "share", "index"] = (
        "normal"
    )
    requires_grad: bool = False
    dtype: str = "float32"  # of all but masks and indices
    bound: int = 0  # of indices
    image: bool = False  # each library holds it in its best memory format

    @property
    def nbytes(self) -> int:
        item = {"mask": 1, "index": 8}.get(self.values, ITEM_BYTES[self.dtype])
        return math.prod(self.shape) * item

    def tensor(self, library: Library, seed: int) -> Any:
        dtype = None if self.values in ("mask", "index") else self.dtype
        tensor = library.tensor(self._array(seed), self.requires_grad, dtype)
        return library.image(tensor) if self.image else tensor

    def _array(self, seed: int) -> np.ndarray:
        normal = _normal(self.shape, seed)
        match self.values:
            case "normal":
                return normal + 1j * normal[::-1] if self.dtype == "complex64" else normal
            case "positive":
                return np.abs(normal) + 0.5
            case "near zero":
                return normal / 100
            case "near one":
                return normal / 100 + 1
            case "mask":
                return normal > 0
            case "share":
                return 1 / (1 + np.exp(normal))
            case "index":
                return np.random.default_rng(seed).integers(self.bound, size=self.shape)


@functools.lru_cache(maxsize=6)  # large inputs take longer to draw than to time
def _normal(shape: tuple[int, ...], seed: int) -> np.ndarray:
    return np.asarray(np.random.default_rng(seed).standard_normal(shape, dtype=np.float32))


@dataclass(frozen=True)
class Work:
    """A case made ready on one library."""

    statement: str
    names: Callable[[], dict[str, Any]]  # what the statement sees; asked for before each turn
    results: Results


class Cost(NamedTuple):
    """The least that one execution must do."""

    flops: int = 0
    bytes_moved: int = 0
    tokens: int = 0


class Timed(Protocol):
    """A case that runs in the libraries' long-lived processes."""

    @property
    def name(self) -> str: ...
    @property
    def tolerance(self) -> float: ...
    @property
    def without(self) -> tuple[str, ...]:
        """The peers that cannot run it."""

    def cost(self, results: Results) -> Cost: ...
    def prepare(self, library: Library) -> Work: ...


@dataclass(frozen=True)
class Expression:
    """Python source over named inputs and the library's functions.

    Gradients are compared too. With ``backward`` they are also timed, from a random gradient of the
    result, and then dropped or left to accumulate.
    """

    name: str
    source: str
    inputs: dict[str, Input]
    backward: Literal["drop", "accumulate"] | None = None
    # Room for sums in another order, but none for TF32 or an approximate gelu.
    tolerance: float = 1e-4
    without: tuple[str, ...] = ()
    flops: int = 0

    def cost(self, results: Results) -> Cost:
        """Each input, the result and their gradients pass once."""
        item = max(ITEM_BYTES[each.dtype] for each in self.inputs.values())
        value = results["value"]
        result = value.size * item if item == 2 else value.nbytes
        moved = result + sum(each.nbytes for each in self.inputs.values())
        if self.backward:
            grads = sum(each.nbytes for each in self.inputs.values() if each.requires_grad)
            moved += result + grads * (2 if self.backward == "accumulate" else 1)
        return Cost(self.flops, moved)

    def prepare(self, library: Library) -> Work:
        tensors = {
            name: x.tensor(library, seed) for seed, (name, x) in enumerate(self.inputs.items())
        }
        names = library.functions | tensors | {"assigned": assigned}
        value = eval(self.source, names)
        results = {"value": library.array(value)}
        if leaves := [name for name, each in self.inputs.items() if each.requires_grad]:
            like = self.inputs[leaves[0]]
            upstream = Input(tuple(value.shape), dtype=like.dtype, image=like.image)
            names["upstream"] = upstream.tensor(library, len(tensors))
            value.backward(names["upstream"])
            results |= {f"gradient of {x}": library.array(tensors[x].grad) for x in leaves}
        statement = f"({self.source}).backward(upstream)" if self.backward else self.source
        if self.backward == "drop":
            statement = "".join(f"drop_gradient({x}); " for x in leaves) + statement
        return Work(statement, lambda: names, results)


def assigned(target: Any, index: Any, values: Any) -> Any:
    target[index] = values
    return target


@dataclass(frozen=True)
class Startup:
    """For each library, the arguments of a fresh Python that prints a line when it is done."""

    name: str
    arguments: dict[str, list[str]]
    max_rounds: int
    empty_cache: bool = False


Case = Timed | Startup
