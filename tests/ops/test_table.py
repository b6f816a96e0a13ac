"""The checks that every row of the op table gets.

Compiling kernels is what takes the time. So a default run has each row on the CPU in its usual
dtype, and its first two calls in float64; only template rows run in other dtypes and on the GPU.
``--full`` has all.
The "npu" is a back end with no optional kernel, which shows that no op needs one.
"""

import operator
import warnings

import pytest

import numbagrad as ng
from tests.backend import replay
from tests.emulator import on_hardware
from tests.ops import layouts
from tests.ops.case import Call
from tests.ops.dtypes import ALL, INEXACT
from tests.ops.inputs import Input
from tests.ops.table import CASES
from tests.ops.trial import Trial

DOUBLES = ("float64", "complex128")


def rows(where=lambda case: True, dtypes=None, devices=("cpu", "gpu", "npu")):
    """Run a check on the rows that it suits: in these dtypes, or else in each row's usual one."""

    def mark(check):
        check.rows = where, dtypes, devices
        return check

    return mark


def runs_by_default(check, case, dtype, device):
    if device == "npu":
        return check in ("value", "gradient") and dtype == case.usual_dtype
    if device == "cpu":
        return case.template or dtype in (case.usual_dtype, "float64")
    return (case.template or on_hardware()) and dtype in (case.usual_dtype, "bfloat16")


def pytest_generate_tests(metafunc):
    where, dtypes, devices = metafunc.function.rows
    check, full = metafunc.function.__name__.removeprefix("test_"), metafunc.config.option.full
    chosen = [
        pytest.param(
            case,
            dtype,
            device,
            id=f"{case.id}-{dtype}-{device}",
            marks=[pytest.mark.skip(reason=case.skip[check])] if check in case.skip else [],
        )
        for device in devices
        for case in filter(where, CASES)
        for dtype in dtypes or [case.usual_dtype]
        if dtype in case.takes and (full or runs_by_default(check, case, dtype, device))
    ]
    # Only a mark overrides the parameters of the device fixture.
    mark = pytest.mark.parametrize(("case", "dtype", "device"), chosen, indirect=["device"])
    metafunc.definition.add_marker(mark)


@pytest.fixture
def calls(case, dtype, request):
    """A row's later calls vary its options, and each compiles more kernels."""
    is_second_dtype = dtype != case.usual_dtype and not request.config.option.full
    return case.calls[:2] if is_second_dtype else case.calls


def check(case, call, dtype, **options):
    with Trial(case, call, dtype, **options) as trial:
        trial.check_value()
        trial.check_gradient()


def has_inputs(case):
    return bool(case.calls[0].inputs)


def starts_with_tensor(case):
    return any(isinstance(first, Input) for first in case.calls[0].args[:1])


@rows(dtypes=ALL)
def test_value(case, calls, dtype, device):
    for call in calls:
        with Trial(case, call, dtype) as trial:
            for output in trial.check_value():
                assert repr(output.place).startswith(f"Place({device}")


def is_differentiable(case):
    tracks = any(x.differentiable for call in case.calls for x in call.inputs)
    return tracks and any(case.gives(dtype) in INEXACT for dtype in case.takes)


@rows(is_differentiable, INEXACT)
def test_gradient(case, calls, dtype, device):
    for call in calls:
        with Trial(case, call, dtype) as trial:
            trial.check_gradient()


def stays_double(case):
    """Finite differences of a gradient mean nothing in lower precision."""
    own_dtypes = {x.dtype for call in case.calls for x in call.inputs if x.differentiable}
    return own_dtypes and own_dtypes <= {None, *DOUBLES} and case.gives("float64") in DOUBLES


@rows(lambda case: case.gradient and stays_double(case), DOUBLES)
def test_second_gradient(case, calls, dtype, device):
    for call in calls:
        with Trial(case, call, dtype) as trial:
            trial.check_second_gradient()


