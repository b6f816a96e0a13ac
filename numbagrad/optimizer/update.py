"""The update of one parameter: its state, and the kernel call that applies a rule to both."""

from __future__ import annotations

import array
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from numbagrad.autograd.selected_rows import SelectedRows
from numbagrad.backend import dtypes, maths
from numbagrad.backend.device import Call, Kernel
from numbagrad.backend.dtypes import DType, Kind
from numbagrad.backend.expr import Expr, cast, imag, make_complex, real, where
from numbagrad.backend.formula import Formula
from numbagrad.backend.layout import Layout
from numbagrad.core.maps import PLAN_LIMIT, copy_of, filled, map_call, map_into, memory_of
from numbagrad.core.place import place_of
from numbagrad.core.tensor import Tensor
from numbagrad.primitives.rows import put_rows_into, sort_keys, take_rows

# (grad, param, *slots, *scalars) -> (param, *slots), on one real element
Rule = Callable[..., Sequence[Expr]]
Slope = Callable[[Expr], Expr]  # of a regularizer
Counters = tuple[float, ...]


class Step(NamedTuple):
    """All that the scalars of an update depend on, beside the settings of its group."""

    rate: float
    counters: Counters
    decay: float  # for a rule that decays by itself
    dtype: DType  # in which the rule computes

    def rounded(self, value: float) -> float:
        """``value`` as a checkpoint holds it. Counters are kept so, and thus resume exactly."""
        single = dtypes.real_part(self.dtype) is dtypes.float32
        return array.array("f", [value])[0] if single else value


class Update(NamedTuple):
    """A rule, its scalars, and the counters for the next step."""

    rule: Rule
    scalars: Sequence[float]
    counters: Counters = ()


def blend(mean: Expr, value: Expr, gain: Expr) -> Expr:
    """A running mean that has moved the fraction ``gain`` of the way to ``value``."""
    return flushed(mean + gain * (value - mean))


def flushed(x: Expr) -> Expr:
    """A moment that gets no gradient decays into the subnormals, which some CPUs crawl through."""
    return where(maths.absolute(x) < 1e-36, 0, x)


@functools.cache
def update_formula(
    rule: Rule, slope: Slope, master: bool, scalars: int, written: int, *tensors: DType
) -> Formula:
    """Its tensors are the parameter, its master copy if any, the slots, the gradient, and others.

    Those before the gradient are ``written``. Its first two scalars scale the gradient and the
    regularizer, and the rest are the rule's.
    """
    wide = dtypes.computed_in(tensors[0])

    def real_update(values: list[Expr], scale: Expr, penalty: Expr, *rest: Expr) -> Sequence[Expr]:
        param, *others = values[master:written] + values[written + 1 :]
        return rule(scale * values[written] + penalty * slope(param), param, *others, *rest)

    def update(*operands: Expr) -> list[Expr]:
        values = [cast(x, wide) for x in operands[: len(tensors)]]
        settings = [cast(x, dtypes.real_part(wide)) for x in operands[len(tensors) :]]
        if wide.kind is Kind.COMPLEX:  # the two parts are independent real parameters
            parts = [real_update([*map(part, values)], *settings) for part in (real, imag)]
            new: Sequence[Expr] = list(map(make_complex, *parts))
        else:
            new = real_update(values, *settings)
        return list(map(cast, [new[0], *new[not master :]], tensors))

    return Formula.trace(update, tensors, [dtypes.float64] * scalars)


@functools.cache
def _reconciliation(dtype: DType) -> Formula:
    def reconciled(master: Expr, param: Expr) -> Expr:
        value = cast(param, master.dtype)
        return where(cast(cast(master, dtype), master.dtype) == value, master, value)

    return Formula.trace(reconciled, [dtypes.float32, dtype])


