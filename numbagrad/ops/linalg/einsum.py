"""Einstein summation, planned once for each equation and set of shapes as batched matmuls."""

from __future__ import annotations

import collections
import functools
import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from numbagrad.backend.layout import Layout, Shape
from numbagrad.core.maps import PLAN_LIMIT
from numbagrad.core.tensor import Tensor, base_of
from numbagrad.dispatch.classes import HALF
from numbagrad.dispatch.registry import op
from numbagrad.dispatch.running import run
from numbagrad.primitives.linalg.matrices import promoted
from numbagrad.primitives.matmul import product
from numbagrad.primitives.views import Put, Take, Window, permuted, reshaped

# A letter, or for an axis under an ellipsis, its negative position there.
Label = str | int
Labels = tuple[Label, ...]
Sizes = dict[Label, int]
Step = Callable[[Sequence[Tensor]], Tensor]

# The best order of so many operands is searched for in full. More are first paired greedily.
_SEARCHED = 7


class _Term(NamedTuple):
    """A value on the way: its axes' labels, and how to compute it from the operands."""

    labels: Labels
    compute: Step


def _labels(text: str, spread: int) -> Labels:
    before, dots, after = text.partition("...")
    return (*before, *range(-spread if dots else 0, 0), *after)


def _parse(equation: str, shapes: Sequence[Shape]) -> tuple[list[Labels], Labels]:
    left, arrow, right = "".join(equation.split()).partition("->")
    texts = left.split(",")
    for text in (*texts, right):
        if not re.fullmatch(r"[A-Za-z]*(\.\.\.)?[A-Za-z]*", text):
            raise ValueError(f"expected letters and at most one '...', got {text!r}")
    if len(texts) != len(shapes):
        raise ValueError(f"{equation!r} has {len(texts)} operands, but {len(shapes)} were given")
    inputs, widest = [], 0
    for text, shape in zip(texts, shapes, strict=True):
        spread = len(shape) - len(text.replace("...", ""))
        inputs.append(_labels(text, spread))
        widest = max(widest, spread)
        if len(inputs[-1]) != len(shape):
            raise ValueError(f"the labels {text!r} do not match shape {list(shape)}")
    counts = collections.Counter(filter(str.isalpha, left))
    if not arrow:
        right = "..." + "".join(sorted(letter for letter in counts if counts[letter] == 1))
    for letter in right.replace("...", ""):
        if letter not in counts:
            raise ValueError(f"the output label {letter!r} is in no operand")
    return inputs, _labels(right, widest)


@functools.lru_cache(PLAN_LIMIT)
def _sums_products(equation: str, *shapes: Shape) -> bool:
    inputs, output = _parse(equation, shapes)
    return len(inputs) > 1 and not set(output).issuperset(itertools.chain(*inputs))


def _contracts(equation: Any = None, *operands: Any, **_: Any) -> bool:
    """Half precision gains other calls nothing, and would round a rotary embedding's positions."""
    if not isinstance(equation, str) or not all(isinstance(x, Tensor) for x in operands):
        return True  # the op itself will say what is wrong
    return _sums_products(equation, *[x._layout.shape for x in operands])


def _sizes(inputs: Sequence[Labels], shapes: Sequence[Shape]) -> Sizes:
    sizes: Sizes = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        own: Sizes = {}
        for label, size in zip(labels, shape, strict=True):
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            if own.setdefault(label, size) != size or size not in (1, sizes[label]):
                what = repr(label) if isinstance(label, str) else "'...'"
                listed = " and ".join(str(list(each)) for each in shapes)
                raise ValueError(f"the sizes under {what} differ in shapes {listed}")
    return sizes


def _diagonal(x: Layout, labels: Labels, shape: Shape) -> Window:
    """The window with one axis for each distinct label, in a tensor like ``x`` of ``shape``."""
    frame = x.dense(shape)
    strides: Sizes = collections.Counter()
    for label, stride in zip(labels, frame.strides, strict=True):
        strides[label] += stride
    sizes = [shape[labels.index(label)] for label in strides]
    return Window(frame, frame.strided(sizes, [*strides.values()]), 0)


def _operand(at: int, labels: Labels, kept: Labels, shape: Shape) -> _Term:
    """The operand at ``at``, less its repeated labels and all but the ``kept`` ones."""
    distinct = tuple(dict.fromkeys(labels))
    dropped = [axis for axis, label in enumerate(distinct) if label not in kept]
    sums = any(shape[labels.index(distinct[axis])] != 1 for axis in dropped)

    def compute(operands: Sequence[Tensor]) -> Tensor:
        x = operands[at]
        if distinct != labels:
            x = run(Take(_diagonal(x._layout, labels, shape)), (x,))
        if sums:
            return x.sum(dropped, x.dtype)
        return x.squeeze(dropped) if dropped else x

    return _Term(kept, compute)


def _arranged(term: _Term, groups: Sequence[Labels], sizes: Sizes) -> Step:
    """The term with one axis for each group of labels."""
    order = [term.labels.index(label) for group in groups for label in group]
    moves, merges = order != sorted(order), any(len(group) != 1 for group in groups)
    shape = tuple(math.prod(sizes[label] for label in group) for group in groups)

    def compute(operands: Sequence[Tensor]) -> Tensor:
        x = permuted(term.compute(operands), order) if moves else term.compute(operands)
        return reshaped(x, shape) if merges else x

    return compute if moves or merges else term.compute


def _volume(labels: Iterable[Label], sizes: Sizes) -> int:
    return math.prod(sizes[label] for label in labels)


