"""Loading kernels and launching them, with their arguments packed by one ``struct`` call."""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any

from kernels_cuda.driver.binary import Binary
from kernels_cuda.driver.context import Context
from kernels_cuda.driver.recipe import Recipe

Extent = int | tuple[int, ...]

_PARAMETER_BYTES = 8
_LARGEST_GRID = ((1 << 31) - 1, 65535, 65535)
_LARGEST_BLOCK = (1024, 1024, 64)


class Function:
    """A kernel loaded on one device, where it stays until the process ends."""

    def __init__(self, context: Context, binary: Binary) -> None:
        self.context = context
        self.name = binary.entry
        self._parameters = binary.parameters
        action = f"loading {self.name}"
        module = context.check(context.call(context.api.cuModuleLoadData, binary.image), action)
        result = context.call(context.api.cuModuleGetFunction, module, self.name.encode())
        self._handle = context.check(result, action)

    def launcher(
        self, grid: Extent, block: Extent, constants: Sequence[int] = ()
    ) -> Callable[..., None]:
        """A function that queues this kernel. Its arguments are the kernel's, tuples flattened.

        The kernel's last arguments may be given here as ``constants``, and are packed only once.
        """
        context = self.context
        # All of cuLaunchKernel's arguments but the last two. The 0 is for dynamic shared memory.
        launch_kernel = functools.partial(
            context.call,
            context.api.cuLaunchKernel,
            self._handle,
            *_three_axes("grid", grid, _LARGEST_GRID),
            *_three_axes("block", block, _LARGEST_BLOCK),
            0,
            context.stream,
        )
        # A launch takes an argument block from here and puts it back, so threads never share one.
        idle = [self._new_argument_block(constants)]
        pack_into = struct.Struct(
            self._parameters[: len(self._parameters) - len(constants)]
        ).pack_into

        def launch(*arguments: float) -> None:
            try:
                taken = idle.pop()
            except IndexError:
                taken = self._new_argument_block(constants)
            memory, pointers = taken
            pack_into(memory, 0, *arguments)
            result = launch_kernel(pointers, 0)
            idle.append(taken)  # the driver has copied the arguments
            if result[0]:
                context.check(result, f"launching {self.name}")

        return launch

    def _new_argument_block(self, constants: Sequence[int]) -> tuple[Any, int]:
        """Room for the values followed by a pointer to each, and the address of those pointers."""
        count = len(self._parameters)
        memory = (ctypes.c_uint64 * (2 * count))()
        start = ctypes.addressof(memory)
        end = start + count * _PARAMETER_BYTES
        memory[count - len(constants) : count] = list(constants)
        memory[count:] = list(range(start, end, _PARAMETER_BYTES))
        return memory, end


_functions: dict[tuple[Context, str], Function] = {}


def load(context: Context, recipe: Recipe) -> Function:
    """A recipe's kernel on a device: compiled once for each machine, loaded once in a process."""
    key = (context, repr(recipe))  # 1, 1.0 and True are equal, but may give different kernels
    if key not in _functions:
        _functions[key] = Function(context, recipe.binary(context.capability))
    return _functions[key]


def _three_axes(name: str, extent: Extent, limits: tuple[int, ...]) -> tuple[int, ...]:
    given = extent if isinstance(extent, tuple) else (extent,)
    sizes = given + (1,) * (3 - len(given))
    if len(sizes) > 3 or not all(1 <= n <= most for n, most in zip(sizes, limits, strict=True)):
        raise ValueError(f"a {name} has sizes from 1 to {limits}, but this one is {extent}")
    return sizes
