"""Optimizers. Each updates its parameters and their state in one fused pass."""

from numbagrad.core.modules import publish
from numbagrad.optimizer import lr as lr
from numbagrad.optimizer.adadelta import Adadelta
from numbagrad.optimizer.adagrad import Adagrad
from numbagrad.optimizer.adam import Adam
from numbagrad.optimizer.adamax import Adamax
from numbagrad.optimizer.adamw import AdamW
from numbagrad.optimizer.asgd import ASGD
from numbagrad.optimizer.lamb import Lamb
from numbagrad.optimizer.lbfgs import LBFGS
from numbagrad.optimizer.momentum import Momentum
from numbagrad.optimizer.nadam import NAdam
from numbagrad.optimizer.optimizer import Optimizer
from numbagrad.optimizer.radam import RAdam
from numbagrad.optimizer.rmsprop import RMSProp
from numbagrad.optimizer.rprop import Rprop
from numbagrad.optimizer.sgd import SGD

__all__ = [
    "ASGD",
    "LBFGS",
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "Adamax",
    "Lamb",
    "Momentum",
    "NAdam",
    "Optimizer",
    "RAdam",
    "RMSProp",
    "Rprop",
]

publish(__name__, *map(globals().get, __all__))
