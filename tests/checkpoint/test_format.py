"""What is saved comes back, in Paddle's format and as safetensors."""

import collections
import enum
import io
import pickle
import tarfile
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import numbagrad as ng
from numbagrad import nn
from numbagrad.checkpoint import paddle_format, values
from tests.checkpoint import samples
from tests.checkpoint.samples import FILES, VALUES, WRITERS


def described(value):
    if isinstance(value, ng.Tensor | np.ndarray | np.generic):
        array = np.asarray(value)
        return isinstance(value, ng.Tensor), array.dtype.name, array.shape, array.tobytes()
    if isinstance(value, dict):
        return {key: described(each) for key, each in value.items()}
    return type(value)(map(described, value)) if isinstance(value, list | tuple) else value


def round_trip(obj, protocol=4, **options):
    file = io.BytesIO()
    ng.save(obj, file, protocol)
    file.seek(0)
    return ng.load(file, **options)


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize("writer", WRITERS)
def test_stored_files_still_open(writer, protocol):
    for name, make in (("dtypes", samples.every_dtype), ("nested", samples.nested)):
        loaded = ng.load(FILES / writer / f"{name}{protocol}.pdparams")
        assert described(loaded) == described(make(ng))
    assert ng.load(FILES / writer / "single.pdtensor").tolist() == VALUES.tolist()


@pytest.mark.parametrize("writer", WRITERS)
def test_training_resumes_from_stored_files(writer):
    training = samples.Training(ng)
    training.model.set_state_dict(ng.load(FILES / writer / "step3.pdparams"))
    training.optimizer.set_state_dict(ng.load(FILES / writer / "step3.pdopt"))
    expected = ng.load(FILES / writer / "step5.pdparams", return_numpy=True)
    for key, value in training.run(2).model.state_dict().items():
        np.testing.assert_allclose(value.numpy(), expected[key], rtol=1e-4)


