"""The kernels of a training step compile for 64-bit Arm. Nothing here runs them there."""

import os
import subprocess
import sys

import pytest
from llvmlite import binding

PROGRAM = r"""
import re
from llvmlite import binding

binding.initialize_all_targets()
binding.initialize_all_asmprinters()
machine = binding.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine(opt=1)
emit_object = binding.TargetMachine.emit_object

def also_for_arm(host, kernel):
    # The instructions that the kernels choose by architecture, when no extension is on.
    text = re.sub(r"llvm.x86.sse2?.(pause|stmxcsr|ldmxcsr)", r"\1", str(kernel))
    assert "llvm.x86" not in text and " asm " not in text
    module = binding.parse_assembly(re.sub(r'"target-(cpu|features)"="[^"]*"', "", text))
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    print(int.from_bytes(emit_object(machine, module)[18:20], "little"))  # ELF's e_machine
    return emit_object(host, kernel)

binding.TargetMachine.emit_object = also_for_arm

import numbagrad as ng

layer = ng.nn.Linear(8, 8)
ng.nn.functional.cross_entropy(layer(ng.ones([8, 8])), ng.zeros([8], "int64")).backward()
ng.optimizer.Adam(parameters=layer.parameters()).step()
"""
AARCH64 = "183"


def test_a_training_step_compiles_for_aarch64(tmp_path, request):
    if not request.config.getoption("--full"):
        pytest.skip("it compiles every kernel twice, so it needs --full")
    binding.initialize_all_targets()
    try:
        binding.Target.from_triple("aarch64-unknown-linux-gnu")
    except RuntimeError:
        pytest.skip("this llvmlite has no Arm back end")
    env = {**os.environ, "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == [AARCH64] * len(list(tmp_path.rglob("*.bin"))) != []
