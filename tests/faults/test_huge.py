"""Tensors of more than 2**31 elements. Run with ``--huge``; it takes about 10 GB."""

import pytest

import numbagrad as ng

COLUMNS = 2**15 + 3
ROWS = 2**16 + 2
SIZE = ROWS * COLUMNS
FAR = SIZE - 5  # beyond an int32
ROW, COLUMN = divmod(FAR, COLUMNS)

pytestmark = pytest.mark.huge


@pytest.fixture
def x():
    """Ones, but for a 7 far in."""
    ones = ng.ones([SIZE], "int8")
    ones[FAR] = 7
    return ones


def tail(x):
    return x.flatten()[-6:].tolist()


def test_maps(x):
    assert tail(x + x) == [2, 14, 2, 2, 2, 2]
    assert tail(x.astype("float16")) == [1, 7, 1, 1, 1, 1]
    assert tail(x.reshape([ROWS, -1]) * ng.full([ROWS, 1], 3, "int8")) == [3, 21, 3, 3, 3, 3]
    assert x.flip(0)[:6].tolist() == [1, 1, 1, 1, 7, 1]


def test_reductions(x):
    matrix = x.reshape([ROWS, COLUMNS])
    assert [x.sum().item(), x.max().item(), x.argmax().item()] == [SIZE + 6, 7, FAR]
    assert matrix.sum(0)[COLUMN - 1 : COLUMN + 1].tolist() == [ROWS, ROWS + 6]
    assert matrix.sum(1)[-2:].tolist() == [COLUMNS, COLUMNS + 6]
    assert matrix.argmax(0)[COLUMN].item() == ROW


def test_gather_and_scatter(x):
    matrix, where = x.reshape([ROWS, COLUMNS]), ng.to_tensor([FAR, 0, FAR + 1])
    assert x[where].tolist() == [7, 1, 1]
    assert tail(matrix[ng.to_tensor([0, ROW])]) == tail(x)
    assert matrix[:, ng.to_tensor([COLUMN])][-2:].tolist() == [[1], [7]]
    x[where] = ng.to_tensor([3, 4, 5], "int8")
    x.index_add_(where, 0, ng.ones([3], "int8"))
    assert tail(x) == [1, 4, 6, 1, 1, 1]


def test_masks(x):
    assert (x > 1).nonzero().tolist() == [[FAR]]
    assert x[x > 1].tolist() == [7]


def test_cumsum():
    steps = ng.zeros([SIZE], "float16")  # the totals of integers would take eight bytes each
    steps[3], steps[FAR] = 1, 7
    assert tail(steps.cumsum()) == [1, 8, 8, 8, 8, 8]


def test_a_transposed_copy(x):
    turned = x.reshape([ROWS, COLUMNS]).T.contiguous()
    assert turned.argmax().item() == COLUMN * ROWS + ROW


def test_random_numbers_do_not_repeat():
    noise = ng.rand([SIZE], "float16")
    assert noise[2**31 :].astype("float32").mean().item() == pytest.approx(0.5, abs=0.01)
    assert noise[2**31 :][:8].tolist() != noise[:8].tolist()


def test_saving_and_loading(x, tmp_path):
    path = tmp_path / "huge.pdtensor"
    ng.save(x, str(path))
    loaded = ng.load(str(path))
    path.unlink()
    assert (loaded.shape, loaded.argmax().item()) == ([SIZE], FAR)
