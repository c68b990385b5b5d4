import re
from pathlib import Path

import pytest

from tenon.mapper.merge import explain, merge
from tenon.mapper.refusal import MergeRefused

ORIGINAL = "first = 1\nsecond = 2\nthird = 3\n"
SNIPPET = "# ... existing code ...\nsecond = 22\n# ... existing code ...\n"
BLOCK = "<<<<<<< SEARCH\nsecond = 2\n=======\nsecond = 22\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    "edit",
    [
        SNIPPET,
        SNIPPET.replace("\n", "\r\n"),
        "\ufeff" + SNIPPET,
        f"```python\n{SNIPPET}```",
        f"````\n# filepath: a.py\n\n{SNIPPET}````\n",
        f"// filepath: a.py\n{SNIPPET}",
        BLOCK,
        f"a.py\n```python\n{BLOCK}```\n",
        "```diff\n--- a/a.py\n+++ b/a.py\n@@ -2 +2 @@\n-second = 2\n+second = 22\n```",
        "first = 1\nsecond = 22\nthird = 3",
    ],
)
@pytest.mark.parametrize(
    "original", [ORIGINAL, "\ufefffirst = 1\r\nsecond = 2\nthird = 3", ORIGINAL.replace("\n", "\r")]
)
def test_every_format_keeps_the_other_bytes(original, edit):
    assert merge(original, edit, "a.py") == original.replace("2", "22")


def test_new_lines_end_as_their_neighbours_do():
    assert merge("one = 1\r\ntwo = 2", "# ...\ntwo = 2\nsix = 6\n", "a.py") == "one = 1\r\ntwo = 2\r\nsix = 6"


def test_a_new_file_is_taken_as_it_is():
    assert merge("", "def f():\r\n    ...", "a.py") == "def f():\r\n    ..."


def test_a_long_file_may_be_retyped():
    original = "".join(f"row({number})\r\n" for number in range(6000))
    expected = original.replace("(77)", "(-77)")
    assert merge(original, expected.replace("\r", ""), "a.py") == expected


def test_a_fence_in_markdown_is_content():
    assert merge("# A\n\n```sh\nmake all\n```\n", "```sh\nmake all\nmake test\n```", "a.md").count("```") == 2


@pytest.mark.parametrize(
    ("original", "edit", "message"),
    [
        ("", SNIPPET, "placeholder"),
        (ORIGINAL, " \n", "empty"),
        (ORIGINAL, "# ... existing code ...\n", "only markers"),
        (ORIGINAL, ORIGINAL, "changes nothing"),
        (ORIGINAL, BLOCK.partition(">")[0], "REPLACE line"),
        ("a\n" * 250_001, SNIPPET, "limit of 250,000 lines"),
        (ORIGINAL, SNIPPET * 2000, "limit of 5,000 lines"),
    ],
    ids=lambda value: value[:20],
)
def test_refuses(original, edit, message):
    with pytest.raises(MergeRefused, match=message):
        merge(original, edit, "a.py")


def test_an_error_in_the_mapper_is_a_refusal_that_saves_its_traceback(monkeypatch):
    monkeypatch.setattr("tenon.mapper.certainty.verdict.read_hunks", lambda *_: 1 / 0)
    with pytest.raises(MergeRefused, match="ZeroDivisionError") as refusal:
        merge(ORIGINAL, SNIPPET, "a.py")
    saved = Path(re.search(r"traceback is in (\S+)\. ", str(refusal.value))[1])
    assert "verdict.py" in saved.read_text()
    assert explain(ORIGINAL, SNIPPET, "a.py").startswith("Refused: Tenon failed")


def test_explains_why_a_reading_won():
    assert explain(ORIGINAL, SNIPPET, "a.py").splitlines()[::2] == [
        "Certain: the best reading keeps every rule, and passes the checks.",
        "  `second = 22` stands at lines 2-2. Lines quoted: 0, rewritten: 1, added: 0, deleted: 0.",
    ]


def test_explains_which_rule_is_broken():
    text = explain(ORIGINAL * 2, SNIPPET, "a.py")
    assert text.startswith("Doubtful: This hunk fits more than one place.")
    assert "Reading 2" in text
    assert "It breaks this rule: No other place" in text


def test_the_example_in_the_docs():
    page = (Path(__file__).parents[2] / "docs" / "mapper.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
