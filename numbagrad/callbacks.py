"""What ``Model`` calls while it trains, evaluates and predicts."""

from numbagrad.core.modules import publish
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

publish(__name__, *map(globals().get, __all__))