@pytest.mark.parametrize("name", ["dtypes4.pdparams", "nested4.pdparams", "single.pdtensor"])
def test_a_plain_unpickler_finds_in_our_files_what_it_finds_in_paddles(name, tmp_path):
    def without_names(value):
        if isinstance(value, dict):
            return {key: without_names(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(without_names, value))
        return str if isinstance(value, str) else described(value)

    ng.save(ng.load(FILES / WRITERS[0] / name), tmp_path / name)
    ours, theirs = (pickle.loads((at / name).read_bytes()) for at in (tmp_path, FILES / WRITERS[0]))
    assert without_names(ours) == without_names(theirs)


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_views_come_back_dense_on_the_current_place(protocol, device):
    x = ng.to_tensor(VALUES, stop_gradient=False)
    state = {"turned": x.T, "column": x[:, 1], "wide": x[0, 1].expand([3]), "host": x.cpu()}
    loaded = round_trip(state, protocol)
    assert described(loaded) == described(state)
    assert {(y.place, y.stop_gradient, y.is_contiguous()) for y in loaded.values()} == {
        (x.place, True, True)
    }


def test_names_are_kept_and_tied_weights_come_apart():
    layer = nn.Linear(1, 1)
    state = nn.Sequential(layer, layer).state_dict()
    loaded = round_trip(state, keep_name_table=True)
    assert loaded.pop("StructuredToParameterName@@") == {k: x.name for k, x in state.items()}
    loaded["0.bias"].set_value([1])
    assert (loaded["1.bias"].item(), loaded["1.bias"].name) == (0, layer.bias.name)
    assert round_trip([layer.weight])[0].name == layer.weight.name


def test_return_numpy_gives_arrays_that_can_be_written():
    state = samples.every_dtype(ng)
    arrays = round_trip(state, return_numpy=True)
    assert described(arrays) == described({key: x.numpy() for key, x in state.items()})
    assert all(array.flags.writeable for array in arrays.values())


def test_arrays_become_tensors_only_in_a_file_without_any():
    assert isinstance(round_trip([VALUES])[0], ng.Tensor)
    assert isinstance(round_trip([VALUES, ng.ones([1])])[0], np.ndarray)
    others = [np.random.RandomState(0).get_state(), np.array(["a", "bc"]), ("pair", np.uint32([1]))]
    assert described(round_trip(others)) == described(others)


@pytest.mark.parametrize("protocol", [2, 4])
def test_subclasses_of_plain_types_are_saved_as_those(protocol):
    level = enum.IntEnum("level", "low")
    point = collections.namedtuple("point", "x y")
    given = [level.low, point(1, 2j), collections.Counter("aa"), ng.ones([2]).shape, np.str_("")]
    plain = [b"", b"\xff", frozenset([1]), collections.OrderedDict(b=1, a=2), -0.5]
    loaded = round_trip(given + plain, protocol)
    assert loaded == given + plain
    assert [*map(type, loaded)] == [int, tuple, dict, list, str, *map(type, plain)]


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_pickles_of_arrays_by_other_programs_open(protocol):
    arrays = [VALUES.astype(">f8"), VALUES.T, np.zeros((0, 2))]
    loaded = ng.load(io.BytesIO(pickle.dumps(arrays, protocol)))
    assert [x.tolist() for x in loaded] == [x.tolist() for x in arrays]


def test_a_pickle_from_python_2_opens():
    written = (
        b"\x80\x02}U\x01wcnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
        b"(K\x01K\x01\x85cnumpy\ndtype\nU\x02f4K\x00K\x01\x87R(K\x03U\x01<NNNJ\xff\xff\xff\xff"
        b"J\xff\xff\xff\xffK\x00tb\x89U\x04\x00\x00\x80\xbftbs."
    )
    assert ng.load(io.BytesIO(written))["w"].tolist() == [-1]


def test_a_large_tensor_goes_in_parts_under_an_old_protocol(monkeypatch, tmp_path):
    monkeypatch.setattr(paddle_format, "MAX_PART_BYTES", 17)
    ng.save({"w": ng.to_tensor(VALUES)}, tmp_path / "parts", protocol=2)
    table = pickle.loads((tmp_path / "parts").read_bytes())["UnpackBigParamInfor@@"]
    assert table == {"w": {"OriginShape": (2, 3), "slices": ["w@@.0", "w@@.1"]}}
    assert described(ng.load(tmp_path / "parts")) == described({"w": ng.to_tensor(VALUES)})


def test_several_saves_share_a_stream_that_cannot_seek():
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    stream, large = Pipe(), ng.to_tensor(np.arange(300_000))
    ng.save(large, stream)
    ng.save("next", stream)
    stream.seek(0)
    assert (described(ng.load(stream)), ng.load(stream)) == (described(large), "next")


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        ({"net": [nn.ReLU()]}, r"obj\['net'\]\[0\] is a ReLU.*state_dict"),
        ({"step": iter([3])}, "is a list_iterator"),
        (np.array([None]), "dtype object"),
    ],
)
def test_what_could_not_be_loaded_is_not_saved(obj, message, tmp_path):
    with pytest.raises(TypeError, match=message):
        ng.save(obj, tmp_path / "file")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "wrap", [lambda x: [x], lambda x: (0, 1, x), lambda x: {"a": 0, "b": x}, lambda x: {"a": x}]
)
def test_what_is_as_deep_as_save_allows_loads(wrap):
    value = ng.ones([1])
    for _ in range(100):
        value = wrap(value)
    assert described(round_trip(value)) == described(value)
    with pytest.raises(ValueError, match="save: containers are nested more than 100 deep"):
        round_trip([value])


def test_bad_arguments(tmp_path):
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="hold themselves"):
        ng.save(loop, tmp_path / "file")
    with pytest.raises(ValueError, match="protocol must be 2, 3 or 4"):
        ng.save(1, tmp_path / "file", protocol=5)
    with pytest.raises(ValueError, match="is a folder"):
        ng.save(1, tmp_path)
    ng.save(1, tmp_path / "net.pdparams")
    with pytest.raises(FileNotFoundError, match=r"add the ending \.pdparams"):
        ng.load(tmp_path / "net")


def test_safetensors(tmp_path, device):
    path, state = tmp_path / "model.safetensors", samples.every_dtype(ng)
    with pytest.raises(TypeError, match="no complex128"):
        ng.save(state, path)
    del state["complex128"]
    state.update(turned=state["int64"].T, scalar=ng.ones([]), nothing=ng.ones([0]))
    ng.save(state, path)
    assert described(ng.load(path)) == described(state)
    assert safetensors.numpy.load_file(path)["turned"].tolist() == VALUES.T.tolist()
    ng.save(state, tmp_path / "unnamed", safetensors=True)
    assert ng.load(tmp_path / "unnamed", safetensors=True, return_numpy=True)["scalar"] == 1
    with pytest.raises(TypeError, match="epoch is a int"):
        ng.save({"epoch": 3}, path)


def test_a_stored_safetensors_file_still_opens():
    loaded = ng.load(FILES / "numbagrad-1" / "halves.safetensors")
    assert described(loaded) == {k: described(ng.to_tensor(VALUES, k)) for k in loaded}
    assert list(loaded) == ["bfloat16", "float16"]