class State:
    """What an optimizer remembers about one parameter. It is empty until the first step."""

    __slots__ = ("counters", "dtype", "head", "head_key", "layout", "master", "slots", "version")

    def __init__(
        self,
        slots: Sequence[Tensor] | None = None,
        counters: Counters = (),
        master: Tensor | None = None,
    ) -> None:
        self.slots, self.counters, self.master = slots, counters, master
        self.layout: Layout | None = None  # of the parameter, when the state last followed it
        self.dtype = dtypes.float32  # in which the parameter is computed
        self.version = -1  # of the parameter, when it last agreed with its master copy
        self.head: Call = ()
        self.head_key: object = None

    def follow(
        self, param: Tensor, slots: Mapping[str, tuple[Layout, float]], master: bool
    ) -> None:
        """Make the tensors, or move them to the parameter's new place and dtype."""
        place = place_of(param._layout.device)
        if self.slots is None:
            self.slots = [filled(*slot) for slot in slots.values()]
        else:
            pairs = list(zip(self.slots, slots.values(), strict=True))
            if any(x._layout.shape != layout.shape for x, (layout, _) in pairs):
                raise ValueError(f"step: the shape of {param.name} has changed since the last step")
            self.slots = [x.to(place, layout.dtype) for x, (layout, _) in pairs]
        if not master:
            self.master = None
        elif self.master is None:
            self.master = copy_of(param, param._layout.dense(dtype=dtypes.float32))
        else:
            self.master = self.master.to(place)
        self.version, self.head_key = -1, None
        self.layout, self.dtype = param._layout, dtypes.computed_in(param.dtype)

    def reconcile(self, param: Tensor) -> None:
        """Let values that the user has set replace those of the master copy."""
        if self.master is not None and self.version != param._storage.version:
            map_into(_reconciliation(param.dtype), (self.master, self.master, param))

    def written(self, param: Tensor, slots: Sequence[Tensor] | None = None) -> list[Tensor]:
        """The tensors that an update changes."""
        master = [] if self.master is None else [self.master]
        return [param, *master, *(slots or self.slots or ())]

    def formula(
        self, rule: Rule, slope: Slope, scalars: int, written: list[Tensor], read: Sequence[Tensor]
    ) -> Formula:
        types = [x._layout.dtype for x in (*written, *read)]
        return update_formula(rule, slope, self.master is not None, scalars, len(written), *types)

    def dense_call(
        self, rule: Rule, slope: Slope, scalars: Sequence[float], param: Tensor, grad: Tensor
    ) -> Call:
        """The usual update. Its start is kept as ``head``, which holds while ``head_key`` does."""
        written = self.written(param)
        formula = self.formula(rule, slope, len(scalars), written, [grad])
        *head, storage, offset = map_call(formula, [*written, *written, grad])
        self.head = tuple(head)
        self.head_key = rule, slope, grad._layout, param._storage, param._offset
        return *head, storage, offset, *scalars


@functools.lru_cache(PLAN_LIMIT)
def _row_mapper(formula: Formula, rows: Layout, *operands: Layout) -> Kernel | None:
    if not all(x.contiguous and x.size for x in (rows, *operands)):
        return None
    *tables, values = [x.dense((x.shape[0], x.size // x.shape[0])) for x in operands]
    return values.device.plan_row_map(formula, tables, values, rows)


def row_call(
    formula: Formula, written: Sequence[Tensor], grad: SelectedRows, scalars: Sequence[float]
) -> Call:
    """Applies ``formula`` to the rows that a sparse gradient holds, and leaves the others alone."""
    if grad.value.dtype in dtypes.HALVES:
        grad = grad.merged()  # which adds in float32
    operands = [*written, grad.value]
    if fused := _row_mapper(formula, grad._rows._layout, *[x._layout for x in operands]):
        return fused, *memory_of([*operands, *sort_keys(grad._rows, grad.height() + 1)]), *scalars
    grad = grad.merged()
    parts = [take_rows(x.detach(), grad._rows) for x in written]
    map_into(formula, [*parts, *parts, grad.value], *scalars)
    return _put_back, written, grad._rows, parts


def _put_back(written: Sequence[Tensor], rows: Tensor, parts: Sequence[Tensor]) -> None:
    for x, part in zip(written, parts, strict=True):
        put_rows_into(x, rows, part)
