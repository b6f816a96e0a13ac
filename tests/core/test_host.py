"""A few numbers to and from the host, which need no NumPy array."""

import numpy as np
import pytest

import numbagrad as ng

DATA = [
    *(1.5, -0.0, 1e300, 1e-46, 0.1, 7, True),
    *([1.0, float("inf")], (1, -2), [True, False], [1, 2.5], [True, 2], []),
    *([[1, 2], [3, 4]], [(1.0,), [2.0]], [[], []], [[[0.1] * 3] * 2] * 4, [0.1] * 2000),
]


@pytest.mark.parametrize("dtype", [None, "float32", "float64", "float16"])
@pytest.mark.parametrize("data", DATA, ids=lambda data: repr(data)[:24])
def test_python_numbers_become_what_numpy_makes_of_them(data, dtype):
    array = np.array(data)
    with np.errstate(over="ignore"):
        array = array.astype(dtype or ("float32" if array.dtype.kind == "f" else array.dtype))
    found = ng.to_tensor(data, dtype).numpy()
    assert (found.dtype, found.shape) == (array.dtype, array.shape)
    assert found.tobytes() == array.tobytes()


@pytest.mark.parametrize(
    ("data", "dtype", "error"),
    [
        ([1, 300], "uint8", OverflowError),
        ([1 << 70], None, TypeError),
        ([[1, 2], [3], [4, 5, 6]], None, ValueError),
        ([[1], 2], None, ValueError),
        (["1"], None, TypeError),
    ],
)
def test_unfit_numbers_are_refused(data, dtype, error):
    with pytest.raises(error, match=r"^to_tensor: "):
        ng.to_tensor(data, dtype)


@pytest.mark.parametrize(
    "dtype",
    [
        "bool",
        "uint8",
        "int8",
        "int16",
        "int32",
        "int64",
        "float16",
        "float32",
        "float64",
        "complex64",
    ],
)
def test_item_reads_one_element_of_a_view(dtype, device):
    array = np.array([[0, 1], [-3, 100]]).astype(dtype)
    x = ng.to_tensor(array)
    for at in np.ndindex(2, 2):
        found, due = x[at].item(), array[at].item()
        assert (type(found), found) == (type(due), due)
