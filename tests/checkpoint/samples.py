"""What the files in ``files/`` hold. Later versions must go on opening them, so never rewrite one.

``python -m tests.checkpoint.samples LIBRARY FOLDER`` writes a set with ``paddle`` or ``numbagrad``.
"""

import argparse
import collections
import datetime
import decimal
import importlib
import sys
import types
import uuid
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np

FILES = Path(__file__).parent / "files"
WRITERS = ["paddle-3.3.1", "numbagrad-1"]
DTYPES = [
    *("bool", "int8", "uint8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
]
VALUES = np.array([[0, 1, 2], [3, 5, 96]], np.float32)


def every_dtype(library):
    return {name: library.to_tensor(VALUES).astype(name) for name in DTYPES}


def nested(library):
    return {
        "weights": {"half": library.to_tensor(VALUES).astype("bfloat16")},
        "history": [library.to_tensor(2.5), (library.zeros([0, 3]), True, None)],
        "array": np.asfortranarray(VALUES),
        "best": np.float64(0.875),
        ("epoch", 1): 1 << 70,
        "tags": {"naïve"},
    }


def settings(library):
    zone = datetime.timezone(datetime.timedelta(hours=-3), "west")
    return argparse.Namespace(
        data=types.SimpleNamespace(folder=PurePosixPath("/a/b/c/d/e"), log=PureWindowsPath("C:/x")),
        times=[datetime.datetime(2020, 2, 29, 1, tzinfo=zone), datetime.time(7)],
        losses={datetime.date(2020, 1, 2): collections.deque([0.5, 0.25], 10)},
        dtypes=[getattr(library, name) for name in DTYPES] + [np.dtype("i2")],
        run=uuid.UUID(int=1 << 100),
        rest=[range(1, 9, 2), slice(3), decimal.Decimal("0.1"), bytearray(b"\xff"), np.str_("")],
    )


class Training:
    def __init__(self, library):
        nn, self._input = library.nn, library.to_tensor(VALUES / 50)
        with library.utils.unique_name.guard():
            self.model = nn.Sequential(nn.Linear(3, 2), nn.Tanh(), nn.Linear(2, 1))
            self.schedule = library.optimizer.lr.StepDecay(0.1, step_size=2, gamma=0.5)
            self.optimizer = library.optimizer.Adam(
                self.schedule, parameters=self.model.parameters()
            )
        for param in self.model.parameters():
            param.set_value(np.cos(np.arange(np.prod(param.shape), dtype="f")).reshape(param.shape))

    def run(self, steps):
        for _ in range(steps):
            self.model(self._input).square().mean().backward()
            self.optimizer.step()
            self.optimizer.clear_grad()
            self.schedule.step()
        return self


def write(library, folder):
    with library.utils.unique_name.guard():
        training = Training(library).run(3)
    library.save(training.model.state_dict(), f"{folder}/step3.pdparams")
    library.save(training.optimizer.state_dict(), f"{folder}/step3.pdopt")
    library.save(training.run(2).model.state_dict(), f"{folder}/step5.pdparams")
    for protocol in (2, 4):
        library.save(every_dtype(library), f"{folder}/dtypes{protocol}.pdparams", protocol)
        library.save(nested(library), f"{folder}/nested{protocol}.pdparams", protocol)
    library.save(library.to_tensor(VALUES), f"{folder}/single.pdtensor")
    library.seed(7)
    state = {"w": library.to_tensor(VALUES), "settings": settings(library)}
    library.save({**state, "random": library.get_rng_state()}, f"{folder}/run.pdparams")
    wide = library.to_tensor(np.arange(200, dtype="int16").reshape(1, 200))
    library.save(wide, f"{folder}/binary.pdtensor", use_binary_format=True)


if __name__ == "__main__":
    write(importlib.import_module(sys.argv[1]), sys.argv[2])
