"""A primitive, planned for given layouts: how to compute it, and how to pass a gradient back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.launchers import launcher

if TYPE_CHECKING:
    from numbagrad.dispatch.partial import PartialGrad

Tensors = Sequence[Tensor]
Scalars = Sequence[Any]
Wanted = tuple[bool, ...]  # for each input, whether it needs a gradient
Grads: TypeAlias = "Sequence[Tensor | PartialGrad | None]"


class Op:
    """The constructor checks its arguments and plans; one instance then serves many calls."""

    name: str

    # Whether code outside the engine may hold on to what `backward` returns.
    shares_grads = False

    # Whether `backward` may be given a `PartialGrad` of one value. Any op may return one.
    takes_partial = False

    # By `wanted` and the gradient's layout: `gradient_launcher`s that do what an unrecorded call
    # of `backward` would.
    shortcuts: dict[tuple[Wanted, Layout], Callable[..., Grads | None]] | None = None

    # `(grad, wanted)`: what an unrecorded `backward` gives, or None. It may write to `grad`, which
    # is contiguous and the engine's alone. No two of its results share memory.
    backward_in_place: Callable[[Tensor, Wanted], Grads | None] | None = None

    # Whether it only places values, for anomaly mode to know when no op stands around it.
    moves = False

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        """A new tensor or a tuple of them, tracking nothing."""
        raise NotImplementedError

    def launches(
        self, kernel: Kernel, outputs: Sequence[Layout], inputs: int, scalars: int = 0
    ) -> None:
        """Make ``forward`` one launch of ``kernel``."""
        self.forward = launcher(kernel, outputs, inputs, scalars)  # type: ignore[method-assign]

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
