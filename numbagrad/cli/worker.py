"""A process of ``warmup``. Its argument is a device, and each line of its input names a workload."""

import sys

from numbagrad import set_device
from numbagrad.cli.workloads import DONE, WORKLOADS

if __name__ == "__main__":
    set_device(sys.argv[1])
    for line in sys.stdin:
        WORKLOADS[line.strip()]()
        print(DONE, flush=True)
