"""GPT-2: generate text with a key-value cache, and fine-tune on a text file.

pip install ".[gpt2]"
python examples/gpt2.py --prompt "The lighthouse keeper"
python examples/gpt2.py --train book.txt --steps 200 --save tuned
python examples/gpt2.py --model tuned
"""

import argparse
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numbagrad as paddle
import numbagrad.nn.functional as F
from numbagrad import Tensor, nn

FILES = CONFIG, TOKENIZER, WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"


class Cache:
    """One layer's keys and values so far, in room for ``capacity`` positions."""

    def __init__(self, batch: int, capacity: int, heads: int, width: int) -> None:
        self.keys, self.values = (paddle.empty([batch, capacity, heads, width]) for _ in range(2))
        self.length = 0

    def extend(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        start, self.length = self.length, self.length + keys.shape[1]
        self.keys[:, start : self.length] = keys
        self.values[:, start : self.length] = values
        return self.keys[:, : self.length], self.values[:, : self.length]


# The layers bear the names that they have in the published weights.
class Attention(nn.Layer):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, self.heads, self.dropout = config["n_embd"], config["n_head"], config["attn_pdrop"]
        self.c_attn, self.c_proj = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor, cache: Cache | None) -> Tensor:
        batch, length, _ = x.shape
        q, k, v = self.c_attn(x).reshape([batch, length, 3, self.heads, -1]).unbind(2)
        if cache is not None:
            k, v = cache.extend(k, v)
        # The prompt comes whole, and then one token at a time, which may see everything.
        mixed = F.scaled_dot_product_attention(
            q, k, v, dropout_p=self.dropout, is_causal=length > 1, training=self.training
        )
        return self.c_proj(mixed.reshape([batch, length, -1]))


