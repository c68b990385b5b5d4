import re

import pytest

from tenon.workspace.search.excerpt import excerpt

FUNCTIONS = [f"def step_{index}(value):\n    value += {index}\n    return value\n\n" for index in range(5000)]
FUNCTIONS[3100] = "@cached\ndef compute_tax(amount):\n    return amount * RATE\n\n"
LARGE = "import decimal\n\n" + "".join(FUNCTIONS)


def test_a_file_that_fits_is_whole():
    assert excerpt("a = 1\n", "a.py", "anything", 6) == "a = 1\n"


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("Round the computed tax", FUNCTIONS[3100]),
        ("make step_4321 return twice the value", FUNCTIONS[4321]),
        ("what happens on line 8004?", FUNCTIONS[2000]),
    ],
    ids=["words", "identifier", "line"],
)
def test_twenty_thousand_lines_become_an_outline_and_the_relevant_ranges(query, wanted):
    shown = excerpt(LARGE, "a.py", query, 4000)
    assert len(shown) <= 4000
    assert wanted in shown and "import decimal" in shown
    listed = [int(number) for number in re.findall(r"(?m)^(\d+): def ", shown)]
    assert listed[0] < 100 and listed[-1] > 18_000
    lines = LARGE.splitlines(keepends=True)
    _, *quoted = re.split(r"\[Lines (\d+)-(\d+)\]\n", shown)
    for first, last, text in zip(quoted[::3], quoted[1::3], quoted[2::3], strict=True):
        assert text == "".join(lines[int(first) - 1 : int(last)])


def test_with_no_match_the_top_is_shown():
    shown = excerpt("".join(f"row {index}\n" for index in range(9000)), "a.log", "summarise", 2000)
    assert "[Lines 1-" in shown and "row 150\n" in shown


@pytest.mark.parametrize("limit", [0, 10, 100, 300, 5000])
@pytest.mark.parametrize(
    "text", [LARGE[:30_000], "x" * 90_000, "\n" * 9000], ids=["code", "one line", "blank"]
)
def test_the_limit_always_holds(text, limit):
    assert limit // 10 <= len(excerpt(text, "a.py", "step value", limit)) <= limit
