"""A mistake raises one of Python's errors, names the op and the values, and spoils nothing."""

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.distributed.fleet.utils import recompute
from numbagrad.nn import functional as F
from numbagrad.ops.nn.flash_attention import flash_attention_v3_varlen

HUGE = 2**50  # beyond any address space, so that no system grants it on credit


def assign(x, index, value):
    x[index] = value


def holding_itself():
    nest = []
    nest += nest, nest
    return nest


def doubled(times):
    """A few small lists that stand for very many items."""
    return [doubled(times - 1)] * 2 if times else 1


# What is done to a [2, 3] tensor, the error, and a pattern for its message.
MISTAKES = [
    (lambda x: x + ng.ones([4]), ValueError, r"add: .*\[2, 3\] and \[4\]"),
    (lambda x: x < np.ones(4), ValueError, r"less_than: .*\[2, 3\] and \[4\]"),
    (lambda x: x @ x, ValueError, r"matmul: .*\[2, 3\] and \[2, 3\]"),
    (lambda x: assign(x, 0, ng.ones([2])), ValueError, r"setitem: .*\[2\].*\[3\]"),
    (lambda x: x.sum(2), ValueError, "sum: axis .*-2 to 1, got 2"),
    (lambda x: x.amax(-3), ValueError, "amax: axis .*got -3"),
    (lambda x: F.softmax(x, "last"), TypeError, "softmax: .*axis .*'last'"),
    (lambda x: x[2], IndexError, "getitem: index 2 .*size 2"),
    (lambda x: x.astype("float33"), TypeError, "astype: .*'float33'"),
    (lambda x: ng.zeros([2], 32), TypeError, "zeros: .*got 32"),
    (lambda x: ng.to_tensor(np.ones(1, "uint32")), TypeError, "to_tensor: .*uint32"),
    (lambda x: ng.set_default_dtype("float33"), TypeError, "set_default_dtype: .*'float33'"),
    (lambda x: ng.set_default_dtype("int32"), TypeError, "set_default_dtype: [^:]*int32"),
    (lambda x: x.to("tpu:0"), ValueError, "to: .*'tpu:0'"),
    (lambda x: ng.set_device("gpu:x"), ValueError, "set_device: .*'gpu:x'"),
    (lambda x: ng.ones([1], device=0), TypeError, "ones: .*got 0"),
    (
        lambda x: ng.to_tensor([[1, 2], [3]]),
        ValueError,
        r"to_tensor: .*ragged.*\[\[1, 2\], \[3\]\]",
    ),
    (lambda x: assign(x, 0, [1, [2], 3]), ValueError, "setitem: .*ragged"),
    (lambda x: ng.to_tensor([1, None]), TypeError, r"to_tensor: .*\[1, None\]"),
    (lambda x: ng.to_tensor([300], "uint8"), OverflowError, "to_tensor: 300 .*uint8"),
    (lambda x: ng.to_tensor([2**63], "int64"), OverflowError, f"to_tensor: {2**63} .*int64"),
    (lambda x: ng.full([1], -1, "uint8"), OverflowError, "full: -1 .*uint8"),
    (lambda x: x.astype("int64") + 2**70, OverflowError, "add: "),
    (lambda x: ng.add(x, "text"), TypeError, "add: .*str"),
    (lambda x: ng.exp(2.0), TypeError, "exp: expected a Tensor"),
    (lambda x: x.item(), ValueError, r"item: .*\[2, 3\]"),
    (lambda x: ng.set_rng_state([(1, -1)]), ValueError, r"set_rng_state: \(1, -1\)"),
    (lambda x: ng.zeros([HUGE]), MemoryError, rf"zeros: .*float32 .*\[{HUGE}\]"),
    (lambda x: ng.empty([HUGE, HUGE]), MemoryError, rf"empty: .*\[{HUGE}, {HUGE}\]"),
    (lambda x: ng.ones([2**70]), MemoryError, rf"ones: .*\[{2**70}\]"),
    (lambda x: ng.randn([HUGE, 3]), MemoryError, rf"randn: .*\[{HUGE}, 3\]"),
    (lambda x: ng.rand([HUGE + 1, 3]), MemoryError, rf"rand: .*\[{HUGE + 1}, 3\]"),
    (lambda x: ng.arange(HUGE), MemoryError, rf"arange: .*\[{HUGE}\]"),
    (lambda x: ng.eye(HUGE), MemoryError, rf"eye: .*{HUGE}"),
    (lambda x: x.expand([HUGE, 2, 3]), MemoryError, rf"expand: .*\[{HUGE}, 2, 3\]"),
    (lambda x: x.expand([2**70, 2, 3]), MemoryError, rf"expand: .*\[{2**70}, 2, 3\]"),
    (lambda x: x.tile([HUGE, 1]), MemoryError, rf"tile: .*{HUGE}"),
    (lambda x: ng.ones([HUGE, 0]) @ ng.ones([0, 2]), MemoryError, rf"matmul: .*\[{HUGE}, 2\]"),
    (lambda x: ng.ones([HUGE, 0]).sum(1), MemoryError, rf"sum: .*\[{HUGE}\]"),
    (lambda x: ng.to_tensor(np.broadcast_to(1.0, HUGE)), MemoryError, rf"to_tensor: .*\[{HUGE}\]"),
    (lambda x: x.reshape([1] * 32 + [6]), ValueError, "reshape: .*at most 32 axes"),
    (lambda x: ng.to_tensor(holding_itself()), ValueError, "to_tensor: .*32 deep"),
    (lambda x: x[holding_itself()], ValueError, "getitem: .*32 deep"),
    (lambda x: assign(x, 0, holding_itself()), ValueError, "setitem: .*32 deep"),
    (lambda x: ng.to_tensor([1, holding_itself()]), ValueError, "to_tensor: .*ragged"),
    (lambda x: ng.to_tensor(doubled(33)), ValueError, "to_tensor: .*32 deep"),
    (lambda x: ng.to_tensor(doubled(32)), ValueError, f"to_tensor: .*at most {2**31} items"),
    (lambda x: ng.to_tensor(range(HUGE)), ValueError, f"to_tensor: .*at most {2**31} items"),
    (lambda x: x.sum(range(HUGE)), ValueError, f"sum: axis may have at most {2**24} entries"),
    (lambda x: x.tile(ng.empty([HUGE, 0], "int64")), ValueError, f"tile: .*at most {2**24}"),
]


