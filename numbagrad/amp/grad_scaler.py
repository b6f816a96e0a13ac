"""Loss scaling, which keeps small float16 gradients from vanishing."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from numbagrad.amp.unscale import check_and_unscale
from numbagrad.autograd.debug import anomaly
from numbagrad.backend import dtypes
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int, as_real
from numbagrad.optimizer import Optimizer

_SMALLEST_SCALE = float(np.finfo(np.float32).smallest_subnormal)
_LARGEST_SCALE = float(np.finfo(np.float32).max)


@dataclasses.dataclass(frozen=True)
class _Schedule:
    """The scale and the rule that moves it. The fields are the keys of Paddle's state dict."""

    scale: float
    incr_ratio: float
    decr_ratio: float
    incr_every_n_steps: int
    decr_every_n_nan_or_inf: int
    use_dynamic_loss_scaling: bool
    incr_count: int = 0
    decr_count: int = 0

    def checked(self, **changes: Any) -> _Schedule:
        """A copy with ``changes``, whose fields are plain Python numbers in their ranges."""
        new = dataclasses.replace(self, **changes)
        return _Schedule(
            _as_float32(_between("the loss scaling", new.scale, _SMALLEST_SCALE, _LARGEST_SCALE)),
            _between("incr_ratio", new.incr_ratio, 1, math.inf),
            _between("decr_ratio", new.decr_ratio, 0, 1),
            _count("incr_every_n_steps", new.incr_every_n_steps, least=1),
            _count("decr_every_n_nan_or_inf", new.decr_every_n_nan_or_inf, least=1),
            bool(new.use_dynamic_loss_scaling),
            _count("incr_count", new.incr_count, least=0),
            _count("decr_count", new.decr_count, least=0),
        )

    def after_step(self, overflowed: bool) -> _Schedule:
        good, bad = (0, self.decr_count + 1) if overflowed else (self.incr_count + 1, 0)
        if good < self.incr_every_n_steps and bad < self.decr_every_n_nan_or_inf:
            return dataclasses.replace(self, incr_count=good, decr_count=bad)
        scale = self.scale * (self.decr_ratio if overflowed else self.incr_ratio)
        if not _SMALLEST_SCALE < _as_float32(min(scale, _LARGEST_SCALE)) < _LARGEST_SCALE:
            scale = self.scale  # no ratio could bring it back from 0 or inf
        return dataclasses.replace(self, scale=_as_float32(scale), incr_count=0, decr_count=0)


def _as_float32(value: float) -> float:
    """The scale is saved in float32, and a resumed run must have the very same one."""
    return float(np.float32(value))


def _between(what: str, value: Any, low: float, high: float) -> float:
    number = as_real(f"GradScaler: {what}", value)
    if not low < number < high:
        raise ValueError(f"GradScaler: {what} must be in ({low:.3g}, {high:.3g}), got {number}")
    return number


def _count(what: str, value: Any, least: int) -> int:
    number = as_int(f"GradScaler: {what}", value)
    if number < least:
        raise ValueError(f"GradScaler: {what} must be at least {least}, got {number}")
    return number


def _gradients(optimizer: Optimizer) -> list[tuple[Tensor, Tensor]]:
    """The parameters that a step would update, each with its gradient."""
    if not hasattr(optimizer, "_parameter_list"):
        raise TypeError(f"GradScaler: expected an optimizer, got {type(optimizer).__name__}")
    trained = [param for param in optimizer._parameter_list if not param.stop_gradient]
    return [(param, grad) for param in trained if (grad := param.grad) is not None]


