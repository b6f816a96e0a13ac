"""Files as people have them: with settings beside the weights, under any name, and in shards."""

import collections
import dataclasses
import gzip
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import numbagrad as ng
from tests.checkpoint import samples
from tests.checkpoint.samples import FILES, VALUES
from tests.checkpoint.test_format import described, round_trip

PADDLES = FILES / "paddle-3.3.1"


def test_paddles_checkpoint_with_settings_and_random_state():
    state = ng.load(PADDLES / "run.pdparams")
    assert (state["w"].tolist(), state["settings"]) == (VALUES.tolist(), samples.settings(ng))
    draws = []
    for _ in range(2):
        ng.set_rng_state(state["random"])
        draws.append(ng.rand([4]).tolist())
    ng.seed(7)
    assert draws[0] == draws[1] != ng.rand([4]).tolist()


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_settings_are_saved_too(protocol):
    settings = samples.settings(ng)
    settings.here = {Path("runs/a"): 1}
    assert round_trip(settings, protocol) == settings
    settings.dtypes, file = [np.dtype("i2")], io.BytesIO()  # the others need Paddle
    ng.save(settings, file, protocol)
    assert pickle.loads(file.getvalue()) == settings
    assert ng.load(io.BytesIO(pickle.dumps(settings, protocol))) == settings
    settings.w = ng.to_tensor(VALUES)
    assert described(round_trip(settings, protocol).w) == described(settings.w)


@dataclasses.dataclass
class Config:
    rate: float
    layer: type

    def __setstate__(self, state):
        raise AssertionError("code from the file's class ran")


@dataclasses.dataclass(slots=True)
class Slotted:
    size: int


class Options(dict):
    pass


class Version(str):
    pass


Point = collections.namedtuple("Point", "x y")


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_instances_of_other_classes_become_their_data(protocol):
    history, counts = collections.defaultdict(list, a=[1]), collections.Counter("aab")
    given = [Config(0.1, Point), Slotted(3), Options(a=1), Version("2"), Point(1, 2)]
    file = io.BytesIO(pickle.dumps([*given, history, counts], protocol))
    config, slotted, *plain, history, counts = ng.load(file)
    assert (vars(config), slotted.size) == ({"rate": 0.1, "layer": f"{__name__}.Point"}, 3)
    assert [(type(x), x) for x in plain] == [(dict, {"a": 1}), (str, "2"), (tuple, (1, 2))]
    assert (history["a"], history["new"], counts.most_common(1)) == ([1], [], [("a", 2)])


def test_paddles_binary_format(tmp_path, device):
    x, path = ng.load(PADDLES / "binary.pdtensor"), tmp_path / "x"
    assert (x.dtype, x.tolist()) == (ng.int16, [list(range(200))])
    ng.save(x, path, use_binary_format=True)
    whole = path.read_bytes()
    assert whole == (PADDLES / "binary.pdtensor").read_bytes()
    for data, message in (
        (whole[:-1], "truncated"),
        (whole * 2, "more follows"),
        (bytes(99), "zero"),
    ):
        path.write_bytes(data)
        with pytest.raises(ValueError, match=message):
            ng.load(path)


def test_tensors_in_binary_format_share_a_stream():
    tensors, file = [*samples.every_dtype(ng).values(), ng.ones([]), ng.ones([0, 2])], io.BytesIO()
    for x in tensors:
        ng.save(x, file, use_binary_format=True)
    file.seek(0)
    assert described([ng.load(file) for _ in tensors]) == described(tensors)


def test_the_shortest_pickles_share_a_stream():
    given = [None, 0, 1, 256, "", 1 << 24, b"\0"]
    file = io.BytesIO(b"".join(pickle.dumps(x, protocol) for protocol in (3, 4) for x in given))
    assert [ng.load(file) for _ in given * 2] == given * 2


def test_safetensors_under_any_name_and_from_any_file(tmp_path):
    arrays = {"w": VALUES, "mask": VALUES > 1, "ids": VALUES.astype("uint16")}
    starts = set()
    for padding in range(0, 256, 8):  # one of these begins with the byte that a pickle does
        data = safetensors.numpy.save(arrays, {"note": " " * padding})
        starts.add(data[0])
        (tmp_path / "model.bin").write_bytes(data)
        packed = gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(data)))
        for source in tmp_path / "model.bin", io.BytesIO(data), packed:
            assert described(ng.load(source, return_numpy=True)) == described(arrays)
    assert 0x80 in starts


def test_the_library_reads_the_safetensors_that_we_write(tmp_path):
    path, arrays = tmp_path / "W.SafeTensors", {"é": VALUES > 1, "w": VALUES.astype(">f8")}
    ng.save(arrays, path, metadata={"format": "pd"})
    with safetensors.safe_open(path, "numpy") as opened:
        assert opened.metadata() == {"format": "pd"}
        assert [opened.get_tensor(k).tolist() for k in arrays] == [
            *map(np.ndarray.tolist, arrays.values())
        ]
    with pytest.raises(TypeError, match="metadata must be a dict of strings"):
        ng.save(arrays, path, metadata={"epoch": 3})
    with pytest.raises(ValueError, match="metadata is for safetensors"):
        ng.save(arrays, tmp_path / "w.pdparams", metadata={})


@pytest.fixture
def index(tmp_path):
    ng.save({"a": ng.ones([1]), "c": ng.zeros([1])}, tmp_path / "model/1.safetensors")
    ng.save({"b": ng.ones([2])}, tmp_path / "model/more/2.pdparams")
    ng.save({"a": ng.ones([3])}, tmp_path / "outside")

    def write(**shards):
        path = tmp_path / "model/model.safetensors.index.json"
        path.write_text(json.dumps({"metadata": {}, "weight_map": shards}, indent=2), "utf-8-sig")
        return path

    return write


def test_shards(index):
    path = index(a="1.safetensors", b="more/2.pdparams", c="./1.safetensors")
    with path.open("rb") as file:
        for source in path, file:
            loaded = [(key, x.tolist()) for key, x in ng.load(source).items()]
            assert loaded == [("a", [1]), ("b", [1, 1]), ("c", [0])]


def test_an_index_that_does_not_fit_its_shards(index, tmp_path):
    for name in "../outside", "more/../../outside", "..\\outside", str(tmp_path / "outside"):
        with pytest.raises(ValueError, match="outside its folder"):
            ng.load(index(a=name))
    with pytest.raises(FileNotFoundError, match=r"3\.safetensors"):
        ng.load(index(a="3.safetensors"))
    with pytest.raises(ValueError, match=r"'1\.safetensors' lacks 'b'"):
        ng.load(index(b="1.safetensors"))
    with pytest.raises(ValueError, match=r"its shard .*index\.json"):
        ng.load(index(a="model.safetensors.index.json"))
    with pytest.raises(ValueError, match="weight_map"):
        ng.load(index(a=1))