@pytest.mark.parametrize(
    ("mistake", "error", "message"), MISTAKES, ids=[row[2].partition(":")[0] for row in MISTAKES]
)
def test_a_mistake_is_explained_and_spoils_nothing(device, mistake, error, message):
    leaf = ng.ones([2, 3])
    leaf.stop_gradient = False
    x = leaf * 3
    square = x * x
    with pytest.raises(error, match=f"^{message}"):
        mistake(x)
    square.backward()
    assert x.tolist() == [[3] * 3] * 2
    assert leaf.grad.tolist() == [[18] * 3] * 2
    assert ng.get_device().startswith(device)


@pytest.mark.parametrize(
    "walk",
    [ng.utils.flatten, ng.amp.auto_cast()(ng.concat), lambda nest: recompute(len, nest)],
    ids=["flatten", "auto_cast", "recompute"],
)
def test_a_nest_that_holds_itself(walk):
    with pytest.raises(RecursionError):
        walk(holding_itself())


def test_a_recurrent_cell_with_a_replaced_weight():
    cell = ng.nn.LSTMCell(3, 4)
    cell.weight_ih = ng.nn.Parameter(ng.ones([17, 3]))
    with pytest.raises(ValueError, match=r"^LSTMCell: .*\(16, 3\).*\(17, 3\)"):
        cell(ng.ones([2, 3]))


def test_heads_that_do_not_match_in_attention_over_sequences():
    query, key, ends = ng.ones([2, 3, 2]), ng.ones([2, 2, 2]), ng.to_tensor([0, 2], "int32")
    with pytest.raises(ValueError, match="2 heads must divide the query's 3"):
        flash_attention_v3_varlen(query, key, key, ends, ends, 2, 2)


def test_a_broadcast_beyond_memory():
    column = ng.empty([2**25, 1], "int8")
    with pytest.raises(MemoryError, match=rf"^multiply: .*\[{2**25}, {2**25}\]"):
        column * column.T


def test_an_operator_leaves_strange_operands_to_python():
    with pytest.raises(TypeError, match="unsupported operand"):
        ng.ones([1]) + None
    assert ng.ones([1]) != "text"
