"""A call that is replayed does just what the op's body would have done."""

import concurrent.futures
import weakref

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.backend import memo
from numbagrad.core.maps import copy_of
from numbagrad.dispatch import replaying
from numbagrad.dispatch.interceptors import Interceptor, intercepting
from numbagrad.dispatch.primitive import Op
from numbagrad.dispatch.registry import DEFINITIONS
from numbagrad.dispatch.running import run
from numbagrad.primitives.index_checks import checked_index
from tests.ops.table import CASES
from tests.ops.trial import Trial


@pytest.fixture(autouse=True)
def tape_at_once(monkeypatch):
    monkeypatch.setattr(replaying, "CALLS_BEFORE_TAPING", 0)


class Counted:
    """An op that replays, and how often its body has run."""

    def __init__(self, body):
        self.body, self.runs = body, 0
        self.call = replaying.replaying("counted", self._run)

    def _run(self, *args, **kwargs):
        self.runs += 1
        return self.body(*args, **kwargs)


def vector(*values, tracked=False):
    return ng.to_tensor(values, "float32", stop_gradient=not tracked)


def outcome(trial, track):
    tensors = trial.tensors(track=track)
    outputs = trial.run(tensors)
    roots = [y for y in outputs if not y.stop_gradient]
    leaves = [x for x in tensors if not x.stop_gradient]
    grads = ng.grad(roots, leaves, allow_unused=True) if roots else []
    return [
        y is not None and (y.dtype, y.shape, y.strides, y.stop_gradient, y.numpy().tobytes())
        for y in outputs + grads
    ]


REPLAYED = [case for case in CASES if getattr(DEFINITIONS.get(case.op), "replays", False)]


@pytest.mark.parametrize("case", REPLAYED, ids=lambda case: case.id)
def test_an_op_gives_the_same_bits_from_a_tape_of_other_values(case):
    for call in case.calls:
        for track in (False, True):
            with Trial(case, call, case.usual_dtype) as trial:
                outcome(trial, track)
                trial.arrays = [trial._draw(x) for x in call.inputs]
                with intercepting(Interceptor()):
                    in_full = outcome(trial, track)
                assert outcome(trial, track) == in_full


def test_only_a_call_that_keeps_coming_is_taped(monkeypatch):
    monkeypatch.setattr(replaying, "CALLS_BEFORE_TAPING", 3)
    op = Counted(lambda x, by: x * by)
    assert [op.call(vector(i), 2).item() for i in range(9)] == [*range(0, 18, 2)]
    assert op.runs == 4
    memo.forget_all()
    op.call(vector(1), 2)
    assert op.runs == 5


def test_arguments_that_are_equal_but_not_the_same_are_told_apart():
    op, x = Counted(lambda x, *args, **kwargs: x + 1), vector(1)
    positional = [1, 1.0, True, 0.0, -0.0, "1", None, [1], (1,), [1, 1], [], [True], [[1]], [1.0]]
    calls = [((x, each), {}) for each in positional]
    calls += [((x, float, 1), {}), ((x, 1, 1), {}), ((x, 1), {"a": 1}), ((x, 1), {"b": 1})]
    calls += [((x,), {"a": 1, "b": 2}), ((x,), {"b": 1, "a": 2}), ((), {"x": x})]
    for args, kwargs in calls:
        op.call(*args, **kwargs)
    assert op.runs == len(calls)


def test_an_op_still_refuses_what_only_equals_a_good_argument():
    x = ng.ones([2, 3])
    assert x.reshape([6]).shape == x.reshape([6]).shape == [6]
    with pytest.raises(TypeError, match=r"^reshape: .*integer"):
        x.reshape([6.0])


def test_a_list_that_changes_is_read_again():
    x, shape = ng.ones([2, 3]), [3, 2]
    x.reshape(shape)
    shape.reverse()
    assert x.reshape(shape).shape == [2, 3]


def test_a_tensor_that_is_read_as_a_number_is_read_each_time(device):
    x = ng.ones([2, 3])
    assert [x.sum(ng.to_tensor(axis)).shape for axis in (0, 1, 0)] == [[3], [2], [3]]
    assert [ng.zeros([ng.to_tensor(n)]).shape for n in (2, 3)] == [[2], [3]]
    assert [ng.full([1], ng.to_tensor(n)).item() for n in (2.0, 3.0)] == [2, 3]


def test_a_tape_of_one_tensor_twice_serves_for_two():
    op, x, y = Counted(lambda a, b: [b - a, b]), vector(1), vector(5)
    assert op.call(x, x)[1] is x
    difference, same = op.call(x, y)
    assert (difference.item(), same is y, op.runs) == (4, True, 1)


def test_gradients_follow_the_tracking_of_each_call():
    op = Counted(lambda x, y: x * y.detach() + y)
    for _ in range(2):
        assert op.call(vector(2), vector(3)).stop_gradient
        x, y = vector(2, tracked=True), vector(3, tracked=True)
        with ng.no_grad():
            assert op.call(x, y).stop_gradient
        op.call(x, y).backward()
        assert (x.grad.item(), y.grad.item()) == (3, 1)
    assert op.runs == 3


def unrecorded(x):
    with ng.no_grad():
        return x * 2


def stopped(x):
    y = x * 2
    y.stop_gradient = True
    return y


@pytest.mark.parametrize(
    "body",
    [
        unrecorded,
        stopped,
        lambda x: x.detach() + ng.to_tensor(x.item()),
        lambda x: x.detach().clone().add_(x.detach()),
        lambda x: x.detach() * (ng.ones_like(x) + 1),
    ],
)
def test_a_body_that_does_more_than_run_primitives_runs_each_time(body):
    op = Counted(body)
    results = [op.call(vector(i, tracked=True)) for i in range(3)]
    assert [(y.item(), y.stop_gradient) for y in results] == [(0, True), (2, True), (4, True)]
    assert op.runs == 3


