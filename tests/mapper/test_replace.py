import subprocess
import sys

import pytest

from tenon.mapper.refusal import MergeRefused
from tenon.mapper.replace import replace

FUNCTION = "def f():\n    one()\n    two()\n"


@pytest.mark.parametrize(
    ("original", "old", "new", "expected"),
    [
        ("a = f(1)\n", "f(1)", "g(2)", "a = g(2)\n"),
        ("a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\nc\r\n"),
        ("a\r\nb\nc", "b", "x", "a\r\nx\nc"),
        ("a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nx", "a\r\nb\nx\r\n"),
        ("a\r\nb\r\n", "b", "b\nc", "a\r\nb\r\nc\r\n"),
        ("\ufeffa\nb\n", "a", "x", "\ufeffx\nb\n"),
        ("max = 1\nx = 1\n", "x = 1\n", "x = 2\n", "max = 1\nx = 2\n"),
        ("if a:\n\tb()\n\tc()\n", "    b()\n    c()", "    if d:\n        b()", "if a:\n\tif d:\n\t\tb()\n"),
        (
            FUNCTION,
            "one()\ntwo()",
            "one()\nif x:\n    two()",
            "def f():\n    one()\n    if x:\n        two()\n",
        ),
        (FUNCTION, "one()", "one()\nmore()", "def f():\n    one()\n    more()\n    two()\n"),
        (FUNCTION, "one()", "one()\n    more()", "def f():\n    one()\n    more()\n    two()\n"),
        (FUNCTION, "two()", "two()\n\nx = 1", FUNCTION + "\nx = 1\n"),
        (FUNCTION, "one()\n", "", "def f():\n    two()\n"),
        ("a  \n\nb\n", "a\nb", "a\nc", "a  \n\nc\n"),
        ("say(“hi”)\nx\n", 'say("hi")\nx', 'say("hi")\ny', "say(“hi”)\ny\n"),
        ("x = f(a,\n\tb) + 1\n", "f(a,\n    b)", "f(a,\n    c)", "x = f(a,\n\tc) + 1\n"),
        ("", "", "new\n", "new\n"),
        ("f(1)\n", "f(1)", "f(1", "f(1\n"),
    ],
)
def test_replaces(original, old, new, expected):
    assert replace(original, [(old, new)], "a.py") == expected


def test_pairs_are_matched_against_the_original():
    assert replace("a\nb\n", [("a", "b"), ("b", "a")]) == "b\na\n"


def test_a_pair_may_build_on_the_last():
    assert replace("a\n", [("a", "b = 1"), ("b = 1", "b = 2")]) == "b = 2\n"


def test_a_repeated_text_is_refused_with_its_lines():
    with pytest.raises(MergeRefused, match="more than once") as refusal:
        replace("x\ny\nx\n", [("x", "z")])
    assert refusal.value.candidates == [1, 3]


def test_a_missing_text_is_refused_with_the_nearest():
    with pytest.raises(MergeRefused, match=r"from line 2, is:\ntotal = price \* count"):
        replace("import os\ntotal = price * count\n", [("total = cost * count", "total = 0")])


def test_every_failed_pair_is_reported():
    with pytest.raises(MergeRefused, match=r"(?s)first.*second"):
        replace("a\n", [("first", "1"), ("a", "b"), ("second", "2")])


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ([], "No replacement"),
        ([("one()", "one()")], "the same"),
        ([("", "x")], "is empty"),
        ([("f():\n    one", "g():\n    six"), ("one()\n    two", "three")], "overlap"),
        ([("    two()", "    # ... rest unchanged")], "placeholder"),
    ],
)
def test_refuses(edits, message):
    with pytest.raises(MergeRefused, match=message):
        replace(FUNCTION, edits)


def test_an_exact_replacement_loads_no_parser():
    program = (
        "import sys; from tenon.mapper.replace import replace; replace('a = 1', [('1', '2')], 'a.js');"
        "print({'tree_sitter', 'rapidfuzz'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
