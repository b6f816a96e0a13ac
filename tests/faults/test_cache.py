"""The disk cache of compiled kernels, and what a new process has to load."""

import ast
import gc
import importlib.metadata
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from numbagrad.backend import cache
from tests.emulator import ROOT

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


@pytest.mark.parametrize("collects", [True, False])
def test_the_collector_rests_during_a_build_and_is_left_as_it_was(folder, collects):
    (gc.enable if collects else gc.disable)()
    try:
        assert cache.load_or_build("test", [], lambda: bytes([gc.isenabled()])) == b"\0"
        assert gc.isenabled() == collects
    finally:
        gc.enable()


def test_threads_agree_on_one_build(folder):
    with ThreadPoolExecutor(8) as executor:
        assert len(set(executor.map(lambda n: fetch("a", bytes([n])), range(32)))) == 1


def test_the_key_follows_the_sources_of_callees(tmp_path, monkeypatch):
    package = tmp_path / "kernels_test"
    package.mkdir()
    (package / "top.py").write_text("from kernels_test import (\n    middle,\n)\n")
    (package / "middle.py").write_text("from kernels_test.bottom import f\n")
    monkeypatch.setattr(cache, "_PACKAGES", tmp_path)
    monkeypatch.setattr(cache, "_sources_read", set())

    def digest_after_writing(name, text):
        (package / name).write_text(text)
        cache._read_module.cache_clear()
        return cache.source_digest.__wrapped__("kernels_test.top")

    first = digest_after_writing("bottom.py", "f = 1")
    assert digest_after_writing("unrelated.py", "g = 1") == first
    assert digest_after_writing("bottom.py", "f = 2") != first


def test_real_kernels_from_cold_to_warm_to_damaged(folder, run_python):
    assert run_python(COMPUTE) == "[2.0, 2.0, 2.0] True"
    assert run_python(COMPUTE) == "[2.0, 2.0, 2.0] False"
    for path in folder.glob("cpu-map.loop-*"):
        path.write_bytes(DAMAGE["truncated"](path.read_bytes()))
    assert run_python(COMPUTE) == "[2.0, 2.0, 2.0] True"
    assert run_python(COMPUTE) == "[2.0, 2.0, 2.0] False"


def test_importing_loads_no_compiler_and_no_back_end(run_python):
    heavy = "numba", "llvmlite", "ml_dtypes", "kernels_cpu", "kernels_cuda", "cuda", "numpy.random"
    code = f"import sys, numbagrad; print([name for name in {heavy} if name in sys.modules])"
    environment = {k: v for k, v in os.environ.items() if k in ("PATH", "PYTHONPATH", "SYSTEMROOT")}
    assert run_python(code, environment) == "[]"


def jit_modules():
    paths = sorted(ROOT.glob("kernels_*/**/*jit.py"))
    return [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths]


def imports_of_ours(node):
    """However they are spelled and wherever they stand, except for the type checker."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return set()
    if isinstance(node, ast.Import):
        names = {alias.name for alias in node.names}
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "a relative import"
        names = {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    else:
        return set().union(*map(imports_of_ours, ast.iter_child_nodes(node)))
    return {name for name in names if name.startswith(("numbagrad", "kernels_"))}


def test_the_key_sees_every_import_of_every_kernel():
    waiting, seen = jit_modules(), set()
    while waiting:
        name = waiting.pop()
        stem = ROOT.joinpath(*name.split("."))
        for path in (stem.with_suffix(".py"), stem / "__init__.py"):
            if name not in seen and path.is_file():
                seen.add(name)
                imported = imports_of_ours(ast.parse(path.read_text(encoding="utf-8")))
                assert imported <= set(cache._read_module(name)[1]), name
                waiting += imported
    assert "numbagrad.backend.llvm" in seen


PRODUCT = """
import os, signal, sys
import numbagrad as ng
from numbagrad.backend import cache
{}
print((ng.to_tensor([2.0]) * 3).item(), "numba" in sys.modules)
"""
COMPILED, LOADED = "6.0 True", "6.0 False"


@pytest.fixture(scope="module")
def filled_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("cache")
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(root)}
    subprocess.run([sys.executable, "-c", PRODUCT.format("")], env=environment, check=True)
    return root / "numbagrad"


@pytest.fixture
def warm(filled_once, folder):
    return shutil.copytree(filled_once, folder)


@pytest.fixture
def cold(warm):
    """It lacks only the formulas, which saves compiling the launcher for each test."""
    for path in warm.glob("cpu-map.loop-*"):
        path.unlink()
    return warm


def test_eight_processes_fill_one_cache(cold, filled_once, run_python):
    with ThreadPoolExecutor(8) as executor:
        assert set(executor.map(run_python, [PRODUCT.format("")] * 8)) <= {COMPILED, LOADED}
    assert sorted(os.listdir(cold)) == sorted(os.listdir(filled_once))
    assert run_python(PRODUCT.format("")) == LOADED


def test_threads_compile_at_once_while_another_forks(cold, run_python):
    fault = """
