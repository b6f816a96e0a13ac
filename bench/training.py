"""A training step as a case: forward, loss, backward and the optimizer."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.agreement import Results
from bench.cases import Cost, Work
from bench.libraries import Library
from bench.models import Classifier, Model

DROPOUT = 0.1
_BATCHES = 16


class Trainer:
    """A network and its optimizers. Calling it takes one step."""

    def __init__(
        self, library: Library, model: Model, dropout: float = DROPOUT, autocast: bool = False
    ) -> None:
        self.library = library
        self.loss, dense, sparse = model.build(library, dropout)
        if autocast:
            self.loss = library.in_bfloat16(self.loss)
        self.parameters = library.parameters([*dense, *sparse])
        self.updates = library.optimizers(dense, sparse)

    def __call__(self, x: Any, labels: Any) -> Any:
        loss = self.loss(x, labels)
        loss.backward()
        for update in self.updates:
            update()
        return loss

    def start_like_the_others(self) -> None:
        """Give the parameters values that do not depend on the library."""
        rng = np.random.default_rng(0)
        for parameter, view in self.parameters:
            values = self.library.array(view(parameter))
            if not (values == 1).all():  # a norm's weight
                fans = len(values) + math.prod(values.shape[1:])
                bound = math.sqrt(6 / fans) if values.ndim > 1 else 0.1
                drawn = rng.random(values.shape, dtype=np.float32)
                self.library.assign(view(parameter), (2 * drawn - 1) * bound)


def batches(library: Library, model: Model, count: int = _BATCHES) -> list[tuple[Any, Any]]:
    rng = np.random.default_rng(0)
    pairs = (model.draw(rng) for _ in range(count))
    return [(library.tensor(x), library.tensor(labels)) for x, labels in pairs]


@dataclass(frozen=True)
class Training:
    model: Model
    autocast: bool = False
    without: tuple[str, ...] = ()
    # Adam turns the rounding error of a tiny gradient into a whole step.
    tolerance: float = 1e-2

    @property
    def name(self) -> str:
        return f"autocast {self.model}" if self.autocast else str(self.model)

    def cost(self, results: Results) -> Cost:
        if not isinstance(self.model, Classifier):
            return Cost()
        return Cost(2 * self.model.multiplies(), self.model.bytes_moved())

    def prepare(self, library: Library) -> Work:
        data = batches(library, self.model)

        # Each turn starts afresh. Long training on the same batches would end in subnormal
        # numbers, and the time would show how a library treats those.
        def names() -> dict[str, Any]:
            train = Trainer(library, self.model, autocast=self.autocast)
            train(*data[0])  # makes the optimizer's state
            return {"train": train, "batches": itertools.cycle(data)}

        return Work("train(*next(batches))", names, self._results(library, *data[0]))

    def _results(self, library: Library, x: Any, labels: Any) -> Results:
        """Without dropout, since each library draws other numbers."""
        train = Trainer(library, self.model, 0, self.autocast)
        train.start_like_the_others()
        train.loss(x, labels).backward()
        grads = [library.array(view(library.dense_gradient(p))) for p, view in train.parameters]
        results = {"gradients": np.concatenate([each.ravel() for each in grads])}
        for update in train.updates:
            update()
        losses = np.array([train(x, labels).item() for _ in range(3)])
        return results | {"losses in the next steps": losses}
