"""The arithmetic of the fused kernels, which every back end that has them shares."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from numbagrad.backend import maths
from numbagrad.backend.dtypes import DType, computed_in
from numbagrad.backend.expr import cast
from numbagrad.backend.formula import Formula, conversion
from numbagrad.backend.lowering import Program
from numbagrad.backend.reducers import MAXIMUM, SUM, Reduction


class CrossEntropyPrograms(NamedTuple):
    peak: Reduction  # of a row's logits
    total: Reduction  # of exp(logit - peak)
    log: Program  # (total) -> its logarithm
    loss: Program  # (the label's logit, peak, the logarithm) -> loss
    padding: Program  # () -> a logit that counts for nothing


@functools.cache
def cross_entropy_programs(
    dtype: DType, lower: Callable[[Formula], Program]
) -> CrossEntropyPrograms:
    wide = computed_in(dtype)
    term = Formula.trace(lambda x, peak: maths.exp(x - peak), [dtype, wide])
    return CrossEntropyPrograms(
        MAXIMUM.lower(conversion(dtype, wide), wide, lower),
        SUM.lower(term, wide, lower),
        lower(Formula.trace(maths.log, [wide])),
        lower(Formula.trace(lambda x, peak, log: (peak - x) + log, [dtype, wide, wide])),
        lower(Formula.trace(lambda: cast(-math.inf, dtype), [])),
    )
