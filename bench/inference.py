"""GPT-2 as a case: reading a prompt, or decoding with a key-value cache."""

from __future__ import annotations

import functools
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.agreement import Results
from bench.cases import ITEM_BYTES, Cost, Work
from bench.libraries import Library
from examples import gpt2

MODEL = "distilbert/distilgpt2"


@functools.cache
def _folder() -> Path:
    from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()  # they would break into the table, and so would the log
    logging.disable(logging.INFO)
    return gpt2.find_model(MODEL)


@functools.cache
def _config() -> dict[str, int]:
    config: dict[str, int] = json.loads((_folder() / gpt2.CONFIG).read_text(encoding="utf-8"))
    return config


def _decoder(library: Library, capacity: int, dtype: str) -> Callable[[Any, int], Any]:
    """``logits(tokens, start)`` of the last token, from plain functions, which spare each library
    the cost of its layers."""
    from safetensors.numpy import load_file

    config, saved = _config(), load_file(_folder() / gpt2.WEIGHTS)
    weights = {
        name.removeprefix("transformer."): library.tensor(x, dtype=dtype)
        for name, x in saved.items()
    }
    width, heads = config["n_embd"], config["n_head"]
    linear, norm, gelu, project = (
        library.functions[name] for name in ("affine", "layer_norm", "tanh_gelu", "matmul_nt")
    )

    def pair(name: str) -> tuple[Any, Any]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    parts = ("ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj")
    blocks = [
        [
            library.cached_attention(
                capacity, heads, width // heads, getattr(library.module, dtype)
            ),
            *(pair(f"h.{at}.{x}") for x in parts),
        ]
        for at in range(config["n_layer"])
    ]
    table, positions, last_norm = weights["wte.weight"], weights["wpe.weight"], pair("ln_f")

    def logits(tokens: Any, start: int) -> Any:
        x = table[tokens] + positions[start : start + len(tokens)]
        for attend, first, into, out, second, up, down in blocks:
            x = x + linear(attend(linear(norm(x, [width], *first), *into), start), *out)
            x = x + linear(gelu(linear(norm(x, [width], *second), *up)), *down)
        return project(norm(x[-1:], [width], *last_norm), table)

    return logits


@dataclass(frozen=True)
class Generation:
    """The prompt alone; or if ``decoded``, that many greedy tokens after it."""

    prompt: int
    decoded: int = 0
    dtype: str = "float32"
    tolerance: float = 1e-4
    without: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        model = "distilgpt2" if self.dtype == "float32" else f"{self.dtype} distilgpt2"
        if self.decoded:
            return f"{model} decodes {self.decoded} after {self.prompt}"
        return f"{model} prompt of {self.prompt}"

    def cost(self, results: Results) -> Cost:
        config = _config()
        width, layers = config["n_embd"], config["n_layer"]
        inner, table = 12 * layers * width**2, config["vocab_size"] * width
        passes, tokens = self.decoded or 1, self.decoded or self.prompt
        moved = ITEM_BYTES[self.dtype] * passes * (inner + table)
        return Cost(2 * (tokens * inner + passes * table), moved, tokens)

    def prepare(self, library: Library) -> Work:
        logits = _decoder(library, self.prompt + self.decoded, self.dtype)
        words = np.random.default_rng(0).integers(_config()["vocab_size"], size=self.prompt)
        prompt = library.tensor(words)

        def read() -> Any:
            with library.inference():
                return logits(prompt, 0)

        def decode() -> Any:
            with library.inference():
                found = first
                for start in range(self.prompt, self.prompt + self.decoded):
                    found = logits(found.argmax(1), start)
                return found

        first, run = read(), decode if self.decoded else read
        return Work("run()", lambda: {"run": run}, {"logits": library.array(run())})
