"""The order in which contributions add, and whose memory they add into."""

import itertools

import numpy as np
import pytest

import numbagrad as ng
from tests.autograd.support import Memory, Tap, check, const, leaf
from tests.ops.dtypes import COMPLEX, HALVES, INEXACT

# In float32 1e8 + 1 is 1e8, so a sum of these shows whether 1 came last.
ORDERS = [([1.0, 1e8, -1e8], 1), ([1e8, -1e8, 1.0], 0)]
SIZE = 256


@pytest.mark.parametrize("through_an_op", [False, True])
@pytest.mark.parametrize(("factors", "expected"), ORDERS)
def test_the_latest_op_adds_first(device, factors, expected, through_an_op):
    for i, j, k in itertools.permutations(range(3)):
        x = leaf([1])
        used = x * 1.0 if through_an_op else x
        terms = [used * factor for factor in factors]
        (terms[i] + terms[j] + terms[k]).backward()
        check(x.grad, [expected])


@pytest.mark.parametrize("value", [False, True])
def test_the_order_does_not_depend_on_the_sorting_flag(value):
    before, x = ng.get_flags(["FLAGS_sort_sum_gradient"]), leaf([1])
    ng.set_flags({"FLAGS_sort_sum_gradient": value})
    try:
        first, second, third = x * 1.0, x * 1e8, x * -1e8
        (second + (third + first)).backward()
    finally:
        ng.set_flags(before)
    check(x.grad, [1])


@pytest.mark.parametrize(("upstream", "expected"), ORDERS)
def test_ties_add_by_input_position(upstream, expected):
    x = leaf([1])
    ng.concat([x, x, x]).backward(const(upstream[::-1]))
    check(x.grad, [expected])


def test_a_pass_is_summed_before_it_joins_the_old_gradient(device):
    x = leaf([1])
    (x * 1.0).backward()
    (x * 1e8 + x * -1e8).backward()
    check(x.grad, [1])


@pytest.mark.parametrize("dtype", INEXACT)
def test_each_dtype_adds_within_and_across_passes(device, dtype):
    x, upstream = leaf([1, 2], dtype), np.array([1 + 2j, 3j] if dtype in COMPLEX else [1, 3])
    for _ in range(2):
        (x + x + x).backward(const(upstream, dtype))
    assert x.grad.dtype is x.dtype
    check(x.grad, 6 * upstream)


def test_complex_rules_conjugate_and_a_real_input_keeps_the_real_part():
    z, x = leaf([3 + 4j], "complex64"), leaf([2])
    (z * z).backward()
    (x * z.detach()).backward()
    check(z.grad, [6 - 8j])
    check(x.grad, [3])


@pytest.mark.parametrize(("master", "expected"), [(False, 256), (True, 300)])
def test_only_a_master_gradient_counts_past_256(device, master, expected):
    x = leaf([1], "bfloat16")
    if master:
        x._use_master_grad()
    for _ in range(300):
        x.backward()
    check(x.grad, [expected])


@pytest.mark.parametrize("dtype", HALVES)
def test_a_master_gradient_is_float32_within_a_pass_too(dtype):
    x = leaf([1], dtype)
    x.backward()
    x._use_master_grad()
    (x * 1.0 + x * 4096.0).backward()
    assert x.grad.dtype is ng.float32
    check(x.grad, [4098])
    ng.optimizer.SGD(1 / 2049, [x]).step()
    check(x, [-1])


def test_only_a_leaf_has_a_master_gradient():
    with pytest.raises(ValueError, match="only a leaf"):
        (leaf([1]) * 2.0)._use_master_grad()


@pytest.mark.parametrize(("use", "expected"), [(lambda x: x * 2.0, 2000), (lambda x: x, 1000)])
def test_a_thousand_uses_need_one_buffer(use, expected):
    x = leaf(np.ones(SIZE))
    loss = sum(use(x).sum() for _ in range(1000))
    with Memory(4 * SIZE).watching() as memory:
        loss.backward()
    assert 1 <= memory.peak <= 2  # the sum, and the contribution on its way
    check(x.grad, np.full(SIZE, expected))


@pytest.mark.parametrize("before", [lambda x: x, lambda x: x + 1.0, lambda x: x.reshape([2, -1])])
def test_a_contribution_that_nobody_else_sees_is_moved(before):
    x = leaf(np.ones(SIZE))
    loss = (before(x) * 2.0).sum()
    with Memory(4 * SIZE).watching() as memory:
        loss.backward()
    assert memory.made == 1
    check(x.grad, np.full(SIZE, 2))


