"""Optimizers. Each updates its parameters and their state in one fused pass."""

from numbagrad.core.modules import add_paths
from numbagrad.optimizer import lr as lr
from numbagrad.optimizer.adam import Adam, AdamW
from numbagrad.optimizer.adam_variants import Adamax, Lamb, NAdam, RAdam
from numbagrad.optimizer.adaptive import Adadelta, Adagrad, RMSProp, Rprop
from numbagrad.optimizer.lbfgs import LBFGS
from numbagrad.optimizer.optimizer import Optimizer
from numbagrad.optimizer.sgd import ASGD, SGD, Momentum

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

add_paths(__name__, "adadelta adagrad adamax adamw asgd lamb momentum nadam radam rmsprop rprop")
