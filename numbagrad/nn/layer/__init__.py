"""The layers, in the modules where Paddle has them. Other files here hold some of their code."""

# ruff: noqa: F401
from numbagrad.nn.layer import (
    activation,
    common,
    container,
    conv,
    distance,
    layers,
    loss,
    norm,
    pooling,
    rnn,
    transformer,
    vision,
)
from numbagrad.nn.layer.activation import (
    CELU,
    LeakyReLU,
    LogSoftmax,
    PReLU,
    ReLU,
    ReLU6,
    RReLU,
    Sigmoid,
    Softmax,
    Softmax2D,
)
from numbagrad.nn.layer.adaptive_softmax import AdaptiveLogSoftmaxWithLoss
from numbagrad.nn.layer.batch_norm import BatchNorm1D, BatchNorm2D, BatchNorm3D
from numbagrad.nn.layer.common import (
    Bilinear,
    CosineSimilarity,
    Flatten,
    Fold,
    Identity,
    Linear,
    Unflatten,
)
from numbagrad.nn.layer.container import LayerDict
from numbagrad.nn.layer.conv import (
    Conv1D,
    Conv1DTranspose,
    Conv2D,
    Conv2DTranspose,
    Conv3D,
    Conv3DTranspose,
)
from numbagrad.nn.layer.distance import PairwiseDistance
from numbagrad.nn.layer.dropout import (
    AlphaDropout,
    Dropout,
    Dropout2D,
    Dropout3D,
    FeatureAlphaDropout,
)
from numbagrad.nn.layer.layers import Layer
from numbagrad.nn.layer.lookup import Embedding
from numbagrad.nn.layer.loss import (
    BCELoss,
    BCEWithLogitsLoss,
    CrossEntropyLoss,
    CTCLoss,
    GaussianNLLLoss,
    HingeEmbeddingLoss,
    KLDivLoss,
    L1Loss,
    MarginRankingLoss,
    MSELoss,
    MultiLabelMarginLoss,
    MultiLabelSoftMarginLoss,
    MultiMarginLoss,
    NLLLoss,
    PoissonNLLLoss,
    RNNTLoss,
    SmoothL1Loss,
    SoftMarginLoss,
    TripletMarginLoss,
    TripletMarginWithDistanceLoss,
)
from numbagrad.nn.layer.norm import GroupNorm, LayerNorm, LocalResponseNorm, SpectralNorm
from numbagrad.nn.layer.pooling import (
    AdaptiveAvgPool1D,
    AdaptiveAvgPool2D,
    AdaptiveAvgPool3D,
    AdaptiveMaxPool1D,
    AdaptiveMaxPool2D,
    AdaptiveMaxPool3D,
    AvgPool1D,
    AvgPool2D,
    AvgPool3D,
    FractionalMaxPool2D,
    FractionalMaxPool3D,
    LPPool1D,
    LPPool2D,
    MaxPool1D,
    MaxPool2D,
    MaxPool3D,
    MaxUnPool1D,
    MaxUnPool2D,
    MaxUnPool3D,
)
from numbagrad.nn.layer.resizing import (
    ConstantPad1D,
    ConstantPad2D,
    ConstantPad3D,
    Pad1D,
    Pad2D,
    Pad3D,
    ReflectionPad1D,
    ReflectionPad2D,
    ReflectionPad3D,
    ReplicationPad1D,
    ReplicationPad2D,
    ReplicationPad3D,
    Upsample,
    UpsamplingBilinear2D,
    UpsamplingNearest2D,
    ZeroPad2D,
)
from numbagrad.nn.layer.sync_batch_norm import SyncBatchNorm
from numbagrad.nn.layer.vision import ChannelShuffle, PixelShuffle, PixelUnshuffle
