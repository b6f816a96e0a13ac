"""What ``Model`` calls while it trains, evaluates and predicts."""

from numbagrad.hapi.callback import Callback, LRScheduler, ModelCheckpoint
from numbagrad.hapi.plateaus import EarlyStopping, ReduceLROnPlateau
from numbagrad.hapi.progress import ProgBarLogger

__all__ = [
    "Callback",
    "EarlyStopping",
    "LRScheduler",
    "ModelCheckpoint",
    "ProgBarLogger",
    "ReduceLROnPlateau",
]
