"""Generated equations against NumPy, and the order of contraction."""

import math

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.ops.linalg import einsum as planner


def random_equation(rng, count):
    sizes = dict(zip("abcdeF", rng.integers(1, 4, 6).tolist(), strict=True))
    batch, texts, shapes = (2, 3), [], []
    for _ in range(count):
        labels = rng.choice(list(sizes), rng.integers(4)).tolist()
        own = {label: 1 if rng.random() < 0.15 else size for label, size in sizes.items()}
        shape = [own[label] for label in labels]
        if rng.random() < 0.3:
            at = rng.integers(len(labels) + 1)
            labels[at:at], shape[at:at] = ["..."], batch[rng.integers(3) :]
        texts.append("".join(labels))
        shapes.append(shape)
    used = sorted(set("".join(texts)) - {"."})
    output = rng.permutation([*used, "..."])
    output = [label for label in output if label == "..." or rng.random() < 0.5]
    return ",".join(texts) + ("->" + "".join(output)) * int(rng.random() < 0.8), shapes


@pytest.mark.parametrize("count", [1, 2, 3, 5, 9])
def test_generated_equations(rng, count):
    for _ in range(120 // count):
        equation, shapes = random_equation(rng, count)
        arrays = [rng.normal(size=shape) for shape in shapes]
        found, due = ng.einsum(equation, *map(ng.to_tensor, arrays)), np.einsum(equation, *arrays)
        assert found.shape == list(due.shape), equation
        np.testing.assert_allclose(found, due, atol=1e-10, err_msg=equation)


def test_a_repeated_output_label_makes_a_diagonal():
    x = ng.to_tensor([1.0, 2.0], stop_gradient=False)
    square = ng.einsum("i->ii", x)
    assert square.tolist() == [[1, 0], [0, 2]]
    assert ng.grad(square, x, ng.to_tensor([[3.0, 4.0], [5.0, 6.0]]))[0].tolist() == [3, 6]


@pytest.mark.parametrize("equation", ["ij->ij", "ij->ji", "ii->i"])
def test_the_result_is_never_a_view(equation):
    x = ng.ones([2, 2])
    ng.einsum(equation, x).zero_()
    assert x.all()


@pytest.mark.parametrize("count", [3, 12])
def test_a_chain_that_ends_in_a_vector_forms_no_matrix(monkeypatch, count):
    sizes, product = [], planner.product

    def recorded(*args):
        result = product(*args)
        sizes.append(math.prod(result.shape))
        return result

    monkeypatch.setattr(planner, "product", recorded)
    labels = "abcdefghijklm"[: count + 1]
    equation = ",".join(labels[at : at + 2] for at in range(count + 1))
    assert ng.einsum(equation, *[ng.eye(8)] * count, ng.ones([8])).tolist() == [1] * 8
    assert sizes == [8] * count
