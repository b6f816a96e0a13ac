"""Training in mixed precision."""

from numbagrad.amp.grad_scaler import GradScaler

__all__ = ["GradScaler"]
