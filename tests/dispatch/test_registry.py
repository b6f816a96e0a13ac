"""What one declaration gives an op, and how interceptors stack."""

import inspect
import threading

import pytest

import numbagrad as ng
from numbagrad.dispatch.interceptors import Interceptor, Rewriter, intercepting
from numbagrad.dispatch.keywords import ON_RESULT
from numbagrad.dispatch.registry import OPS, op


def test_each_op_is_where_it_says():
    for path, each in OPS.items():
        if each.namespace:
            module = ng
            for part in each.namespace.split("."):
                module = getattr(module, part)
            assert getattr(module, each.name) is each.public, path
        assert (getattr(ng.Tensor, each.name, None) is each.public) == each.is_method, path


def test_each_second_keyword_stands_for_a_parameter():
    for path, each in OPS.items():
        parameters = inspect.signature(each.public).parameters
        assert set(each.keywords.values()) <= {*parameters, *ON_RESULT}, path


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ng.add(obj=x, mat2=x),
        lambda x: ng.matmul(x, exponent=x),
        lambda x: ng.reshape(x, [-1], out=x),
        lambda x: ng.flip(x, 0, out=x),
        lambda x: x.add_(x, out=x),
        lambda x: ng.nn.functional.relu(tensors=x),
    ],
)
def test_another_ops_keyword_is_refused(call):
    with pytest.raises(TypeError, match=r"^(add_?|flip|matmul|reshape|relu): "):
        call(ng.ones([1, 1]))


def test_a_mistaken_declaration_is_refused():
    with pytest.raises(TypeError, match="no option 'methods'"):
        op("tensor.math", methods=True)
    with pytest.raises(ValueError, match=r"tensor\.math\.add is declared twice"):
        op("tensor.math")(inspect.unwrap(ng.add))


class Noting(Interceptor):
    def __init__(self):
        self.seen = []

    def call(self, proceed, definition, args, kwargs):
        self.seen.append((definition.name, args[0].dtype.name, *kwargs))
        return proceed(definition, args, kwargs)


def test_each_call_is_seen_once_and_by_its_own_keywords():
    x, noting = ng.ones([2]), Noting()
    for _ in range(2):  # the second time, each has a plan
        with intercepting(noting):
            (x * 2 + x).exp().max(axis=0, keepdims=True)
            ng.amax(input=x, dim=0)
    plain = [(name, "float32") for name in ("multiply", "add", "exp")]
    spelled = [("max", "float32", "axis", "keepdim"), ("amax", "float32", "axis")]
    assert noting.seen == (plain + spelled) * 2


def test_rewriters_stack_and_observers_see_what_they_leave():
    class Doubling(Rewriter):
        def call(self, proceed, definition, args, kwargs):
            return proceed(definition, (args[0]._stacked_with([args[0]], 0), *args[1:]), kwargs)

    x, noting = ng.ones([1, 1]), Noting()
    with intercepting(Doubling()), ng.amp.auto_cast(dtype="bfloat16"), intercepting(noting):
        y = ng.matmul(x, x)
        thread = threading.Thread(target=lambda: x + x)
        thread.start()
        thread.join()
    assert (y.shape, y.dtype) == ([2, 1, 1], ng.bfloat16)
    assert [each for each in noting.seen if each[0] != "cast"] == [("matmul", "bfloat16")]


@pytest.mark.parametrize(
    ("module", "held", "not_held"),
    [
        (ng.nn.layer.norm, ["LayerNorm", "BatchNorm2D", "_BatchNormBase"], "Linear"),
        (ng.nn.layer.common, ["Linear", "Dropout", "Embedding", "Upsample"], "LayerNorm"),
        (ng.tensor.math, ["add", "add_", "exp", "sum"], "reshape"),
        (ng.nn.functional.loss, ["cross_entropy"], "relu"),
        (ng.nn.initializer.normal, ["TruncatedNormal"], "Constant"),
    ],
)
def test_paddles_modules_are_files_that_hold_their_own_names(module, held, not_held):
    assert module.__file__.endswith(module.__name__.rpartition(".")[2] + ".py")
    assert [hasattr(module, name) for name in (*held, not_held)] == [True] * len(held) + [False]
