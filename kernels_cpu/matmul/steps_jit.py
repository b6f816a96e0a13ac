"""The task function of a recurrence: some rows of the batch, through every step."""

from __future__ import annotations

from kernels_cpu.codegen.native import (
    TASK,
    Native,
    call_kernel,
    keep_small,
    object_code,
    reader,
    skip,
    stack_words,
)
from kernels_cpu.matmul.steps_abi import Stage, StepsJob
from kernels_cpu.runtime.abi import MAX_OPERANDS

_read_job, _read_stage, _addresses = reader(StepsJob), reader(Stage), stack_words(MAX_OPERANDS)
_JOB_WORDS, _STAGE_WORDS = len(StepsJob._fields), len(Stage._fields)


def build() -> bytes:
    def recur(words: Native, operands: Native, task: int, scratch: int) -> None:
        keep_small()
        job, strides, moved = _read_job(words), skip(words, _JOB_WORDS), _addresses()
        stages = skip(strides, 2 * job.operands + 2 * _STAGE_WORDS * (task == job.tasks - 1))
        direction = 1 if job.first_step <= job.last_step else -1
        for step in range(job.first_step, job.last_step + direction, direction):
            for i in range(job.operands):
                moved[i] = operands[i] + step * strides[i] + task * strides[job.operands + i]
            for at in range(2):
                stage = _read_stage(skip(stages, at * _STAGE_WORDS))
                own, given = skip(words, stage.job), skip(moved, stage.first_operand)
                for part in range(stage.tasks):
                    call_kernel(stage.function, own, given, part, scratch)

    return object_code(TASK, recur)
