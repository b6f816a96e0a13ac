"""No file makes ``load`` run code, crash, or take much memory."""

import argparse
import collections
import contextlib
import datetime
import io
import pickle
import re
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest

import numbagrad as ng
from tests.checkpoint import samples

MEMORY_CAP = 100 << 20


class Call:
    """Pickles as a call, and then perhaps a state."""

    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


def array_with(shape, dtype, data):
    return Call(*np.zeros(0).__reduce__()[:2], (1, shape, dtype, False, data))


def nested(depth):
    return b"\x80\x04)" + b"\x85" * depth


def doubled(depth):
    """A tuple with 2**depth leaves."""
    return b"\x80\x04)\x94" + b"".join(b"h%c\x86\x94" % level for level in range(depth))


@contextlib.contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < MEMORY_CAP
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_a_call_is_refused_by_name_and_never_made(protocol, tmp_path):
    path, witness = tmp_path / "model.pdparams", tmp_path / "witness"
    path.write_bytes(pickle.dumps(Call(open, (str(witness), "w")), protocol))
    with pytest.raises(ValueError, match=r"model\.pdparams: the global '_?io\.open' is refused"):
        ng.load(path)
    assert not witness.exists()


F4 = np.dtype("f4")
STRUCTURED = Call(np.dtype, ("f4",), (3, "<", None, ("a",), {"a": (F4, 99)}, 4, 1, 0))
WIDE = dict.fromkeys(map(str, range(5000)))
REFUSED = {
    "eval": (Call(eval, ("1",)), "'builtins.eval' is refused"),
    "getattr": (Call(getattr, ("", "join")), "'builtins.getattr' is refused"),
    "objects": (np.array([None]), "dtype 'O8' is refused"),
    "records": (np.zeros(1, "i4,i4"), "dtype 'V8' is refused"),
    "fields": (array_with((1,), STRUCTURED, b"1234"), "with fields"),
    "ndarray": (Call(np.ndarray, ((1 << 33,),)), "called directly"),
    "bytes": (Call(bytes, (1 << 33,)), "Latin-1"),
    "no state": (
        Call(np.zeros(0).__reduce__()[0], (np.ndarray, (1 << 33,), b"b")),
        "half an array",
    ),
    "short": (array_with((1 << 30,), F4, b"1234"), r"4 bytes are not .* \[1073741824\]"),
    "negative": (array_with((-1,), F4, b"1234"), "sizes are not"),
    "huge": (array_with((0, 1 << 50), F4, b""), "limit of 1 TiB"),
    "rank": (array_with((1,) * 33, F4, b"1234"), "33 axes, and the limit is 32"),
    "text": (array_with((1,), np.dtype("U1"), b"\xff" * 4), "not Unicode"),
    "evaluated data": (Call(eval, ("data + 1", {"data": 1})), "'builtins.eval' is refused"),
    "within settings": (argparse.Namespace(x=Call(print, ("x",))), "'builtins.print' is refused"),
    "bytearray": (Call(bytearray, (1 << 33,)), "Latin-1"),
    "endless deque": (Call(collections.deque, (range(1 << 40),)), "deque in it is damaged"),
    "endless counter": (Call(collections.Counter, (range(1 << 40),)), "Counter in it is damaged"),
    "date": (Call(datetime.date, (b"\x07\xd0\x02\xff",)), "out of range|must be in"),
    "shared attributes": (
        [Call(argparse.Namespace, (), WIDE) for _ in range(2000)],
        "more than 64 times",
    ),
    "attributes": (Call(collections.OrderedDict, (), {"keys": 1}), "damaged"),
    "repeated": ([np.zeros(1 << 17)] * 1000, "more than 64 times"),
    "names": ({"StructuredToParameterName@@": 1}, "table of names"),
    "parts": ({"UnpackBigParamInfor@@": {"w": {"slices": ["gone"]}}}, "do not fit"),
    "long key": ({1 << 64: 0}, "more than 64 bits"),
    "empty": (b"", "is empty"),
    "declared bytes": (b"\x80\x04\x8e" + struct.pack("<Q", 1 << 60), "truncated"),
    "deep": (nested(100) + b".", "more than 100 deep"),
    "deep tuples": (nested(10_000_000), "more than 100 deep"),
    "deep lists": (b"\x80\x04" + b"]" * 10_000_000, "more than 100 deep"),
    "deep marks": (b"\x80\x04" + b"](" * 5_000_000, "more than 100 deep"),
    "deep key": (b"\x80\x04}" + nested(70) + b"Ns.", "more than 64 items"),
    "wide key": (b"\x80\x04}" + doubled(60) + b"Ns.", "more than 64 items"),
    "loop": (b"\x80\x04]\x94h\x00a.", "hold themselves"),
    "prose": (b"hello, world", "not a checkpoint"),
    "pointer": (b"version https://", "Git LFS pointer"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(content, message):
    file = io.BytesIO(content if isinstance(content, bytes) else pickle.dumps(content, 4))
    with little_memory(), pytest.raises(ValueError, match=message):
        ng.load(file)


def test_what_is_within_the_limits_takes_no_more_than_its_size():
    with little_memory():
        assert ng.load(io.BytesIO(b"\x80\x04Nr\xff\xff\xff\xff.")) is None
        assert len(ng.load(io.BytesIO(doubled(60) + b"."))) == 2
        assert len(ng.load(io.BytesIO(nested(99) + b"."))) == 1


def test_a_bool_is_only_ever_0_or_1():
    loaded = ng.load(io.BytesIO(pickle.dumps(array_with((2,), np.dtype(bool), b"\x07\0"))))
    assert loaded.numpy().tobytes() == b"\1\0"


def test_an_archive_is_recognised(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.pt", "w") as archive:
        archive.writestr("data.pkl", "")
    with pytest.raises(ValueError, match=r"model\.pt: .*zip archive"):
        ng.load(tmp_path / "model.pt")


@pytest.fixture(params=["2.pdparams", "4.pdparams", "4.safetensors"])
def saved(request, tmp_path):
    path, state = tmp_path / request.param, {"a": ng.ones([2, 3]), "b": ng.to_tensor([True])}
    nested = path.suffix == ".pdparams"
    ng.save(
        [state, samples.nested(ng), samples.settings(ng)] if nested else state, path, int(path.stem)
    )
    return path


def test_every_truncation_is_reported(saved):
    whole = saved.read_bytes()
    for length in range(0, len(whole), 1 + len(whole) // 250):
        saved.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=re.escape(saved.name) + ": it is (truncated|empty)"):
            ng.load(saved)


def test_a_damaged_file_loads_or_raises_a_value_error(saved, rng):
    whole, messages = saved.read_bytes(), []
    with little_memory():
        for _ in range(300):
            data = bytearray(whole)
            for _ in range(rng.integers(1, 4)):
                (at, source), length = rng.integers(len(data), size=2), rng.integers(1, 9)
                new = [rng.bytes(1), rng.bytes(length), data[source : source + length], b"\xff" * 4]
                data[at : at + rng.choice([0, 1, length])] = new[rng.integers(4)]
            saved.write_bytes(data)
            try:
                ng.load(saved)
            except ValueError as error:
                messages.append(str(error))
    assert len(messages) > 150
    assert all(saved.name in message for message in messages)
