"""Formulas and memory accesses as instructions for one GPU thread."""

from __future__ import annotations

import functools
from typing import Any

from llvmlite import ir

from kernels_cuda.codegen.geometry import WIDE_BYTES
from kernels_cuda.codegen.native import WORD, assembly
from numbagrad.backend import dtypes
from numbagrad.backend.dtypes import DType
from numbagrad.backend.llvm import Emitter, Parts, Value, call, either, part_count, scalar_type

_GLOBAL_ADDRESS_SPACE = 1


class ScalarEmitter(Emitter):
    """Translates programs for NVVM, which lacks some of LLVM's intrinsics and its half type."""

    def type_of(self, dtype: DType) -> Any:
        return scalar_type(dtype)

    def intrinsic(self, name: str, dtype: DType, args: Parts) -> Value:
        routine = f"__nv_{name}{'f' * (dtype is dtypes.float32)}"
        return call(self.builder, routine, args[0].type, *args)

    def library(self, name: str, dtype: DType, needed: Value, default: Value, args: Parts) -> Value:
        return either(
            self.builder, needed, lambda: [self.intrinsic(name, dtype, args)], lambda: [default]
        )[0]

    def convert_half(self, value: Value, widen: bool) -> Value:
        if widen:
            text, constraints, result = "cvt.f32.f16 $0, $1;", "=f,h", dtypes.float32
        else:
            text, constraints, result = "cvt.rn.f16.f32 $0, $1;", "=h,f", dtypes.float16
        return assembly(self.builder, text, constraints, scalar_type(result), value, pure=True)