def test_values_that_once_lay_in_the_same_memory_are_not_confused():
    op = Counted(lambda ids: [checked_index(ids, 5), ids.detach() + 0])
    op.call(ng.to_tensor([1, 2]))
    assert [y.tolist() for y in op.call(ng.to_tensor([-1, 2]))] == [[4, 2], [-1, 2]]


def test_a_body_that_catches_a_primitives_error_is_not_held_to_that_branch():
    def zeros_if_bad(ids):
        zeros = ids * 0
        try:
            return checked_index(ids, 5)
        except IndexError:
            return zeros

    op = Counted(zeros_if_bad)
    assert [op.call(ng.to_tensor([row])).item() for row in (7, 3)] == [0, 3]


class Holding(Op):
    name = "holding"

    def __init__(self, x=None):
        self.x = x

    def forward(self, inputs, scalars):
        if self.x is None:
            self.x = copy_of(inputs[0])
        return copy_of(self.x)


@pytest.mark.parametrize("make", [Holding, lambda x: Holding()], ids=["given", "kept"])
def test_a_primitive_that_holds_values_of_one_call_serves_no_other(make):
    op = Counted(lambda x: run(make(x), (x,)))
    assert [op.call(vector(i)).item() for i in range(3)] == [0, 1, 2]


def test_a_tape_does_not_outlast_a_flag():
    name = "FLAGS_use_accuracy_compatible_kernel"
    op = Counted(lambda x: x + int(ng.get_flags(name)[name]))
    try:
        assert op.call(vector(0)).item() == 0
        ng.set_flags({name: True})
        assert op.call(vector(0)).item() == 1
    finally:
        ng.set_flags({name: False})


def test_a_tape_is_dropped_if_the_default_dtype_changed_while_it_was_made():
    def interrupted():
        made = ng.ones([2])
        with concurrent.futures.ThreadPoolExecutor(1) as other:
            other.submit(ng.set_default_dtype, "float64").result()
        return made

    op = Counted(interrupted)
    try:
        assert [op.call().dtype.name for _ in range(2)] == ["float32", "float64"]
    finally:
        ng.set_default_dtype("float32")


def test_indices_that_hold_tensors_are_told_apart_and_read_anew(rng):
    array = rng.standard_normal((3, 3, 3))
    x, step = ng.to_tensor(array), ng.to_tensor(1)
    rests = [(), (None,), (...,), (1,), (slice(1),), (slice(2),), (slice(None, None, 2),)]
    for ids in ([0, 2], [-1, 1], [True, False, True], [False, True, False]):
        for rest in rests:
            before = (slice(None),) if rest == (1,) else rest
            for index in ((ids, *rest), (*before, ids)):
                given = tuple(ng.to_tensor(ids) if item is ids else item for item in index)
                np.testing.assert_array_equal(x[given].numpy(), array[index], strict=True)
    for size in (3, 2):
        assert x[ng.to_tensor([0]), ::step].shape == [1, size, 3]
        step += 1
    with pytest.raises(IndexError, match=r"^getitem: index 3 is out of range"):
        x[ng.to_tensor([0, 3]), None]


def test_a_random_op_draws_each_time():
    op, x = Counted(ng.nn.functional.dropout), ng.ones([64])
    assert len({tuple(op.call(x).tolist()) for _ in range(3)}) == 3


def test_keywords_that_act_on_the_result_still_do():
    for value in (1, 2, 3):
        out = ng.zeros([])
        assert ng.sum(vector(value, value), out=out) is out
        assert out.item() == 2 * value
        assert not ng.zeros([2], requires_grad=True).stop_gradient


def test_new_tensors_follow_the_default_dtype_and_device(device):
    for dtype in ("float16", "float32"):
        ng.set_default_dtype(dtype)
        made = [ng.ones([7]) for _ in range(2)]
        assert {(x.dtype.name, x.place) for x in made} == {(dtype, ng.to_tensor(0).place)}


def test_an_interceptor_sees_a_call_that_has_a_tape():
    class Names(Interceptor, list):
        def call(self, proceed, definition, args, kwargs):
            self.append(definition.name)
            return proceed(definition, args, kwargs)

    x, seen = vector(1, 2), Names()
    x.sum()
    with intercepting(seen):
        x.sum()
    assert seen == ["sum"]


def test_a_write_reaches_a_replayed_view():
    for _ in range(2):
        x, value = ng.zeros([2, 2]), vector(3, tracked=True)
        flat, rows = x.reshape([4]), x.unbind()
        x[1, 0] = value
        (flat.sum() + 2 * rows[1].sum()).backward()
        assert (flat.tolist(), value.grad.item()) == ([0, 0, 3, 0], 3)


def test_a_tape_holds_no_tensor():
    op, x = Counted(lambda x: (x + 1).exp().sum()), vector(0, 0)
    held = [weakref.ref(x._storage), weakref.ref(op.call(x)._storage)]
    del x
    assert [reference() for reference in held] == [None, None]
    np.testing.assert_allclose(op.call(vector(-1, -1)).item(), 2)
    assert op.runs == 1


def test_a_tensor_filled_from_a_tracked_one_follows_the_default_device(device):
    value = ng.to_tensor(2.0, place="cpu", stop_gradient=False)
    for place in ("cpu", "cpu", device, "cpu"):
        ng.set_device(place)
        assert ng.full([2], value).place == ng.to_tensor(0).place
