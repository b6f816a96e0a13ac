"""The files of one checkpoint are all old or all new."""

import errno
import itertools
import os

import pytest

import numbagrad as ng
from numbagrad.checkpoint.files import save_together
from tests.faults.test_interruptions import interrupted


@pytest.fixture
def paths(tmp_path):
    """The second has no old file."""
    paths = [str(tmp_path / name) for name in "abc"]
    save_together(dict.fromkeys(paths[::2], "old"))
    return paths


def contents(folder):
    return {name: ng.load(folder / name) for name in os.listdir(folder)}


OLD, NEW = dict.fromkeys("ac", "old"), dict.fromkeys("abc", "new")


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_disk_that_fills_at_the_last_file(paths, tmp_path):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(OSError, match="unchanged"):
            save_together(dict(zip(paths, ["new", "new", bytes(300_000)], strict=True)))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == OLD


@pytest.mark.parametrize("hard_links", [True, False])
@pytest.mark.parametrize("refused", range(3))
def test_a_rename_that_fails(paths, tmp_path, monkeypatch, refused, hard_links):
    replace, calls = os.replace, itertools.count(-(not hard_links))

    def refuse(*paths):
        raise PermissionError(errno.EPERM, "refused")

    monkeypatch.setattr(
        os, "replace", lambda *x: (refuse if next(calls) == refused else replace)(*x)
    )
    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(PermissionError, match="unchanged"):
        save_together(dict.fromkeys(paths, "new"))
    assert contents(tmp_path) == OLD
    save_together(dict.fromkeys(paths, "new"))
    assert contents(tmp_path) == NEW


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_at_any_point(paths, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", abs)
    outcomes = []
    while interrupted(lambda: save_together(dict.fromkeys(paths, "new")), len(outcomes)):
        outcomes.append(contents(tmp_path))
        assert outcomes[-1] in (OLD, NEW)
        if outcomes[-1] == NEW:
            os.unlink(paths[1])
            save_together(dict.fromkeys(paths[::2], "old"))
    assert (outcomes[0], outcomes[-1]) == (OLD, NEW)


def test_an_object_that_cannot_be_saved(paths, tmp_path):
    with pytest.raises(TypeError):
        save_together(dict(zip(paths, ["new", "new", object()], strict=True)))
    assert contents(tmp_path) == OLD
