"""Compiling kernels ahead of use. A process compiles one at a time, so each core gets a process."""

from __future__ import annotations

import contextlib
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Generator, Sequence

from numbagrad.backend.cache import cache_folder
from numbagrad.cli import entries, workloads
from numbagrad.cli.run import child_environment
from numbagrad.core.place import device_at
from numbagrad.device.threads import get_num_threads

_BAR_WIDTH = 24
_REDRAW_SECONDS = 0.5

_Reports = queue.SimpleQueue["tuple[_Worker, str | None]"]  # the output of a worker that died


class _Worker:
    """A process that runs the workloads it is sent, and ends when this one does."""

    def __init__(self, device: str, reports: _Reports) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-m", "numbagrad.cli.worker", device],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=child_environment(),
            bufsize=0,
        )
        self.workload = ""
        self._listener = threading.Thread(target=self._listen, args=[reports], daemon=True)
        self._listener.start()

    def _listen(self, reports: _Reports) -> None:
        assert self.process.stdout is not None
        output = []
        for line in self.process.stdout:
            output.append(line.decode(errors="replace"))
            if output[-1].rstrip().endswith(workloads.DONE):
                output.clear()
                reports.put((self, None))
        reports.put((self, "".join(output)))

    def send(self, workload: str) -> None:
        assert self.process.stdin is not None
        self.workload = workload
        with contextlib.suppress(OSError):  # its listener reports its death
            self.process.stdin.write(f"{workload}\n".encode())

    def close(self) -> None:
        with self.process:
            self.process.kill()
            self._listener.join()


def _progress(names: Sequence[str], device: str, jobs: int) -> Generator[int, None, None]:
    """How many workloads are done: at each change, and every so often."""
    waiting, done, reports = list(reversed(names)), 0, _Reports()
    with contextlib.ExitStack() as cleanup:
        earlier = entries.drafts()
        cleanup.callback(lambda: entries.remove(entries.drafts() - earlier))
        for _ in range(min(jobs, len(names))):
            worker = _Worker(device, reports)
            cleanup.callback(worker.close)
            worker.send(waiting.pop())
        while done < len(names):
            yield done
            try:
                worker, output = reports.get(timeout=_REDRAW_SECONDS)
            except queue.Empty:
                continue
            if output is not None:
                status = worker.process.wait()
                raise RuntimeError(
                    f"warmup: {worker.workload} ended with status {status}\n{output}"
                )
            done += 1
            if waiting:
                worker.send(waiting.pop())
    yield done


def _check_writable() -> None:
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_folder()).close()
    except OSError as error:
        raise OSError(f"warmup: cannot write the cache; set NUMBA_CACHE_DIR. {error}") from None


def warm_up(names: Sequence[str], place: str | None, jobs: int | None) -> None:
    """On a terminal the bar is redrawn in place. In a log it gets a line for each workload."""
    device = repr(device_at(place))
    _check_writable()
    began, earlier, live, shown = time.monotonic(), entries.kernels(), sys.stderr.isatty(), -1
    with contextlib.closing(_progress(names, device, jobs or get_num_threads())) as progress:
        try:
            for done in progress:
                if live or done != shown:
                    shown, bar = done, "#" * (_BAR_WIDTH * done // len(names))
                    new, seconds = len(entries.kernels() - earlier), time.monotonic() - began
                    line = (
                        f"[{bar:{_BAR_WIDTH}}] {done}/{len(names)}, {new} kernels, {seconds:.0f} s"
                    )
                    sys.stderr.write(f"\r{line}" if live else f"{line}\n")
                    sys.stderr.flush()
        finally:
            sys.stderr.write("\n" * live)
    print(f"compiled {len(entries.kernels() - earlier)} kernels for {device}, in {cache_folder()}")
