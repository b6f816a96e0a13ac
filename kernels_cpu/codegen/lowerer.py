"""From Numba's typed code to LLVM, in few instructions.

Numba keeps each variable on the stack and searches its tables for each operator, and LLVM must
then undo most of that. Here variables are registers and the common cases are written directly.
All others are left to Numba.
"""

from __future__ import annotations

import collections
import operator
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import analysis, cgutils, ir, lowering

from kernels_cpu.codegen.intrinsics import Intrinsic
from kernels_cpu.codegen.machine import WORD, Builder
from numbagrad.backend.llvm import Value

_ARITHMETIC = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_BITWISE = {
    operator.and_: "and_",
    operator.or_: "or_",
    operator.xor: "xor",
    operator.lshift: "shl",
    operator.rshift: "ashr",
}
_COMPARISONS = {
    operator.lt: "<",
    operator.le: "<=",
    operator.eq: "==",
    operator.ne: "!=",
    operator.ge: ">=",
    operator.gt: ">",
}
_WORDS = types.CPointer(types.int64)


def _is_word(kind: Any) -> bool:
    return (kind.literal_type if isinstance(kind, types.IntegerLiteral) else kind) is types.int64


def _is_phi(step: Any) -> bool:
    return isinstance(step, ir.Assign) and getattr(step.value, "op", None) == "phi"


