# Written by tools/generate_stubs.py; run `make stubs` after changing a public name.
# ruff: noqa: I001
# mypy: disable-error-code="misc, override"
"""The layers, in the modules where Paddle has them. Other files here hold some of their code."""

from numbagrad.nn.layer import (activation as activation, common as common, container as container,
    conv as conv, distance as distance, layers as layers, loss as loss, norm as norm,
    pooling as pooling, rnn as rnn, transformer as transformer, vision as vision)  # fmt: skip
from numbagrad.nn.layer.activation import (CELU as CELU, LeakyReLU as LeakyReLU,
    LogSoftmax as LogSoftmax, PReLU as PReLU, RReLU as RReLU, ReLU as ReLU, ReLU6 as ReLU6,
    Sigmoid as Sigmoid, Softmax as Softmax, Softmax2D as Softmax2D)  # fmt: skip
from numbagrad.nn.layer.adaptive_softmax import (AdaptiveLogSoftmaxWithLoss as AdaptiveLogSoftmaxWithLoss)  # fmt: skip
from numbagrad.nn.layer.batch_norm import (BatchNorm1D as BatchNorm1D, BatchNorm2D as BatchNorm2D,
    BatchNorm3D as BatchNorm3D)  # fmt: skip
from numbagrad.nn.layer.common import (Bilinear as Bilinear, CosineSimilarity as CosineSimilarity,
    Flatten as Flatten, Fold as Fold, Identity as Identity, Linear as Linear,
    Unflatten as Unflatten)  # fmt: skip
from numbagrad.nn.layer.container import (LayerDict as LayerDict)  # fmt: skip
from numbagrad.nn.layer.conv import (Conv1D as Conv1D, Conv1DTranspose as Conv1DTranspose,
    Conv2D as Conv2D, Conv2DTranspose as Conv2DTranspose, Conv3D as Conv3D,
    Conv3DTranspose as Conv3DTranspose)  # fmt: skip
from numbagrad.nn.layer.distance import (PairwiseDistance as PairwiseDistance)  # fmt: skip
from numbagrad.nn.layer.dropout import (AlphaDropout as AlphaDropout, Dropout as Dropout,
    Dropout2D as Dropout2D, Dropout3D as Dropout3D, FeatureAlphaDropout as FeatureAlphaDropout)  # fmt: skip
from numbagrad.nn.layer.layers import (Layer as Layer)  # fmt: skip
from numbagrad.nn.layer.lookup import (Embedding as Embedding)  # fmt: skip
from numbagrad.nn.layer.loss import (BCELoss as BCELoss, BCEWithLogitsLoss as BCEWithLogitsLoss,
    CTCLoss as CTCLoss, CrossEntropyLoss as CrossEntropyLoss, GaussianNLLLoss as GaussianNLLLoss,
    HingeEmbeddingLoss as HingeEmbeddingLoss, KLDivLoss as KLDivLoss, L1Loss as L1Loss,
    MSELoss as MSELoss, MarginRankingLoss as MarginRankingLoss,
    MultiLabelMarginLoss as MultiLabelMarginLoss,
    MultiLabelSoftMarginLoss as MultiLabelSoftMarginLoss, MultiMarginLoss as MultiMarginLoss,
    NLLLoss as NLLLoss, PoissonNLLLoss as PoissonNLLLoss, RNNTLoss as RNNTLoss,
    SmoothL1Loss as SmoothL1Loss, SoftMarginLoss as SoftMarginLoss,
    TripletMarginLoss as TripletMarginLoss,
    TripletMarginWithDistanceLoss as TripletMarginWithDistanceLoss)  # fmt: skip
from numbagrad.nn.layer.norm import (GroupNorm as GroupNorm, LayerNorm as LayerNorm,
    LocalResponseNorm as LocalResponseNorm, SpectralNorm as SpectralNorm)  # fmt: skip
from numbagrad.nn.layer.pooling import (AdaptiveAvgPool1D as AdaptiveAvgPool1D,
    AdaptiveAvgPool2D as AdaptiveAvgPool2D, AdaptiveAvgPool3D as AdaptiveAvgPool3D,
    AdaptiveMaxPool1D as AdaptiveMaxPool1D, AdaptiveMaxPool2D as AdaptiveMaxPool2D,
    AdaptiveMaxPool3D as AdaptiveMaxPool3D, AvgPool1D as AvgPool1D, AvgPool2D as AvgPool2D,
    AvgPool3D as AvgPool3D, FractionalMaxPool2D as FractionalMaxPool2D,
    FractionalMaxPool3D as FractionalMaxPool3D, LPPool1D as LPPool1D, LPPool2D as LPPool2D,
    MaxPool1D as MaxPool1D, MaxPool2D as MaxPool2D, MaxPool3D as MaxPool3D,
    MaxUnPool1D as MaxUnPool1D, MaxUnPool2D as MaxUnPool2D, MaxUnPool3D as MaxUnPool3D)  # fmt: skip
from numbagrad.nn.layer.resizing import (ConstantPad1D as ConstantPad1D,
    ConstantPad2D as ConstantPad2D, ConstantPad3D as ConstantPad3D, Pad1D as Pad1D, Pad2D as Pad2D,
    Pad3D as Pad3D, ReflectionPad1D as ReflectionPad1D, ReflectionPad2D as ReflectionPad2D,
    ReflectionPad3D as ReflectionPad3D, ReplicationPad1D as ReplicationPad1D,
    ReplicationPad2D as ReplicationPad2D, ReplicationPad3D as ReplicationPad3D,
    Upsample as Upsample, UpsamplingBilinear2D as UpsamplingBilinear2D,
    UpsamplingNearest2D as UpsamplingNearest2D, ZeroPad2D as ZeroPad2D)  # fmt: skip
from numbagrad.nn.layer.sync_batch_norm import (SyncBatchNorm as SyncBatchNorm)  # fmt: skip
from numbagrad.nn.layer.vision import (ChannelShuffle as ChannelShuffle,
    PixelShuffle as PixelShuffle, PixelUnshuffle as PixelUnshuffle)  # fmt: skip