def _contract(a: _Term, b: _Term, needed: Labels, sizes: Sizes) -> _Term:
    """The product, summed over the labels that are not ``needed``, which also hints at an order."""
    larger = max(a, b, key=lambda term: _volume(term.labels, sizes))
    inner = tuple(label for label in larger.labels if label not in needed)
    if not inner:
        labels = tuple(label for label in needed if label in a.labels + b.labels)
        first, second = (
            _arranged(term, [(label,) * (label in term.labels) for label in labels], sizes)
            for term in (a, b)
        )
        return _Term(labels, lambda operands: first(operands) * second(operands))

    batch = tuple(label for label in needed if label in a.labels and label in b.labels)
    rows, columns = (tuple(x for x in term.labels if x not in batch + inner) for term in (a, b))
    if rows and columns and needed.index(columns[0]) < needed.index(rows[0]):
        a, b, rows, columns = b, a, columns, rows

    def matrices(term: _Term, outer: Labels) -> tuple[Step, bool]:
        """In the order of its axes, which saves a copy; and whether ``inner`` comes first."""
        leads = bool(outer) and term.labels.index(inner[0]) < term.labels.index(outer[0])
        pair = [inner, outer] if leads else [outer, inner]
        return _arranged(term, [*zip(batch), *pair], sizes), leads

    (left, flips_left), (right, is_upright) = matrices(a, rows), matrices(b, columns)
    labels = batch + rows + columns
    shape = tuple(sizes[label] for label in labels)

    def compute(operands: Sequence[Tensor]) -> Tensor:
        result = product(left(operands), right(operands), None, flips_left, not is_upright)
        return result if len(rows) == len(columns) == 1 else reshaped(result, shape)

    return _Term(labels, compute)


def _needed(output: Labels, others: Iterable[_Term]) -> Labels:
    return tuple(dict.fromkeys(itertools.chain(output, *(term.labels for term in others))))


def _pair_greedily(terms: list[_Term], output: Labels, sizes: Sizes) -> list[_Term]:
    """Contract the pair that shrinks the most, and of those the cheapest."""
    counts = collections.Counter(itertools.chain(output, *(term.labels for term in terms)))

    def growth_and_cost(pair: tuple[int, int]) -> tuple[int, int]:
        a, b = (terms[at].labels for at in pair)
        kept = {label for label in a + b if counts[label] > (label in a) + (label in b)}
        growth = _volume(kept, sizes) - _volume(a, sizes) - _volume(b, sizes)
        return growth, _volume({*a, *b}, sizes)

    pair = min(itertools.combinations(range(len(terms)), 2), key=growth_and_cost)
    rest = [term for at, term in enumerate(terms) if at not in pair]
    return [*rest, _contract(terms[pair[0]], terms[pair[1]], _needed(output, rest), sizes)]


def _cheapest(terms: list[_Term], output: Labels, sizes: Sizes) -> _Term:
    """All the terms, contracted in the order that takes the fewest multiplications."""

    @functools.cache
    def best(chosen: tuple[int, ...]) -> tuple[int, _Term]:
        if len(chosen) == 1:
            return 0, terms[chosen[0]]
        options = []
        for count in range(1, len(chosen)):
            for part in itertools.combinations(chosen[1:], count):
                cost_a, a = best(tuple(at for at in chosen if at not in part))
                cost_b, b = best(part)
                options.append((cost_a + cost_b + _volume({*a.labels, *b.labels}, sizes), a, b))
        cost, a, b = min(options, key=lambda option: option[0])
        others = (term for at, term in enumerate(terms) if at not in chosen)
        return cost, _contract(a, b, _needed(output, others), sizes)

    return best(tuple(range(len(terms))))[1]


@functools.lru_cache(PLAN_LIMIT)
def _plan(equation: str, *shapes: Shape) -> Step:
    inputs, written = _parse(equation, shapes)
    sizes, output = _sizes(inputs, shapes), tuple(dict.fromkeys(written))
    # An axis of size 1 that broadcasts is as good as absent.
    full = [
        dict.fromkeys(x for x, size in zip(labels, shape, strict=True) if size == sizes[x])
        for labels, shape in zip(inputs, shapes, strict=True)
    ]
    counts = collections.Counter(itertools.chain(output, *full))
    terms = [
        _operand(at, inputs[at], tuple(x for x in labels if counts[x] > 1), shapes[at])
        for at, labels in enumerate(full)
    ]
    while len(terms) > _SEARCHED:
        terms = _pair_greedily(terms, output, sizes)
    compute = _arranged(_cheapest(terms, output, sizes), [*zip(output)], sizes)

    def on_diagonal(operands: Sequence[Tensor]) -> Tensor:
        x = compute(operands)
        window = _diagonal(x._layout, written, tuple(sizes[label] for label in written))
        result: Tensor = run(Put(window, keeps=False, writes=True), (x,))
        return result

    return compute if output == written else on_diagonal


@op("tensor", autocast=HALF.only_if(_contracts), replays=True)
def einsum(equation: str, *operands: Tensor) -> Tensor:
    """Multiply tensors whose axes ``equation`` labels, and sum over labels absent from the output.

    ``"bij,bjk->bik"`` is a batched matmul and ``"ii"`` a trace. ``...`` stands for any further
    axes, and axes of size 1 broadcast. Without ``->``, the output has the labels that appear once,
    in alphabetical order. Operands are contracted in pairs, in an order chosen for their shapes.
    """
    if not isinstance(equation, str):
        raise TypeError(f"equation must be a string, got {type(equation).__name__}")
    result = _plan(equation, *[x._layout.shape for x in operands])(promoted(*operands))
    return result.clone() if base_of(result) is base_of(operands[0]) else result.contiguous()
