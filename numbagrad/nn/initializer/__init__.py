"""The first values of parameters."""

from numbagrad.nn.initializer.assign import Assign
from numbagrad.nn.initializer.bilinear import Bilinear
from numbagrad.nn.initializer.constant import Constant
from numbagrad.nn.initializer.dirac import Dirac
from numbagrad.nn.initializer.initializer import Initializer, calculate_gain, set_global_initializer
from numbagrad.nn.initializer.kaiming import KaimingNormal, KaimingUniform
from numbagrad.nn.initializer.normal import Normal, TruncatedNormal
from numbagrad.nn.initializer.orthogonal import Orthogonal
from numbagrad.nn.initializer.uniform import Uniform
from numbagrad.nn.initializer.xavier import XavierNormal, XavierUniform

__all__ = [
    "Assign",
    "Bilinear",
    "Constant",
    "Dirac",
    "Initializer",
    "KaimingNormal",
    "KaimingUniform",
    "Normal",
    "Orthogonal",
    "TruncatedNormal",
    "Uniform",
    "XavierNormal",
    "XavierUniform",
    "calculate_gain",
    "set_global_initializer",
]
