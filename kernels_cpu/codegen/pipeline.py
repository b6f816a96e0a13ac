"""Those of Numba's passes that a kernel needs."""

from __future__ import annotations

import contextlib
from typing import Any

from numba.core import analysis, compiler, funcdesc, interpreter, ir_utils, ssa, typeinfer, typing
from numba.core.rewrites.static_getitem import RewriteConstGetitems
from numba.core.rewrites.static_raise import RewriteConstRaises
from numba.core.targetconfig import ConfigStack

from kernels_cpu.codegen.lowerer import Lowerer

_REWRITES = (RewriteConstGetitems, RewriteConstRaises)
_FOR_WITH_AND_DICTS = (
    interpreter.peep_hole_delete_with_exit,
    interpreter.peep_hole_fuse_dict_add_updates,
)


class _Interpreter(interpreter.Interpreter):
    def post_process(self, peepholes: Any, code: Any) -> Any:
        return super().post_process([x for x in peepholes if x not in _FOR_WITH_AND_DICTS], code)


class _PlainWarnings:
    """Numba would swap the process's filters for each statement, to give a warning its line."""

    def catch_warnings(self, **place: Any) -> Any:
        return contextlib.nullcontext()


class Pipeline(compiler.CompilerBase):
    """It has no passes for arrays, containers, generators or nested functions."""

    def _compile_core(self) -> Any:
        with ConfigStack().enter(self.state.flags.copy()):
            self._translate()
            self._infer_types()
            return self._lower()

    def _translate(self) -> None:
        state = self.state
        code = state.func_ir = _Interpreter(state.func_id).interpret(state.bc)
        analysis.rewrite_semantic_constants(code, state.args)
        analysis.dead_branch_prune(code, state.args)
        for rewrite in (each(state) for each in _REWRITES):
            for label, block in code.blocks.items():
                if rewrite.match(code, block, None, None):
                    code.blocks[label] = rewrite.apply()
        ssa.reconstruct_ssa(code)
        code._definitions = ir_utils.build_definitions(code.blocks)

    def _infer_types(self) -> None:
        state, calls = self.state, self.state.typingctx.callstack
        inferer = typeinfer.TypeInferer(state.typingctx, state.func_ir, _PlainWarnings())
        with calls.register(state.targetctx.target, inferer, state.func_id, state.args):
            for at, (name, kind) in enumerate(
                zip(state.func_ir.arg_names, state.args, strict=True)
            ):
                inferer.seed_argument(name, at, kind)
            if state.return_type is not None:
                inferer.seed_return(state.return_type)
            inferer.build_constraint()
            inferer.propagate()
            state.typemap, state.return_type, state.calltypes = inferer.unify()

    def _lower(self) -> Any:
        state, context = self.state, self.state.targetctx
        description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            *(state.func_ir, state.typemap, state.return_type, state.calltypes, context.mangler),
            inline=state.flags.forceinline,
            noalias=False,
            abi_tags=(),
        )
        library = context.codegen().create_library(description.qualname)
        with context.push_code_library(library):
            Lowerer(context, library, description, state.func_ir).lower()
        context.insert_user_function(description, description, [library])
        return compiler.compile_result(
            typing_context=state.typingctx,
            target_context=context,
            entry_point=description,
            library=library,
            signature=typing.signature(state.return_type, *state.args),
            objectmode=False,
            fndesc=description,
        )
