"""What a user's type checker sees."""

import ast
import inspect
import re

import pytest

import numbagrad as ng
from tests.emulator import ROOT
from tests.namespaces import public_names

PROGRAM = """\
from typing import assert_type

import numbagrad as ng
import numbagrad.nn.functional as F
from numbagrad import nn

class Net(nn.Layer):
    def forward(self, x: ng.Tensor) -> tuple[ng.Tensor, int]:
        return nn.Conv2D(1, 2, kernel_size=3)(x), 1

x = ng.zeros([2], ng.float32)
assert_type(F.relu_(ng.cat([x.add_(x).T, ng.tanh_(x) @ x[0]])), ng.Tensor)
assert_type(nn.CrossEntropyLoss(reduction="sum")(nn.GELU(True)(x), label=x), ng.Tensor)
assert_type(nn.LeakyReLU().negative_slope, float)
assert_type(Net()(x), tuple[ng.Tensor, int])
assert_type(ng.summary(Net(), (1, 2))["total_params"], int)
nn.LeakyReLU(slope=0.1)  # type: ignore[call-arg]
nn.Linear(1, 2)("text")  # type: ignore[arg-type]
x.clamp_(low=0)  # type: ignore[call-arg]
ng.no_such_name  # type: ignore[attr-defined]
"""


def test_mypy_sees_every_public_name_and_real_signatures(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    paths = [path for path, _ in public_names()]
    paths += [f"x.{name}" for name in dir(ng.Tensor) if name[0] != "_"]
    (tmp_path / "user.py").write_text(PROGRAM + "".join(f"reveal_type({p})\n" for p in paths))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", str(ROOT))
    cache = ROOT / ".mypy_cache" / "user"
    report, _, _ = mypy.run(
        ["--strict", "--follow-imports=silent", f"--cache-dir={cache}", "user.py"]
    )
    assert [line for line in report.splitlines() if ": error:" in line] == []
    types = dict(zip(paths, re.findall('Revealed type is "(.*)"', report), strict=True))
    blind = re.compile(r"Any$|def \(\*\w+: Any, \*\*\w+: Any\)")
    # A layer that is derived from a function has its signature under its name in ``nn``.
    paths = [path for path in paths if not path.startswith(("ng.nn.layer.", "ng.nn.loss."))]
    assert [path for path in paths if blind.match(types[path])] == ["ng.nn.Identity"]


@pytest.mark.parametrize(
    ("stub", "function"),
    [
        ("tensor/__init__.pyi", ng.exp),
        ("tensor/__init__.pyi", ng.cat),
        ("nn/functional/__init__.pyi", ng.nn.functional.relu_),
        ("fft.pyi", ng.fft.fft),
    ],
)
def test_editors_can_read_the_docstring_of_a_derived_function(stub, function):
    tree = ast.parse((ROOT / "numbagrad" / stub).read_text(encoding="utf-8"))
    (node,) = (x for x in tree.body if getattr(x, "name", "") == function.__name__)
    assert ast.get_docstring(node) == inspect.getdoc(function)
