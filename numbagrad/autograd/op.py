"""An op, planned for given layouts: how to compute it, and how to pass a gradient back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout
from numbagrad.core.tensor import Tensor, allocate, no_room_for

Tensors = Sequence[Tensor]
Scalars = Sequence[Any]
Wanted = tuple[bool, ...]  # for each input, whether it needs a gradient
Grads = Sequence[Tensor | None]


class Op:
    """The constructor checks its arguments and plans; one instance then serves many calls."""

    name: str
    output: Layout  # contiguous
    kernel: Kernel

    # Whether code outside the engine may hold on to what `backward` returns.
    shares_grads = False

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        """A new tensor or a tuple of them, tracking nothing. By default, one launch."""
        # This is most of a small op's time, so the usual cases are spelled out.
        layout = self.output
        try:
            storage = layout.device.allocate(layout.nbytes)
        except MemoryError as error:
            raise no_room_for(layout, error) from None
        count = 0 if scalars else len(inputs)
        if count == 2:
            x, y = inputs
            self.kernel(storage, 0, x._storage, x._offset, y._storage, y._offset)
        elif count == 1:
            (x,) = inputs
            self.kernel(storage, 0, x._storage, x._offset)
        else:
            memory = [storage, 0]
            for x in inputs:
                memory += (x._storage, x._offset)
            memory += scalars
            self.kernel(*memory)
        result = Tensor()
        result._storage = storage
        result._offset = 0
        result._layout = layout
        result._edge = None
        return result

    def saves(self, wanted: Wanted) -> Sequence[int]:
        """What ``backward`` needs: positions among the inputs, followed by the outputs."""
        return ()

    def backward(
        self, grad: Any, wanted: Wanted, saved: dict[int, Tensor], scalars: Scalars
    ) -> Grads:
        """Each wanted input's gradient, made with Tensor ops so that it can be differentiated.

        For an op with a tuple of outputs, ``grad`` maps the positions of those that were used to
        their gradients. A result is new or a view of ``grad``. It may be broadcast, of another
        dtype or on another place: the engine sees to that.
        """
        raise NotImplementedError(f"{self.name} has no gradient")


def launch(
    kernel: Kernel, outputs: Sequence[Layout], inputs: Tensors, scalars: Scalars = ()
) -> tuple[Tensor, ...]:
    """Run a kernel into new tensors."""
    results = tuple([allocate(layout) for layout in outputs])
    memory: list[Any] = []
    for x in (*results, *inputs):
        memory += (x._storage, x._offset)
    kernel(*memory, *scalars)
    return results
