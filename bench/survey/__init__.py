"""Every op of the op table that PyTorch has too, at a tiny and a large size, with its backward."""

from __future__ import annotations

import functools
import importlib
import re
import sys
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bench.agreement import Results
from bench.cases import Cost, Work, assigned
from bench.libraries import OURS, Library
from bench.survey import operands
from bench.survey.calls import CALLS, HOST_CALLS, NOT_IN_TORCH, UNPREDICTABLE
from bench.survey.operands import SIZES

_TABLE = "tests.ops.table"
_POOL = (61, 67)  # so many values are drawn from a row's domain, to be drawn from in turn


@functools.cache
def rows() -> dict[str, Any]:
    """The first row of each op in the table, which lies among the tests; no second names."""
    cases = importlib.import_module(_TABLE).CASES
    aliases = {alias.__name__ for case in cases for alias in case.aliases}
    first: dict[str, Any] = {}
    for case in cases:
        first.setdefault(case.name, case)
    return {name: case for name, case in first.items() if name not in aliases}


def families() -> dict[str, str]:
    """For each op, the folder of the table that has its row."""
    names = [name for name in sys.modules if name.startswith(f"{_TABLE}.")] if rows() else []
    return {
        case.name: name.split(".")[3]
        for name in names
        for case in getattr(sys.modules[name], "CASES", ())
    }


def _function(library: Library, name: str, in_layers: bool) -> Any:
    module, layers = library.module, library.module.nn.functional
    spaces = [
        module.linalg,
        module.fft,
        module,
        layers,
        module.signal,
        getattr(module, "special", None),
    ]
    found = (getattr(space, name, None) for space in [layers] * in_layers + spaces)
    return next(filter(callable, found), None)


@dataclass(frozen=True)
class Surveyed:
    """One op at one size. Without a ``source``, it is called as in the first call of its row."""

    op: str
    size: str
    peer_op: str
    source: str = ""
    peer_source: str = ""

    tolerance: ClassVar[float] = 2e-3
    without: ClassVar[tuple[str, ...]] = ("paddle",)

    @property
    def name(self) -> str:
        return f"{self.op} {self.size}"

    def cost(self, results: Results) -> Cost:
        return Cost()

    def prepare(self, library: Library) -> Work:
        module, ours = library.module, library.module.__name__ == OURS
        row = rows().get(self.op)
        in_layers = row is not None and row.op is getattr(
            importlib.import_module(OURS).nn.functional, self.op, None
        )
        names: dict[str, Any] = {"L": module, "F": module.nn.functional, "assigned": assigned}
        names["op"] = _function(library, self.op if ours else self.peer_op, in_layers)
        source = (self.source if ours else self.peer_source or self.source).replace("OP", self.op)
        if source:
            arrays = self._named_operands(source)
            names |= SIZES[self.size]._asdict() | self._others(library)
        else:
            source, arrays = self._elementwise_call(row)
        leaves = []
        for name, (array, tracked) in arrays.items():
            tensor = library.tensor(array, tracked)
            names[name] = library.image(tensor) if name in operands.IMAGES else tensor
            leaves += [name] * tracked
        return self._work(library, source, names, leaves)

    def _named_operands(self, source: str) -> dict[str, tuple[np.ndarray, bool]]:
        """Each with whether it has a gradient."""
        used = sorted(operands.NAMES.intersection(re.findall(r"(?<![.\w])\w+\b(?!=)", source)))
        arrays = {name: operands.operand(name, self.size) for name in used}
        return {
            k: (x, x.dtype.kind in "fc" and k not in operands.CONSTANTS) for k, x in arrays.items()
        }

    def _others(self, library: Library) -> dict[str, Any]:
        sizes = SIZES[self.size]
        return {
            "numbers": np.linspace(0, 1, sizes.R * 10 if self.size == "large" else 3).tolist(),
            "scalar": library.tensor(np.array(1.5, "float32")),
            "unpivoted": library.tensor(np.arange(1, sizes.N + 1, dtype="int32")),
            "means": library.tensor(np.zeros(sizes.K, "float32")),
            "variances": library.tensor(np.ones(sizes.K, "float32")),
        }

    def _elementwise_call(self, row: Any) -> tuple[str, dict[str, tuple[np.ndarray, bool]]]:
        call, rng, arrays = row.calls[0], np.random.default_rng(0), {}
        for at, given in enumerate(call.inputs):
            dtype = given.dtype or row.usual_dtype
            pool = np.asarray(given.draw(rng, _POOL, dtype)).astype(dtype).ravel()
            tracked = given.differentiable and row.gradient and pool.dtype.kind == "f"
            arrays[f"x{at}"] = rng.choice(pool, SIZES[self.size][:2]), tracked
        args, options = call.filled(map(_Name, arrays))
        spelled = [*map(repr, args), *(f"{key}={value!r}" for key, value in options.items())]
        return f"op({', '.join(spelled)})", arrays

    def _work(
        self, library: Library, source: str, names: dict[str, Any], leaves: list[str]
    ) -> Work:
        value = eval(source, names)
        several = isinstance(value, list | tuple) and isinstance(value[0], library.module.Tensor)
        outputs = list(value) if several else [value]
        results = {f"result {at}": self._compared(library, x) for at, x in enumerate(outputs[:3])}
        tracked = [x for x in outputs if getattr(x, "requires_grad", False)]
        if not tracked or (self.op in rows() and not rows()[self.op].gradient):
            return Work(source, lambda: names, results)

        rng = np.random.default_rng(0)
        draws = [rng.standard_normal(tuple(x.shape), dtype=np.float32) for x in tracked]
        grads = [
            library.tensor(np.asarray(g, library.array(x).dtype))
            for g, x in zip(draws, tracked, strict=True)
        ]
        if "image" in leaves and grads[0].ndim == 4:
            grads[0] = library.image(grads[0])
        names |= {
            "upstream": grads,
            "first": grads[0],
            "drop_gradient": library.functions["drop_gradient"],
        }
        if len(tracked) > 1:
            statement = f"L.autograd.backward([*{source}], upstream)"
        else:
            statement = f"({source}){'[0]' * several}.backward(first)"
        statement = "".join(f"drop_gradient({x}); " for x in leaves) + statement
        exec(statement, names)
        for name in leaves:
            results[f"gradient of {name}"] = self._compared(library, names[name].grad)
        return Work(statement, lambda: names, results)

    def _compared(self, library: Library, value: Any) -> np.ndarray:
        is_tensor = isinstance(value, library.module.Tensor)
        array = library.array(value) if is_tensor else np.asarray(value)
        array = array.astype("int64") if array.dtype.kind == "i" else array
        return np.zeros_like(array) if self.op in UNPREDICTABLE else array


class _Name(str):
    def __repr__(self) -> str:
        return str(self)


def cases() -> list[Surveyed]:
    spelled = {}
    for names, *sources in CALLS + HOST_CALLS:
        for name, _, peer in (each.partition("=") for each in names.split()):
            spelled[name] = peer or name, *sources
    plain = {
        name: (name,)
        for name, row in rows().items()
        if row.elementwise and name not in NOT_IN_TORCH
    }
    return [
        Surveyed(name, size, *rest) for name, rest in (plain | spelled).items() for size in SIZES
    ]