class GradScaler:
    """Multiplies the loss by a scale, and divides the gradients by it before each step::

        scaler.scale(loss).backward()
        scaler.step(optimizer)  # skipped if a gradient holds an inf or a nan
        scaler.update()

    With ``use_dynamic_loss_scaling`` the scale is multiplied by ``incr_ratio`` after
    ``incr_every_n_steps`` good steps in a row, and by ``decr_ratio`` after
    ``decr_every_n_nan_or_inf`` skipped ones in a row. With ``enable=False`` nothing is scaled or
    checked. It works on every place, and for every dtype of gradient.

    If Ctrl-C or an error cuts ``unscale_`` or ``step`` short, the next ``scale`` begins a new
    iteration. The old one counts only if an optimizer stepped, or a gradient overflowed.
    """

    _cut_short = False

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**16,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        self._enable = bool(enable)
        self._schedule = _Schedule(
            init_loss_scaling if enable else 1.0,
            incr_ratio,
            decr_ratio,
            incr_every_n_steps,
            decr_every_n_nan_or_inf,
            enable and use_dynamic_loss_scaling,
        ).checked()
        self._init_loss_scaling = self._schedule.scale
        # Since the last update: the verdict on each optimizer unscaled, and those that stepped.
        self._overflowed: dict[Optimizer, bool] = {}
        self._stepped: set[Optimizer] = set()

    @named_in_errors
    def scale(self, var: Tensor) -> Tensor:
        """``var`` times the scale; in float32 for a half type, which might not hold the product."""
        wide = dtypes.computed_in(var._layout.dtype)
        if not self._enable:
            return var
        if self._cut_short:
            self.update()
        scaled = var.astype(wide) * self._schedule.scale
        anomaly.forget_overflow()
        if scaled._edge is not None and self._schedule.scale > 1:
            scaled._edge.may_overflow = True
        return scaled

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divide the optimizer's gradients by the scale ahead of ``step``, say to clip them."""
        if not self._enable:
            return
        if optimizer in self._overflowed:
            earlier = "step()" if optimizer in self._stepped else "unscale_()"
            raise RuntimeError(
                f"GradScaler: {earlier} has already been called on this optimizer since the last "
                "update()"
            )
        grads = [grad for _, grad in _gradients(optimizer)]
        record = functools.partial(self._overflowed.__setitem__, optimizer)
        try:
            check_and_unscale(grads, self._schedule.scale, record)
        except BaseException:
            self._cut_short = True
            raise
        self._cut_short = False

    def step(self, optimizer: Optimizer) -> None:
        """Unscale the gradients unless that was done, and step if they are all finite."""
        if not self._enable:
            optimizer.step()
            return
        if optimizer in self._stepped:
            raise RuntimeError(
                "GradScaler: step() has already been called on this optimizer since the last "
                "update()"
            )
        steps = getattr(optimizer, "_steps", 0)  # a wrapper may not count them
        try:
            if optimizer not in self._overflowed:
                self.unscale_(optimizer)
            if not self._overflowed[optimizer]:
                optimizer.step()
            self._note_step(optimizer)
        except BaseException:
            self._cut_short = True
            if getattr(optimizer, "_steps", 0) != steps:
                self._note_step(optimizer)
            raise
        self._cut_short = False

    def _note_step(self, optimizer: Optimizer) -> None:
        if self._schedule.use_dynamic_loss_scaling:
            self._stepped.add(optimizer)
        else:
            self._overflowed.pop(optimizer, None)  # a fixed scale needs no update()

    def update(self) -> None:
        """End an iteration and adapt the scale. It was a bad one if any optimizer overflowed."""
        abandoned, self._cut_short = self._cut_short and not self._stepped, True
        schedule, overflowed = self._schedule, any(self._overflowed.values())
        if schedule.use_dynamic_loss_scaling and self._overflowed and (overflowed or not abandoned):
            schedule = schedule.after_step(overflowed)
        # No call lies between these assignments, and so no KeyboardInterrupt.
        self._schedule, self._overflowed, self._stepped = schedule, {}, set()
        self._cut_short = False
        anomaly.forget_overflow()

    def minimize(
        self, optimizer: Optimizer, loss: Tensor | None = None
    ) -> tuple[list[Any], list[tuple[Tensor, Tensor]]]:
        """``step`` and then ``update``. As in Paddle, ``loss.backward()`` must have been called.

        Returns an empty list, where a static graph has its ops, and the (parameter, grad) pairs.
        """
        try:
            self.step(optimizer)
            self.update()
        except KeyboardInterrupt:
            self._cut_short = True
            raise
        return [], _gradients(optimizer)

    def state_dict(self) -> dict[str, Any]:
        """The scale, the settings and the counts of steps; nothing if the scaler is disabled."""
        scale = np.array([self._schedule.scale], np.float32)
        return {**dataclasses.asdict(self._schedule), "scale": scale} if self._enable else {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from a ``state_dict()``. A disabled scaler ignores it."""
        if not self._enable:
            return
        if not state_dict:
            raise RuntimeError("GradScaler: the state dict is empty, as that of a disabled one is")
        keys = [field.name for field in dataclasses.fields(_Schedule)]
        if missing := [key for key in keys if key not in state_dict]:
            raise ValueError(f"GradScaler: the state dict lacks {', '.join(missing)}")
        self._schedule = self._schedule.checked(**{key: state_dict[key] for key in keys})
        self._init_loss_scaling = self._schedule.scale

    def is_enable(self) -> bool:
        """Whether losses are scaled."""
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        """Whether ``update`` adapts the scale."""
        return self._schedule.use_dynamic_loss_scaling

    def get_init_loss_scaling(self) -> float:
        """The scale as it was last given or loaded. The present one is in ``state_dict()``."""
        return self._init_loss_scaling

    def set_init_loss_scaling(self, new_init_loss_scaling: float) -> None:
        """Start again from this scale."""
        self._schedule = self._schedule.checked(scale=new_init_loss_scaling)
        self._init_loss_scaling = self._schedule.scale

    def get_incr_ratio(self) -> float:
        """The factor by which the scale grows."""
        return self._schedule.incr_ratio

    def set_incr_ratio(self, new_incr_ratio: float) -> None:
        """Set the factor by which the scale grows: more than 1."""
        self._schedule = self._schedule.checked(incr_ratio=new_incr_ratio)

    def get_decr_ratio(self) -> float:
        """The factor by which the scale shrinks."""
        return self._schedule.decr_ratio

    def set_decr_ratio(self, new_decr_ratio: float) -> None:
        """Set the factor by which the scale shrinks: between 0 and 1."""
        self._schedule = self._schedule.checked(decr_ratio=new_decr_ratio)

    def get_incr_every_n_steps(self) -> int:
        """How many good steps in a row make the scale grow."""
        return self._schedule.incr_every_n_steps

    def set_incr_every_n_steps(self, new_incr_every_n_steps: int) -> None:
        """Set how many good steps in a row make the scale grow."""
        self._schedule = self._schedule.checked(incr_every_n_steps=new_incr_every_n_steps)

    def get_decr_every_n_nan_or_inf(self) -> int:
        """How many skipped steps in a row make the scale shrink."""
        return self._schedule.decr_every_n_nan_or_inf

    def set_decr_every_n_nan_or_inf(self, new_decr_every_n_nan_or_inf: int) -> None:
        """Set how many skipped steps in a row make the scale shrink."""
        self._schedule = self._schedule.checked(decr_every_n_nan_or_inf=new_decr_every_n_nan_or_inf)
