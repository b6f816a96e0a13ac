"""Clipping of gradients, which an optimizer takes as ``grad_clip``."""

from numbagrad.core.modules import publish
from numbagrad.optimizer.clip import ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]

publish(__name__, ClipGradByGlobalNorm, ClipGradByNorm, ClipGradByValue)
