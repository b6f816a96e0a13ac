"""A primitive, planned for given layouts: how to compute it, and how to pass a gradient back."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar

from numbagrad.backend.device import Kernel
from numbagrad.backend.layout import Layout
from numbagrad.backend.memo import keep
from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.launchers import launcher

if TYPE_CHECKING:
    from numbagrad.dispatch.partial import PartialGrad

Tensors = Sequence[Tensor]
Scalars = Sequence[Any]
Wanted = tuple[bool, ...]  # for each input, whether it needs a gradient
Grads: TypeAlias = "Sequence[Tensor | PartialGrad | None]"
T = TypeVar("T")
_UNPLANNED = object()


class Op:
    """The constructor checks its arguments and plans; one instance then serves many calls."""

    name: str

    # If an instance holds nothing that grows with its tensors: about how many bytes it takes.
    plan_bytes: ClassVar[int] = 0

    # Set this if something else may keep a gradient that `backward` returns, as a user's code can.
    # The engine then never adds into that gradient in place.
    shares_grads = False

    # Set this if `backward` can take a `PartialGrad` of one piece in place of a dense gradient.
    takes_partial = False

    # Set this if it only moves values. Anomaly mode then lets it pass a nan on.
    moves = False

    # Set this if it saves nothing, and each of its outputs may have a backward pass of its own.
    outlasts_passes = False

    # Optional, for passes that record nothing: launchers that replace `backward` altogether. They
    # are found by `wanted` and the gradient's layout, and made by `launchers.gradient_launcher`.
    shortcuts: dict[tuple[Wanted, Layout], Callable[..., Grads | None]] | None = None

    # Optional, for those passes too: like `backward`, but it may overwrite `grad`, which is
    # contiguous and used by nothing else. Its results share no memory. None declines the call.
    backward_in_place: Callable[[Tensor, Wanted, Any], Grads | None] | None = None

    def forward(self, inputs: Tensors, scalars: Scalars) -> Any:
        """A new tensor or a tuple of them, tracking nothing. No value may decide their layouts."""
        raise NotImplementedError

    def launches(
        self, kernel: Kernel, outputs: Sequence[Layout], inputs: int, scalars: int = 0
    ) -> None:
        """Make ``forward`` one launch of ``kernel``."""
        self.forward = launcher(kernel, outputs, inputs, scalars)  # type: ignore[method-assign]

    @functools.cached_property
    def _gradient_plans(self) -> dict[Hashable, Any]:
        return {}

    def gradient_plan(self, key: Hashable, plan: Callable[..., T], *args: Any) -> T:
        """``plan(*args)``, kept for the next gradient with this key, such as its layout."""
        found: T = self._gradient_plans.get(key, _UNPLANNED)
        return keep(self._gradient_plans, key, plan(*args)) if found is _UNPLANNED else found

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
