import os
import subprocess
import sys

import pytest

import numbagrad as ng

SORTED, ACCURATE = "FLAGS_sort_sum_gradient", "FLAGS_use_accuracy_compatible_kernel"


@pytest.fixture(autouse=True)
def flags_off():
    before = ng.get_flags([SORTED, ACCURATE])
    ng.set_flags({SORTED: False, ACCURATE: False})
    yield
    ng.set_flags(before)


def test_flags_are_read_by_name_or_by_list():
    ng.set_flags({SORTED: 1})
    assert ng.get_flags(SORTED)[SORTED] is True
    assert ng.get_flags((ACCURATE, SORTED)) == {ACCURATE: False, SORTED: True}


@pytest.mark.parametrize("wrong", [{"FLAGS_unheard_of": True}, {ACCURATE: "false"}, {ACCURATE: 2}])
def test_one_bad_entry_leaves_every_flag_alone(wrong):
    with pytest.raises(ValueError, match=f"set_flags: .*{next(iter(wrong))}"):
        ng.set_flags({SORTED: True, **wrong})
    assert ng.get_flags([SORTED, ACCURATE]) == {SORTED: False, ACCURATE: False}


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="get_flags: there is no flag 'FLAGS_unheard_of'"):
        ng.get_flags("FLAGS_unheard_of")
    with pytest.raises(TypeError, match="get_flags: flags must be a name or a list"):
        ng.get_flags(None)
    with pytest.raises(TypeError, match="set_flags: flags must be a dict"):
        ng.set_flags([SORTED])


@pytest.mark.parametrize(("text", "ending"), [("TRUE", "True}"), ("maybe", "got 'maybe'")])
def test_a_flag_starts_from_the_environment(text, ending):
    done = subprocess.run(
        [sys.executable, "-c", f"import numbagrad; print(numbagrad.get_flags({ACCURATE!r}))"],
        env={**os.environ, ACCURATE: text},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.stdout or done.stderr).strip().endswith(ending)
