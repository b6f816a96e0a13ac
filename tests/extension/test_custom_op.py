"""``custom_op``. Most kernels here are NumPy, to spare compilation; the example has ``prange``."""

import copy
import functools
import pickle
import weakref

import numpy as np
import pytest

import numbagrad as ng
from numbagrad.autograd import gradcheck


def leaf(data):
    return ng.to_tensor(data, "float64", stop_gradient=False)


@ng.custom_op(cpu=lambda x, y, scale, out: np.multiply(x, y * scale, out))
def product(x, y, *, scale=1.0):
    """``x * y * scale``"""
    return ng.empty_like(x)


product.gradient("x")(lambda grad, y, scale: product(grad, y, scale=scale))
product.gradient("y")(lambda grad, x, scale: grad * x * scale)


def exponential():
    return ng.custom_op(cpu=np.exp)(lambda x: ng.empty_like(x))


def test_derivatives_of_any_order():
    x, y = leaf([1.0, 2.0]), leaf([3.0, 4.0])
    assert product(x, y=y, scale=2).tolist() == [6, 16]
    assert gradcheck(lambda x, y: product(product(x, x), y, scale=2), [x, y], order=3)
    assert pickle.loads(pickle.dumps(product)).__doc__ == "``x * y * scale``"
    nameless = ng.custom_op(cpu=np.negative)(functools.partial(lambda x: ng.empty_like(x)))
    assert copy.deepcopy(nameless) is nameless


def test_several_results_and_one_rule_for_several_arguments():
    def kernel(x, y, total, grown, above):
        total[...], grown[...], above[...] = x + y, np.exp(x), x > y

    op = ng.custom_op(cpu=kernel)(lambda x, y: [ng.empty_like(x, t) for t in (None, None, "bool")])
    op.gradient("x", "y")(lambda grads, out: (grads[0] + grads[1] * out[1], grads[0]))
    x, y = leaf([1.0, 5.0]), leaf([3.0, 4.0])
    assert op(x, y)[2].tolist() == [False, True]
    assert gradcheck(lambda x, y: op(x, y)[:2], [x, y], order=2)
    assert gradcheck(lambda x, y: op(x, y)[0], [x, y])


def test_kernels_get_the_very_memory_and_may_keep_it():
    seen = []
    op = ng.custom_op(cpu=lambda *arrays: seen.extend(arrays))(lambda x: ng.zeros_like(x))
    x = ng.ones([100, 200])[::-1, 1::2]
    y = op(x)
    assert [a.ctypes.data for a in seen] == [x.data_ptr(), y.data_ptr()]
    assert [(a.strides, a.flags.writeable) for a in seen] == [((-800, 8), False), ((400, 4), True)]
    del x, y
    others = [ng.full([100, size], 7.0) for size in (100, 200)]
    assert (seen[0].max(), seen[1].max(), others[0].max()) == (1, 0, 7)
    assert (op(ng.ones([0])).shape, len(seen)) == ([0], 2)


def test_only_what_a_needed_rule_names_is_saved_and_writes_to_that_are_noticed():
    x, y = leaf([1.0]) * 1, ng.ones([1], "float64")
    z, storage = product(x, y), weakref.ref(x._storage)
    del x
    assert storage() is None
    y.zero_()
    with pytest.raises(RuntimeError, match=r"product saved .* changed in place"):
        z.backward()


def test_it_never_detaches_silently():
    op, x = exponential(), leaf([1.0])
    with pytest.raises(NotImplementedError, match="no gradient for x"):
        op(x).backward()
    op.gradient("x")(lambda grad, out: ng.to_tensor(grad.numpy() * out.numpy()))
    [slope] = ng.grad(op(x), x, create_graph=True)
    assert slope.item() == np.e
    with pytest.raises(NotImplementedError, match="leaves the graph"):
        (slope + x).backward()


def test_a_constant_gradient_is_not_taken_for_a_detached_one():
    op, x = ng.custom_op(cpu=np.abs)(lambda x: ng.empty_like(x)), leaf([-1.0, 2.0])
    op.gradient("x")(lambda grad, x: ng.where(x < 0, -grad, grad))
    [slope] = ng.grad(op(x), x, create_graph=True)
    (slope * x).sum().backward()
    assert x.grad.tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("rule", "error", "says"),
    [
        (lambda grad: grad.sum(), ValueError, r"returned shape \[\], but x has \[2\]"),
        (lambda grad: (grad, grad), ValueError, "returned 2 gradients"),
        (lambda grad: grad.numpy(), TypeError, "Tensors or None"),
        (lambda grad: grad.zero_(), RuntimeError, "in place"),
    ],
)
def test_bad_rules(rule, error, says):
    op = exponential()
    op.gradient("x")(rule)
    with pytest.raises(error, match=says):
        op(leaf([1.0, 2.0])).sum().backward()


