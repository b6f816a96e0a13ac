"""What runs in a loader's worker process. It answers each request in turn."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import enum
import os
import pickle
import queue
import random
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from numbagrad.core.dtype import set_default_dtype
from numbagrad.core.flags import set_flags
from numbagrad.core.place import CPUPlace, set_default_place
from numbagrad.core.random_state import default_generator
from numbagrad.device.threads import set_num_threads
from numbagrad.io.dataloader import channel
from numbagrad.io.dataloader.dataset import IterableDataset
from numbagrad.io.dataloader.fetching import BadBatch, Fetcher, attempt


@dataclasses.dataclass(frozen=True)
class WorkerInfo:
    """Which worker this is. ``dataset`` is its own copy, and ``seed`` its own for this pass."""

    id: int
    num_workers: int
    dataset: Any
    seed: int


class NewPass(NamedTuple):
    """The one request that gets no answer. Any other is the indices of a batch."""

    seed: int
    default_dtype: str
    flags: dict[str, bool]


class Answer(enum.Enum):
    BATCH = enum.auto()
    ENDED = enum.auto()
    FAILED = enum.auto()


_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """In a loader's worker, its ``id``, ``num_workers``, ``dataset`` and ``seed``; else None."""
    return _info


def _listen(end: socket.socket, requests: queue.SimpleQueue[Any]) -> None:
    """The loader's end closes however its process ends, and this one then ends in mid-batch."""
    try:
        with contextlib.suppress(EOFError, OSError):
            while True:
                requests.put(channel.receive(end))
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(0)


def _speak(end: socket.socket, answers: queue.SimpleQueue[Any]) -> None:
    with contextlib.suppress(OSError):
        while True:
            channel.send(end, answers.get())


def _failure(number: int, error: Exception) -> Exception:
    """The exception itself, if it survives pickling, with its traceback as a note."""
    story = "".join(traceback.format_exception(error)).rstrip()
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"\nIn DataLoader worker {number}:\n{story}")
    return copy


def _seed(info: WorkerInfo) -> None:
    global _info
    _info = info
    random.seed(info.seed)
    np.random.seed([info.seed & 0xFFFFFFFF, info.seed >> 32, 0])  # not the stream of `random`
    default_generator.manual_seed(info.seed)


def work(
    end: socket.socket,
    fetcher: Fetcher,
    number: int,
    count: int,
    initialise: Callable[[int], object] | None,
) -> None:
    # A forked thread never leaves the blocks that it was forked in, such as auto_cast or no_grad.
    contextvars.Context().run(_serve, end, fetcher, number, count, initialise)


def _serve(
    end: socket.socket,
    fetcher: Fetcher,
    number: int,
    count: int,
    initialise: Callable[[int], object] | None,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the loader to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a forked handler is the main process's business
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for task, box in ((_listen, requests), (_speak, answers)):
        threading.Thread(target=task, args=(end, box), daemon=True).start()
    set_default_place(CPUPlace())
    set_num_threads(1)
    is_stream, stream = isinstance(fetcher.dataset, IterableDataset), fetcher.stream()
    dtype, flags = None, None
    while True:
        try:
            request = channel.decode(requests.get())
            if isinstance(request, NewPass):
                _seed(WorkerInfo(number, count, fetcher.dataset, request.seed))
                # Only changes are passed on, so that what worker_init_fn has set stays.
                if dtype != request.default_dtype:
                    set_default_dtype(dtype := request.default_dtype)
                if flags != request.flags:
                    set_flags(flags := request.flags)
                stream = fetcher.stream()
                if initialise is not None:
                    initialise(number)
                    initialise = None
                continue
            batch = next(stream, Answer.ENDED) if is_stream else attempt(fetcher.fetch, request)
            if isinstance(batch, BadBatch):
                batch = BadBatch(_failure(number, batch.error))
            answer = (Answer.ENDED, None) if batch is Answer.ENDED else (Answer.BATCH, batch)
            # A dataset may write into the same array again while this batch waits to be sent.
            answers.put([bytes(part) for part in channel.encode(answer)])
        except Exception as error:
            answers.put(channel.encode((Answer.FAILED, _failure(number, error))))
