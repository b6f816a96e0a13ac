"""A tensor as a Python object: what it shows, converts to, and shares."""

import contextlib
import copy
import gc
import pickle

import ml_dtypes
import numpy as np
import pytest

import numbagrad as ng
from numbagrad import nn


def test_repr():
    x = ng.to_tensor([[1.5, 2], [3, 4]], "bfloat16", stop_gradient=False)
    assert repr(x).splitlines() == [
        "Tensor(shape=[2, 2], dtype=bfloat16, place=Place(cpu), stop_gradient=False,",
        "       [[1.5, 2. ],",
        "        [3. , 4. ]])",
    ]
    assert "..." in repr(ng.zeros([2000]))
    assert f"{ng.to_tensor(0.125):.2f} {ng.to_tensor(3)} {ng.to_tensor([0.5]):.1f}" == "0.12 3 0.5"


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (True, "bool"),
        ([1, True], "int64"),
        ([[1, 2.5]], "float32"),
        ([], "float32"),
        (1j, "complex64"),
        (np.float64(1), "float64"),
        (np.ones(2, ">i2"), "int16"),
        (np.ones(2, ml_dtypes.bfloat16), "bfloat16"),
    ],
)
def test_the_dtype_that_data_gets(data, dtype):
    x = ng.to_tensor(data)
    assert (x.dtype.name, x.numpy().dtype.name) == (dtype, dtype)
    assert x.tolist() == np.asarray(data).tolist()


def test_the_default_dtype():
    ng.set_default_dtype("float64")
    try:
        made = [ng.to_tensor(0.1), ng.zeros([1]), nn.Linear(1, 1).weight, ng.to_tensor(1j).real()]
        assert {x.dtype.name for x in made} == {ng.get_default_dtype()} == {"float64"}
    finally:
        ng.set_default_dtype("float32")


def test_values_are_copied_in_and_out():
    source = np.ones(2, "float32")
    x = ng.to_tensor(source)
    source[0] = x.numpy()[1] = 5
    assert x.tolist() == [1, 1]


def test_python_numbers(device):
    x = ng.to_tensor([[1, 2], [3, 4]])
    assert (x[1, 0].item(), x.item(1), x.item(1, 1), int(x[0, 1]), float(x[:1, :1])) == (
        3,
        2,
        4,
        2,
        1,
    )
    assert ("abcd"[x[0, 1]], bool(x[0, 0]), len(x), [row.tolist() for row in x]) == (
        "c",
        True,
        2,
        x.tolist(),
    )
    for convert, error in [(bool, ValueError), (ng.Tensor.item, ValueError), (range, TypeError)]:
        with pytest.raises(error, match=r"\[2, 2\]"):
            convert(x)


def test_views_share_memory_and_a_version(device):
    x = ng.zeros([2, 3])
    column = x.reshape([3, 2]).T[1]
    column[::-2] = ng.to_tensor([5.0, 1.0])
    assert x.tolist() == [[0, 1, 0], [0, 0, 5]]
    assert (column.strides, column.is_contiguous(), x.inplace_version) == ([2], False, 1)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_model_is_equal_and_independent(duplicate, device):
    model = nn.Sequential(nn.Linear(2, 2), nn.ReLU())
    model[0].bias.stop_gradient = True
    twin = duplicate(model)
    assert ng.equal_all(twin[0].weight, model[0].weight)
    twin[0].weight.set_value(np.ones((2, 2)))
    twin(ng.ones([1, 2])).sum().backward()
    assert (type(twin[0].weight), twin[0].weight.place) == (nn.Parameter, model[0].weight.place)
    assert (twin[0].weight.grad.tolist(), twin[0].bias.grad) == ([[1, 1], [1, 1]], None)
    assert model[0].weight.grad is None
    assert not ng.equal_all(twin[0].weight, model[0].weight)


def test_a_finalizer_never_reads_memory_that_was_given_away(device):
    seen = []

    class Holder:
        def __del__(self):
            other = ng.full([4096], 7.0)
            with contextlib.suppress(AttributeError):
                seen.append(self.tensor[0].item())
            seen.append(other[0].item())

    tensor = ng.ones([4096])
    holder = Holder()
    holder.tensor, holder.cycle = tensor, holder
    del tensor, holder
    gc.collect()
    assert seen in ([7], [1, 7])  # the collector finalizes in any order


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64", "complex128", "int32"])
def test_a_list_of_tensors_keeps_their_dtype(dtype):
    x = ng.to_tensor([1.1, 2.2], dtype)
    joined = ng.to_tensor([[x[0], x[1]]])
    assert (joined.dtype.name, joined.tolist()) == (dtype, [x.tolist()])


def test_the_constructor_takes_data_or_sizes():
    made = [ng.Tensor([1, 2]), ng.Tensor(np.array([1, 2])), ng.Tensor(1, 2), ng.Tensor()]
    assert [x.tolist() for x in made] == [[1, 2], [1, 2], [[0, 0]], []]
    assert [x.dtype.name for x in made] == ["float32", "int64", "float32", "float32"]


def test_a_shape_equals_a_list_and_a_tuple():
    shape = ng.zeros([2, 3]).shape
    assert (shape == [2, 3], shape == (2, 3), shape != (2, 3), shape == (3, 2)) == (
        True,
        True,
        False,
        False,
    )
    assert repr(shape) == "[2, 3]"


def test_requires_grad_and_data():
    param = nn.Parameter(ng.ones([2]))
    param.data -= 0.5
    assert (param.tolist(), param.requires_grad, param.data.requires_grad) == (
        [0.5, 0.5],
        True,
        False,
    )
    param.requires_grad = False
    assert param.stop_gradient


def test_sizes_are_plain_integers_whatever_they_were_made_from():
    count = ng.ones([7, 1009]).size
    assert type(count) is not int
    made = ng.ones([7, 1009]).reshape([count])._layout.dense((count, 1, 1))
    assert {type(size) for size in (*made.shape, *made.strides, made.size)} == {int}