@pytest.mark.parametrize("op", [lambda x: x, lambda x: x + 1.0, lambda x: x.reshape([2])])
def test_the_callers_gradient_is_never_written(device, op):
    x, upstream = leaf([1, 1]), const([1, 2])
    other, y = x * 10.0, op(x)
    ng.autograd.backward([y, other], [upstream, upstream])
    x.grad = None
    for _ in range(2):
        op(x).backward(upstream)
    check(upstream, [1, 2])
    check(x.grad, [2, 4])


def test_inputs_that_got_one_gradient_do_not_share_it(device):
    x, y = leaf([1]), leaf([1])
    early = x * 10.0
    ((x + y) * 2.0 + early).backward()
    ((x + y) * 2.0).backward()
    check(x.grad, [14])
    check(y.grad, [4])
    found = ng.grad((x + y) * 2.0, [x, y])
    found[0].zero_()
    check(found[1], [2])


def test_a_gradient_that_user_code_returned_is_never_written():
    kept, x, y = const([5]), leaf([1]), leaf([1])
    y.register_hook(lambda grad: kept)
    for _ in range(2):
        (x * 1.0 + Tap.apply(x, lambda grad: kept) + y).backward()
    check(kept, [5])
    check(x.grad, [12])
    check(y.grad, [10])


def test_a_retained_gradient_does_not_grow_with_its_leaf(device):
    x = leaf([1, 2])
    column = x.reshape([2, 1])
    column.retain_grads()
    (column * 2.0).sum().backward()
    (x * 3.0).sum().backward()
    check(x.grad, [5, 5])
    check(column.grad, [[2], [2]])


def test_a_broadcast_gradient_gets_memory_of_its_own():
    x = leaf([1, 1])
    x.sum().backward()
    x.grad[0] = 5
    check(x.grad, [5, 1])


def test_a_gradient_can_be_fed_back_to_its_own_leaf():
    x = leaf([1, 1])
    x.backward(const([1, 2]))
    x.backward(x.grad[::-1])
    check(x.grad, [3, 3])


def test_later_passes_add_in_place_and_count_as_a_write():
    x = leaf([1])
    x.backward()
    held = x.grad
    product = x * held
    x.backward()
    check(held, [2])
    with pytest.raises(RuntimeError, match="multiply saved"):
        product.backward()


def test_an_assigned_gradient_is_checked_and_copied():
    x, given = leaf([1]), const([5])
    x.grad = given
    x.backward()
    check(x.grad, [6])
    check(given, [5])
    with pytest.raises(ValueError, match=r"expected float32 \[1\]"):
        x.grad = const([1, 2])


def test_clearing_leaves_zeros_or_none():
    x = leaf([1])
    x.clear_grad()
    assert x.grad is None
    x.backward()
    x.clear_grad()
    check(x.grad, [0])
    x.backward()
    check(x.grad, [1])
    x.clear_gradient(set_to_zero=False)
    assert x.grad is None


def test_what_is_written_into_cleared_zeros_counts():
    x = leaf([1])
    x.backward()
    x.clear_grad()
    x.grad.fill_(5)
    for _ in range(2):
        x.backward()
    check(x.grad, [7])


def test_a_gradient_stays_on_the_place_of_its_tensor(gpu_count):
    x = leaf([1])
    ng.autograd.backward([x.cuda() * 2.0, x * 3.0])
    (x.cuda() * 2.0).backward(const([10]))
    assert x.grad.place.is_cpu_place()
    check(x.grad, [25])


def test_empty_contributions_count_as_zeros(device):
    x, empty = leaf([2]), leaf(np.zeros(0))
    (x * empty + empty).sum().backward()
    check(x.grad, [0])
    check(empty.grad, np.zeros(0))


@pytest.mark.parametrize(("early", "expected"), [(True, 2), (False, 4)])
def test_stopping_acts_on_ops_recorded_later(early, expected):
    x = leaf([1])
    y = 2.0 * x
    y.stop_gradient = early
    z = y * x
    y.stop_gradient = True
    z.backward()
    check(x.grad, [expected])
    assert not y.is_leaf


def test_an_unused_output_and_an_unused_branch_hold_nothing_up():
    x, idle = leaf([1, 2]), leaf([1])
    used, unused = ng.split(x, 2)
    dropped = unused * idle
    (used * 3.0).backward()
    check(x.grad, [3, 0])
    assert not dropped.stop_gradient
    assert idle.grad is None
