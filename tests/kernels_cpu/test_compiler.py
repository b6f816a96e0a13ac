"""Our target of Numba gives what Python gives, and leaves a program's own Numba code alone."""

import ctypes
import itertools
import math

import numba
import numpy as np
import pytest
from llvmlite import binding
from numba import types

from kernels_cpu.codegen import native
from kernels_cpu.codegen.settings import our_settings

NUMBERS = [-(1 << 40) - 1, -13, -12, -1, 0, 1, 5, 12, (1 << 40) + 3]
PAIRS = list(itertools.product(NUMBERS, repeat=2))
SMALL_PAIRS = list(itertools.product([-7, -2, 0, 1, 6], repeat=2))
LIMITS = (3, -5)


def divisions(a, b):
    return a // 8 + 3 * (a % 8) + 5 * (a // 6) + 7 * (a % 6) + a // -4 + a // 1 + a // (b | 1)


def bits_and_tests(a, b):
    mixed = (a >> 2) ^ (b << 3) | a & ~b
    return mixed + (a < b) + 2 * (a >= b) + 4 * (not a) + (8 if a and b != 5 else -b)


def ranges(a, b):
    total = 0
    for i in range(a):
        total += i
    for i in range(b, a, -2):
        total = 3 * total + i
    for i in range(a, 2 * b, a | 1):
        if i == 1:
            continue
        total = 2 * total - i
        if total > 90:
            break
    else:
        total += 1000
    return total


def swaps(a, b):
    c = before = 2
    for _ in range(b):
        before = a
        a, b, c = b, c, a
    return a + 10 * b + 100 * c + 1000 * before


def tuples_and_floats(a, b):
    pair, x = (a, (b, 0.5)), a
    if a > b:
        pair = (b, (a, 1.5))
    x = x * pair[1][1]  # a variable may change its type
    return math.floor(x) + max(a, b, 1) + min(a, b) * abs(b) + LIMITS[a & 1] + len(pair)


def left_to_numba(a, b):
    total = a**2 + 2 ** (b & 7) + 100 * (a in (1, 6)) + divmod(a, b | 1)[1] + int(1.5**b)
    for at, x in enumerate((a, b)):
        total += at * x
    return total


def compiled(function, tuned):
    with our_settings():
        signature = types.int64(types.int64, types.int64)
        name, code = native.object_code(signature, function, True, tuned).split(b"\0", 1)
    linker = binding.create_lljit_compiler()
    parts = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
    library = parts.export_symbol(name.decode()).link(linker, "test")
    result = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 3)(library[name.decode()])
    result.owners = library, linker
    return result


@pytest.mark.parametrize("tuned", [True, False])
@pytest.mark.parametrize(
    ("function", "pairs"),
    [
        (divisions, PAIRS),
        (bits_and_tests, PAIRS),
        (ranges, SMALL_PAIRS),
        (swaps, SMALL_PAIRS),
        (left_to_numba, SMALL_PAIRS),
        (tuples_and_floats, SMALL_PAIRS),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_function_gives_what_python_gives(function, pairs, tuned):
    run = compiled(function, tuned)
    assert list(itertools.starmap(run, pairs)) == list(itertools.starmap(function, pairs))


def test_a_helper_of_an_inlined_function_is_not_inlined_for_that():
    with our_settings():
        halves = native.helper(lambda a: (a // 2, a > 0))
        caller = native.inlined(lambda a: halves(a)[0] + halves(a)[1])
    run = compiled(lambda a, b: caller(a) * caller(b) + caller(4), tuned=False)
    assert run(7, -3) == 4 * -2 + 3
    assert [each.fndesc.inline for each in halves.overloads.values()] == [False]
    assert len(caller.overloads) == 1  # none for the constant


def test_a_programs_own_numba_code_may_alternate_with_ours_and_call_our_intrinsics():
    """Both compile Numba's ``max``, whose tables they share."""
    assert compiled(lambda a, b: max(a, b), tuned=False)(2, 3) == 3
    theirs = numba.njit(lambda x: max(native.least(x.sum(), 100, 9), x[0]))
    assert theirs(np.arange(6)) == 9
    with our_settings():
        larger = native.helper(lambda a, b: max(native.least(a, 100, 9), b))
    assert compiled(lambda a, b: larger(a, b), tuned=False)(15, 3) == 9
