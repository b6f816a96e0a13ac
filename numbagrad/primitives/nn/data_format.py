"""``data_format``, which names the axes of a batch of images: ``"NCHW"`` and its like."""

from __future__ import annotations

from collections.abc import Sequence

from numbagrad.dispatch.arguments import one_of

# By the number of spatial axes: with the channels first, and last.
FORMATS = {1: ("NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}
ANY_RANK = ("NC", *(pair[last] for last in (0, 1) for pair in FORMATS.values()))


def has_channels_last(data_format: str, choices: Sequence[str] = ANY_RANK) -> bool:
    """Raises ValueError unless it is one of ``choices``."""
    return one_of("data_format", data_format, choices)[1] != "C"