class Chunk:
    """``lanes`` elements of an operand, which move between memory and registers as words.

    Each access asks at run time whether the elements are adjacent and aligned, so one kernel
    serves every layout, and an awkward operand does not slow the others. Words are taken apart
    only when they are used, which lets the loads of all operands be in flight together.
    """

    def __init__(self, dtype: DType, lanes: int) -> None:
        self.dtype, self.lanes, self._parts = dtype, lanes, part_count(dtype)
        nbytes = lanes * dtype.itemsize
        self._access_bytes = min(nbytes, WIDE_BYTES)
        self._part = ir.IntType(8 * dtype.itemsize // self._parts)
        self.word = ir.IntType(max(self._part.width, min(32, 8 * nbytes)))
        self.word_count = 8 * nbytes // self.word.width
        self._words_per_access = 8 * self._access_bytes // self.word.width
        self._shifts = range(0, self.word.width, self._part.width)

    def load(self, builder: Any, address: Value, step: Value, count: Value) -> list[Value]:
        """Elements ``step`` bytes apart. Lanes from ``count`` (at least 1) on repeat the first."""

        def element(at: Value) -> list[Value]:
            return [builder.load(pointer) for pointer in self._pointers(builder, at)]

        def gather() -> list[Value]:
            parts = element(address)
            for present, at in self._later_lanes(builder, address, step, count):
                parts += element(builder.select(present, at, address))
            return self._joined(builder, parts)

        def repeat() -> list[Value]:
            return self._joined(builder, element(address) * self.lanes)

        def narrow() -> list[Value]:
            return either(builder, builder.icmp_signed("==", step, WORD(0)), repeat, gather)

        if self.lanes * self._parts == 1:
            return element(address)
        is_wide = self._is_wide(builder, address, step, count)
        return either(builder, is_wide, lambda: self._load_wide(builder, address), narrow)

    def store(self, builder: Any, address: Value, step: Value, count: Value, values: Parts) -> None:
        """Write the first ``count`` (at least 1) of the lanes, ``step`` bytes apart."""
        convert = builder.zext if self.dtype is dtypes.bool_ else builder.bitcast
        parts = [convert(value, self._part) for value in values]

        def element(at: Value, lane: int) -> None:
            for part, pointer in enumerate(self._pointers(builder, at)):
                builder.store(parts[lane * self._parts + part], pointer)

        if len(parts) == 1:
            element(address, 0)
            return
        with builder.if_else(self._is_wide(builder, address, step, count)) as (wide, narrow):
            with wide:
                self._store_wide(builder, address, self._joined(builder, parts))
            with narrow:
                element(address, 0)
                later = self._later_lanes(builder, address, step, count)
                for lane, (present, at) in enumerate(later, start=1):
                    with builder.if_then(present):
                        element(at, lane)

    def values(self, builder: Any, words: Parts) -> list[Value]:
        """The parts of each lane in turn, from what ``load`` gave."""
        shifted = [builder.lshr(word, self.word(shift)) for word in words for shift in self._shifts]
        parts = [builder.trunc(bits, self._part) for bits in shifted]
        if self.dtype is dtypes.bool_:
            return [builder.icmp_unsigned("!=", part, self._part(0)) for part in parts]
        return [builder.bitcast(part, scalar_type(self.dtype)) for part in parts]

    def _joined(self, builder: Any, parts: Parts) -> list[Value]:
        wide = iter([builder.zext(part, self.word) for part in parts])
        return [
            functools.reduce(
                builder.or_, [builder.shl(next(wide), self.word(shift)) for shift in self._shifts]
            )
            for _ in range(self.word_count)
        ]

    def _pointers(self, builder: Any, address: Value) -> list[Value]:
        first = builder.inttoptr(address, self._part.as_pointer(_GLOBAL_ADDRESS_SPACE))
        return [builder.gep(first, [WORD(part)]) for part in range(self._parts)]

    def _later_lanes(
        self, builder: Any, address: Value, step: Value, count: Value
    ) -> list[tuple[Value, Value]]:
        """For each lane but the first: whether it has an element, and where."""
        lanes = []
        for lane in range(1, self.lanes):
            address = builder.add(address, step)
            lanes.append((builder.icmp_signed("<", WORD(lane), count), address))
        return lanes

    def _is_wide(self, builder: Any, address: Value, step: Value, count: Value) -> Value:
        excess = builder.and_(address, WORD(self._access_bytes - 1))
        tests = [builder.icmp_signed("==", excess, WORD(0))]
        if self.lanes > 1:
            tests.append(builder.icmp_signed("==", step, WORD(self.dtype.itemsize)))
            tests.append(builder.icmp_signed(">=", count, WORD(self.lanes)))
        return functools.reduce(builder.and_, tests)

    def _load_wide(self, builder: Any, address: Value) -> list[Value]:
        count = self._words_per_access
        if count == 1:
            return [builder.load(self._word_pointer(builder, address))]
        suffix, registers, constraints = self._vector_syntax()
        text = f"ld.global{suffix} {registers}, [${count}];"
        outputs = "".join(f"={constraint}," for constraint in constraints)
        result, words = ir.LiteralStructType([self.word] * count), []
        for at in self._accesses(builder, address):
            vector = assembly(builder, text, outputs + "l", result, at)
            words += [builder.extract_value(vector, i) for i in range(count)]
        return words

    def _store_wide(self, builder: Any, address: Value, words: Parts) -> None:
        count = self._words_per_access
        if count == 1:
            builder.store(words[0], self._word_pointer(builder, address))
            return
        suffix, registers, constraints = self._vector_syntax()
        text = f"st.global{suffix} [${count}], {registers};"
        for i, at in enumerate(self._accesses(builder, address)):
            vector = words[i * count :][:count]
            assembly(builder, text, ",".join(constraints + "l"), ir.VoidType(), *vector, at)

    def _vector_syntax(self) -> tuple[str, str, str]:
        """NVVM splits LLVM's own vector accesses as it pleases, so they are written in PTX."""
        count, bits = self._words_per_access, self.word.width
        registers = ", ".join(f"${i}" for i in range(count))
        return f".v{count}.b{bits}", f"{{{registers}}}", ("l" if bits == 64 else "r") * count

    def _accesses(self, builder: Any, address: Value) -> list[Value]:
        offsets = range(0, self.lanes * self.dtype.itemsize, self._access_bytes)
        return [builder.add(address, WORD(offset)) for offset in offsets]

    def _word_pointer(self, builder: Any, address: Value) -> Value:
        return builder.inttoptr(address, self.word.as_pointer(_GLOBAL_ADDRESS_SPACE))
