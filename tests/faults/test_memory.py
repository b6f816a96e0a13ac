"""An allocation that fails, at any point of a step, spoils nothing."""

IMPORTS = "from functools import partial; from tests.faults.short_memory import *; "


def test_in_forward_or_backward(run_python):
    assert int(run_python(IMPORTS + "print(check_forward_and_backward())")) > 30


def test_a_step_of_an_optimizer_that_fails_changes_nothing(run_python):
    makers = "ng.optimizer.Adam, partial(ng.optimizer.Adam, lazy_mode=True), ng.optimizer.Lamb"
    assert int(run_python(IMPORTS + f"print(min(map(check_optimizer, [{makers}])))")) > 0