class Lowerer(lowering.Lower):
    """For code in static single assignment form, which frees nothing and raises nothing."""

    def init(self) -> None:
        self._values: dict[str, Value] = {}

    def emit_environment_object(self) -> None:
        """Kernels touch no Python object."""

    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.builder = Builder(self.entry_block)

    def loadvar(self, name: str) -> Value:
        return self._values[name]

    def _cast_var(self, variable: Any, kind: Any) -> Value:
        if variable is ir.UNDEFINED:
            return self.context.get_constant_null(kind)
        if isinstance(variable, ir.Var) and self._are_words(variable) and _is_word(kind):
            return self._values[variable.name]
        return super()._cast_var(variable, kind)

    def _are_words(self, *variables: Any) -> bool:
        return all(_is_word(self.typeof(variable.name)) for variable in variables)

    def lower_function_body(self) -> Any:
        builder, entry = self.builder, self.builder.block
        # In this order, a variable is assigned before it is used.
        order = analysis.compute_cfg_from_blocks(self.func_ir.blocks).topo_order()
        self.blkmap = {label: self.function.append_basic_block() for label in order}
        joins = self._begin_phis()
        for label in order:
            builder.position_at_end(self.blkmap[label])
            *steps, last = self.blocks[label].body
            for step in steps:
                self._lower_step(step)
            leaving = [(phi, self._cast_var(*source)) for phi, *source in joins[label]]
            self._lower_step(last)
            for phi, value in leaving:
                phi.add_incoming(value, builder.block)
        return entry

    def _begin_phis(self) -> dict[int, list[tuple[Value, Any, Any]]]:
        """For each block: the phis that it feeds, each with the variable and the phi's type."""
        joins = collections.defaultdict(list)
        for label, block in self.blkmap.items():
            self.builder.position_at_end(block)
            for step in filter(_is_phi, self.blocks[label].body):
                name, sources = step.target.name, step.value
                kind = self.typeof(name)
                phi = self._values[name] = self.builder.phi(self.context.get_value_type(kind))
                for source, x in zip(sources.incoming_blocks, sources.incoming_values, strict=True):
                    joins[source].append((phi, x, kind))
        return joins

    def _lower_step(self, step: Any) -> None:
        self.loc = step.loc
        try:
            if isinstance(step, ir.Assign):
                if not _is_phi(step):
                    name = step.target.name
                    self._values[name] = self.lower_assign(self.typeof(name), step)
            elif isinstance(step, ir.SetItem) and self._indexes_words(step.target, step.index):
                value = self._cast_var(step.value, types.int64)
                self.builder.store(value, self._word_at(step.target, step.index))
            else:
                self.lower_inst(step)
        except Exception as error:
            error.add_note(f"while lowering {step}, at {step.loc}")
            raise

    def lower_assign(self, kind: Any, step: Any) -> Value:
        if isinstance(step.value, ir.Var):
            return self._cast_var(step.value, kind)
        if isinstance(step.value, ir.Const | ir.Global | ir.FreeVar):
            if isinstance(kind, Intrinsic | types.Dispatcher | types.Function):
                return self.context.get_dummy_value()
            if _is_word(kind):
                return WORD(int(step.value.value))
        return super().lower_assign(kind, step)

    def lower_expr(self, kind: Any, expression: Any) -> Value:
        op, builder = expression.op, self.builder
        if op in ("getitem", "static_getitem"):
            index = expression.index if op == "getitem" else expression.index_var
            if index is not None and self._indexes_words(expression.value, index):
                return builder.load(self._word_at(expression.value, index))
        elif op in ("getattr", "getiter", "iternext"):
            source, value = self.typeof(expression.value.name), self.loadvar(expression.value.name)
            if op == "getattr" and isinstance(source, types.NamedUniTuple) and kind is source.dtype:
                return builder.extract_value(value, source.fields.index(expression.attr))
            if op == "getiter" and source is types.range_state64_type:
                start, *rest = cgutils.unpack_tuple(builder, value, 3)
                return self._record(kind, cgutils.alloca_once_value(builder, start), *rest)
            if op == "iternext" and source is types.range_iter64_type:
                return self._record(kind, *self._step(*cgutils.unpack_tuple(builder, value, 3)))
        elif op in ("pair_first", "pair_second"):
            return builder.extract_value(
                self.loadvar(expression.value.name), int(op != "pair_first")
            )
        return super().lower_expr(kind, expression)

    def _indexes_words(self, pointer: Any, index: Any) -> bool:
        return self.typeof(pointer.name) is _WORDS and self._are_words(index)

    def _word_at(self, pointer: Any, index: Any) -> Value:
        return self.builder.gep(self.loadvar(pointer.name), [self.loadvar(index.name)])

    def _record(self, kind: Any, *fields: Value) -> Value:
        return cgutils.make_anonymous_struct(
            self.builder, fields, self.context.get_value_type(kind)
        )

    def _step(self, slot: Value, stop: Value, step: Value) -> tuple[Value, Value]:
        """A range's next number, and whether it has one. Numba would divide, to count them."""
        builder, number = self.builder, self.builder.load(slot)
        builder.store(builder.add(number, step, flags=["nsw"]), slot)
        if isinstance(step, llvm.Constant) and step.constant:
            return number, builder.icmp_signed("<" if step.constant > 0 else ">", number, stop)
        rising, falling = (
            builder.and_(
                builder.icmp_signed(x, WORD(0), step), builder.icmp_signed(x, number, stop)
            )
            for x in "<>"
        )
        return number, builder.or_(rising, falling)

    def lower_binop(self, kind: Any, expression: Any, op: Any) -> Value:
        if (kind is types.int64 or op in _COMPARISONS) and self._are_words(
            expression.lhs, expression.rhs
        ):
            builder = self.builder
            left, right = self.loadvar(expression.lhs.name), self.loadvar(expression.rhs.name)
            if op in _COMPARISONS:
                return builder.icmp_signed(_COMPARISONS[op], left, right)
            if op in _ARITHMETIC:
                return getattr(builder, _ARITHMETIC[op])(left, right, flags=["nsw"])
            if op in _BITWISE:
                return getattr(builder, _BITWISE[op])(left, right)
            is_division = op in (operator.floordiv, operator.mod)
            if is_division and isinstance(right, llvm.Constant) and (right.constant or 0) > 0:
                quotient = self._floor_divide(left, right.constant)
                is_quotient = op is operator.floordiv
                return quotient if is_quotient else builder.sub(left, builder.mul(quotient, right))
        return super().lower_binop(kind, expression, op)

    def _floor_divide(self, value: Value, divisor: int) -> Value:
        builder = self.builder
        if divisor.bit_count() == 1:
            return builder.ashr(value, WORD(divisor.bit_length() - 1))
        sign = builder.ashr(value, WORD(63))  # for a negative x, x // d is ~(~x // d)
        return builder.xor(builder.udiv(builder.xor(value, sign), WORD(divisor)), sign)

    def _lower_call_normal(self, callee: Any, call: Any, signature: Any) -> Value:
        builder, context = self.builder, self.context
        if isinstance(callee, Intrinsic | types.Dispatcher):
            args = self.fold_call_args(callee, signature, call.args, call.vararg, call.kws)
            if isinstance(callee, Intrinsic):
                return callee.generate(context, builder, signature, args)
            if not isinstance(signature.return_type, types.Optional):
                return self._call(callee.dispatcher.overloads[signature.args], args)
        elif isinstance(callee, types.Function) and call.args and self._are_words(*call.args):
            args = [self.loadvar(arg.name) for arg in call.args]
            if callee.typing_key is range and signature.return_type is types.range_state64_type:
                start, stop, step, *_ = *[WORD(0)] * (len(args) == 1), *args, WORD(1)
                return self._record(signature.return_type, start, stop, step)
        return super()._lower_call_normal(callee, call, signature)

    def _call(self, compiled: Any, args: list[Value]) -> Value:
        """By Numba's convention, but with no test for an error."""
        builder, context, description = self.builder, self.context, compiled.fndesc
        self.library.add_linking_library(compiled.library)
        function = context.declare_function(self.module, description)
        slots = [cgutils.alloca_once(builder, slot.type.pointee) for slot in function.args[:2]]
        flat = context.get_arg_packer(description.argtypes).as_arguments(builder, args)
        builder.call(function, [*slots, *flat])
        return context.get_returned_value(builder, description.restype, builder.load(slots[0]))
