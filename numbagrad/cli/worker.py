"""A process of ``warmup``. Its argument is a device; each line of its input names a workload."""

import sys

from numbagrad.cli.workloads import DONE, WORKLOADS
from numbagrad.device import set_device

if __name__ == "__main__":
    set_device(sys.argv[1])
    for line in sys.stdin:
        WORKLOADS[line.strip()]()
        print(DONE, flush=True)
