"""Reading the sequences that a beam search found."""

from __future__ import annotations

from numbagrad.core.tensor import Tensor
from numbagrad.dispatch.registry import op
from numbagrad.ops.index.gathering import take_along_axis
from numbagrad.ops.shape.joining import stack
from numbagrad.primitives.index_checks import check_integers


@op("nn.functional.extension")
def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """Each final beam's whole sequence. All are ``[steps, batch, beams]``.

    At each step a beam chose the token in ``ids``, to continue the beam that ``parents`` names.
    """
    check_integers("ids", ids)
    check_integers("parents", parents)
    if ids.ndim != 3 or ids.shape != parents.shape:
        raise ValueError(f"expected one shape of 3 axes, got {ids.shape} and {parents.shape}")
    if not ids.size:
        return ids.clone()
    tokens, beams = [ids[-1]], parents[-1]
    for time in reversed(range(len(ids) - 1)):
        tokens.append(take_along_axis(ids[time], beams, 1))
        beams = take_along_axis(parents[time], beams, 1)
    return stack(tokens[::-1])
