"""Switching anomaly mode on and off, for the process or for a block in one thread."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

from numbagrad.autograd.debug.detector import Detector
from numbagrad.core import flags
from numbagrad.dispatch.interceptors import attach, detach, intercepting

P = ParamSpec("P")
R = TypeVar("R")

_chosen: ContextVar[bool | None] = ContextVar("anomaly", default=None)
_lock = threading.RLock()
_is_attached = False


def is_anomaly_enabled() -> bool:
    """Whether this thread is in anomaly mode."""
    chosen = _chosen.get()
    return flags.is_set(flags.CHECK_NAN_INF) if chosen is None else chosen


_detector = Detector(is_anomaly_enabled)
forget_overflow = _detector.forget_overflow


def _follow_flag() -> None:
    global _is_attached
    with _lock:
        if _is_attached != flags.is_set(flags.CHECK_NAN_INF):
            (detach if _is_attached else attach)(_detector)
            _is_attached = not _is_attached


flags.listeners.append(_follow_flag)
_follow_flag()


@contextlib.contextmanager
def _block(enabled: bool) -> Iterator[None]:
    token = _chosen.set(enabled)
    try:
        with intercepting(*[_detector] * enabled, without=Detector):
            yield
    finally:
        _chosen.reset(token)


def detect_anomaly() -> contextlib._GeneratorContextManager[None]:
    """In this block or decorated function, the first new nan or inf raises RuntimeError.

    Ops, gradients and optimizer steps are checked. The error names the op and the line that called
    it. An infinity that an op was given, as in a mask, may pass through it.
    """
    return _block(True)


class set_detect_anomaly:
    """Turn anomaly mode on or off in all threads; in a ``with`` or as a decorator, only there."""

    def __init__(self, mode: bool) -> None:
        self._mode, self._before = mode, flags.is_set(flags.CHECK_NAN_INF)
        if not isinstance(mode, int) or mode not in (0, 1):
            raise TypeError(f"set_detect_anomaly: mode must be True or False, got {mode!r:.60}")
        flags.set_flags({flags.CHECK_NAN_INF: mode})

    def __call__(self, function: Callable[P, R]) -> Callable[P, R]:
        flags.set_flags({flags.CHECK_NAN_INF: self._before})
        return _block(bool(self._mode))(function)

    def __enter__(self) -> None:
        flags.set_flags({flags.CHECK_NAN_INF: self._before})
        self._block = _block(bool(self._mode))
        self._block.__enter__()

    def __exit__(self, *exception: object) -> None:
        self._block.__exit__(None, None, None)
