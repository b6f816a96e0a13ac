"""The disk cache of compiled kernels, and what a new process has to load."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from numbagrad.backend import cache

COMPUTE = """
import sys, numbagrad as ng
print((ng.ones([3]) + 1).tolist(), "numba" in sys.modules)
"""
DAMAGE = {
    "truncated": lambda entry: entry[: len(entry) // 2],
    "empty": lambda entry: b"",
    "one bit": lambda entry: entry[:-1] + bytes([entry[-1] ^ 1]),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "numbagrad"


def fetch(ingredient, built):
    return cache.load_or_build("test", [ingredient], lambda: built)


def test_an_entry_is_built_once_for_its_ingredients(folder):
    assert [fetch("a", b"1"), fetch("a", b"2"), fetch("b", b"3")] == [b"1", b"1", b"3"]
    assert len(list(folder.iterdir())) == 2


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_rebuilt_and_kept(folder, damage):
    fetch("a", b"first")
    (path,) = folder.iterdir()
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert [fetch("a", b"second"), fetch("a", b"third")] == [b"second", b"second"]


def test_an_entry_under_another_entrys_name_is_not_used(folder):
    fetch("a", b"for a")
    (first,) = folder.iterdir()
    fetch("b", b"for b")
    (second,) = set(folder.iterdir()) - {first}
    first.replace(second)
    assert fetch("b", b"again") == b"again"


def test_a_folder_that_cannot_be_written_costs_only_time(folder):
    folder.write_text("a file is in the way")
    assert [fetch("a", b"1"), fetch("a", b"2")] == [b"1", b"2"]


def test_threads_agree_on_one_build(folder):
    with ThreadPoolExecutor(8) as executor:
        assert len(set(executor.map(lambda n: fetch("a", bytes([n])), range(32)))) == 1


def test_the_key_follows_the_sources_of_callees(tmp_path, monkeypatch):
    package = tmp_path / "kernels_test"
    package.mkdir()
    (package / "top.py").write_text("from kernels_test import (\n    middle,\n)\n")
    (package / "middle.py").write_text("from kernels_test.bottom import f\n")
    monkeypatch.setattr(cache, "_PACKAGES", tmp_path)

    def digest_after_writing(name, text):
        (package / name).write_text(text)
        cache._read_module.cache_clear()
        return cache.source_digest.__wrapped__("kernels_test.top")

    first = digest_after_writing("bottom.py", "f = 1")
    assert digest_after_writing("unrelated.py", "g = 1") == first
    assert digest_after_writing("bottom.py", "f = 2") != first


def what_a_terminal_sees(code):
    screen, terminal = os.openpty()
    done = subprocess.run(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=terminal, text=True
    )
    os.write(terminal, b".")
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    return done.stdout.strip(), shown.count("This happens once")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_real_kernels_from_cold_to_warm_to_damaged(folder, run_python):
    assert what_a_terminal_sees(COMPUTE) == ("[2.0, 2.0, 2.0] True", 1)
    assert what_a_terminal_sees(COMPUTE) == ("[2.0, 2.0, 2.0] False", 0)
    for path in folder.glob("cpu-pointwise-*"):
        path.write_bytes(DAMAGE["truncated"](path.read_bytes()))
    assert run_python(COMPUTE) == "[2.0, 2.0, 2.0] True"  # in silence, as this is no terminal
    assert run_python(COMPUTE) == "[2.0, 2.0, 2.0] False"


def test_importing_loads_no_compiler_and_no_back_end(run_python):
    heavy = "numba", "llvmlite", "ml_dtypes", "kernels_cpu", "kernels_cuda", "cuda"
    code = f"import sys, numbagrad; print([name for name in {heavy} if name in sys.modules])"
    environment = {k: v for k, v in os.environ.items() if k in ("PATH", "PYTHONPATH", "SYSTEMROOT")}
    assert run_python(code, environment) == "[]"
