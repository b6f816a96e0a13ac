"""Public names keep their signatures, and ops their treatment by autocast and anomaly mode.

``interface.tsv`` has a row for each name. One is changed only with an entry in the changelog.
"""

import csv
import inspect
import re
from pathlib import Path

import numbagrad as ng
from numbagrad.dispatch.registry import DEFINITIONS

with (Path(__file__).parent / "interface.tsv").open(encoding="utf-8", newline="") as file:
    ROWS = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def member_at(path):
    found = ng
    for name in path.split("."):
        found = (inspect.getattr_static if inspect.isclass(found) else getattr)(found, name)
    return found


def signature_of(member):
    signature = inspect.signature(member)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return re.sub(r" at 0x\w+", "", str(inspect.Signature(bare)))


def test_names_and_signatures():
    members = {row["name"]: member_at(row["name"]) for row in ROWS}
    due = {row["name"]: row["signature"] for row in ROWS if row["signature"]}
    assert {name: signature_of(members[name]) for name in due} == due


def test_classes():
    def classes_of(path):
        each = DEFINITIONS[member_at(path)]
        leading = f" of {each.autocast.leading}" if each.autocast.leading else ""
        return each.autocast.kind + leading, each.anomaly.name.lower()

    due = {row["name"]: (row["autocast"], row["anomaly"]) for row in ROWS if row["anomaly"]}
    assert {name: classes_of(name) for name in due} == due
