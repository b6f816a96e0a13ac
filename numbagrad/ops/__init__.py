"""The public functions, by family. Importing this declares them, and gives Tensor its methods."""

# ruff: noqa: F401
from numbagrad.ops.convert import (
    asarray,
    casts,
    copying,
    cuda_array,
    dlpack,
    dtype_shortcuts,
    host,
    numpy_protocols,
    printing,
)
from numbagrad.ops.create import creation, methods, random, sampling, top_p_sampling
from numbagrad.ops.index import composites, gathering, indexing, scattering, writing
from numbagrad.ops.linalg import (
    covariance,
    einsum,
    factoring,
    functions,
    matmul,
    norms,
    products,
    ranks,
    solving,
    spectral,
)
from numbagrad.ops.math import (
    arithmetic,
    complex_numbers,
    elementary,
    floating_point,
    integers,
    lerp,
    logic,
    rounding,
    special,
)
from numbagrad.ops.nn import (
    activation,
    activation_gates,
    adaptive_pooling,
    attention,
    attention_masks,
    beam_search,
    channel_shuffles,
    convolution,
    dropout,
    embedding,
    flash_attention,
    grid_sampling,
    interpolation,
    labels,
    norms as layer_norms,
    padding,
    patches,
    pooling,
    softmax,
    unpooling,
)
from numbagrad.ops.nn.losses import (
    alignment,
    classes,
    cross_entropy,
    elementwise,
    hsigmoid,
    likelihood,
    many_classes,
    margins,
    similarity,
)
from numbagrad.ops.reduce import histograms, reductions, scans, searching, sorting, statistics
from numbagrad.ops.shape import (
    attributes,
    diagonals,
    joining,
    manipulation,
    rearranging,
    stacking,
    views,
)
from numbagrad.ops.signal import spectrogram, windows
from numbagrad.primitives import engine_methods
