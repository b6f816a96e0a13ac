"""The functions that layers are made of."""

# ruff: noqa: F403
from numbagrad.ops.activation import *
from numbagrad.ops.class_losses import *
from numbagrad.ops.cross_entropy import *
from numbagrad.ops.dropout import *
from numbagrad.ops.elementary import sigmoid as sigmoid
from numbagrad.ops.elementary import tanh as tanh
from numbagrad.ops.embedding import *
from numbagrad.ops.hsigmoid import *
from numbagrad.ops.interpolation import *
from numbagrad.ops.labels import *
from numbagrad.ops.losses import *
from numbagrad.ops.matmul import linear as linear
from numbagrad.ops.norms import *
from numbagrad.ops.padding import *
