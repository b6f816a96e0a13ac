"""Weights in several files, with an index such as ``model.safetensors.index.json``."""

from __future__ import annotations

import json
import os
import pathlib
from collections.abc import Callable
from typing import Any


def read(index: bytes, folder: str, load: Callable[[str], Any]) -> dict[str, Any]:
    """Every key of the index's ``weight_map``, from the file that it names."""
    try:
        shard_of = json.loads(index).get("weight_map")
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is truncated, or is not a checkpoint ({error})") from None
    if not isinstance(shard_of, dict) or not all(type(x) is str for x in shard_of.values()):
        raise ValueError('it is JSON, but has no "weight_map" from keys to the names of files')
    paths = {name: _path_in(folder, name) for name in dict.fromkeys(shard_of.values())}
    shards = {path: load(path) for path in dict.fromkeys(paths.values())}
    state = {}
    for key, name in shard_of.items():
        shard = shards[paths[name]]
        if not isinstance(shard, dict) or key not in shard:
            raise ValueError(f"its shard {name!r} lacks {key!r}")
        state[key] = shard[key]
    return state


def _path_in(folder: str, name: str) -> str:
    """Links in the folder are followed: the cache of a model hub consists of them."""
    strictest = pathlib.PureWindowsPath(name)  # which knows drives, and both slashes
    if strictest.anchor or ".." in strictest.parts:
        raise ValueError(f"its shard {name!r} is outside its folder")
    path = os.path.join(folder, *strictest.parts)
    if not os.path.isfile(path):
        raise FileNotFoundError(f"load: the index names the shard {path!r}, which is missing")
    return path
