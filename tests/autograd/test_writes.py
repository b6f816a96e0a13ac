"""In-place ops, writes through views, and saved tensors that were changed."""

import copy
import pickle

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.primitives import writes
from tests.autograd.support import check, const, differences, leaf

UPSTREAM = [[1, 2, 3], [4, 5, 6]]


@pytest.fixture(autouse=True, params=[0, 99], ids=["views follow later", "at once"])
def few_views(request, monkeypatch):
    monkeypatch.setattr(writes, "_FEW_VIEWS", request.param)


def test_assignment_through_a_view_joins_the_graph(device):
    x, value = leaf(np.zeros((2, 3))), leaf(7)
    y = x * 1.0
    y[0][1] = value
    y.backward(const(UPSTREAM))
    check(y, [[0, 7, 0], [0, 0, 0]])
    check(x.grad, [[1, 0, 3], [4, 5, 6]])
    check(value.grad, 2)


def test_a_write_to_a_view_reaches_the_base_and_earlier_views(device):
    x = leaf([1, 1])
    y = x * 1.0
    backwards = y[::-1]
    y[:1].scale_(10.0)
    (y + backwards).backward()
    check(x.grad, [20, 2])


def test_a_constant_and_its_views_start_tracking():
    y, value = ng.zeros([2, 3]), leaf([[7], [8]])
    row = y[1]
    y[:] = value
    row.backward()
    check(value.grad, [[0], [3]])


def test_a_stopped_view_stays_stopped_when_constants_are_written():
    x = leaf([1, 1])
    y = x * 1.0
    part = y[:1]
    part.stop_gradient = True
    assert part.zero_().stop_gradient
    y.backward()
    check(x.grad, [0, 1])


def test_a_view_that_was_stopped_during_a_write_follows_it():
    x, value = leaf([1, 1]), leaf(5)
    y = x * 1.0
    part = y[:1]
    part.stop_gradient = True
    y[0] = value
    assert part.stop_gradient
    part.stop_gradient = False
    part.backward()
    check(x.grad, [0, 0])
    check(value.grad, 1)


@pytest.mark.parametrize(
    "afterwards",
    [lambda y: y.detach_(), lambda y: y.unsqueeze_(0), lambda y: y.requires_grad_(False)],
)
def test_a_view_follows_a_write_whatever_then_becomes_of_its_base(afterwards):
    x, value = leaf([1, 1]), leaf(5)
    y = x * 1.0
    backwards = y[::-1]
    y[0] = value
    afterwards(y)
    backwards.backward(const([2, 3]))
    check(x.grad, [0, 2])
    check(value.grad, 3)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_view_of_a_written_tensor_can_be_copied(duplicate):
    y = leaf([1, 1]) * 1.0
    part = y[:1]
    y[0] = 5
    twin = duplicate(part)
    assert (type(twin), twin.tolist(), twin.stop_gradient) == (ng.Tensor, [5], False)


def test_a_write_does_not_visit_the_views_that_lie_unused(monkeypatch):
    monkeypatch.undo()
    visits, follow = [], writes._follow
    monkeypatch.setattr(writes, "_follow", lambda *a, **k: visits.append(0) or follow(*a, **k))
    weight, buffer, columns = leaf([1, 1]), ng.zeros([2, 100]), []
    for step in range(100):
        buffer[:, step] = weight * float(step)
        columns.append(buffer[:, step])
    buffer[0] = 0
    ng.autograd.backward(columns)
    check(weight.grad, [0, 4950])
    assert len(visits) < 600


def test_overlapping_operands_are_read_before_the_write(device):
    x = const(np.ones(100))
    x[1:].add_(x[:-1])
    check(x, [1] + [2] * 99)


