"""Repeats the steps that the seam reported. A step that it missed leaves a stale result."""

import contextlib

import numpy as np

import numbagrad as ng
from numbagrad.backend import seam
from numbagrad.core.maps import copy_into
from numbagrad.core.tensor import tensor_over


@contextlib.contextmanager
def recording():
    steps = []

    def keep(step):
        is_copy = step.kind in ("download", "upload")  # whose array may be changed afterwards
        steps.append(step._replace(call=(step.call[0].copy(),)) if is_copy else step)

    with seam.watching(keep):
        yield steps


def put(memory, array):
    storage = memory.layout.device.upload(np.asarray(array, order="C"))
    copy_into(tensor_over(*memory), tensor_over(storage, 0, memory.layout.dense()))


def refill(x, array):
    put(seam.Memory(x._storage, x._offset, x._layout), array)


def _contents(step):
    """Of the CPU memory that the step claims only to read."""
    written = [x.storage for x in step.writes]
    on_cpu = [x for x in step.reads if x.layout.device.kind == "cpu"]
    return [bytes(x.storage.buffer) for x in on_cpu if x.storage not in written]


def replay(steps):
    """False if the host would now read other values, and so might take other steps."""
    for step in steps:
        work, *arguments = step.call
        if step.kind == "launch":
            before = _contents(step)
            work(*arguments)
            assert _contents(step) == before, f"{step.name} writes what it says that it reads"
        elif step.kind == "upload":
            put(step.writes[0], work)
        elif step.kind == "download":
            now = np.empty_like(work)
            seam.download(*step.reads[0], now)
            if now.tobytes() != work.tobytes():
                return False
        else:
            results = work(*(tensor_over(*x).numpy() for x in step.reads))
            for memory, result in zip(step.writes, results, strict=True):
                put(memory, result)
    return True


def bits(tensors):
    return [x.numpy().tobytes() for x in tensors if isinstance(x, ng.Tensor)]
