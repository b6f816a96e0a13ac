"""The cases, in groups, with their targets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bench import kernels, layers, survey
from bench.cases import Case, Expression, Input, Startup
from bench.inference import Generation
from bench.kernels import label, shrunk
from bench.libraries import OURS, PEERS
from bench.models import Bag, Classifier, ConvNet, Lstm, Mlp, Transformer
from bench.summary import FewBelow, ShareOfCopy, Speedup, Target, Within
from bench.training import Training
from bench.zoo import ZOO, Architecture

_TORCH_ALONE = ("paddle",)  # where Paddle would take too long, or has no CPU kernel


@dataclass(frozen=True)
class Group:
    name: str
    cases: Sequence[Case]
    targets: Sequence[Target] = ()
    turn_seconds: float = 0.05
    copy: Expression | None = None  # measures the bandwidth that the cases are held against
    limited: bool = False  # each case is held against the machine's limits
    most_rounds: int | None = None  # for groups that would take too long


def cpu_groups(shrink: int = 1) -> list[Group]:
    shapes = shrunk([(1024, 1024), (2003, 2099), (4096, 4096)], shrink)
    forward = [case for shape in shapes for case in kernels.pointwise(shape)]
    for shape in shrunk([(400_000, 3), (100_000, 10), (10_000, 100)], shrink):
        forward += kernels.short_rows(shape)
    both_ways = [case for shape in shapes[:2] for case in kernels.with_backward(shape)]
    both_ways += kernels.matmul([128, 129, 333, 512, 1024, 1531, 2048], shrink)
    training = [Training(model) for model in models(shrink)]
    texts = shrunk([(32, 0), (250, 0), (32, 16), (500, 16)], shrink)
    survey_targets: list[Target] = [Speedup(0.5, geometric_mean=1.8), FewBelow(0.9, 10 / 94)]
    inference = [Generation(*sizes) for sizes in texts]
    return [
        Group("zoo", _zoo(shrink), [Speedup(1.1, geometric_mean=1.6)], 0.2, most_rounds=5),
        Group("survey", survey.cases(), survey_targets, 0.03, most_rounds=3),
        Group(
            "bfloat16", _bfloat16(shrink), [Speedup(0.95, geometric_mean=1.2)], 0.1, most_rounds=5
        ),
        Group("dispatch", _dispatch(), [Speedup(1.1, geometric_mean=1.3)]),
        Group("kernels", both_ways, [Speedup(0.9, geometric_mean=1.5)], 0.025, limited=True),
        Group("training", training, [Speedup(1.1, geometric_mean=1.5)], 0.1, limited=True),
        Group("inference", inference, [Speedup(1.0, geometric_mean=1.2)], 0.1, limited=True),
        Group("forward", forward, [Speedup(0.9, geometric_mean=1.2)], 0.025, limited=True),
        _elementwise(shrink),
        _startup(),
    ]


def models(shrink: int = 1) -> list[Classifier]:
    """One of each kind, and then neighbours of odd sizes. Only their batches shrink."""
    full: list[Classifier] = [
        Mlp(64, (64, 128, 64)),
        Mlp(128, (784, 512, 512)),
        ConvNet(64, 32, (32, 64, 128)),
        Transformer(16, 128, 256, heads=8),
        Lstm(32, 64, 128, 256),
        Bag(256, 16, 200_000, 64),
        ConvNet(37, 29, (20, 50)),
        Transformer(7, 99, 200, heads=5),
        Lstm(19, 35, 90, 150, depth=2),
    ]
    return [replace(model, batch=max(model.batch // shrink, 2)) for model in full]


def gpu_groups(shrink: int = 1) -> list[Group]:
    # Only the larger shape is sure to overflow the GPU's cache, so it alone measures bandwidth.
    odd, huge = shrunk([(4001, 4099), (8192, 8192)], shrink)
    copy = Expression(f"copy {label(huge)}", "a.clone()", {"a": Input(huge)})
    return [
        Group("dispatch", _dispatch(), [Speedup(1.0)]),
        Group("training", [Training(model) for model in models(shrink)], turn_seconds=0.1),
        Group("matmul", kernels.matmul([128, 512, 777, 1024, 2048, 4096], shrink)),
        Group("precision", layers.in_each_precision(shrink)),
        Group("bandwidth", kernels.pointwise(huge), [ShareOfCopy(0.85)], copy=copy),
        Group("pointwise", kernels.pointwise(odd)),
        Group("kernels", kernels.with_backward(odd)),
        Group("others", layers.on_images(shrink) + layers.on_matrices(shrink)),
    ]


def select(groups: Sequence[Group], names: Sequence[str], patterns: Sequence[str]) -> list[Group]:
    """The named groups, cut to the cases whose name holds a pattern. Empty means all."""
    chosen = []
    for group in groups:
        cases = [x for x in group.cases if not patterns or any(p in x.name for p in patterns)]
        if cases and (not names or group.name in names):
            chosen.append(replace(group, cases=cases))
    return chosen


def architectures(shrink: int = 1) -> list[Architecture]:
    """Only their batches shrink."""
    return [replace(x, batch=min(max(x.batch // shrink, 2), x.batch)) for x in ZOO]


def _zoo(shrink: int) -> list[Training]:
    # Deep stacks of batch norms on a small batch magnify rounding errors.
    return [Training(x, without=_TORCH_ALONE, tolerance=5e-2) for x in architectures(shrink)]


def _bfloat16(shrink: int) -> list[Case]:
    pairs = [
        ((1, 2048), (2048, 5632)),
        ((8, 1536), (1536, 4000)),
        ((512, 512), (512, 512)),
        ((1000, 768), (768, 3072)),
        ((2048, 2048), (2048, 2048)),
        ((48, 200, 64), (48, 64, 200)),
    ]
    cases: list[Case] = []
    for shapes in pairs:
        both_ways = kernels.in_bfloat16(kernels.product(*shrunk(shapes, shrink)))
        constants = {name: replace(x, requires_grad=False) for name, x in both_ways.inputs.items()}
        forward = replace(
            both_ways, name=f"{both_ways.name}, forward", inputs=constants, backward=None
        )
        cases.append(replace(forward if shapes[0][0] <= 8 else both_ways, without=_TORCH_ALONE))
    for prompt, decoded in shrunk([(250, 0), (32, 16)], shrink):
        cases.append(Generation(prompt, decoded, "bfloat16", 5e-2, _TORCH_ALONE))
    chosen = ("ResNet-18", "ViT", "Llama")
    trained = [*models(shrink)[1:4], *(x for x in architectures(shrink) if x.name in chosen)]
    return cases + [Training(x, True, _TORCH_ALONE, tolerance=0.5) for x in trained]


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
        Expression("scalar operand 16", "a * 1.5", {"a": plain}),
        Expression("broadcast operand 4x16", "a + b", {"a": Input((4, 16)), "b": plain}),
        Expression("150-op chain and backward", chain, gentle, "accumulate"),
    ]


def _elementwise(shrink: int) -> Group:
    cases = []
    for shape in shrunk([(1024, 1024), (1001, 999)], shrink):
        x = Input(shape, requires_grad=True)
        name = f"ten-op formula {label(shape)}"
        cases.append(Expression(name, "ten_ops(a, b)", {"a": x, "b": x}, "drop"))
    return Group("elementwise", cases, [Speedup(3.0)], 0.025, limited=True)


def _startup() -> Group:
    imports = {name: ["-c", f"import {name}; print(flush=True)"] for name in (OURS, *PEERS)}
    demos = {name: ["-m", f"bench.first_step.with_{name}"] for name in (OURS, "torch")}
    encoders = {name: ["-m", "bench.first_step.transformer", name] for name in (OURS, "torch")}
    cases = [Startup("start Python and import", imports, max_rounds=3)]
    targets: list[Target] = [Within(cases[0].name, 0.3)]
    for model, arguments, seconds in [("demo", demos, 15), ("Transformer", encoders, 45)]:
        warm = Startup(f"{model}'s first step, warm cache", arguments, max_rounds=3)
        cold = Startup(f"{model}'s first step, empty cache", arguments, 1, empty_cache=True)
        cases += [warm, cold]
        targets += [Speedup(1.0, case=warm.name), Within(cold.name, seconds)]
    return Group("startup", cases, targets)
