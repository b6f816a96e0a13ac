"""The code in the docs, the docstrings, and the generated stub."""

import ast
import inspect
import re

import pytest

import numbagrad as ng
from tests.emulator import ROOT
from tools import generate_stubs

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NAMESPACES = [ng, ng.Tensor, ng.nn, ng.nn.functional, ng.nn.initializer, ng.optimizer, ng.autograd]
NAMESPACES += [ng.extension]
NAMESPACES += [ng.nn.utils, ng.nn.Layer, ng.io, ng.distributed, ng.metric]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_code_in_the_docs_prints_what_it_says(page, run_python):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))
    promised = re.findall(r"^\s*print\(.*  # (.*)$", code, re.M)
    assert run_python(code).splitlines() == promised


def test_the_method_stub_is_fresh():
    def methods(text):
        (stub,) = (node for node in ast.parse(text).body if isinstance(node, ast.ClassDef))
        return [
            (
                node.name,
                ast.dump(node.args),
                ast.dump(node.returns),
                (ast.get_docstring(node) or "").split(),
            )
            for node in stub.body
        ]

    assert methods(generate_stubs.TARGET.read_text()) == methods(generate_stubs.stub_text()), (
        "make stubs"
    )


@pytest.mark.parametrize("namespace", NAMESPACES, ids=lambda namespace: namespace.__name__)
def test_every_public_name_has_a_docstring(namespace):
    public = [name for name in getattr(namespace, "__all__", dir(namespace)) if name[0] != "_"]
    members = {name: getattr(namespace, name) for name in public if name != "newaxis"}
    assert [name for name, member in members.items() if not inspect.getdoc(member)] == []
