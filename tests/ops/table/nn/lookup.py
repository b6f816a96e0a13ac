"""Ops that look up rows of a table."""

import numpy as np

import numbagrad.nn.functional as F
from tests.ops.case import Case, bad, call
from tests.ops.dtypes import ORDERED, inexact
from tests.ops.inputs import fixed, indices, values

TABLE, ROWS = values(5, 3), indices(2, 4, below=5)
X, LABELS, BIAS = values(4, 3), indices(4, below=6), values(5, 1)
NODES = fixed([[0, 2, -1], [0, 1, 4], [-1, 3, 3], [3, -1, 9]], "int64")
CODES = fixed([[1, 0, 0], [0, 1, 1], [1, 1, 1], [0, 7, 7]], "int64")


def embedding(x, weight, padding_idx=None):
    table = weight.copy()
    if padding_idx is not None:
        table[padding_idx] = 0
    return table[x]


def default_path(label, classes):
    code = int(label) + classes
    return [((code >> j + 1) - 1, code >> j & 1) for j in range(code.bit_length() - 1)]


def hsigmoid_loss(x, label, classes, weight, bias=None, path_table=None, path_code=None):
    scores = x @ weight.T + (0 if bias is None else bias.ravel())
    losses = np.zeros((len(x), 1))
    for i, row in enumerate(scores):
        if path_table is None:
            path = default_path(label.flat[i], classes)
        else:
            path = zip(path_table[i], path_code[i], strict=True)
        for node, bit in path:
            if node < 0:
                break
            losses[i] += np.logaddexp(0, row[node]) - bit * row[node]
    return losses


CASES = [
    Case(
        F.embedding,
        embedding,
        *(ROWS, TABLE),
        vary={"padding_idx": [None, 1, -1]},
        also=[
            call(indices(below=5), TABLE),
            call(indices(0, below=5), TABLE),
            call(indices(7, below=5, dtype="int32"), TABLE),
        ],
        rejects=[
            bad(IndexError, fixed([5], "int64"), TABLE, says="5 is out of range"),
            bad(IndexError, fixed([-1], "int64"), TABLE, says="-1 is out of range"),
            bad(TypeError, fixed([1], "float32"), TABLE, says="integers"),
            bad(ValueError, ROWS, values(5), says="matrix"),
            bad(ValueError, padding_idx=5, says="padding_idx"),
            bad(ValueError, max_norm=0, says="max_norm"),
        ],
    ),
    Case(
        F.hsigmoid_loss,
        hsigmoid_loss,
        *(X, LABELS, 6, TABLE, BIAS),
        takes=ORDERED,
        gives=inexact,
        also=[
            call(X, indices(4, 1, below=4), 4, TABLE),
            call(X, LABELS, 5, TABLE, BIAS, NODES, CODES),
            call(values(0, 3), indices(0, below=6), 6, TABLE, BIAS),
        ],
        rejects=[
            bad(IndexError, X, fixed([0, 1, 6, 2], "int64"), 6, TABLE, says="6 is out of range"),
            bad(ValueError, X, LABELS, 7, TABLE, says="num_classes"),
            bad(ValueError, X, LABELS, 6, values(5, 2), says="weight"),
            bad(ValueError, X, LABELS, 6, TABLE, values(4, 1), says="bias"),
            bad(ValueError, X, LABELS, 6, TABLE, BIAS, NODES, says="together"),
            bad(ValueError, X, LABELS, 6, TABLE, BIAS, NODES, NODES, says="only 0 and 1"),
        ],
        slack=4,
        skip={"zero_dim": "its inputs are matrices"},
    ),
]

NOT_OPS = [
    f"Tensor.{name}" for name in ("is_selected_rows", "get_selected_rows", "rows", "to_dense")
]