@rows(lambda case: set(case.takes) != set(ALL), devices=["cpu"])
def test_other_dtypes(case, dtype, device):
    for other in ALL:
        if other not in case.takes:
            with Trial(case, case.calls[0], other) as trial:
                trial.check_refused(TypeError, says=other)


@rows(has_inputs)
def test_strided(case, dtype, device):
    for layout in layouts.STRIDED:
        for call in case.calls:
            check(case, call, dtype, layout=layout)


@rows(lambda case: case.elementwise and len(case.calls[0].inputs) > 1)
def test_broadcast(case, dtype, device):
    first = case.calls[0]
    if case.in_place:
        patterns = [[(2, 3), (3,), (2, 1)], [(2, 3), (), (1, 1)]]
    else:
        patterns = [
            [(3, 1), (4,), (2, 1, 1)],
            [(), (2, 3), ()],
            [(2,), (), (1,)],
            [(3,), (0, 1), ()],
        ]
    for shapes in patterns:
        check(case, first.resized(shapes * len(first.inputs)), dtype)
    with Trial(case, first.resized([(2, 3), (4,)] * len(first.inputs)), dtype) as trial:
        trial.check_refused(ValueError, says=r"\[2, 3\].*\[4\]|\[4\].*\[2, 3\]")


@rows(lambda case: case.elementwise, ALL)
def test_long(case, dtype, device):
    """Enough for whole vectors and a tail, also beside an operand that is repeated."""
    first = case.calls[0]
    count = len(first.inputs)
    for others in [(2, 131), (2, 1)][:count]:
        with Trial(case, first.resized([(2, 131)] + [others] * (count - 1)), dtype) as trial:
            trial.check_value()


def lacks(is_special):
    """Whether a row has no call of its own with such a shape."""
    return lambda case: (
        has_inputs(case)
        and not any(is_special(x.shape) for call in case.calls + case.rejects for x in call.inputs)
    )


def check_or_refuse(case, call, dtype):
    """What the reference refuses, the op must refuse too."""
    with Trial(case, call, dtype) as trial, warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # NumPy's, on the mean of nothing
        try:
            trial.expected()
        except (ValueError, IndexError, TypeError):
            trial.check_refused((ValueError, IndexError, TypeError))
        else:
            trial.check_value()
            trial.check_gradient()


@rows(lambda case: has_inputs(case) and (case.elementwise or lacks(lambda s: not s)(case)))
def test_zero_dim(case, dtype, device):
    first = case.calls[0]
    check_or_refuse(case, first.resized([()] * len(first.inputs)), dtype)


@rows(lacks(lambda shape: 0 in shape))
def test_empty(case, dtype, device):
    first = case.calls[0]
    rows_of_first = first.inputs[0].shape[:1]
    shapes = [
        (0, *x.shape[1:]) if x.shape and x.shape[:1] == rows_of_first else x.shape
        for x in first.inputs
    ]
    check_or_refuse(case, first.resized(shapes), dtype)


def as_method(name):
    return lambda x, *args, **kwargs: getattr(x, name)(*args, **kwargs)


@rows(
    lambda case: starts_with_tensor(case) and callable(getattr(ng.Tensor, case.name, None)),
    devices=["cpu"],
)
def test_method(case, dtype, device):
    with Trial(case, case.calls[0], dtype, op=as_method(case.name)) as trial:
        trial.check_value()


def fits_in_place(case):
    """The calls whose result has the shape and dtype of their first argument."""
    dtype = case.usual_dtype
    return [
        call
        for call in case.calls
        if isinstance(call.args[0], Input)
        and (call.args[0].dtype or dtype) == case.gives(dtype)
        and [getattr(y, "shape", ()) for y in Trial(case, call, dtype).expected()]
        == [call.args[0].shape]
    ]


