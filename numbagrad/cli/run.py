"""Starting another Python, in which ``paddle`` is numbagrad.

The script is then run by Python itself, so its arguments, tracebacks and exit status are the usual
ones. The stand-in is found through PYTHONPATH, and so by every process that the script starts.
"""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

_STAND_IN = Path(__file__).with_name("as_paddle")
_HOME = Path(__file__).parents[2]


def child_environment(*first: Path) -> dict[str, str]:
    """Ours, with these folders first on the path, in which a child imports this very numbagrad."""
    paths = [*map(str, first), os.environ.get("PYTHONPATH")]
    if Path.cwd().resolve() == _HOME.resolve():  # only `python -m` looks there
        paths.insert(len(first), str(_HOME))
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths))}


def as_paddle(arguments: list[str]) -> int:
    if sys.flags.ignore_environment:
        raise RuntimeError("run needs PYTHONPATH, which Python's -E and -I ignore")
    options = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    command, environment = [sys.executable, *options, *arguments], child_environment(_STAND_IN)
    if os.name == "posix":
        os.execve(sys.executable, command, environment)  # signals then reach the script itself
    return subprocess.call(command, env=environment)
