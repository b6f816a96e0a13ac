import os
import re
import signal
import subprocess
import sys
import textwrap

import pytest

from numbagrad.backend import cache
from numbagrad.cli import warmup
from numbagrad.cli.commands import main

COMMAND = [sys.executable, "-m", "numbagrad"]


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "numbagrad"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a script where another paddle is installed."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/paddle.py").write_text("raise SystemExit('the real one')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)

    def run(code, *arguments):
        (tmp_path / "script.py").write_text(textwrap.dedent(code))
        command = [*COMMAND, "run", "script.py", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)

    return run


def test_info_compiles_nothing_and_needs_no_cuda(own_cache, run_python):
    report = run_python(
        """
        import runpy, sys
        sys.modules["cuda"], sys.argv[1:] = None, ["info"]
        runpy.run_module("numbagrad", run_name="__main__")
        """,
        NUMBA_NUM_THREADS="3",
    )
    for line in (
        r"numba +\d",
        r"  features +\w",
        "  threads +3$",
        "gpu +unavailable: .*'cuda' extra",
    ):
        assert re.search(f"^{line}", report, re.M), report
    assert f"0 kernels, 0.0 MiB, in {own_cache}" in report


def test_info_describes_each_gpu(gpu_count, capsys):
    assert main(["info"]) == 0
    assert capsys.readouterr().out.count("compute capability") == gpu_count


def test_clearing_the_cache_spares_other_files(own_cache, capsys):
    assert main(["cache", "clear"]) == 0
    cache.load_or_build("cpu-mock", [], lambda: b"code")
    (own_cache / f"cpu-mock-{'0' * 40}.{'0' * 16}.tmp").touch()
    others = {own_cache / "weights.bin", own_cache / "notes.tmp"}
    for path in others:
        path.touch()
    assert main(["cache"]) == main(["cache", "clear"]) == 0
    lines = [line.partition(",")[0] for line in capsys.readouterr().out.splitlines()]
    assert lines == ["removed 0 kernels", "1 kernels", "removed 1 kernels"]
    assert set(own_cache.iterdir()) == others


def test_run_resolves_every_path_of_paddle_also_in_spawned_workers(run):
    code = """
        import multiprocessing, sys
        import paddle.nn.functional as F
        import paddle.tensor.math
        from paddle.io import DataLoader, Dataset
        from paddle.optimizer.lr import StepDecay
        import numbagrad

        class Names(Dataset):
            def __len__(self):
                return 1
            def __getitem__(self, index):
                return paddle.__name__

        if __name__ == "__main__":
            assert paddle is numbagrad and F is numbagrad.nn.functional
            assert Dataset is numbagrad.io.Dataset and paddle.io.__spec__.name == "numbagrad.io"
            multiprocessing.set_start_method("spawn")
            print(sys.argv, *DataLoader(Names(), num_workers=1))
            sys.exit(7)
    """
    done = run(code, "--help", "--", "a b")
    assert (done.returncode, done.stderr) == (7, "")
    assert done.stdout == "['script.py', '--help', '--', 'a b'] ['numbagrad']\n"


def test_run_adds_nothing_to_a_traceback(run):
    done = run("import paddle.nowhere")
    assert (done.returncode, done.stderr.count("  File ")) == (1, 1)
    assert done.stderr.endswith("ModuleNotFoundError: No module named 'paddle.nowhere'\n")


def test_warmup_runs_workloads_and_shows_progress(capsys):
    assert main(["warmup", "mlp", "mlp", "--jobs", "1", "--device", "cpu"]) == 0
    out, err = capsys.readouterr()
    assert re.findall(r"\] (\d)/2", err) == ["0", "1", "2"]
    assert re.match(r"compiled \d+ kernels for cpu", out)


def test_warmup_reports_a_worker_that_fails():
    with pytest.raises(RuntimeError, match=r"(?s)warmup: absent ended with status 1.*KeyError"):
        warmup.warm_up(["absent"], "cpu", 1)


def test_warmup_refuses_at_once_what_cannot_work(own_cache, capsys):
    own_cache.touch()
    assert main(["warmup"]) == main(["warmup", "--device", "abacus"]) == 1
    assert re.search(r"(?s)cannot write the cache.*abacus", capsys.readouterr().err)


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_an_interrupted_warmup_leaves_nothing_behind(own_cache):
    with subprocess.Popen(
        [*COMMAND, "warmup", "--jobs", "2"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert "] 0/" in process.stderr.readline()
        (own_cache / f"cpu-mock-{'0' * 40}.{'0' * 16}.tmp").touch()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == "numbagrad: interrupted\n"
    assert process.returncode == 130
    assert not list(own_cache.glob("*.tmp"))
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
