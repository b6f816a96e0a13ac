"""The base class of learning-rate schedulers."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import Any

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real


class LRScheduler:
    """A learning rate that moves when ``step`` is called. A subclass defines ``get_lr``.

    Pass one to an optimizer as its ``learning_rate``. It starts at epoch ``last_epoch + 1``, and
    with ``verbose`` it prints each new rate.
    """

    def __init__(
        self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.base_lr = self.last_lr = self._number("learning_rate", learning_rate)
        self.last_epoch = as_int(f"{type(self).__name__}: last_epoch", last_epoch)
        self.verbose = verbose
        self.step()

    def _number(self, what: str, value: Any) -> float:
        number = as_real(f"{type(self).__name__}: {what}", value)
        self._require(number >= 0, f"{what} must be at least 0, got {number}")
        return number

    def _count(self, what: str, value: Any) -> int:
        count = as_int(f"{type(self).__name__}: {what}", value)
        self._require(count > 0, f"{what} must be at least 1, got {count}")
        return count

    def _require(self, condition: bool, message: str) -> None:
        if not condition:
            raise ValueError(f"{type(self).__name__}: {message}")

    def __call__(self) -> float:
        """The current rate."""
        return self.last_lr

    def get_lr(self) -> float:
        """The rate for ``self.last_epoch``."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr")

    def step(self, epoch: int | None = None) -> None:
        """Move to the next epoch, or to the given one."""
        before = vars(self).copy()
        try:
            self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
            self._set(self.get_lr())
        except BaseException:
            vars(self).update(before)
            raise

    def _set(self, rate: float) -> None:
        self.last_lr = float(rate)
        if self.verbose:
            print(f"{type(self).__name__}: the learning rate at epoch {self.last_epoch} is {rate}")

    def state_keys(self) -> None:
        """Set ``self.keys`` to the attributes that ``state_dict`` holds."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        """Where the schedule stands."""
        self.state_keys()
        state = {key: vars(self)[key] for key in self.keys if key in vars(self)}
        return {key: float(x) if isinstance(x, Tensor) else x for key, x in state.items()}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continue from a ``state_dict``. If that does not fit, nothing changes."""
        vars(self).update(self._checked(state_dict))

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        """``set_state_dict``"""
        self.set_state_dict(state_dict)

    def _checked(self, state: Any) -> dict[str, Any]:
        who = type(self).__name__
        if not isinstance(state, Mapping):
            raise TypeError(f"the state of {who} must be a dict, got {type(state).__name__}")
        self.state_keys()
        for key in self.keys:
            if key not in state:
                raise ValueError(f"{key!r} is missing from the state of {who}")
            if key in ("last_epoch", "last_lr") and not isinstance(state[key], numbers.Real):
                raise TypeError(f"{key!r} of {who} must be a number, got {state[key]!r:.60}")
        return {key: state[key] for key in self.keys}
