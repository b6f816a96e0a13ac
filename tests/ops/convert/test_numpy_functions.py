"""NumPy and SciPy on tensors. Most checks run on the NumPy back end, which compiles nothing."""

import collections
import operator

import numpy as np
import pytest
import scipy.sparse
import scipy.special

import numbagrad as ng
from numbagrad.ops.convert import numpy_rules

pytestmark = [
    pytest.mark.usefixtures("device"),
    pytest.mark.parametrize("device", ["npu"], indirect=True),
]

X = np.array([[0.3, 0.8, 0.5], [0.7, 0.2, 0.9]])
MASK = X > 0.6


def leaf(data, dtype=None):
    return ng.to_tensor(data, dtype, stop_gradient=False)


def assert_same(found, due):
    if isinstance(due, list | tuple):
        assert type(found) is type(due)
        for a, b in zip(found, due, strict=True):
            assert_same(a, b)
    else:
        np.testing.assert_allclose(np.asarray(found), np.asarray(due), 1e-6, strict=True)


DIFFERENTIABLE = {
    "sum": lambda x: np.sum(x, 1, keepdims=True),
    "mean": np.mean,
    "prod": lambda x: np.prod(x, axis=(0,)),
    "std": np.std,
    "var": lambda x: np.var(x, axis=1, ddof=1),
    "max": lambda x: np.max(x, axis=0),
    "min": np.amin,
    "cumsum": np.cumsum,
    "cumprod": lambda x: np.cumprod(x, 1),
    "norm": np.linalg.norm,
    "norm of rows": lambda x: np.linalg.norm(x, 1, axis=1),
    "concatenate": lambda x: np.concatenate([x, X, x], axis=1),
    "stack": lambda x: np.stack((x, X), -1),
    "where": lambda x: np.where(MASK, x, 0.1),
    "clip": lambda x: np.clip(x, 0.4, None),
    "dot": lambda x: np.dot(X.T, x),
    "transpose": np.transpose,
    "reshape": lambda x: np.reshape(x, (3, -1)),
    "ravel": np.ravel,
    "squeeze": lambda x: np.squeeze(np.expand_dims(x, (0, 2)), 0),
    "moveaxis": lambda x: np.moveaxis(x, 0, 1),
    "flip": np.flip,
    "split": lambda x: np.split(x, [1], axis=1)[1],
    "real": np.real,
    "operators": lambda x: X**x / (X - np.float64(2) * x) @ X.T,
}


def on_operands(ufunc):
    if ufunc.nin == 1:
        return lambda x: ufunc(x + (ufunc is np.arccosh))
    return lambda x: ufunc(x, X.T if ufunc is np.matmul else X[::-1] + 0.01)


DIFFERENTIABLE |= {ufunc.__name__: on_operands(ufunc) for ufunc in numpy_rules.UFUNC_METHODS}


@pytest.mark.parametrize("function", DIFFERENTIABLE.values(), ids=DIFFERENTIABLE)
def test_numpys_answer_with_its_gradient(function, rng):
    assert_same(function(ng.to_tensor(X)), function(X))
    x, step = leaf(X), rng.normal(size=X.shape) * 1e-6
    y = function(x)
    assert_same(y, function(X))
    weights = rng.normal(size=tuple(y.shape))
    (slope,) = ng.grad(y, x, ng.to_tensor(np.asarray(weights)))
    change = ((function(X + step) - function(X - step)) * weights).sum() / 2
    assert (slope.numpy() * step).sum() == pytest.approx(change, rel=1e-5, abs=1e-14)


WITHOUT_RULE = {
    "median": np.median,
    "no axes": lambda x: np.sum(x, axis=()),
    "an option": lambda x: np.sum(x, where=MASK),
    "matrix norm": lambda x: np.linalg.norm(x, 2),
    "column order": lambda x: np.ravel(x, "F"),
    "several results": lambda x: np.linalg.svd(x).S,
    "a ufunc's method": np.add.reduce,
    "scipy.special": scipy.special.expit,
    "keyword": lambda x: np.average(X, weights=x),
}


@pytest.mark.parametrize("function", WITHOUT_RULE.values(), ids=WITHOUT_RULE)
def test_an_answer_without_a_gradient_can_be_read_but_not_trained(function):
    x = leaf(X)
    assert_same(function(x), function(X))
    with pytest.raises(TypeError, match="computed by NumPy"):
        (function(x).sum() + x.sum()).backward()
    with ng.no_grad():
        assert_same(function(x), function(X))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64"])
def test_integers_get_numpys_answers(dtype):
    array = np.array([[0, 200, 3], [100, 0, 0]]).astype(dtype)
    functions = "mean var prod cumprod nonzero argwhere argmax argsort unique sqrt max any shape"
    for name in functions.split():
        due = getattr(np, name)(array)
        due = due.astype("int64") if getattr(due, "dtype", "") == "uint64" else due
        assert_same(getattr(np, name)(ng.to_tensor(array)), due)
    assert_same(array[:, 1:2] / ng.to_tensor([7]), array[:, 1:2] / np.array([7]))


