import pytest

from tenon.mapper.refusal import MergeRefused
from tenon.mapper.rewrite import rewrite


@pytest.mark.parametrize(
    ("original", "content", "expected"),
    [
        ("", "a\r\nb", "a\r\nb"),
        ("a\r\nb\r\n", "x\ny\n", "x\r\ny\r\n"),
        ("a\r\nb\nc\r\n", "a\nb\nnew\nc\n", "a\r\nb\nnew\nc\r\n"),
        ("a\r\nb", "a\nb\nc\n", "a\r\nb\r\nc\r\n"),
        ("a\nb\n", "a\nb", "a\nb"),
        ("\ufeffa\n", "b\n", "\ufeffb\n"),
        ("a\n", "", ""),
    ],
)
def test_keeps_line_endings(original, content, expected):
    assert rewrite(original, content) == expected


@pytest.mark.parametrize("line", ["    # ... rest unchanged", "    run() { /* ... existing code ... */ }"])
def test_refuses_a_new_marker(line):
    with pytest.raises(MergeRefused, match="placeholder"):
        rewrite("def f():\n    return 1\n", f"def f():\n{line}\n")


def test_a_marker_that_the_file_had_may_stay_or_move():
    assert rewrite("# ...\na\n", "if b:\n    # ...\n    a\n") == "if b:\n    # ...\n    a\n"


def test_an_example_in_a_document_may_leave_code_out():
    text = "# Use\n\n```js\nstart();\n// ...\n```\n"
    assert rewrite("", text, "README.md") == text
    with pytest.raises(MergeRefused, match="placeholder"):
        rewrite("", text + "\n<!-- ... rest unchanged ... -->\n", "README.md")


def test_a_comment_that_stands_in_for_lost_code_is_refused_in_any_words():
    original = "import os\n\ndef a():\n    return 1\n\ndef b():\n    return 2\n"
    comment = "# TODO: keep the two helpers like they were\n"
    with pytest.raises(MergeRefused, match="placeholder"):
        rewrite(original, f"import os\n{comment}", "a.py")
    assert rewrite(original, original + comment, "a.py") == original + comment
