"""Fails each allocation in turn. Plans keep their allocator, so this needs a new process."""

import functools
import itertools

import numbagrad as ng
from kernels_cpu.device import CpuDevice
from kernels_cpu.runtime import memory
from tests.faults.training import Trainer, assert_no_setting_leaked
from tests.kernels_cpu.workload import digest


class ShortMemory:
    def __init__(self):
        self._allocate, self._left = memory.allocate, 0
        memory.allocate = self.allocate
        CpuDevice.allocate = staticmethod(self.allocate)

    def allocate(self, nbytes):
        self._left -= 1
        if self._left == 0:
            raise MemoryError
        return self._allocate(nbytes)

    def failures(self, prepare):
        """Yields what ``prepare()`` gave, after each failure of the work that it begins with."""
        for position in itertools.count(1):
            work, *_ = prepared = prepare()
            self._left = position
            try:
                work()
            except MemoryError:
                yield prepared
            if self._left > 0:
                self._left = 0
                return


def check_forward_and_backward():
    allocator, trainer = ShortMemory(), Trainer()
    expected = trainer.gradients()
    count = 0
    for _ in allocator.failures(lambda: [trainer.gradients]):
        assert_no_setting_leaked()
        assert trainer.gradients() == expected
        count += 1
    return count


def check_optimizer(make):
    """The first step and the second, in two groups, with a sparse gradient and a harmless clip."""

    def prepare(steps):
        ng.seed(1)
        table, linear = ng.nn.Embedding(9, 4, sparse=True), ng.nn.Linear(4, 4)
        linear(table(ng.to_tensor([3, 1, 3]))).sum().backward()
        params = [*linear.parameters(), table.weight]
        groups = [{"params": params[:1]}, {"params": params[1:]}]
        optimizer = make(0.1, parameters=groups, grad_clip=ng.nn.ClipGradByGlobalNorm(1e6))
        for _ in range(steps):
            optimizer.step()
        return optimizer.step, params

    allocator, count = ShortMemory(), 0
    history = [digest(prepare(steps)[1]) for steps in range(4)]
    for steps in range(2):
        for step, params in allocator.failures(functools.partial(prepare, steps)):
            for expected in history[steps:]:
                assert digest(params) == expected
                step()
            count += 1
    return count
