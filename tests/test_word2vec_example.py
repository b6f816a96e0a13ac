"""The word2vec example finds the words of a text in any script."""

from tests.test_examples import run_example


def test_any_word_of_the_text_is_found(tmp_path):
    text = "\ufeffROME, cafe\u0301 Straße don\u2019t hy\xadphen well-known किताब 我喜欢猫。 ﬁne"
    words = ["Rome", "café", "STRASSE", "don't", "hyphen", "well-known", "किताब", "喜欢", "fine"]
    absent = ["caf", "क", "known-well", "?"]
    book = tmp_path / "book.txt"
    book.write_text(text, "utf-8")
    shown = run_example("word2vec.py", "--steps", "1", "--text", str(book), *words, *absent)
    lines = shown.stdout.splitlines()
    assert [line.partition(": ")[0] for line in lines[: len(words)]] == words
    assert lines[len(words) :] == [f"{word} is not in the text" for word in absent]
