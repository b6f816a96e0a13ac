"""Single layers and other ops that no training case holds. They show where else we win and lose."""

from __future__ import annotations

from dataclasses import replace

from bench.cases import Expression, Input
from bench.kernels import Shape, in_bfloat16, label, product, shrunk

_BATCH = 16


def _image(batch: int, channels: int, side: int) -> Input:
    return Input((batch, channels, side, side), requires_grad=True, image=True)


def _case(name: str, source: str, **inputs: Input) -> Expression:
    return Expression(f"{name}, {label(inputs['a'].shape)}", source, inputs, "drop")


def _convolution(x: Input, filters: int, taps: int, stride: int, groups: int = 1) -> Expression:
    weight = replace(x, shape=(filters, x.shape[1] // groups, taps, taps))
    kind = "depthwise" if groups > 1 else f"conv to {filters},"
    source = f"conv2d(a, b, None, {stride}, {taps // 2}, 1, {groups})"
    return _case(f"{kind} {taps}x{taps} stride {stride}", source, a=x, b=weight)


def on_images(shrink: int) -> list[Expression]:
    """Only their batches shrink."""
    batch = max(_BATCH // shrink, 1)
    large, odd, small = _image(batch, 64, 56), _image(batch, 90, 29), _image(batch, 512, 7)
    per_channel = Input((90,), requires_grad=True)
    grid = Input((batch, 29, 29, 2), "share")
    return [
        _convolution(large, 128, 1, 1),
        _convolution(large, 128, 3, 2),
        _convolution(odd, 110, 3, 2),
        _convolution(odd, 90, 3, 1, groups=90),
        _convolution(large, 64, 3, 2, groups=64),
        _convolution(odd, 90, 5, 2, groups=90),
        _case("max pool 3x3 stride 2", "max_pool2d(a, 3, 2, 1)", a=large),
        _case("average pool 2x2", "avg_pool2d(a, 2)", a=large),
        _case("average pool 3x3 stride 2", "avg_pool2d(a, 3, 2)", a=odd),
        _case("global average pool", "adaptive_avg_pool2d(a, 1)", a=small),
        _case("group norm", "group_norm(a, 9, weight=b, bias=b)", a=odd, b=per_channel),
        _case("nearest upsampling", "interpolate(a, scale_factor=2, mode='nearest')", a=odd),
        _case("bilinear upsampling", "interpolate(a, scale_factor=2, mode='bilinear')", a=odd),
        _case("grid sample", "grid_sample(a, b, align_corners=True)", a=odd, b=grid),
    ]


def in_each_precision(shrink: int) -> list[Expression]:
    """The layers for which a GPU has tensor cores, without them and with them."""
    heads = Input((max(8 // shrink, 1), max(1024 // shrink, 4), 12, 64), requires_grad=True)
    singles = [
        product(*shrunk([(4096, 1024), (1024, 4096)], shrink)),
        _convolution(_image(max(64 // shrink, 1), 128, 28), 128, 3, 1),
        _case("causal attention", "attention(a, b, c)", a=heads, b=heads, c=heads),
    ]
    return [*singles, *map(in_bfloat16, singles)]


def on_matrices(shrink: int) -> list[Expression]:
    (shape,) = shrunk([(1001, 999)], shrink)
    x = Input(shape, requires_grad=True)

    def columns(index_shape: Shape) -> Input:
        return Input(index_shape, "index", bound=shape[1])

    def forward(name: str, source: str, **inputs: Input) -> Expression:
        plain = {key: replace(each, requires_grad=False) for key, each in inputs.items()}
        return replace(_case(f"{name}, forward", source, **plain), backward=None)

    return [
        _case("nll loss", "nll_loss(a, b)", a=x, b=columns(shape[:1])),
        _case("scatter add", "scatter_add(a, 1, b, c)", a=x, b=columns(shape), c=x),
        forward("erfinv", "erfinv(a)", a=Input(shape, "share")),
        forward("row medians", "row_medians(a)", a=x),
        forward("cummax", "cummax(a, 1)[0]", a=x),
        forward("rfft", "rfft(a)", a=x),
        # A factor's signs are a matter of convention.
        forward("qr", "qr(a)[1].abs()", a=x),
    ]
