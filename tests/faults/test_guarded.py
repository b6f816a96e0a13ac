"""No call, good or bad, makes a CPU kernel stray; and a bad one gets a clear error."""

import subprocess
import sys

import pytest

from tests.emulator import ROOT
from tests.faults.layer_rows import LAYER_ROWS
from tests.ops.table import CASES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs mprotect, fork and /proc")


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True)


def test_bad_calls_of_every_op(request):
    depth = [] if request.config.getoption("full") else ["--sample", "8"]
    done = run("-m", "tests.faults.attack", *depth)
    assert done.stdout.splitlines() == [f"attacked {len(CASES + LAYER_ROWS)} rows"], done.stderr


THOROUGH = [("200",), ("30", "float64"), ("30", "float16"), ("60", "bfloat16")]


def test_odd_shapes_in_the_hand_written_kernels(request):
    full = request.config.getoption("full")
    for arguments in THOROUGH if full else [("3",)]:
        done = run("-m", "tests.faults.odd_shapes", *arguments)
        assert done.returncode == 0, (done.stdout.splitlines()[-1:], done.stderr)


@pytest.mark.parametrize("at_end", [True, False])
def test_the_guards_catch_a_read_one_element_outside(at_end):
    code = f"""if True:
        import numbagrad as ng
        from numbagrad.backend.layout import Layout
        from numbagrad.core.tensor import tensor_over
        from tests.faults.guards import GuardedAllocator

        GuardedAllocator().install().at_end = {at_end}
        x = ng.ones([5])
        print(x.sum().item(), flush=True)
        Layout.span = lambda layout: (4, 4)  # the launcher's check is blind
        tensor_over(x._storage, 0 if {at_end} else -4, x._layout.dense((6,))).sum()
    """
    done = run("-c", code)
    assert (done.stdout, done.returncode) == ("5.0\n", -11)
