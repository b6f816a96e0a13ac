"""Makes bad calls of every op under guard pages, and prints those that end badly.

python -m tests.faults.attack [--sample N] [--compile] [ROW ...]
"""

import argparse
import contextlib
import dis
import faulthandler
import mmap
import os
import random
import re
import resource
import signal
import sys
import traceback
import warnings
import zlib
from pathlib import Path

import numpy as np

import numbagrad as ng
from numbagrad.backend import cache
from numbagrad.backend.device import BoundsError
from numbagrad.backend.layout import Layout
from tests.faults.guards import GuardedAllocator
from tests.faults.layer_rows import LAYER_ROWS
from tests.faults.mutants import mutants, realised
from tests.ops.inputs import Input
from tests.ops.table import CASES
from tests.ops.trial import as_list

HANG_SECONDS = 2  # of the process's own CPU time, less compilation; a call needs a thousandth of it
SPARE_MEMORY = 1 << 30
DELIBERATE = (ValueError, IndexError, ZeroDivisionError, RuntimeError)
ALWAYS_CLEAR = (TypeError, OverflowError, MemoryError)
CLEAR_WORDS = re.compile("cannot convert float|truth value of an array|step cannot be zero|too big")
NO_GRADIENT = re.compile("singular|zero on its diagonal|at most 32 axes|cannot allocate")


class NeedsAnotherKernel(BaseException):
    """The call has passed its checks, as far as can be told without compiling."""


def is_clear(error):
    """Python's own words do for a wrong type, but not for a list that was too short."""
    if isinstance(error, AssertionError | BoundsError | RecursionError):
        return False
    if isinstance(error, ALWAYS_CLEAR):
        return True
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    if last.tb_frame.f_globals["__name__"].startswith("tests."):  # a row's own wrapper
        return True
    raised = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return isinstance(error, DELIBERATE) and (raised or bool(CLEAR_WORDS.search(str(error))))


def describe(error):
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "site-packages" not in frame.filename][-1]
    place = "/".join(Path(ours.filename).parts[-2:])
    return f"{place}:{ours.lineno} {type(error).__name__}: {error!s:.100}"


def forward(case, args, kwargs):
    """The results that have a gradient."""
    if case.in_place and args and isinstance(args[0], ng.Tensor):
        args = (args[0].clone(), *args[1:])  # a leaf cannot be written to
    results = as_list(case.op(*args, **kwargs))
    for x in results:
        if isinstance(x, ng.Tensor):
            low, high = x._layout.span()
            assert low == high or -low <= x._offset <= len(x._storage.buffer) - high, "a stray view"
    return [
        *{id(x): x for x in results if isinstance(x, ng.Tensor) and not x.stop_gradient}.values()
    ]


class Attack:
    def __init__(self, cases, sample, compiles):
        self.cases, self.sample, self.compiles = cases, sample, compiles
        self.may_compile = True
        self.allocator = GuardedAllocator().install()
        self._load_or_build, cache.load_or_build = cache.load_or_build, self._load_kernel
        # The row and the call in progress, which outlive a child that dies.
        self.progress = np.frombuffer(mmap.mmap(-1, 16), np.int64)

    def _load_kernel(self, *args):
        if not self.may_compile:
            raise NeedsAnotherKernel
        left, _ = signal.setitimer(signal.ITIMER_PROF, 0)
        try:
            return self._load_or_build(*args)
        finally:
            signal.setitimer(signal.ITIMER_PROF, left)

    def calls(self, case):
        """The good calls, which load the kernels, and then the bad ones."""
        chance = random.Random(case.id)
        good = [case.calls[0], chance.choice(case.calls)][: len(case.calls)]
        bad = [mutant for call in good for mutant in mutants(case.op, call)]
        if hasattr(ng.Tensor, case.name) and not hasattr(ng, case.name):  # a method has its tensor
            bad = [(args, kwargs) for args, kwargs in bad if isinstance(args[0], Input)]
        if self.sample and self.sample < len(bad):
            bad = chance.sample(bad, self.sample)
        return [(call.args, call.kwargs) for call in good], bad

    def report(self, outcome):
        case = self.cases[self.progress[0]]
        good, bad = self.calls(case)
        args, kwargs = (good + bad)[self.progress[1]]
        print(f"{outcome} <- {case.id} {args} {kwargs}".replace("\n", ""), flush=True)

    def attempt(self, case, arguments, rng, must_succeed):
        self.may_compile, allowed = True, self.may_compile
        try:
            args, kwargs = realised(arguments, case.usual_dtype, rng)
        except (ValueError, TypeError, IndexError, MemoryError):  # the row cannot draw such values
            return
        self.may_compile = allowed
        peak = peak_memory()
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            with contextlib.suppress(NeedsAnotherKernel):
                if tracked := forward(case, args, kwargs):
                    must_succeed = True
                    ng.autograd.backward(tracked)
        except Exception as error:
            if not is_clear(error) or (must_succeed and not NO_GRADIENT.search(str(error))):
                self.report(describe(error))
        signal.setitimer(signal.ITIMER_PROF, 0)
        if peak_memory() - peak > SPARE_MEMORY // 4:
            self.report("a runaway allocation")
            self.progress[1] += 1
            os._exit(0)  # the next child starts with a low peak again

    def resume(self):
        for row in range(self.progress[0], len(self.cases)):
            case = self.cases[row]
            good, bad = self.calls(case)
            first = self.progress[1]
            for at, arguments in enumerate(good + bad):
                if at >= first or at < len(good) < first:
                    self.progress[:] = row, at
                    self.allocator.at_end = at % 4 != 3
                    self.may_compile = self.compiles or at < len(good)
                    seed = zlib.crc32(f"{case.id} {at}".encode())
                    ng.seed(seed)
                    self.attempt(case, arguments, np.random.default_rng(seed), at < len(good))
            self.progress[:] = row + 1, 0

    def run(self):
        """In a child, and in another after each call that kills one."""
        while self.progress[0] < len(self.cases):
            if (child := os.fork()) == 0:
                self.resume()
                os._exit(0)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if code > 0:
                sys.exit(code)
            if code:
                self.report("a hang" if -code == signal.SIGPROF else signal.Signals(-code).name)
                self.progress[1] += 1


def check_broadcasts():
    """``Layout.broadcast_to`` trusts its callers, and a wrong shape need not leave the buffer."""
    trusting = Layout.broadcast_to

    def checked(layout, shape):
        pairs = zip(layout.shape[::-1], shape[::-1], strict=False)
        assert len(layout.shape) <= len(shape), "an unchecked broadcast"
        assert all(size in (1, full) for size, full in pairs), "an unchecked broadcast"
        return trusting(layout, shape)

    Layout.broadcast_to = checked


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def limit_memory():
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    limit = pages * mmap.PAGESIZE + SPARE_MEMORY
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="of the op table; by default all")
    parser.add_argument("--sample", type=int, help="how many bad calls to make of each row")
    parser.add_argument("--compile", action="store_true", help="even where no good call does")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
    cases = [case for case in CASES + LAYER_ROWS if not options.rows or case.id in options.rows]
    limit_memory()
    check_broadcasts()
    Attack(cases, options.sample, options.compile).run()
    print(f"attacked {len(cases)} rows")


if __name__ == "__main__":
    main()