def has_in_place_form(case):
    in_place = f"{case.name}_"
    has_own_row = any(other.name == in_place for other in CASES)
    return (
        hasattr(ng.Tensor, in_place)
        and starts_with_tensor(case)
        and not has_own_row
        and bool(fits_in_place(case))
    )


@rows(has_in_place_form)
def test_in_place_form(case, dtype, device):
    for call in fits_in_place(case):
        for layout in (layouts.contiguous, layouts.stepped):
            check(case, call, dtype, layout=layout, op=as_method(f"{case.name}_"), in_place=True)


def has_rebinding_form(case):
    reshapes = case.name in ("cast", "flatten", "reshape", "squeeze", "t", "transpose", "unsqueeze")
    return (reshapes or case.gives("float32") == "bool") and hasattr(ng.Tensor, f"{case.name}_")


@rows(has_rebinding_form)
def test_rebinding_form(case, dtype, device):
    for call in case.calls:
        for layout in (layouts.contiguous, layouts.stepped):
            check(case, call, dtype, layout=layout, op=as_method(f"{case.name}_"), in_place=True)


@rows(lambda case: hasattr(ng.nn.functional, f"{case.name}_"))
def test_activation_in_place(case, dtype, device):
    in_place = getattr(ng.nn.functional, f"{case.name}_")
    for call in fits_in_place(case):
        check(case, call, dtype, op=in_place, in_place=True)


@rows(lambda case: case.operator, devices=["cpu"])
def test_operator(case, dtype, device):
    symbol, first = getattr(operator, f"__{case.operator}__"), case.calls[0]
    check(case, first, dtype, op=symbol)
    if len(first.args) == 1:
        return
    with Trial(case, first, dtype, op=lambda x, y: symbol(x.numpy(), y)) as trial:
        trial.check_value()
    if case.elementwise:
        x, y = first.args
        number = 1.5 if dtype in INEXACT else 3
        check(case, Call((x, number), {}), dtype, op=symbol)
        check(case, Call((number, y), {}), dtype, op=symbol)


@rows(lambda case: case.rejects, devices=["cpu"])
def test_rejects(case, dtype, device):
    for call in case.rejects:
        with Trial(case, call, dtype) as trial:
            trial.check_refused(call.error, call.says)


def is_function(case):
    return hasattr(ng, case.name) or hasattr(ng.nn.functional, case.name)


@rows(lambda case: starts_with_tensor(case) and is_function(case), devices=["cpu"])
def test_not_a_tensor(case, dtype, device):
    first = case.calls[0]
    with Trial(case, first, dtype) as trial:
        args, kwargs = first.filled(trial.tensors(), dtype)
        with trial.refusal(TypeError, says="str|text"):
            case.op("text", *args[1:], **kwargs)


@rows(has_inputs)
def test_seam(case, dtype, device):
    """The reported steps, repeated on other values, give what the op and its gradient give."""
    trial = Trial(case, case.calls[0], dtype)
    others = [trial._draw(x) for x in trial.call.inputs]

    def run(tensors):
        ng.seed(0)
        outputs = [y for y in trial.run(tensors) if isinstance(y, ng.Tensor)]
        tracked = [y for y in outputs if not y.stop_gradient]
        inputs = [x for x in tensors if not x.stop_gradient]
        grads = ng.grad(tracked, inputs, allow_unused=True) if tracked and inputs else []
        return [*outputs, *grads]

    with trial:
        tensors = trial.tensors(track=True)
        with replay.recording() as steps:
            results = run(tensors)
        if any(step.kind == "loan" for step in steps):
            return  # what the borrower does is out of sight, which is all that the step says
        for arrays in others, trial.arrays:  # the first may change what the host reads
            for x, array in zip(tensors, arrays, strict=True):
                replay.refill(x, array)
            if replay.replay(steps):
                assert replay.bits(results) == replay.bits(run(trial.tensors(arrays, track=True)))
                return
        pytest.fail("on the same values, the host reads other ones")
