"""A compiled kernel, and its form on disk."""

from __future__ import annotations

import dataclasses
import json
import re


@dataclasses.dataclass(frozen=True)
class Binary:
    """One kernel, assembled for one compute capability."""

    entry: str  # its symbol
    parameters: str  # a struct code for each parameter, with tuples flattened
    ptx: str = dataclasses.field(repr=False)
    log: str = dataclasses.field(repr=False)  # what ptxas said
    cubin: bytes = dataclasses.field(repr=False)

    @property
    def image(self) -> bytes:
        """What the driver is given: the cubin, then the PTX that it came from.

        The driver reads only as far as the ELF headers say. The rest lets a tool that stands in
        for the driver see what the kernel does.
        """
        return self.cubin + self.ptx.encode()

    @property
    def registers(self) -> int:
        """The registers that each thread uses."""
        return max(map(int, re.findall(r"[Uu]sed (\d+) registers", self.log)))

    @property
    def spilled_bytes(self) -> int:
        """The bytes of registers that did not fit, in the kernel and in the functions it calls."""
        return sum(map(int, re.findall(r"(\d+) bytes spill stores", self.log)))

    def to_bytes(self) -> bytes:
        """One line of JSON, then the cubin."""
        header = json.dumps([self.entry, self.parameters, self.ptx, self.log])
        return header.encode() + b"\n" + self.cubin

    @classmethod
    def from_bytes(cls, data: bytes) -> Binary:
        """The inverse of ``to_bytes``."""
        header, _, cubin = data.partition(b"\n")
        entry, parameters, ptx, log = json.loads(header)
        return cls(entry, parameters, ptx, log, cubin)