def test_bad_definitions_and_calls(numpy_backend):
    x, define = ng.ones([2]), ng.custom_op(cpu=np.exp)
    with pytest.raises(ValueError, match="expected names from"):
        product.gradient("z")
    with pytest.raises(TypeError, match="a rule takes the gradient, then any of"):
        product.gradient("x")(lambda grad, z: grad)
    with pytest.raises(TypeError, match="expected a kernel"):
        ng.custom_op()
    with pytest.raises(TypeError, match="cannot have the parameter out"):
        define(lambda out: out)
    with pytest.raises(ValueError, match="new tensor of its own"):
        define(lambda x: x[:])(x)
    with pytest.raises(TypeError, match="must return the new Tensors"):
        define(lambda x: x.shape)(x)
    with pytest.raises(ValueError, match=r"an output is on Place\(npu:0\)"):
        define(lambda x: x.to("npu"))(x)
    with pytest.raises(TypeError, match="product: y holds Tensors"):
        product(x, [x])
    with pytest.raises(NotImplementedError, match="product: there is no kernel for npu:0"):
        product(x.to("npu"), x.to("npu"))


@pytest.mark.parametrize("kernel", [lambda x, out: x * 2, lambda x, out: (out, x.sum())])
def test_a_kernel_may_not_return_its_result(kernel):
    with pytest.raises(TypeError, match="the kernel returned a"):
        ng.custom_op(cpu=kernel)(lambda x: ng.zeros_like(x))(ng.ones([2]))


def all_but_the_last(x, out):
    out[:-1] = 1


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "complex128", "int64"])
def test_an_unwritten_element_is_an_error(dtype):
    define, x = ng.custom_op(cpu=all_but_the_last), ng.empty([3], dtype)
    for make in lambda x: ng.empty_like(x), lambda x: x.new_empty([3]):
        with pytest.raises(ValueError, match="did not write 1 of the 3 elements"):
            define(make)(x)


def test_what_is_not_an_unwritten_element():
    define, x = ng.custom_op(cpu=all_but_the_last), ng.ones([3])
    assert define(lambda x: ng.empty_like(x).zero_())(x).tolist() == [1, 1, 0]
    ng.full([10_000], 7, "int32")  # leaves its values in the pool
    assert define(lambda x: ng.empty([10_000], "int32"))(x)[-1].item() == 0
    assert np.isnan(exponential()(x * np.nan).numpy()).all()


def test_adding_to_an_empty_result_is_an_error():
    op = ng.custom_op(cpu=lambda x, out: np.add(out, x, out))(lambda x: ng.empty_like(x))
    with pytest.raises(ValueError, match="zeros_like"):
        op(ng.ones([2]))


def test_a_numba_kernel_gets_half_types_as_float32():
    import numba

    @numba.njit
    def double(x, out):
        out[0] = 2 * x[0]

    op = ng.custom_op(cpu=double)(lambda x: ng.empty_like(x))
    op.gradient("x")(lambda grad: op(grad))
    x = ng.to_tensor([3.0], "bfloat16", stop_gradient=False)
    y = op(x)
    assert (y.dtype, y.item(), ng.grad(y, x)[0].item()) == (ng.bfloat16, 6, 2)
    indirect = ng.custom_op(cpu=lambda x, out: double(x, out))(lambda x: ng.empty_like(x))
    for dtype in "float16", "bfloat16":
        with pytest.raises(TypeError, match=f"failed on {dtype} arrays"):
            indirect(x.astype(dtype))


@pytest.fixture(scope="module")
def scale_on_gpu(gpu_count):
    from numba import cuda

    @cuda.jit
    def scale(x, factor, out):
        i = cuda.grid(1)
        if i < out.size:
            out[i] = x[i] * factor

    return scale


def test_a_cuda_kernel(scale_on_gpu, gpu_count, stays_on_device):
    op = ng.custom_op(gpu=scale_on_gpu)(lambda x, factor: ng.empty_like(x))
    op.gradient("x")(lambda grad, factor: op(grad, factor))
    x = leaf(np.arange(5.0)).to(f"gpu:{gpu_count - 1}")
    with stays_on_device():
        y = op(x[::-2], 3.0)
    assert (y.place, y.tolist()) == (x.place, [12, 6, 0])
    assert ng.grad(y, x)[0].tolist() == [3, 0, 3, 0, 3]


@pytest.mark.filterwarnings("ignore:.*Grid size")
def test_a_launch_of_the_users_own_is_ordered_with_ours_even_if_it_raises(scale_on_gpu, driver):
    def launch(x, fails, out):
        scale_on_gpu[1, 32](x[::2], 2.0, out)
        if fails:
            raise KeyError

    op = ng.custom_op(gpu=launch)(lambda x, fails: x.new_empty([2]))
    x = ng.to_tensor([1.0, 0, 2, 0], "float64", place="gpu")
    ours = x.__cuda_array_interface__["stream"]
    with pytest.raises(KeyError):
        op(x, True)
    assert list(driver.order)[-3:] == [("wait", 1, ours), ("launch", 0), ("wait", ours, 1)]
    assert op(x, False).tolist() == [2, 4]


def test_numba_arrays_go_both_ways(driver):
    from numba import cuda

    theirs = cuda.to_device(np.ones(3, np.float32))
    ours = ng.asarray(theirs).add_(1)
    assert theirs.copy_to_host().tolist() == [2, 2, 2]
    assert cuda.as_cuda_array(ours * 2).copy_to_host().tolist() == [4, 4, 4]
