"""The profiler's clock is replaced by one that ticks a microsecond at each reading."""

import itertools
import json
import re
import threading

import pytest

import numbagrad as ng
import numbagrad.nn.functional as F
from numbagrad import nn, profiler
from numbagrad.backend import fetching
from numbagrad.core.place import device_at
from numbagrad.dispatch import interceptors
from numbagrad.profiler import Profiler, ProfilerState, RecordEvent, SummaryView, recorder


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Gives a function that lets some milliseconds pass."""
    ticks, skipped = itertools.count(0, 1000), []

    def now():
        return next(ticks) + sum(skipped)

    monkeypatch.setattr(recorder, "perf_counter_ns", now)
    monkeypatch.setattr(fetching, "perf_counter_ns", now)
    yield lambda milliseconds: skipped.append(milliseconds * 10**6)
    assert not interceptors.in_use
    assert not fetching.listeners


@pytest.fixture
def tables(capsys):
    """The printed summary, by table and by row."""

    def read(profile, **options):
        profile.summary(**options)
        found = {}
        for table in capsys.readouterr().out.split("\n\n"):
            heading, _, *rows = (re.split(r"(?<=\S)  +", line) for line in table.splitlines())
            found[heading[0]] = {row[0]: dict(zip(heading, row, strict=False)) for row in rows}
        return found

    return read


def calls(table):
    return {name: int(row["calls"]) for name, row in table.items()}


def train(steps, after_step=lambda: None):
    model, x = nn.Linear(4, 8), ng.ones([4, 2, 4]).transpose([1, 0, 2])
    groups = [{"params": [each]} for each in model.parameters()]
    adam = ng.optimizer.AdamW(parameters=groups)

    def run():
        for _ in range(steps):
            with RecordEvent('my "model"'):
                loss = F.relu(model(x)).sum()
            loss.backward()
            adam.step()
            adam.clear_grad()
            after_step()

    return run


def test_calls_and_memory_by_op_and_phase(tables):
    run = train(3)
    with Profiler() as profile:
        run()
    found = tables(profile, op_detail=False)
    assert calls(found["forward"]) == {"linear": 3, "relu": 3, "sum": 3}
    assert calls(found["backward"]).items() >= {"linear_grad": 3, "(accumulate)": 6}.items()
    assert calls(found["optimizer"]) == {"AdamW.step": 3}
    assert calls(found["your events"]) == {'my "model"': 3}
    assert (
        found["forward"]["linear"]["allocated"] == f"{3 * (32 + 64) * 4 / 1024:.1f} KiB"
    )  # x is copied
    assert found["optimizer"]["AdamW.step"]["allocated"] == f"{2 * 40 * 4} B"
    assert "  matmul" in tables(profile)["forward"]


def test_nested_time_counts_once_and_compilation_apart(clock, tables, tmp_path, monkeypatch):
    class Slow(ng.autograd.PyLayer):
        @staticmethod
        def forward(ctx, x):
            clock(5)
            for _ in range(2):
                with fetching.Fetch("mock") as fetch:
                    clock(100)
                    fetch.load_or_build([], lambda: clock(900) or b"code")
            return x + x

    x = ng.ones([2]) + ng.ones([2])
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with Profiler() as profile:
        Slow.apply(x)
    found = tables(profile)
    totals = {
        name: round(float(row["total ms"]))
        for name, row in found["overview"].items()
        if name != "elapsed"
    }
    assert totals == {
        "forward": 5,
        "backward": 0,
        "optimizer": 0,
        "compilation": 1000,
        "cache loading": 100,
    }
    assert calls(found["forward"]) == {"Slow": 1}


def test_a_real_kernel_is_seen_to_be_fetched(run_python):
    code = """
        import numbagrad as ng
        with ng.profiler.Profiler() as profile:
            ng.ones([2])
        profile.summary(views=ng.profiler.SummaryView.KernelView)
    """
    assert "cpu-map.loop" in run_python(code)


def test_views_and_writes_allocate_nothing_and_the_peak_follows_frees(tables):
    x = ng.ones([256])
    with Profiler(profile_memory=True) as profile:
        x.reshape([16, 16]).add_(x[:16])
        kept = (x + x) + x
        x + x
    found = tables(profile, op_detail=False)
    sizes = {name: row["allocated"] for name, row in found["forward"].items()}
    assert (sizes["reshape"], sizes["getitem"], sizes["add"]) == ("0 B", "0 B", "3.0 KiB")
    assert found["new memory"]["cpu"] == {
        "new memory": "cpu",
        "peak": "2.0 KiB",
        "still held": "1.0 KiB",
    }
    del kept


def test_queued_work_is_charged_to_its_op(clock, tables, monkeypatch):
    queue = []

    def wait():
        while queue:
            clock(queue.pop())

    x = ng.ones([2])
    monkeypatch.setattr(device_at(), "synchronize", wait)
    for targets, expected in (None, 7), ([profiler.ProfilerTarget.CPU], 0):
        with Profiler(targets=targets) as profile:
            queue.append(50)
            x.apply(lambda x: queue.append(7) or x)
        assert round(float(tables(profile)["forward"]["apply"]["total ms"])) == expected


def test_each_place_has_its_memory(device, tables):
    x = ng.ones([256])
    with Profiler(profile_memory=True) as profile:
        x + x
    assert tables(profile)["new memory"][ng.get_device()]["peak"] == "1.0 KiB"


def test_threads_have_their_own_nesting(tables):
    x, inside, done = ng.ones([2]), threading.Event(), threading.Event()

    def other():
        inside.wait()
        x + x
        done.set()

    with Profiler() as profile:
        thread = threading.Thread(target=other, name="other")
        thread.start()
        x.apply(lambda x: inside.set() or (done.wait() and x))
        thread.join()
    found = tables(profile, thread_sep=True, op_detail=False, views=SummaryView.OperatorView)
    assert {name: calls(table) for name, table in found.items()} == {
        f"forward in {threading.current_thread().name}": {"apply": 1},
        "forward in other": {"add": 1},
    }


def test_a_respelled_or_failed_call_is_not_counted_twice(tables):
    with Profiler() as profile:
        x = ng.zeros(2, 3)
        x.sum(dim=0)
        with pytest.raises(ValueError, match="axis"):
            x.sum(5)
    assert calls(tables(profile, op_detail=False)["forward"]) == {"zeros": 1, "sum": 1}


def test_each_cycle_of_a_schedule_is_a_well_formed_trace(tmp_path):
    @RecordEvent("across")
    def step_inside_an_event():
        profile.step()

    profile = Profiler(
        scheduler=profiler.make_scheduler(closed=1, ready=1, record=2, repeat=2, skip_first=1),
        on_trace_ready=profiler.export_chrome_tracing(tmp_path / "log", "me"),
        record_shapes=True,
        profile_memory=True,
    )
    with profile:
        train(14, step_inside_an_event)()
    steps = []
    for path in tmp_path.glob("log/me_time_*.paddle_trace.json"):
        events = json.loads(path.read_text())["traceEvents"]
        assert all({"ph", "name", "pid", "tid", "args"} <= event.keys() for event in events)
        assert {event["ph"] for event in events} == {"M", "X", "C"}
        assert all(event["args"]["bytes"] >= 0 for event in events if event["ph"] == "C")
        spans, ends = [event for event in events if event["ph"] == "X"], []
        assert [span["ts"] for span in spans] == sorted(span["ts"] for span in spans)
        for span in (span for span in spans if span["tid"]):  # Perfetto needs them to nest
            ends = [end for end in ends if end > span["ts"]] + [span["ts"] + span["dur"]]
            assert 0 <= span["ts"] <= ends[-1] == min(ends)
        relu = next(span for span in spans if span["name"] == "relu")
        assert relu["args"] == {"bytes allocated": 256, "shapes": "[[2, 4, 8]]"}
        steps.append(
            [int(span["name"].partition("#")[2]) for span in spans if span["cat"] == "step"]
        )
    assert sorted(steps) == [[3, 4], [7, 8]]


def test_the_step_after_the_loop_makes_no_empty_trace(tables):
    ready, schedule = [], profiler.make_scheduler(closed=0, ready=0, record=2)
    with Profiler(scheduler=schedule, on_trace_ready=ready.append) as profile:
        for _ in range(4):
            ng.zeros([2])
            profile.step()
    assert len(ready) == 2
    assert calls(tables(profile, op_detail=False)["forward"]) == {"zeros": 2}


def test_a_range_of_steps_and_a_timer():
    profile, states = Profiler(scheduler=(1, 3)), []
    with profile, Profiler(timer_only=True) as timer:
        for _ in range(4):
            states.append((profile.current_state, bool(interceptors.in_use)))
            profile.step()
            timer.step(8)
    closed, _, record, last = ProfilerState
    assert states == [(closed, False), (record, True), (last, True), (closed, False)]
    assert re.fullmatch(r" batch_cost: \S+ s ips: \S+ images/s", timer.step_info("images"))
    assert profile.step_info().endswith(" steps/s")


def test_an_event_may_be_a_recursive_decorator_and_is_harmless_when_off(tables):
    @RecordEvent("down")
    def down(depth):
        return depth and down(depth - 1)

    down(5)
    with Profiler() as profile:
        down(2)
    assert calls(tables(profile)["your events"]) == {"down": 3}


def test_misuse_is_explained():
    with Profiler() as running:
        with pytest.raises(RuntimeError, match="another profiler is recording"):
            Profiler().start()
        with pytest.raises(RuntimeError, match="summary: no trace has ended"):
            running.summary()
    for error, pattern, call in [
        (RuntimeError, "step: this profiler is not running", running.step),
        (ValueError, "time_unit must be one of", lambda: running.summary(time_unit="h")),
        (ValueError, "format must be one of", lambda: running.export("trace.pb", "pb")),
        (ValueError, "with_flops are not supported", lambda: Profiler(with_flops=True)),
        (ValueError, "holds no step", lambda: Profiler(scheduler=(3, 3))),
        (TypeError, "members of ProfilerState", Profiler(scheduler=lambda step: True).start),
    ]:
        with pytest.raises(error, match=pattern):
            call()
