"""Install the last commit as a wheel, an sdist and from git, and run the digits example with each.

python tools/check_packages.py [PYTHON ...]

Each installation gets a new virtual environment, with only the ``demo`` extra. Without arguments,
the interpreters are those of python3.11, python3.12 and python3.13 that are on PATH.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSIONS = ("3.11", "3.12", "3.13")
PACKAGES = ("numbagrad", "kernels_cpu", "kernels_cuda")
ALSO_IN_SDIST = ("tests", "docs", "examples", "bench", "tools", "LICENSE", "README.md", "Makefile")
INSTALL = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile")


def run(*command: str | Path, cwd: Path | None = None, **settings: str) -> str:
    """What the command printed. It does not see the checkout, or the user's settings for ours."""
    hidden = ("PYTHONPATH", "NUMBAGRAD_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    done = subprocess.run(
        command, cwd=cwd, env=env | settings, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


@contextmanager
def new_environment(interpreter: str) -> Iterator[Path]:
    """The Python of a virtual environment that lasts for this block."""
    with tempfile.TemporaryDirectory() as folder:
        run(interpreter, "-m", "venv", folder)
        yield Path(folder, "Scripts" if os.name == "nt" else "bin", "python")


def check_holds(folder: Path, clone: Path, paths: tuple[str, ...]) -> None:
    """Every committed file under ``paths``, and so every stub and py.typed, is in ``folder``."""
    committed = run("git", "ls-files", *paths, cwd=clone).splitlines()
    if missing := [name for name in committed if not (folder / name).is_file()]:
        sys.exit(f"{folder} lacks {', '.join(missing)}")


def build(clone: Path, out: Path) -> dict[str, str]:
    """The address of each kind of package. The wheel is built from the sdist."""
    with new_environment(sys.executable) as python:
        run(python, *INSTALL, "build")
        run(python, "-m", "build", "--outdir", out, cwd=clone)
    (wheel,), (sdist,) = out.glob("*-py3-none-any.whl"), out.glob("*.tar.gz")
    shutil.unpack_archive(sdist, out)
    check_holds(out / sdist.name.removesuffix(".tar.gz"), clone, PACKAGES + ALSO_IN_SDIST)
    # With an extra, older versions of pip refuse a git address that names no host.
    from_git = clone.as_uri().replace("file://", "git+file://localhost", 1)
    return {"wheel": wheel.as_uri(), "sdist": sdist.as_uri(), "git": from_git}


def snapshot(folder: Path) -> set[tuple[Path, int]]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {(path, path.stat().st_mtime_ns) for path in files}


def check_installation(python: Path, address: str, clone: Path, home: Path) -> float:
    """The example's accuracy. ``home`` holds the caches, which are in their default places."""
    run(python, *INSTALL, f"numbagrad[demo] @ {address}")
    site = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
    check_holds(site, clone, PACKAGES)
    if not any(site.glob("numbagrad-*.dist-info/**/LICENSE")):
        sys.exit(f"{address} installs no licence")
    before = snapshot(site)
    with tempfile.TemporaryDirectory() as folder:
        example = shutil.copy(clone / "examples" / "digits.py", folder)
        printed = run(python, example, cwd=Path(folder), XDG_CACHE_HOME=str(home))
        drew = Path(folder, "digits.png").is_file()
    if changed := {str(path) for path, _ in before ^ snapshot(site)}:
        sys.exit(f"the example changed site-packages: {', '.join(sorted(changed))}")
    found = re.search(r"test accuracy: ([\d.]+)", printed)
    if not found or float(found[1]) < 0.95 or not drew:
        sys.exit(f"the example did not learn, or drew nothing:\n{printed}")
    return float(found[1])


def interpreters_on_path() -> Iterator[str]:
    for name in (f"python{version}" for version in VERSIONS):
        # A version manager's shim may exist and yet not run.
        if shutil.which(name) and not subprocess.run([name, "-V"], capture_output=True).returncode:
            yield name
        else:
            print(f"{name} is not on PATH, so it is not checked")


def main() -> None:
    interpreters = sys.argv[1:] or list(interpreters_on_path())
    if not interpreters:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, "clone")
        run("git", "clone", "--quiet", ROOT, clone)
        addresses = build(clone, Path(folder, "dist"))
        for interpreter in interpreters:
            for kind, address in addresses.items():
                with new_environment(interpreter) as python:
                    accuracy = check_installation(python, address, clone, Path(folder, "cache"))
                print(f"{run(interpreter, '-V')}, {kind}: accuracy {accuracy}", flush=True)


if __name__ == "__main__":
    main()
