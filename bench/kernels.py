"""The cases that are one op on large tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from bench.cases import Expression, Input

Shape = tuple[int, ...]


def with_backward(shape: Shape) -> list[Expression]:
    rows, columns = shape
    x, row = Input(shape, requires_grad=True), Input((columns,), requires_grad=True)
    positive, shares, target = replace(x, values="positive"), Input(shape, "share"), Input(shape)
    part = Input((rows // 2, columns - 2), requires_grad=True)
    window = f"(slice(1, {rows // 2 + 1}), slice(1, -1))"
    classes = 1 << columns.bit_length() - 1  # with any other number, Paddle's hsigmoid is wrong

    def case(name: str, source: str, **inputs: Input) -> Expression:
        return Expression(f"{name} {label(shape)}", source, inputs, "drop")

    def accumulation(dtype: str) -> Expression:
        typed = replace(x, dtype=dtype)
        without = () if dtype == "complex64" else ("paddle",)
        plain = case(f"{dtype} accumulation", "a + b", a=typed, b=typed)
        return replace(plain, backward="accumulate", without=without)

    # Paddle's mean of millions of values is right to only three digits.
    losses = [
        case("mse loss", "mse_loss(a, b)", a=x, b=target),
        case("l1 loss", "l1_loss(a, b)", a=x, b=target),
        case("smooth l1 loss", "smooth_l1_loss(a, b)", a=x, b=target),
        case("bce loss", "binary_cross_entropy(a, b)", a=replace(x, values="share"), b=shares),
        case("kl loss", "kl_div(a, b, reduction='batchmean')", a=x, b=shares),
        case("cross entropy", "cross_entropy(a, b)", a=x, b=Input((rows,), "index", bound=columns)),
    ]
    hierarchical = case(
        "hsigmoid loss",
        f"hsigmoid_loss(a, b, {classes}, weight)",
        a=x,
        b=Input((rows, 1), "index", bound=classes),
        weight=Input((classes - 1, columns), "near zero", requires_grad=True),
    )
    return [
        case("add", "a + b", a=x, b=x),
        case("bias add", "a + b", a=x, b=row),
        case("tanh", "tanh(a)", a=x),
        case("gelu", "gelu(a)", a=x),
        case("row sums", "a.sum(1)", a=positive),
        case("column sums", "a.sum(0)", a=positive),
        case("softmax", "softmax(a, -1)", a=x),
        case("layer norm", f"layer_norm(a, [{columns}], weight, bias)", a=x, weight=row, bias=row),
        case("broadcast lerp", "lerp(a, b, c)", a=x, b=row, c=Input((rows, 1), "share")),
        case("gather", "gather(a, b)", a=x, b=Input((rows,), "index", bound=rows)),
        case("slice assignment", f"assigned(a.clone(), {window}, b)", a=x, b=part),
        *(replace(loss, tolerance=2e-3) for loss in losses),
        replace(hierarchical, without=("torch",)),
        *map(accumulation, ("float16", "bfloat16", "complex64")),
    ]


def pointwise(shape: Shape) -> list[Expression]:
    x, positive = Input(shape), Input(shape, "positive")

    def case(name: str, source: str, **inputs: Input) -> Expression:
        return Expression(f"{name} {label(shape)}", source, inputs)

    return [
        case("add", "a + b", a=x, b=x),
        case("scalar multiply", "a * 1.5", a=x),
        case("bias add", "a + b", a=x, b=Input(shape[-1:])),
        case("transposed add", "a + b.T", a=x, b=Input(shape[::-1])),
        *(case(f, f"{f}(a)", a=x) for f in ("relu", "exp", "tanh", "erf", "sigmoid", "gelu")),
        case("log", "log(a)", a=positive),
        case("compare", "a > b", a=x, b=x),
        case("where", "where(mask, a, b)", a=x, b=x, mask=Input(shape, "mask")),
        case("cast to float64", "cast(a, float64)", a=x),
        # Without cancellation, sums in different orders can be compared closely.
        case("sum", "a.sum()", a=positive),
        case("row sums", "a.sum(1)", a=positive),
        case("column sums", "a.sum(0)", a=positive),
        case("max", "a.max()", a=x),
        case("row argmax", "a.argmax(1)", a=x),
        # Paddle's mean of 16M values is right to only three digits.
        replace(case("mean", "a.mean()", a=positive), tolerance=2e-3),
    ]


def short_rows(shape: Shape) -> list[Expression]:
    """The cases whose speed depends on the length of a row."""
    names = [f"{name} {label(shape)}" for name in ("bias add", "row sums", "column sums")]
    operands = {"a": Input(shape), "b": Input((shape[0], 1))}
    scaling = Expression(f"row scaling {label(shape)}", "a * b", operands)
    return [scaling, *(case for case in pointwise(shape) if case.name in names)]


def product(a: Shape, b: Shape, flipped: int | None = None) -> Expression:
    """Of two operands, of which that at ``flipped`` is transposed first."""
    names = [label(shape) + ".T" * (at == flipped) for at, shape in enumerate((a, b))]
    source = {None: "a @ b", 0: "matmul_tn(a, b)", 1: "matmul_nt(a, b)"}[flipped]
    inputs = {"a": Input(a, requires_grad=True), "b": Input(b, requires_grad=True)}
    flops = 6 * math.prod(a) * (1 if len(b) == 1 else b[-2 if flipped == 1 else -1])
    return Expression(f"matmul {' @ '.join(names)}", source, inputs, "drop", flops=flops)


def in_bfloat16(case: Expression) -> Expression:
    inputs = {name: replace(x, dtype="bfloat16") for name, x in case.inputs.items()}
    return replace(case, name=f"bfloat16 {case.name}", inputs=inputs, tolerance=2e-2)


def matmul(sizes: Sequence[int], shrink: int) -> list[Expression]:
    def case(a: Shape, b: Shape, flipped: int | None = None) -> Expression:
        a, b = shrunk([a, b], shrink)
        return product(a, b, flipped)

    return [
        case((2048, 2048), (2048,)),
        case((1, 769), (769, 3001)),
        case((16, 768), (768, 3072)),
        *(case((n, n), (n, n)) for n in sizes),
        case((128, 784), (784, 512)),
        case((1000, 768), (1000, 640), flipped=0),
        case((640, 1000), (768, 1000), flipped=1),
        case((32, 128, 128), (32, 128, 128)),
        case((8, 257, 300), (8, 300, 200)),
    ]


def shrunk(shapes: Sequence[Shape], shrink: int) -> list[Shape]:
    return [tuple(max(size // shrink, min(size, 4)) for size in shape) for shape in shapes]


def label(shape: Shape) -> str:
    return "x".join(map(str, shape))
