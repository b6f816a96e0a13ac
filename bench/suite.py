"""The cases, in groups, with their targets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bench.cases import Case, Expression, Input, Startup, Training
from bench.libraries import OURS, PEERS
from bench.summary import ShareOfCopy, Speedup, Target, Within

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Group:
    name: str
    cases: Sequence[Case]
    targets: Sequence[Target] = ()
    turn_seconds: float = 0.05
    copy: Expression | None = None  # measures the bandwidth that the cases are held against


def cpu_groups(shrink: int = 1) -> list[Group]:
    shapes = _shrunk([(1024, 1024), (2003, 2099), (4096, 4096)], shrink)
    sizes = [128, 129, 256, 333, 512, 777, 1024, 1531, 2048]
    pointwise = [case for shape in shapes for case in _pointwise(shape)]
    for shape in _shrunk([(400_000, 3), (100_000, 10), (10_000, 100)], shrink):
        pointwise += _short_rows(shape)
    return [
        Group("dispatch", _dispatch(), [Speedup(1.2)]),
        Group("pointwise", pointwise, [Speedup(0.9, geometric_mean=1.2)], turn_seconds=0.025),
        Group("matmul", _matmul(sizes, shrink), [Speedup(0.9)]),
        Group("training", _training(shrink), [Speedup(1.3)], turn_seconds=0.08),
        _startup(),
    ]


def gpu_groups(shrink: int = 1) -> list[Group]:
    # Only the last shape is sure to overflow the GPU's cache, so it alone measures bandwidth.
    *shapes, huge = _shrunk([(1024, 1024), (4001, 4099), (8192, 8192)], shrink)
    copy = Expression(f"copy {_label(huge)}", "a.clone()", {"a": Input(huge)})
    return [
        Group("dispatch", _dispatch(), [Speedup(1.0)]),
        Group("training", _training(shrink), turn_seconds=0.1),
        Group("matmul", _matmul([128, 512, 777, 1024, 2048, 4096], shrink)),
        Group("bandwidth", _pointwise(huge), [ShareOfCopy(0.85)], copy=copy),
        Group("pointwise", [case for shape in shapes for case in _pointwise(shape)]),
    ]


def select(groups: Sequence[Group], names: Sequence[str], patterns: Sequence[str]) -> list[Group]:
    """The named groups, cut to the cases whose name holds a pattern. Empty means all."""
    chosen = []
    for group in groups:
        cases = [x for x in group.cases if not patterns or any(p in x.name for p in patterns)]
        if cases and (not names or group.name in names):
            chosen.append(replace(group, cases=cases))
    return chosen


def _dispatch() -> list[Expression]:
    plain, leaf = Input((16,)), Input((16,), requires_grad=True)
    # With these, the chain's gradient does not shrink into the subnormal numbers.
    gentle = {"a": replace(leaf, values="near zero"), "b": replace(leaf, values="near one")}
    chain = "a"
    for _ in range(50):
        chain = f"tanh({chain} * b + a)"
    return [
        Expression("add 16", "a + b", {"a": plain, "b": plain}),
        Expression("recorded multiply 16", "a * b", {"a": leaf, "b": leaf}),
        Expression("150-op chain and backward", chain, gentle, backward=True),
    ]


def _pointwise(shape: Shape) -> list[Expression]:
    x, positive = Input(shape), Input(shape, "positive")

    def case(name: str, source: str, **inputs: Input) -> Expression:
        return Expression(f"{name} {_label(shape)}", source, inputs)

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


def _short_rows(shape: Shape) -> list[Expression]:
    """The cases whose speed depends on the length of a row."""
    names = [f"{name} {_label(shape)}" for name in ("bias add", "row sums", "column sums")]
    operands = {"a": Input(shape), "b": Input((shape[0], 1))}
    scaling = Expression(f"row scaling {_label(shape)}", "a * b", operands)
    return [scaling, *(case for case in _pointwise(shape) if case.name in names)]


def _matmul(sizes: Sequence[int], shrink: int) -> list[Expression]:
    def case(
        a: Shape, b: Shape, source: str = "a @ b", marks: Sequence[str] = ("", "")
    ) -> Expression:
        a, b = _shrunk([a, b], shrink)
        name = f"matmul {_label(a)}{marks[0]} @ {_label(b)}{marks[1]}"
        return Expression(name, source, {"a": Input(a), "b": Input(b)})

    return [
        *(case((n, n), (n, n)) for n in sizes),
        case((128, 784), (784, 512)),
        case((1000, 768), (1000, 640), "matmul_tn(a, b)", (".T", "")),
        case((640, 1000), (768, 1000), "matmul_nt(a, b)", ("", ".T")),
        case((32, 128, 128), (32, 128, 128)),
        case((8, 257, 300), (8, 300, 200)),
    ]


def _training(shrink: int) -> list[Training]:
    cases = []
    for shape in _shrunk([(64, 64, 128, 64), (128, 784, 512, 512)], shrink):
        batch, widths = shape[0], (*shape[1:], 10)
        cases.append(Training(f"MLP {_label(widths, '-')}, batch {batch}", widths, batch))
    return cases


def _startup() -> Group:
    imports = {name: ["-c", f"import {name}; print(flush=True)"] for name in (OURS, *PEERS)}
    demos = {name: ["-m", f"bench.first_step.with_{name}"] for name in (OURS, "torch")}
    bare = Startup("start Python and import", imports, max_rounds=3)
    cold = Startup("first step, empty cache", demos, max_rounds=2, empty_cache=True)
    warm = Startup("first step, warm cache", demos, max_rounds=3)
    targets = [Within(bare.name, 0.3), Within(cold.name, 15), Speedup(1.0, case=warm.name)]
    return Group("startup", [bare, warm, cold], targets)


def _shrunk(shapes: Sequence[Shape], shrink: int) -> list[Shape]:
    return [tuple(max(size // shrink, 2) for size in shape) for shape in shapes]


def _label(shape: Shape, separator: str = "x") -> str:
    return separator.join(map(str, shape))
