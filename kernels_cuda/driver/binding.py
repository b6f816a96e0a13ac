"""Turns a function of addresses into a ``Kernel``, which takes storages and offsets."""

from __future__ import annotations

import functools
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

from numbagrad.backend.device import BoundsError, Kernel
from numbagrad.backend.dtypes import Kind
from numbagrad.backend.seam import Signature, report_launch, watchers

# A loop over the operands would cost more than the launch, so each signature is written out.
_SOURCE = """
def bind(launch, signature, {bounds}):
    def kernel({parameters}):
        if not ({inside}):
            raise BoundsError("an operand reaches outside its storage")
        try:
            launch({arguments})
        except struct.error:
            explain([{scalars}])
            raise
        if watchers:
            report(launch, signature, {parameters})
    return kernel
"""


def bind(launch: Callable[..., None], signature: Signature) -> Kernel:
    """A kernel that checks its buffers against their layouts, then calls ``launch``.

    That is given each buffer's address, then the scalars, with a complex one as its two parts.
    """
    buffers, scalars = signature.buffers, signature.scalars
    spans = [layout.span() for layout in buffers]
    binder = _binder(len(buffers), tuple(dtype.kind for dtype in scalars))
    return binder(launch, signature, *(bound for low, high in spans for bound in (-low, high)))


def _report(launch: Callable[..., None], signature: Signature, *arguments: Any) -> None:
    """The kernel is bound anew, since one that referred to itself would wait for the collector."""
    report_launch(signature, bind(launch, signature), *arguments)


@functools.cache
def _binder(buffers: int, kinds: tuple[Kind, ...]) -> Callable[..., Kernel]:
    def each(template: str) -> list[str]:
        return [template.format(i) for i in range(buffers)]

    scalars = [f"scalar{i}" for i in range(len(kinds))]
    parts = [
        f"{name}.real, {name}.imag" if kind is Kind.COMPLEX else name
        for name, kind in zip(scalars, kinds, strict=True)
    ]
    source = _SOURCE.format(
        bounds=", ".join(each("before{0}, after{0}")),
        parameters=", ".join(each("storage{0}, offset{0}") + scalars),
        inside=" and ".join(each("before{0} <= offset{0} <= storage{0}.nbytes - after{0}")),
        arguments=", ".join(each("storage{0}.buffer + offset{0}") + parts),
        scalars=", ".join(scalars),
    )
    explain = functools.partial(_explain, kinds)
    names: dict[str, Any] = {"BoundsError": BoundsError, "struct": struct, "explain": explain}
    names |= {"watchers": watchers, "report": _report}
    exec(compile(source, "<kernel binding>", "exec"), names)
    binder: Callable[..., Kernel] = names["bind"]
    return binder


def _explain(kinds: Sequence[Kind], scalars: Sequence[Any]) -> None:
    """Raise Python's own error for the scalar that ``struct`` could not pack."""
    for kind, value in zip(kinds, scalars, strict=True):
        if kind is not Kind.INTEGER:
            float(value.real if kind is Kind.COMPLEX else value)
        elif not -(1 << 63) <= operator.index(value) < 1 << 63:
            raise OverflowError("an integer scalar does not fit in int64") from None
