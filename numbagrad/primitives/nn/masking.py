"""Dropping elements by a mask, and scaling the rest."""

from __future__ import annotations

from numbagrad.backend.expr import where
from numbagrad.primitives.pointwise import Pointwise

masked = Pointwise("dropout", lambda keep, x, scale: where(keep, x * scale, 0), raw=1)
