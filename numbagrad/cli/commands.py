"""From the arguments to a command, and from its failure to an exit status."""

from __future__ import annotations

import argparse
import signal
import sys

from numbagrad.cli import entries, info, run, warmup
from numbagrad.cli.workloads import WORKLOADS
from numbagrad.version import full_version


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a positive integer, got {text!r}")
    return int(text)


def _workload(name: str) -> str:
    if name not in WORKLOADS:
        raise argparse.ArgumentTypeError(f"expected any of {', '.join(WORKLOADS)}; got {name!r}")
    return name


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m numbagrad")
    parser.add_argument("--version", action="version", version=f"numbagrad {full_version}")
    add = parser.add_subparsers(dest="command", title="commands").add_parser
    add("info", help="show versions, devices and the kernel cache")
    cache = add("cache", help="show the kernel cache; 'cache clear' empties it")
    cache.add_argument("action", nargs="?", choices=["clear"])
    add(
        "run",
        help="run a script with paddle resolved to numbagrad",
        usage="%(prog)s (script.py | -m module) [argument ...]",
    ).add_argument("script", help="the arguments after it are its own")
    option = add("warmup", help="compile the common kernels ahead of use").add_argument
    option("workloads", nargs="*", type=_workload, help=f"by default all: {', '.join(WORKLOADS)}")
    option("--device", help="cpu, gpu or gpu:<number>; by default NUMBAGRAD_DEVICE, or cpu")
    option("--jobs", type=_positive, help="how many processes; by default one for each core")
    return parser


def _perform(arguments: list[str]) -> int:
    if arguments[:1] == ["run"] and arguments[1:2] not in ([], ["-h"], ["--help"]):
        return run.as_paddle(arguments[1:])  # which argparse must not interpret
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.command == "info":
        print(info.report())
    elif options.command == "cache":
        print(entries.clear() if options.action else entries.report())
    elif options.command == "warmup":
        warmup.warm_up(options.workloads or [*WORKLOADS], options.device, options.jobs)
    else:
        parser.print_help()
    return 0


def main(arguments: list[str]) -> int:
    try:
        return _perform(arguments)
    except KeyboardInterrupt:
        print("numbagrad: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except (OSError, RuntimeError, ValueError) as error:
        print(f"numbagrad: {error}", file=sys.stderr)
        return 1