def test_a_wider_array_widens_the_result():
    x, large = leaf([1.0]), np.array([2**24 + 1])
    assert np.concatenate([x, large]).tolist() == [1, 2**24 + 1]
    assert np.multiply(x, large).tolist() == [2**24 + 1]


def test_which_results_are_tensors():
    x = ng.to_tensor(X)
    assert {type(y) for y in (np.sum(x), np.argmax(x), np.squeeze(x), X + x, x > X)} == {ng.Tensor}
    plain = np.exp(x), np.ravel(x), np.isnan(leaf(X)), np.zeros_like(leaf(X))
    assert {(type(y), y.flags.writeable) for y in plain} == {(np.ndarray, True)}
    assert (np.float64(2) * ng.ones([1])).dtype is ng.float32
    assert np.float64(0.1) == ng.to_tensor(0.1)


def test_conversions_read_tracked_tensors():
    losses = [leaf(1.0) * 2, leaf(4.0)]
    assert (np.array(losses[0]), np.mean(losses)) == (2, 3)
    assert np.stack(collections.deque(losses)).tolist() == [2, 4]


@pytest.mark.parametrize("change", [operator.iadd, operator.imul, operator.itruediv])
def test_an_operator_in_place_changes_the_array_or_refuses(change):
    array = np.ones_like(X)
    with pytest.raises(TypeError, match="gets gradients"):
        change(array, leaf(X))
    assert change(array, ng.to_tensor(X)) is array
    assert_same(array, change(np.ones_like(X), X))


@pytest.mark.parametrize(
    "write",
    [
        lambda x: np.copyto(x, 0),
        lambda x: np.fill_diagonal(x, 0),
        lambda x: np.exp(X, out=x),
        lambda x: np.clip(X, 0, 1, x),
        lambda x: np.add.at(x, [0], 1),
    ],
)
def test_a_write_into_a_tensor_is_not_lost(write):
    with pytest.raises((TypeError, ValueError), match=r"read-only|cannot write"):
        write(ng.to_tensor(X))


@pytest.mark.parametrize("index", [0, [0], [[0]], True, [True], [False], [0, 0]], ids=str)
def test_a_tensor_indexes_an_array_as_an_array_does(index):
    array, tensor = X[:1], ng.to_tensor(index)
    assert_same(array[tensor], array[np.array(index)])
    assert_same(array[tensor, 1:], array[np.array(index), 1:])


def test_one_element_still_serves_as_a_size_or_a_bound():
    two = ng.to_tensor([2])
    assert ng.zeros([two, 3])[1:two, ::two].shape == [1, 2]
    assert ng.to_tensor(X)[[0], :two].shape == [1, 2]
    with pytest.raises(TypeError, match="item"):
        range(two)


@pytest.mark.parametrize("kind", [scipy.sparse.csr_array, scipy.sparse.coo_matrix])
def test_scipys_sparse_matrices_never_cut_a_gradient(kind):
    matrix = kind(X)
    for values in X.T, X[0]:
        assert_same(matrix @ ng.to_tensor(values), X @ values)
        with pytest.raises(TypeError, match=r"scipy\.sparse.* cannot pass a gradient"):
            matrix @ leaf(values)
    for combine in matrix.multiply, lambda x: matrix + x, lambda x: x.T @ matrix:
        with pytest.raises(TypeError, match="sparse"):
            combine(leaf(X))


def test_other_array_likes_as_operands():
    class Column:
        def __array__(self, dtype=None, copy=None):
            return X

    x = leaf(X)
    assert_same(ng.grad(x * Column(), x)[0], X)
    assert_same(ng.grad(np.ma.array(X) * x, x)[0], X)
    with pytest.raises(TypeError, match="masked"):
        np.ma.array(X, mask=MASK) * x


def test_a_plotting_library_gets_arrays():
    library = {"__name__": "matplotlib.stackplot", "np": np, "x": leaf(X)}
    assert type(eval("np.vstack([x, x])", library)) is np.ndarray


def test_a_list_of_tracked_tensors_is_not_read_as_numbers():
    target, items = ng.zeros([1, 2]), [[1.0, leaf(2.0)]]
    with pytest.raises(TypeError, match="stack"):
        target[:] = items
    with pytest.raises(TypeError, match="stack"):
        ng.distribution.Normal(items, 1)
    with ng.no_grad():
        target[:] = items
    assert target.tolist() == [[1, 2]]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_star_with_a_numpy_matrix_is_refused():
    x, matrix = ng.ones([2, 2]), np.matrix([[1.0, 2.0], [3.0, 4.0]])
    assert (x * np.asarray(matrix)).tolist() == matrix.tolist()
    for product in (lambda: x * matrix, lambda: matrix * x):
        with pytest.raises(TypeError, match="ambiguous"):
            product()
    assert (matrix @ x).tolist() == [[3, 3], [7, 7]]
