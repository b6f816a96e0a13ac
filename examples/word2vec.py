"""Skip-gram word vectors, with sparse gradients and hierarchical softmax.

python examples/word2vec.py [--text book.txt] [--steps 300] [WORD ...]
"""

import argparse
import collections
import functools
import itertools
import unicodedata
from pathlib import Path

import numbagrad as paddle
import numbagrad.nn.functional as F
from numbagrad import nn

BATCH, WIDTH, WINDOW = 1024, 32, 2
# Without a text, every sentence that these make. Words of one kind should end up as neighbours.
TEMPLATES = [
    ("a|one", "cat|dog|fox|horse", "eats|wants|smells", "bread|rice|cheese|fruit"),
    ("the|our", "baker|pilot|nurse|farmer", "visits|leaves|loves", "rome|oslo|lima|cairo"),
]
# These scripts leave no spaces between words, so each character counts as one.
UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


@functools.cache
def spaced(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" and character != "\N{ZERO WIDTH SPACE}":
        return ""  # soft hyphens and joiners lie within words, unseen
    if category[0] not in "LMN":  # unlike \w, this keeps the marks that many scripts use as vowels
        return " "
    return f" {character} " if unicodedata.name(character, "").startswith(UNSPACED) else character


def split_words(text: str) -> list[str]:
    """The same for any case, and any way to compose a letter."""
    return "".join(map(spaced, unicodedata.normalize("NFKC", text).casefold())).split()


def toy_text() -> str:
    choices = ([slot.split("|") for slot in template] for template in TEMPLATES)
    sentences = [" ".join(words) for slots in choices for words in itertools.product(*slots)]
    return " ".join(sentences[at % len(sentences)] for at in paddle.randperm(5000).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", default=["cat", "rome"], help="show their neighbours")
    parser.add_argument(
        "--text", type=Path, help="a text file in UTF-8; default: made-up sentences"
    )
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--device", default=paddle.get_device(), help="cpu, gpu or gpu:N")
    args = parser.parse_args()
    paddle.set_device(args.device)
    paddle.seed(0)

    try:
        words = split_words(args.text.read_text(encoding="utf-8") if args.text else toy_text())
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {args.text} as UTF-8 text: {error}")
    vocabulary = [word for word, _ in collections.Counter(words).most_common()]
    if len(words) <= 2 * WINDOW or len(vocabulary) < 2:
        parser.error(f"the text needs at least {2 * WINDOW + 1} words, and not all the same")
    numbers = {word: number for number, word in enumerate(vocabulary)}
    tokens = paddle.to_tensor([numbers[word] for word in words])

    # A step touches only the rows of its own words, however large the vocabulary is.
    vectors = nn.Embedding(len(vocabulary), WIDTH, sparse=True)
    predict = nn.HSigmoidLoss(WIDTH, len(vocabulary), is_sparse=True)
    parameters = vectors.parameters() + predict.parameters()
    optimizer = paddle.optimizer.Adam(0.02, parameters=parameters, lazy_mode=True)
    offsets = paddle.to_tensor([at for at in range(-WINDOW, WINDOW + 1) if at])
    for step in range(1, args.steps + 1):
        centres = paddle.randint(WINDOW, len(words) - WINDOW, [BATCH])
        nearby = centres + offsets[paddle.randint(0, len(offsets), [BATCH])]
        loss = predict(vectors(tokens[centres]), tokens[nearby][:, None]).mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.3f}")

    directions = F.normalize(vectors.weight.detach())
    text = f" {' '.join(words)} "
    for word in args.words:
        parts = split_words(word)  # "well-known" has two, and their vectors are added
        if parts and f" {' '.join(parts)} " in text:
            own = [numbers[part] for part in parts]
            closeness = directions @ directions[own].sum(0)
            _, nearest = closeness.topk(min(3 + len(own), len(vocabulary)))
            print(f"{word}:", *[vocabulary[at] for at in nearest.tolist() if at not in own][:3])
        else:
            print(f"{word} is not in the text")


if __name__ == "__main__":
    main()
