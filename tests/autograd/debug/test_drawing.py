import re
import shutil
from xml.etree import ElementTree

import pytest

import numbagrad as ng
from numbagrad import nn
from numbagrad.autograd import draw

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def structure(drawing):
    labels = dict(re.findall(r'^  (\d+) \[label="(.*)", ', drawing.source, re.M))
    return labels, re.findall(r"^  (\d+) -> (\d+);", drawing.source, re.M)


def test_nodes_show_op_trace_id_dtype_and_shape():
    x = ng.ones([2, 3], "float64").requires_grad_()
    y = x * x
    a, b = str(x._edge.trace_id), str(y._edge.trace_id)
    labels = {a: rf"x\nleaf #{a}\nfloat64 [2, 3]", b: rf"multiply #{b}\nfloat64 [2, 3]"}
    y.backward()  # a used graph can still be drawn
    assert structure(draw(y, {"x": x})) == (labels, [(a, b), (a, b)])


def test_parameters_bear_their_names_or_their_paths():
    model = nn.Sequential(nn.Linear(2, 2))
    y = model(ng.ones([1, 2]))
    assert rf'"{model[0].weight.name}\nleaf' in draw(y).source
    assert r'"0.bias\nleaf' in draw([y], model).source


def test_an_op_with_several_outputs():
    class Pair(ng.autograd.PyLayer):
        forward = staticmethod(lambda ctx, x: (x + x, x + x))

    labels, _ = structure(draw(Pair.apply(ng.ones([1]).requires_grad_())))
    assert [text.partition(" #")[0] for text in labels.values()] == [
        "leaf",
        "Pair",
        "output 0",
        "output 1",
    ]


def test_a_deep_graph_needs_no_recursion_and_is_not_laid_out_unasked():
    y = x = ng.ones([1]).requires_grad_()
    for _ in range(3000):
        y = y + x
    drawing = draw(y)
    assert len(structure(drawing)[0]) == 3001
    assert "too large" in drawing._repr_mimebundle_()["text/plain"]


@needs_dot
def test_names_stay_text_in_the_picture():
    plain = [
        'say "hi"',
        "back\\slash\\",
        "<b>bold</b>",
        "&amp; &#65;",
        r"\N \G \l \n",
        "{a|b}",
        "é 猫",
    ]
    plain += ['"]; evil [label="', '\\"']
    shown = {name: [name] for name in plain} | {"two\nlines": ["two", "lines"]}
    shown |= {"nul\0\ud800": [r"nul\x00\ud800"], "x" * 20_000: ["x" * 200 + "..."]}
    leaves = {name: ng.ones([1]).requires_grad_() for name in shown}
    svg = draw([*leaves.values()], leaves)._repr_mimebundle_()["image/svg+xml"]
    boxes = ElementTree.fromstring(svg).findall(".//{*}g[@class='node']")
    assert [[text.text for text in box.findall("{*}text")][:-2] for box in boxes] == [
        *shown.values()
    ]


@needs_dot
def test_saving_a_picture(tmp_path):
    draw(ng.ones([1]).requires_grad_()).save(tmp_path / "graph.png")
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")


def test_without_graphviz_there_is_the_text(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    drawing = draw(ng.ones([1]).requires_grad_())
    ((kind, text),) = drawing._repr_mimebundle_().items()
    assert (kind, "Graphviz" in text, drawing.source in text) == ("text/plain", True, True)
    with pytest.raises(RuntimeError, match="needs Graphviz's dot"):
        drawing.save(tmp_path / "graph.svg")
    drawing.save(tmp_path / "graph.dot")
    assert [path.read_text() for path in tmp_path.iterdir()] == [drawing.source]


def test_bad_arguments_are_refused():
    x = ng.ones([1]).requires_grad_()
    with pytest.raises(ValueError, match="draw: each output must have a graph"):
        draw(x.detach())
    with pytest.raises(TypeError, match="draw: names must be a dict or a Layer"):
        draw(x, [x])
    with pytest.raises(ValueError, match="save: the path must end in"):
        draw(x).save("graph.bmp")
