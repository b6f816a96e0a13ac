"""Run Python with the emulated GPUs present, in child processes too.

usage: python -m tests.emulator [--null] [--memory-limit BYTES] (SCRIPT | -m MODULE) [ARGS]

  --null                the driver does nothing, so that only the host's time is left to measure
  --memory-limit BYTES  the memory of each device
"""

from __future__ import annotations

import os
import sys

from tests.emulator import install


def main(arguments: list[str]) -> None:
    null, memory_limit = False, None
    while True:
        match arguments:
            case ["--null", *rest]:
                null, arguments = True, rest
            case ["--memory-limit", limit, *rest] if limit.isdecimal():
                memory_limit, arguments = int(limit), rest
            case [first, *_] if first not in ("-h", "--help", "--memory-limit"):
                break
            case _:
                sys.exit(__doc__)
    if reason := install(null=null, memory_limit=memory_limit):
        sys.exit(reason)
    os.execv(sys.executable, [sys.executable, *arguments])


if __name__ == "__main__":
    main(sys.argv[1:])
