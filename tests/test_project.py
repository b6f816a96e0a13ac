"""The code in the docs, the docstrings, and the generated stubs."""

import ast
import inspect
import re

import pytest

from tests.emulator import ROOT
from tests.namespaces import public_names
from tools import generate_stubs

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in page.read_text(encoding="utf-8")],
    ids=lambda page: page.name,
)
def test_the_code_in_the_docs_prints_what_it_says(page, run_python):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S))
    promised = re.findall(r"^\s*print\(.*  # (.*)$", code, re.M)
    assert run_python(code).splitlines() == promised


@pytest.mark.parametrize("name", generate_stubs.STUBS)
def test_the_stub_is_fresh(name):
    def contents(text):
        """All that formatting, and dropping an unused import, leave alone."""
        found = set()
        for node in ast.parse(text).body:
            if isinstance(node, ast.ImportFrom):
                found |= {(node.module, x.asname) for x in node.names if x.asname or x.name == "*"}
            elif isinstance(node, ast.Assign) and isinstance(node.value, ast.List):
                found |= set(ast.literal_eval(node.value))
            elif not isinstance(node, ast.Import):
                found.add(re.sub(r"\s|\\n", "", ast.unparse(node)))
        return found

    written = (generate_stubs.PACKAGE / name).read_text(encoding="utf-8")
    assert contents(written) == contents(generate_stubs.STUBS[name]()), "make stubs"


def has_docstring(member):
    if inspect.isclass(member):
        return bool(vars(member).get("__doc__"))
    return bool(inspect.getdoc(member))


def test_every_public_name_and_method_has_a_docstring():
    members = dict(public_names())
    for path, owner in list(members.items()):
        for name in dir(owner) if inspect.isclass(owner) else ():
            member = getattr(owner, name, None)
            if name[0] != "_" and (inspect.isfunction(member) or isinstance(member, property)):
                members[f"{path}.{name}"] = member
    kinds = (inspect.isclass, inspect.isroutine, inspect.ismodule, inspect.isdatadescriptor)
    documentable = [path for path, member in members.items() if any(f(member) for f in kinds)]
    assert [path for path in documentable if not has_docstring(members[path])] == []