LARGE = np.arange(300 * 400, dtype="float32").reshape(300, 400)


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_large_arrays_load_in_any_order_of_bytes_and_axes(protocol):
    arrays = [LARGE, np.asfortranarray(LARGE), LARGE.astype(">f4"), LARGE > 7, LARGE.astype("u4")]
    loaded = ng.load(io.BytesIO(pickle.dumps(arrays, protocol)))
    for found, due in zip(loaded, arrays, strict=True):
        np.testing.assert_array_equal(found, due)
    halves = ng.to_tensor(LARGE).astype("bfloat16")
    assert described(round_trip({"w": halves}, min(protocol, 4))) == described({"w": halves})


def test_large_bytes_that_a_file_uses_several_times_load_as_separate_values():
    class Again:
        def __reduce__(self):
            return recipe

    recipe = LARGE.__reduce__()
    first = Again()
    file = io.BytesIO(pickle.dumps([first, first, Again(), recipe[2][4]], 4))
    *tensors, data = ng.load(file)
    assert type(data) is bytes
    assert data == LARGE.tobytes()
    for x in tensors:
        np.testing.assert_array_equal(x, LARGE)
        x.zero_()


@pytest.mark.parametrize("mode", ["r:gz", "r|gz"])
def test_a_member_of_an_archive_is_read_without_seeking(tmp_path, monkeypatch, mode):
    saved = {"w": ng.to_tensor(LARGE), "larger": ng.zeros([300_000])}
    ng.save(saved, tmp_path / "model")
    with tarfile.open(tmp_path / "all.tgz", "w:gz") as archive:
        archive.add(tmp_path / "model", "model")
    with tarfile.open(tmp_path / "all.tgz", mode) as archive:
        member = archive.extractfile(archive.next())
        monkeypatch.setattr(member, "seek", None)  # going back would decompress it all again
        assert described(ng.load(member)) == described(saved)


def test_a_file_that_ends_within_a_large_array_is_refused():
    with pytest.raises(ValueError, match="truncated"):
        ng.load(io.BytesIO(pickle.dumps(LARGE, 4)[:-100]))


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize("dtype", [np.uint16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("beside", [None, "a tensor", "a state dict"])
def test_arrays_of_16_bits_keep_their_values(dtype, beside, protocol):
    array = VALUES.astype(dtype)
    arrays = {"whole": array, "0-d": array[1, 1, ...], "scalar": array[1, 2], "pair": ("x", array)}
    others = {None: {}, "a tensor": {"w": [ng.ones([1])]}, "a state dict": {"w": ng.ones([1])}}
    for return_numpy in False, True:
        loaded = round_trip({"a": arrays, **others[beside]}, protocol, return_numpy=return_numpy)
        for key, found in loaded["a"].items():
            found, due = (x[1] if isinstance(x, tuple) else x for x in (found, arrays[key]))
            assert described(found)[1:] == described(due)[1:]


def test_uint16_without_our_mark_is_bfloat16_as_in_paddle():
    halves = VALUES.astype(ml_dtypes.bfloat16)
    for array in halves.view(np.uint16), halves:
        assert ng.load(io.BytesIO(pickle.dumps(array))).tolist() == VALUES.tolist()
    file = io.BytesIO()
    ng.save(halves, file)
    assert described(pickle.loads(file.getvalue())) == described(halves.view(np.uint16))


FORMS = [{"protocol": 2}, {"protocol": 3}, {"protocol": 4}, {"safetensors": True}]


@pytest.mark.parametrize("options", FORMS)
def test_a_tensor_is_written_in_blocks_whatever_its_layout(options, monkeypatch, device):
    monkeypatch.setattr(values, "BLOCK_BYTES", 40)
    array = LARGE[:3, :50].copy()
    x, file = ng.to_tensor(array), io.BytesIO()
    state = {"rows": x, "turned": x.T, "tall": x[None], "array": array.T}
    ng.save(state, file, **options)
    file.seek(0)
    assert {k: y.tolist() for k, y in ng.load(file).items()} == {
        k: y.tolist() for k, y in state.items()
    }


@pytest.mark.parametrize("options", [*FORMS, {"use_binary_format": True}])
def test_saving_makes_no_copy_of_a_large_tensor(options, tmp_path):
    x = ng.zeros([8 << 20])
    tracemalloc.start()
    try:
        ng.save(x if "use_binary_format" in options else {"w": x}, tmp_path / "w", **options)
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()
    assert (tmp_path / "w").stat().st_size > 32 << 20


def test_a_sparse_gradient_is_saved_whole():
    table = nn.Embedding(3, 1, sparse=True)
    table(ng.to_tensor([1])).backward()
    assert round_trip(table.weight.grad).tolist() == [[0], [1], [0]]
