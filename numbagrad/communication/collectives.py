"""What all ranks do together. Each must make the same calls, in the same order."""

from __future__ import annotations

import collections
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from numbagrad.backend.device import Storage
from numbagrad.backend.dtypes import Kind
from numbagrad.communication import exchanges
from numbagrad.communication.exchanges import ReduceOp as ReduceOp
from numbagrad.communication.world import Group, get_world_size, main_channel
from numbagrad.core.errors import named_in_errors
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.arguments import as_int

if TYPE_CHECKING:
    from concurrent.futures import Future

    from numbagrad.communication.channel import Channel


class _Running(NamedTuple):
    channel: Channel
    future: Future[Any]
    deliver: Callable[[Any], None]
    operand: Storage


class Task:
    """A collective that may still be running. Its result is written when it is seen to be done."""

    def __init__(self, running: _Running | None = None) -> None:
        self._running = running

    def is_completed(self) -> bool:
        """Whether the result is there."""
        return (self._running is None or self._running.future.done()) and self.wait()

    def wait(self) -> bool:
        """Return, with True, once the result of this and every earlier collective is there."""
        while self._running is not None:
            _unfinished[0]._finish()
        return True

    def _finish(self) -> None:
        assert self._running is not None
        channel, future, deliver, _ = self._running
        channel.wait_for(future)
        self._running = None
        _unfinished.popleft()
        deliver(future.result())


_unfinished: collections.deque[Task] = collections.deque()


def describe(x: Tensor) -> str:
    return f"{x.dtype.name} {list(x._layout.shape)}"


def _finish_earlier() -> None:
    if _unfinished:
        _unfinished[-1].wait()


def _start(
    channel: Channel,
    action: str,
    tensor: Tensor,
    exchange: Callable[[Channel, Tensor], Any],
    deliver: Callable[[Any], None],
    at_once: bool,
) -> Task:
    """Exchange a host copy of ``tensor``, and deliver what that gives, or else the copy."""
    in_use = (task._running.operand for task in _unfinished if task._running)
    if at_once or tensor._storage in in_use:
        _finish_earlier()
    staged = exchanges.host_copy(tensor)

    def work() -> Any:
        channel.meet(action)
        return channel.after_meeting(exchange, channel, staged) or staged

    if at_once:
        deliver(channel.run(work))
        return Task()
    _unfinished.append(Task(_Running(channel, channel.submit(work), deliver, tensor._storage)))
    return _unfinished[-1]


def _check_tensor(tensor: object) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"tensor must be a Tensor, got {type(tensor).__name__}")


def _as_op(op: Any, x: Tensor) -> ReduceOp:
    if op not in list(ReduceOp):
        raise ValueError(f"op must be a ReduceOp, got {op!r:.60}")
    op, kind = ReduceOp(op), x.dtype.kind
    if (op is ReduceOp.AVG and kind < Kind.FLOAT) or (
        op in (ReduceOp.MAX, ReduceOp.MIN) and kind is Kind.COMPLEX
    ):
        raise TypeError(f"ReduceOp.{op.name} does not take {x.dtype.name}")
    return ReduceOp(op)


@named_in_errors
def all_reduce(
    tensor: Tensor, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Task:
    """Replace ``tensor``, as ``set_value`` would, by the combination of every rank's.

    Values are combined in the order of the ranks, and half types in float32. Without ``sync_op``
    this returns at once, and ``tensor`` changes at the task's ``wait()``.
    """
    _check_tensor(tensor)
    how, channel = _as_op(op, tensor), main_channel("all_reduce", group)
    if channel is None:
        return Task()
    action = f"all_reduce({describe(tensor)}, {how.name})"
    return _start(
        channel, action, tensor, lambda c, x: exchanges.reduce(c, x, how), tensor.set_value, sync_op
    )


@named_in_errors
def broadcast(tensor: Tensor, src: int, group: Group | None = None, sync_op: bool = True) -> Task:
    """Replace ``tensor``, as ``set_value`` would, by that of the rank ``src``."""
    _check_tensor(tensor)
    source, channel = as_int("src", src), main_channel("broadcast", group)
    if not 0 <= source < get_world_size():
        raise ValueError(f"src must be from 0 to {get_world_size() - 1}, got {source}")
    if channel is None:
        return Task()
    action = f"broadcast({describe(tensor)}, src={source})"
    return copy_from_rank(channel, action, tensor, source, sync_op)


def copy_from_rank(channel: Channel, action: str, x: Tensor, source: int, at_once: bool) -> Task:
    return _start(
        channel, action, x, lambda c, host: exchanges.spread(c, host, source), x.set_value, at_once
    )


@named_in_errors
def all_gather(
    tensor_list: list[Tensor], tensor: Tensor, group: Group | None = None, sync_op: bool = True
) -> Task:
    """Append every rank's ``tensor``, as constants, to the empty ``tensor_list``.

    A list that already has such a tensor for each rank has them overwritten.
    """
    _check_tensor(tensor)
    channel, place, count = main_channel("all_gather", group), tensor.place, get_world_size()
    if not isinstance(tensor_list, list):
        raise TypeError(f"tensor_list must be a list, got {type(tensor_list).__name__}")
    targets = list(tensor_list)
    found = [isinstance(x, Tensor) and describe(x) for x in targets]
    if found not in ([], [describe(tensor)] * count):
        raise ValueError(f"tensor_list must be empty, or hold {count} of {describe(tensor)}")

    def deliver(parts: list[Tensor]) -> None:
        if not targets:
            tensor_list.extend(part.to(place) for part in parts)
        for target, part in zip(targets, parts, strict=False):
            target.set_value(part)

    if channel is None:
        deliver([exchanges.host_copy(tensor)])
        return Task()
    action = f"all_gather({describe(tensor)})"
    return _start(channel, action, tensor, exchanges.gather, deliver, sync_op)


@named_in_errors
def barrier(group: Group | None = None) -> None:
    """Wait until every rank is here, and all earlier collectives are done."""
    channel = main_channel("barrier", group)
    if channel is not None:
        _finish_earlier()
        channel.run(channel.meet, "barrier()")
