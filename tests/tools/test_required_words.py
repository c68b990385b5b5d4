import random

import pytest
import regex

from tenon.tools.required_words import required_words


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (r"\bdef\s+total_price\(", ["total_price("]),
        (r"colou?r|class .*Cart", ["colo", "class "]),
        (r"(get|set)_value", ["_value"]),
        ("größenwahn", ["enwahn"]),
        (r"total|\d+", None),
        (r"(?x) t o t a l", None),
        (r"\x41bcd", None),
        ("total{0,2}", None),
    ],
)
def test_words(pattern, words):
    assert required_words(pattern) == words


def test_whatever_matches_holds_one_of_the_words():
    chance = random.Random(1)
    parts = [
        *["a", "b", "ab", "aba"] * 3,
        *"|*?+.()^]}",
        "(?:",
        "(?!",
        "[ab]",
        "[|(]",
        r"\b",
        r"\.",
        r"\\",
        r"\|",
    ]
    matches = 0
    for _ in range(2_000):
        pattern = "".join(chance.choices(parts, k=chance.randrange(2, 8)))
        try:
            expression = regex.compile(pattern)
        except regex.error:
            continue
        words = required_words(pattern)
        for _ in range(30 if words else 0):
            text = "".join(chance.choices("aaaaabbbb.\\|", k=12))
            if expression.search(text):
                matches += 1
                assert any(word in text for word in words), (pattern, text)
    assert matches > 500