class FeedForward(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.c_fc, self.c_proj = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.c_proj(F.gelu(self.c_fc(x), approximate=True))


class Block(nn.Layer):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, epsilon = config["n_embd"], config["layer_norm_epsilon"]
        self.ln_1, self.attn = nn.LayerNorm(width, epsilon), Attention(config)
        self.ln_2, self.mlp = nn.LayerNorm(width, epsilon), FeedForward(width)
        self.drop = nn.Dropout(config["resid_pdrop"])

    def forward(self, x: Tensor, cache: Cache | None) -> Tensor:
        x = x + self.drop(self.attn(self.ln_1(x), cache))
        return x + self.drop(self.mlp(self.ln_2(x)))


class GPT2(nn.Layer):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.config, width = config, config["n_embd"]
        self.wte = nn.Embedding(config["vocab_size"], width)
        self.wpe = nn.Embedding(config["n_positions"], width)
        self.drop = nn.Dropout(config["embd_pdrop"])
        self.h = nn.LayerList([Block(config) for _ in range(config["n_layer"])])
        self.ln_f = nn.LayerNorm(width, config["layer_norm_epsilon"])

    def forward(self, tokens: Tensor, caches: list[Cache] | None = None) -> Tensor:
        """The logits of each next token; with ``caches``, only of the last."""
        start = caches[0].length if caches else 0
        x = self.drop(self.wte(tokens) + self.wpe.weight[start : start + tokens.shape[1]])
        for at, block in enumerate(self.h):
            x = block(x, caches[at] if caches else None)
        x = self.ln_f(x[:, -1] if caches else x)
        return paddle.matmul(x, self.wte.weight, transpose_y=True)

    def new_caches(self, batch: int, capacity: int) -> list[Cache]:
        heads = self.config["n_head"]
        return [Cache(batch, capacity, heads, self.config["n_embd"] // heads) for _ in self.h]


def find_model(name: str) -> Path:
    """The folder of that name, or else a download from Hugging Face."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=list(FILES)))


def load_model(folder: Path) -> GPT2:
    model = GPT2(json.loads((folder / CONFIG).read_text(encoding="utf-8")))
    saved = paddle.load(str(folder / WEIGHTS))
    saved = {name.removeprefix("transformer."): value for name, value in saved.items()}
    model.set_state_dict({name: saved[name] for name in model.state_dict()})
    model.eval()
    return model


def load_tokenizer(folder: Path) -> Any:
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_file(str(folder / TOKENIZER))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # from release 1.0


@paddle.no_grad()
def generate(
    model: GPT2, prompt: list[int], count: int, temperature: float = 0.8, top_k: int = 40
) -> Iterator[int]:
    """Up to ``count`` more tokens. A temperature of 0 takes the likeliest each time."""
    count = min(count, model.config["n_positions"] - len(prompt))
    caches, tokens = model.new_caches(1, len(prompt) + count), paddle.to_tensor([prompt])
    for _ in range(count):
        logits = model(tokens, caches)
        if temperature:
            best, candidates = logits.topk(min(top_k, logits.shape[1]))
            tokens = candidates.take_along_axis(F.softmax(best / temperature).multinomial(), 1)
        else:
            tokens = logits.argmax(1, keepdim=True)
        yield tokens.item()


def fine_tune(
    model: GPT2, text: list[int], steps: int, batch: int, length: int, rate: float
) -> Iterator[float]:
    """Train on random windows of the text, and give each step's loss."""
    tokens, length = paddle.to_tensor(text), min(length, len(text) - 1, model.config["n_positions"])
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(rate, steps)
    clip = nn.ClipGradByGlobalNorm(1.0)
    optimizer = paddle.optimizer.AdamW(schedule, parameters=model.parameters(), grad_clip=clip)
    model.train()
    for _ in range(steps):
        windows = tokens[
            paddle.randint(0, len(text) - length, [batch, 1]) + paddle.arange(length + 1)
        ]
        loss = F.cross_entropy(model(windows[:, :-1]), windows[:, 1:])
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
        yield loss.item()
    model.eval()


def save_model(model: GPT2, source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    paddle.save(model.state_dict(), str(target / WEIGHTS))
    if not target.samefile(source):
        for name in (CONFIG, TOKENIZER):
            shutil.copyfile(source / name, target / name)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--model", default="distilbert/distilgpt2", help="a name on Hugging Face, or a folder")
    add("--prompt", default="Once upon a time")
    add("--tokens", type=int, default=60, help="how many to generate")
    add("--temperature", type=float, default=0.8, help="0 takes the likeliest token")
    add("--train", type=Path, metavar="FILE", help="fine-tune on this text first")
    add("--steps", type=int, default=100)
    add("--batch", type=int, default=4)
    add("--length", type=int, default=128, help="of a training window, in tokens")
    add("--learning-rate", type=float, default=1e-4)
    add("--save", type=Path, metavar="FOLDER", help="where to write the model")
    add("--device", default=paddle.get_device(), help="cpu, gpu or gpu:N")
    add("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> None:
    from tqdm import tqdm

    args = parse_arguments()
    paddle.set_device(args.device)
    paddle.seed(args.seed)
    folder = find_model(args.model)
    model, tokenizer = load_model(folder), load_tokenizer(folder)
    end = model.config["eos_token_id"]
    tokens = tokenizer.encode(args.prompt).ids or [end]
    if len(tokens) >= model.config["n_positions"]:
        sys.exit(f"the prompt must be shorter than {model.config['n_positions']} tokens")

    if args.train:
        text = tokenizer.encode(args.train.read_text(encoding="utf-8")).ids
        if len(text) < 2:
            sys.exit(f"{args.train} has too little text to learn from")
        losses = fine_tune(model, text, args.steps, args.batch, args.length, args.learning_rate)
        for loss in (progress := tqdm(losses, "fine-tuning", args.steps, unit="step")):
            progress.set_postfix(loss=f"{loss:.3f}", refresh=False)
    if args.save:
        save_model(model, folder, args.save)

    shown = ""
    for token in generate(model, list(tokens), args.tokens, args.temperature):
        if token == end:
            break
        tokens.append(token)
        whole = tokenizer.decode(tokens).rstrip("\ufffd")  # a character may span several tokens
        print(whole[len(shown) :], end="", flush=True)
        shown = whole
    print(tokenizer.decode(tokens)[len(shown) :])


if __name__ == "__main__":
    main()
