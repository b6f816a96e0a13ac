"""Running a kernel, or a few lines of PTX, on NumPy arrays through the real host layer."""

from __future__ import annotations

from typing import Any

import numpy as np

from kernels_cuda.driver.binary import Binary
from kernels_cuda.driver.launch import Extent, Function, load
from kernels_cuda.driver.memory import Pool
from kernels_cuda.driver.recipe import Recipe

_MODULE = """
.version 8.0
.target sm_90
.address_size 64
{declarations}
.visible .entry snippet(.param .u64 data)
{{
    .reg .pred %p<4>;
    .reg .b16 %rs<8>;
    .reg .b32 %r<8>, %thread, %block;
    .reg .b64 %rd<8>, %data, %mine;
    ld.param.u64 %data, [data];
    mov.u32 %thread, %tid.x;
    mov.u32 %block, %ctaid.x;
    mad.wide.u32 %mine, %thread, 4, %data;
    {body}
    ret;
}}
"""


def run(pool: Pool, kernel: Recipe | Binary, grid: Extent, block: Extent, *arguments: Any) -> None:
    """Launch a kernel. An array is passed by its address, and is updated in place."""
    context = pool.context
    function = load(context, kernel) if isinstance(kernel, Recipe) else Function(context, kernel)
    storages = {i: pool.upload(x) for i, x in enumerate(arguments) if isinstance(x, np.ndarray)}
    values = [storages[i].buffer if i in storages else x for i, x in enumerate(arguments)]
    function.launcher(grid, block)(*values)
    for i, storage in storages.items():
        pool.download(storage, 0, arguments[i])


def snippet(body: str, declarations: str = "") -> Binary:
    """A kernel of one address, ``%data``, in which ``%mine`` points to the thread's own word.

    It goes through ptxas, so a test cannot rely on PTX that a GPU would refuse.
    """
    from kernels_cuda.driver.toolchain import assemble  # needs the extra, unlike collecting tests

    ptx = _MODULE.format(body=body, declarations=declarations)
    cubin, log = assemble(ptx, (9, 0))
    return Binary("snippet", "q", ptx, log, cubin)
