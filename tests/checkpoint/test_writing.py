"""A save happens whole or not at all, in the foreground or the background."""

import os
import signal
import stat
import subprocess
import sys
import threading

import pytest

import numbagrad as ng

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


@pytest.fixture(params=["model.pdparams", "model.safetensors"])
def path(request, tmp_path):
    ng.save({"w": ng.ones([1])}, tmp_path / request.param)
    return tmp_path / request.param


@posix
def test_a_full_disk_leaves_the_old_file_and_nothing_else(path):
    import resource

    large, limits = {"w": ng.ones([100_000])}, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(OSError, match=f"earlier file is unchanged.*{path.name}"):
            ng.save(large, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (ng.load(path)["w"].tolist(), os.listdir(path.parent)) == ([1], [path.name])


def test_an_interrupt_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ng.save({"w": ng.zeros([1])}, path)
    assert (ng.load(path)["w"].tolist(), os.listdir(path.parent)) == ([1], [path.name])


@posix
def test_a_kill_in_mid_write_leaves_the_old_file(path):
    code = f"""if True:
        import resource, signal, numpy, numbagrad
        state = dict(w=numbagrad.to_tensor(numpy.ones(100_000)))
        save = numbagrad.save
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
        save(state, {str(path)!r})
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGXFSZ
    assert ng.load(path)["w"].tolist() == [1]


@posix
def test_permissions_and_links_stay(path):
    link, usual = path.with_stem("latest"), path.with_name("usual")
    usual.touch()
    assert path.stat().st_mode == usual.stat().st_mode
    link.symlink_to(path.name)
    path.chmod(0o640)
    ng.save({"w": ng.zeros([1])}, link)
    assert (link.is_symlink(), stat.S_IMODE(path.stat().st_mode)) == (True, 0o640)
    assert ng.load(path)["w"].tolist() == [0]


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=ng.save, args=([1, 2], tmp_path / "pipe"))
    writer.start()
    assert ng.load(tmp_path / "pipe") == [1, 2]
    writer.join()
    assert (tmp_path / "pipe").is_fifo()


def test_folders_are_made(tmp_path):
    ng.save(3, tmp_path / "a" / "b" / "c")
    assert ng.load(str(tmp_path / "a" / "b" / "c")) == 3


def test_background_saves_take_the_values_of_their_moment_in_order(path):
    x = ng.zeros([1000])
    for _ in range(5):
        ng.async_save({"w": x}, path)
        x.set_value(x + 1)
    assert set(ng.load(path)["w"].tolist()) == {4}
    ng.clear_async_save_task_queue()


def test_a_background_failure_is_raised_once(path):
    ng.async_save({}, path / "below a file")
    with pytest.raises(OSError, match=path.name):
        ng.clear_async_save_task_queue()
    ng.clear_async_save_task_queue()


def test_a_process_finishes_its_background_saves(tmp_path, run_python):
    run_python(f"import numbagrad; numbagrad.async_save([7], {str(tmp_path / 'last')!r})")
    assert ng.load(tmp_path / "last") == [7]


def test_an_exit_handler_may_save_in_the_background(tmp_path, run_python):
    run_python(f"""if True:
        import atexit, os, time, numbagrad
        os.fsync = lambda descriptor: time.sleep(0.2)
        atexit.register(lambda: numbagrad.async_save([7], {str(tmp_path / "last")!r}))
    """)
    assert ng.load(tmp_path / "last") == [7]


@pytest.fixture
def gate(monkeypatch):
    """Background saves stand still before their rename, until this is set."""
    opened = threading.Event()
    main = threading.current_thread()
    monkeypatch.setattr(os, "fsync", lambda _: threading.current_thread() is main or opened.wait())
    yield opened
    opened.set()


@posix
def test_a_background_save_keeps_its_turn_after_ctrl_c(path, gate):
    ng.async_save({"w": ng.zeros([1])}, path)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            ng.clear_async_save_task_queue()
    finally:
        signal.signal(signal.SIGALRM, before)
    threading.Timer(0.1, gate.set).start()
    ng.save({"newer": ng.ones([1])}, path)
    assert gate.is_set()
    assert list(ng.load(path)) == ["newer"]


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_leaves_background_saves_to_its_parent(path, gate):
    ng.async_save({"new": ng.ones([1])}, path)
    if not (child := os.fork()):
        try:
            signal.alarm(20)
            os._exit(list(ng.load(path, return_numpy=True)) != ["w"])
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    gate.set()
    assert list(ng.load(path)) == ["new"]


@posix
def test_an_absolute_path_needs_no_working_directory(path, monkeypatch):
    path.with_name("gone").mkdir()
    monkeypatch.chdir(path.with_name("gone"))
    path.with_name("gone").rmdir()
    ng.save({"w": ng.zeros([1])}, path)
    assert ng.load(path)["w"].tolist() == [0]
