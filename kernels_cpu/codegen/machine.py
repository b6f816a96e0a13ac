"""From LLVM modules to one object file, with one round of optimisation."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from llvmlite import binding, ir
from numba.core import codegen, config

from kernels_cpu.runtime.processor import cpu_name
from numbagrad.backend.llvm import Value

WORD = ir.IntType(64)


class Builder(ir.IRBuilder):
    """Gives the field of a tuple that it made as it was, so that a constant is seen to be one."""

    def extract_value(self, whole: Value, position: Any, name: str = "") -> Value:
        part = whole
        while isinstance(part, ir.InsertValue) and len(part.indices) == 1:
            if part.indices[0] == position:
                return part.value
            part = part.aggregate
        return super().extract_value(whole, position, name)


@functools.cache
def target_machine() -> binding.TargetMachine:
    """The one that Numba would use, under the same settings."""
    codegen.initialize_llvm()
    target = binding.Target.from_triple(binding.get_process_triple())
    features = config.CPU_FEATURES
    return target.create_target_machine(
        cpu=cpu_name(),
        features=codegen.get_host_cpu_features() if features is None else features,
        opt=3,
        reloc={"x86": "static", "ppc": "pic"}.get(target.name[:3], "default"),
        jit=True,
    )


def new_module() -> ir.Module:
    module, machine = ir.Module("kernel"), target_machine()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return module


def begin_function(name: str, result: Any, args: Sequence[Any]) -> Builder:
    """In a module of its own."""
    function = ir.Function(new_module(), ir.FunctionType(result, args), name)
    return Builder(function.append_basic_block())


def assemble(entry: str, texts: Iterable[str], tuned: bool = True) -> bytes:
    """The name of the entry point, a zero byte, and the object file of these modules.

    Unless it is ``tuned``, a few quick passes do: no loop is unrolled, and no ``helper`` inlined.
    """
    module, *others = map(binding.parse_assembly, texts)
    for other in others:
        module.link_in(other)
    module.verify()
    for function in module.functions:
        # These may be dropped once inlined. Internal ones would be inlined whatever their size.
        is_public = function.linkage == binding.Linkage.external and not function.is_declaration
        if is_public and function.name != entry:
            function.linkage = "linkonce_odr"
    _optimise(module, tuned)
    return b"\0".join([entry.encode(), target_machine().emit_object(module)])


def _optimise(module: binding.ModuleRef, tuned: bool) -> None:
    options = binding.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False
    builder = binding.create_pass_builder(target_machine(), options)
    if tuned:
        passes = builder.getModulePassManager()
    else:
        passes = binding.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_jump_threading_pass()
        passes.add_loop_rotate_pass()
        passes.add_simplify_cfg_pass()
    passes.run(module, builder)
