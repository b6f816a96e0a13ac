"""Hash the parameters after twenty seeded steps of each training case, in several settings.

The exit status is 1 unless each case has one hash in float32, and one under bfloat16 autocast.
"""

from __future__ import annotations

import hashlib
import os
import platform
import sys
from collections.abc import Sequence
from unittest import mock

from bench import libraries, suite
from bench.models import Model
from bench.training import Trainer, batches
from bench.worker import in_fresh_process

SETTINGS = {f"{count} threads": {"NUMBA_NUM_THREADS": str(count)} for count in (1, 2, 3, 8, 64)}
if platform.machine() in ("x86_64", "AMD64"):
    SETTINGS["no AVX"] = {
        "NUMBA_CPU_NAME": "nehalem",
        "NUMBA_CPU_FEATURES": "",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2,-AVX",
    }


def _hashes_here(models: Sequence[Model], steps: int) -> dict[str, str]:
    import numbagrad as paddle

    library, found = libraries.load(libraries.OURS, "cpu", paddle.get_num_threads()), {}
    for model in models:
        for dtype in ("float32", "bfloat16"):
            paddle.seed(0)
            train = Trainer(library, model, autocast=dtype != "float32")
            data = batches(library, model, 2)
            for step in range(steps):
                train(*data[step % 2])
            if not all(x.isfinite().all() for x, _ in train.parameters):
                raise RuntimeError(
                    f"{model} has diverged in {dtype}, so its hash would say nothing"
                )
            contents = b"".join(x.numpy().tobytes() for x, _ in train.parameters)
            found[f"{model}, {dtype}"] = hashlib.sha256(contents).hexdigest()[:16]
    return found


def hashes(setting: str, models: Sequence[Model], steps: int = 20) -> dict[str, str]:
    """From a fresh process."""
    with mock.patch.dict(os.environ, SETTINGS[setting]):
        return in_fresh_process(_hashes_here, models, steps)


def main() -> int:
    first, *others = SETTINGS
    expected, differences = hashes(first, suite.models()), 0
    print(*(f"{digest}  {case}" for case, digest in expected.items()), sep="\n", flush=True)
    for setting in others:
        found = hashes(setting, suite.models())
        changed = [case for case in expected if found[case] != expected[case]]
        print(f"{setting}:", f"DIFFERS in {'; '.join(changed)}" if changed else "same", flush=True)
        differences += len(changed)
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
