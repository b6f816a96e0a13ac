"""Count the names in ``paddle_api.txt`` that exist, and write that into docs/compatibility.md."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numbagrad

NAMES = Path(__file__).with_name("paddle_api.txt")
PAGE = Path(__file__).parents[1] / "docs/compatibility.md"
_SECTION = re.compile(r"(?<=<!-- Written by tools/api_coverage.py -->\n).*?(?=<!-- End -->)", re.S)
_UNCOUNTED = "Not counted: "


class Coverage(NamedTuple):
    namespace: str
    counted: list[str]
    absent: list[str]
    starred: list[str]

    @property
    def present(self) -> int:
        return len(self.counted) - len(self.absent)


def _paragraphs() -> dict[str, list[str]]:
    parts = [text.partition("\n") for text in NAMES.read_text(encoding="utf-8").split("\n\n")[1:]]
    return {heading: body.split() for heading, _, body in parts}


def _uncounted() -> dict[str, list[str]]:
    return {
        heading.removeprefix(_UNCOUNTED): paths
        for heading, paths in _paragraphs().items()
        if heading.startswith(_UNCOUNTED)
    }


def _exists(path: str) -> bool:
    found: Any = numbagrad
    try:
        for name in path.split(".")[1:]:
            found = getattr(found, name)
    except AttributeError:
        return False
    return True


def coverage() -> list[Coverage]:
    skipped = {path for paths in _uncounted().values() for path in paths}
    rows = []
    for namespace, words in _paragraphs().items():
        if not namespace.startswith(_UNCOUNTED):
            names = [word.rstrip("*") for word in words]
            counted = [name for name in names if f"{namespace}.{name}" not in skipped]
            absent = [name for name in counted if not _exists(f"{namespace}.{name}")]
            starred = [word[:-1] for word in words if word.endswith("*")]
            rows.append(Coverage(namespace, counted, absent, starred))
    return rows


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name.removeprefix('paddle.')}`" for name in names)


def tables() -> str:
    lines = ["| Namespace | Present | Share | Absent |", "|---|---:|---:|---|"]
    for row in coverage():
        total = len(row.counted)
        counts = f"{row.present} of {total} | {100 * row.present // total}%"
        lines.append(f"| `{row.namespace}` | {counts} | {_listed(row.absent)} |")
    lines += ["", "| Not counted, since they serve only | Names |", "|---|---|"]
    lines += [f"| {reason} | {_listed(paths)} |" for reason, paths in _uncounted().items()]
    return "\n" + "\n".join(lines) + "\n\n"


def fresh_page() -> str:
    return _SECTION.sub(lambda match: tables(), PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(fresh_page(), encoding="utf-8", newline="\n")
    print(tables().strip())