def test_augmented_assignment_rebinds():
    y = x = leaf([1])
    y += 1.0
    assert (x.item(), y.item(), x.inplace_version) == (1, 2, 0)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.scale_(2.0),
        lambda x: x[:1].zero_(),
        lambda x: x.__setitem__(0, 5.0),
        lambda x: x[:1].copy_(const([5])),
        lambda x: x.copy_(leaf([5])),
    ],
)
def test_a_tracked_leaf_changes_only_while_recording_is_off(change):
    x = leaf([1])
    with pytest.raises(ValueError, match="leaf"):
        change(x)
    assert (x.item(), x.inplace_version) == (1, 0)
    with ng.no_grad():
        change(x)
    assert (x.is_leaf, x.stop_gradient, x.inplace_version) == (True, False, 1)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.set_value([5.0]),
        lambda x: x.copy_(const([5])),
        lambda x: x.detach()[:1].zero_(),
        lambda x: ng.optimizer.SGD(0.1, [x]).step(),
        lambda x: ng.optimizer.Adam(parameters=[x]).step(),
    ],
)
def test_only_an_op_that_saved_a_changed_tensor_raises(change):
    x = leaf([1])
    x.backward()
    square, shifted = x * x, x + 1.0
    change(x)
    shifted.backward()
    check(x.grad, [2])
    with pytest.raises(RuntimeError, match=r"multiply saved a float32 tensor of shape \[1\]"):
        square.backward()


def test_a_changed_output_raises():
    with pytest.raises(RuntimeError, match="exp saved"):
        leaf([1]).exp().scale_(2.0).backward()


# Each works alike on a tensor and an array. Copies keep to ops that save nothing.
VIEWS = [
    lambda x: x.T,
    lambda x: x[::-1],
    lambda x: x[1:] if len(x) > 1 else x,
    lambda x: x[:, ::2],
    lambda x: x[None][0, :, -1:],
    lambda x: x + 1.0,
]
WRITES = [
    (lambda x, y: x.add_(y), lambda x, y: x + y),
    (lambda x, y: x.multiply_(y + 0.5), lambda x, y: x * (y + 0.5)),
    (lambda x, y: x.sin_(), lambda x, y: np.sin(x)),
    (lambda x, y: x.copy_(y), lambda x, y: y.copy()),
    (lambda x, y: x.fill_(0.5), lambda x, y: 0.5),
]


def run_random_program(seed, start):
    """A weighted sum of every tensor that the program made; in NumPy if ``start`` is an array."""
    rng, in_numpy = np.random.default_rng(seed), isinstance(start, np.ndarray)
    lift = np.array if in_numpy else ng.to_tensor
    made = [start + 0.0, lift(rng.random(start.shape))]
    for _ in range(14):
        x, y = (made[at] for at in rng.integers(len(made), size=2))
        if rng.random() < 0.5:
            made.append(VIEWS[rng.integers(len(VIEWS))](x))
            continue
        y = y[tuple(slice(n if m >= n else 1) for n, m in zip(x.shape, y.shape, strict=True))]
        change, reference = WRITES[rng.integers(len(WRITES))]
        if in_numpy:
            x[...] = reference(x, y)
        else:
            change(x, y)
    return sum((x * lift(rng.normal(size=x.shape))).sum() for x in made)


@pytest.mark.parametrize("seed", range(60))
def test_random_views_and_writes_agree_with_numpy(rng, seed):
    start = rng.uniform(-1, 1, (3, 3))
    x = leaf(start, "float64")
    loss = run_random_program(seed, x)
    loss.backward()
    check(loss, run_random_program(seed, start), atol=1e-10)
    check(x.grad, differences(lambda v: run_random_program(seed, v), start), 1e-6, 1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_random_views_and_writes_have_second_derivatives(rng, seed):
    x = leaf(rng.uniform(-1, 1, (2, 2)), "float64")
    assert ng.autograd.gradcheck(lambda v: run_random_program(seed, v), x, order=2)


def test_a_write_that_could_not_reach_a_tracked_view_is_refused():
    base = leaf([1.0, 2.0]) * 1
    view = base[:1]
    base.stop_gradient = True
    with pytest.raises(ValueError, match="could not reach that view's graph"):
        base[0] = 0
    del view
    base[0] = 0
    check(base, [0, 2])
