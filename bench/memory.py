"""Peak memory of each model's training beside PyTorch's; and of the plain ones over a long run.

Each figure is the peak resident memory of a fresh process, above what it held after its imports.
Kernels are compiled beforehand. This needs Linux.
"""

from __future__ import annotations

import argparse
import re
from dataclasses import replace
from pathlib import Path

from bench import libraries, machine, suite
from bench.libraries import OURS
from bench.models import Mlp, Model
from bench.training import Trainer, batches
from bench.worker import configure_children, in_fresh_process

_EARLY = 8  # steps


def _megabytes(field: str) -> float:
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1024


def _start(name: str) -> tuple[libraries.Library, float]:
    """The library after one tiny step, which imports all that it will, and the memory so far."""
    library, tiny = libraries.load(name, "cpu", machine.usable_cores()), Mlp(2, (2, 2))
    Trainer(library, tiny)(*batches(library, tiny, 1)[0])
    return library, _megabytes("VmRSS")


def training_peaks(name: str, model: Model, marks: list[int]) -> list[float]:
    """The peak after so many steps each."""
    library, before = _start(name)
    data, train, peaks = batches(library, model, 2), Trainer(library, model), []
    for step in range(1, marks[-1] + 1):
        train(*data[step % 2])
        if step in marks:
            peaks.append(_megabytes("VmHWM") - before)
    return peaks


def at_rest(name: str) -> float:
    return _start(name)[1]


def attention_peak(length: int) -> float:
    library, before = _start(OURS)
    paddle = library.module
    q, k, v = (paddle.nn.Parameter(paddle.randn([1, length, 8, 64])) for _ in range(3))
    attention = paddle.nn.functional.scaled_dot_product_attention
    attention(q, k, v, dropout_p=0.1, is_causal=True).sum().backward()
    return _megabytes("VmHWM") - before


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.memory", description=__doc__)
    parser.add_argument("--steps", type=int, default=2000, help="of the long run; 0 for none")
    steps = parser.parse_args().steps
    if not Path("/proc/self/status").exists():
        parser.error("it reads memory from /proc, which this system does not have")
    configure_children(machine.usable_cores())
    _, ours, theirs = (in_fresh_process(at_rest, name) for name in (OURS, OURS, "torch"))
    print(f"Before training: {ours:.0f} MB with {OURS}; {theirs:.0f} MB with PyTorch\n")
    print(f"| Peak MB | {OURS} | PyTorch |\n|---|---|---|")
    for model in [*suite.architectures(), *suite.models()]:
        in_fresh_process(training_peaks, OURS, model, [2])
        peaks = (
            in_fresh_process(training_peaks, name, model, [_EARLY]) for name in (OURS, "torch")
        )
        print(f"| {model} | {' | '.join(f'{peak:.1f}' for (peak,) in peaks)} |", flush=True)
    if steps:
        print(f"\n| Peak MB | after {steps} steps | at 10 times the batch |\n|---|---|---|")
    for plain in suite.models() if steps else ():
        larger = replace(plain, batch=10 * plain.batch)
        in_fresh_process(training_peaks, OURS, larger, [2])
        (late,) = in_fresh_process(training_peaks, OURS, plain, [steps])
        (large,) = in_fresh_process(training_peaks, OURS, larger, [3])
        print(f"| {plain} | {late:.1f} | {large:.1f} |", flush=True)
    _, short, long = (in_fresh_process(attention_peak, length) for length in (1000, 1000, 10_000))
    print(f"\nAttention and its backward: {short:.0f} MB at length 1,000; {long:.0f} MB at 10,000")


if __name__ == "__main__":
    main()
