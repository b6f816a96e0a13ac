"""The examples, run as a user would run them."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
import scipy.special
import tokenizers

import numbagrad as ng
from examples import gpt2
from tests.emulator import ROOT


def run_example(name, *arguments):
    command = [sys.executable, ROOT / "examples" / name, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def accuracy(done):
    return float(re.search(r"^test accuracy: (\d\.\d{3})$", done.stdout, re.M)[1])


def test_the_digits_example_learns(device, tmp_path):
    picture, epochs = tmp_path / "digits.png", {"cpu": [], "gpu": ["--epochs", "6"]}[device]
    done = run_example("digits.py", "--device", device, "--picture", picture, *epochs)
    assert accuracy(done) >= 0.97
    assert "100%" in done.stderr
    assert picture.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("options", [[], ["--amp"]], ids=["float32", "bfloat16"])
def test_the_convolutional_example_learns(options, tmp_path):
    assert accuracy(run_example("convnet.py", "--save", tmp_path / "net", *options)) >= 0.97
    assert ng.load(str(tmp_path / "net"))["0.0.weight"].shape == [16, 1, 3, 3]


def test_word2vec_finds_words_of_a_kind():
    *_, cat, rome = run_example("word2vec.py").stdout.splitlines()
    assert set(cat.split()[1:]) == {"dog", "fox", "horse"}
    assert set(rome.split()[1:]) == {"oslo", "lima", "cairo"}


WORDS = "zero one two three four five six seven eight nine end".split()  # noqa: SIM905
CONFIG = {
    **{"n_embd": 24, "n_head": 3, "n_layer": 2, "n_positions": 16, "layer_norm_epsilon": 1e-5},
    **{"vocab_size": len(WORDS), "eos_token_id": len(WORDS) - 1},
    **dict.fromkeys(("attn_pdrop", "embd_pdrop", "resid_pdrop"), 0.05),
}


@pytest.fixture
def tiny_gpt2(tmp_path, rng):
    """A folder laid out like the published models."""
    folder, shapes = tmp_path / "model", gpt2.GPT2(CONFIG).state_dict()
    folder.mkdir()
    weights = {
        f"transformer.{name}": rng.normal(bool(re.search(r"ln_..weight", name)), 0.2, x.shape)
        for name, x in shapes.items()
    }
    weights = {name: x.astype("float32") for name, x in weights.items()}
    safetensors.numpy.save_file(weights, folder / gpt2.WEIGHTS)
    (folder / gpt2.CONFIG).write_text(json.dumps(CONFIG))
    numbers = {word: at for at, word in enumerate(WORDS)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(numbers, "end"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / gpt2.TOKENIZER))
    return folder


def reference_logits(folder, tokens):
    saved = safetensors.numpy.load_file(folder / gpt2.WEIGHTS)
    w = {name.removeprefix("transformer."): x.astype("float64") for name, x in saved.items()}

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    def dense(x, name):
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    x = w["wte.weight"][tokens] + w["wpe.weight"][: len(tokens)]
    for h in ("h.0", "h.1"):
        q, k, v = (
            dense(norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn").reshape(-1, 3, 3, 8).swapaxes(0, 1)
        )
        scores = np.where(np.tri(len(x)), np.einsum("ihd,jhd->hij", q, k) / 8**0.5, -np.inf)
        mixed = np.einsum("hij,jhd->ihd", scipy.special.softmax(scores, -1), v)
        x = x + dense(mixed.reshape(x.shape), f"{h}.attn.c_proj")
        y = dense(norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc")
        y = y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3)))
        x = x + dense(y, f"{h}.mlp.c_proj")
    return norm(x, "ln_f") @ w["wte.weight"].T


def test_gpt2_gives_the_same_logits_with_and_without_its_cache(tiny_gpt2):
    model, tokens = gpt2.load_model(tiny_gpt2), [3, 1, 4, 1, 5, 9, 2]
    expected, x = reference_logits(tiny_gpt2, tokens), ng.to_tensor([tokens])
    with ng.no_grad():
        np.testing.assert_allclose(model(x)[0].numpy(), expected, atol=1e-4)
        caches = model.new_caches(1, len(tokens))
        steps = [model(part, caches) for part in x.split([4, 1, 1, 1], 1)]
    np.testing.assert_allclose(ng.concat(steps).numpy(), expected[3:], atol=1e-4)


def test_gpt2_learns_to_count_and_remembers(tiny_gpt2, tmp_path):
    text, tuned = tmp_path / "text.txt", tmp_path / "tuned"
    text.write_text(" ".join(WORDS[:10] * 20))
    options = "--train", text, "--learning-rate", 0.01, "--save", tuned
    run_example("gpt2.py", "--model", tiny_gpt2, *options)
    done = run_example("gpt2.py", "--model", tuned, "--prompt", "two", "--temperature", 0)
    assert done.stdout.split() == (WORDS[:10] * 2)[2:18]


def test_distilgpt2_agrees_with_transformers(request):
    if not request.config.getoption("--full"):
        pytest.skip("downloads 350 MB; needs --full")
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    folder = gpt2.find_model("distilbert/distilgpt2")
    text = "The lighthouse keeper climbed the stairs every evening, and lit the lamp. " * 6
    tokens = [gpt2.load_tokenizer(folder).encode(text).ids]
    with torch.no_grad(), ng.no_grad():
        expected = transformers.GPT2LMHeadModel.from_pretrained(folder)(torch.tensor(tokens)).logits
        found = gpt2.load_model(folder)(ng.to_tensor(tokens))
    np.testing.assert_allclose(found.numpy(), expected.numpy(), rtol=0, atol=1e-3)
