"""The functions of tensors. Each is also at the top level of the package."""

# ruff: noqa: F403
from numbagrad.ops.aliases import *
from numbagrad.ops.arithmetic import *
from numbagrad.ops.complex_numbers import *
from numbagrad.ops.conversion import *
from numbagrad.ops.creation import *
from numbagrad.ops.diagonals import *
from numbagrad.ops.elementary import *
from numbagrad.ops.floating import *
from numbagrad.ops.gathering import *
from numbagrad.ops.indexing import *
from numbagrad.ops.integers import *
from numbagrad.ops.lerp import *
from numbagrad.ops.logic import *
from numbagrad.ops.manipulation import *
from numbagrad.ops.matmul import *
from numbagrad.ops.random import *
from numbagrad.ops.rearranging import *
from numbagrad.ops.reduction import *
from numbagrad.ops.scans import *
from numbagrad.ops.scattering import *
from numbagrad.ops.sorting import *
from numbagrad.ops.special import *
from numbagrad.ops.twins import *