import warnings
from concurrent.futures import ThreadPoolExecutor
warnings.simplefilter("ignore", DeprecationWarning)
def compute(op):
    return op(ng.to_tensor([-2.5])).item()
compute(ng.clone)
with ThreadPoolExecutor(8) as executor:
    results = executor.map(compute, [ng.abs, ng.floor, ng.ceil, ng.square] * 2)
    if hasattr(os, "fork"):
        if (child := os.fork()) == 0:
            os._exit(compute(ng.sign) != -1)
        assert os.waitpid(child, 0)[1] == 0
    assert list(results) == [2.5, -3, -2, 6.25] * 2
"""
    assert run_python(PRODUCT.format(fault)) == COMPILED


def test_a_kill_while_an_entry_is_half_written(cold, run_python):
    fault = """
def die(path, entry):
    with open(path, "wb") as file:
        file.write(entry[:100])
    os._exit(0)
cache.Path.write_bytes = die
"""
    assert run_python(PRODUCT.format(fault)) == ""
    assert [run_python(PRODUCT.format("")) for _ in range(2)] == [COMPILED, LOADED]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_leaves_no_draft(cold, run_python):
    fault = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    before = sorted(os.listdir(cold))
    assert run_python(PRODUCT.format(fault), PYTHONDONTWRITEBYTECODE="1") == COMPILED
    assert sorted(os.listdir(cold)) == before


def test_a_read_only_folder_is_still_read(folder, monkeypatch):
    def refuse(*args, **kwargs):  # permission bits would not stop the superuser
        raise PermissionError

    fetch("a", b"kept")
    for writer in ("mkdir", "write_bytes", "replace", "unlink"):
        monkeypatch.setattr(cache.Path, writer, refuse)
    assert [fetch("a", b"1"), fetch("b", b"2"), fetch("b", b"3")] == [b"kept", b"2", b"3"]


def test_ctrl_c_waits_for_the_kernel_that_is_compiling(cold, run_python):
    fault = """
def watch(event, arguments):
    if event == "import" and arguments[0] == "numba.core.compiler":
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(watch)
try:
    ng.to_tensor([2.0]) * 3
except KeyboardInterrupt:
    print("stopped", signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""
    assert run_python(PRODUCT.format(fault)).splitlines() == ["stopped True", COMPILED]


def test_an_upgraded_numba_compiles_again(warm, run_python):
    upgrade = "stamp = cache.package_stamp; cache.package_stamp = lambda *a: stamp(*a) + 'newer'"
    assert [run_python(PRODUCT.format(each)) for each in ("", upgrade)] == [LOADED, COMPILED]
    assert importlib.metadata.version("numba") in cache.package_stamp("numba", "_version.py")


def test_an_edited_source_never_leaves_a_stale_kernel(warm, tmp_path, run_python):
    """Not even if it is edited under a process that has imported the old text."""
    for package in ("numbagrad", "kernels_cpu"):
        shutil.copytree(ROOT / package, tmp_path / "tree" / package)
    source = tmp_path / "tree" / "kernels_cpu" / "map" / "loop_jit.py"
    edit = f"import kernels_cpu.map.loop_jit; open({str(source)!r}, 'a').write('# edited')"

    def run(fault):
        from_copy = f"import sys; sys.path.insert(0, {str(tmp_path / 'tree')!r})"
        return run_python(from_copy + PRODUCT.format(fault))

    assert [run(""), run(edit), run(""), run("")] == [LOADED, COMPILED, COMPILED, LOADED]
