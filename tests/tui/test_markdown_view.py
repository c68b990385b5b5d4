import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon.extensions.components import PlainTheme
from tenon.tui import Markdown, visible_width
from tenon.tui.markdown_view import LONGEST_LINE, MarkdownStream

PIECES = [
    *(
        "# ",
        "- ",
        "1. ",
        "> ",
        "    ",
        "```",
        "```python",
        "~~~",
        "| a | b |",
        "|---|--:|",
        "**",
        "`",
        "[a](b)",
    ),
    *(
        "\n",
        "\n",
        "\n",
        "\r\n",
        "word ",
        "中文，",
        "👩‍💻",
        "\t",
        "\x1b[2J",
        "&#27;",
        "[x](%1b)",
        "x" * 50,
        "---",
    ),
]
DOCUMENTS = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


def drawn(text, width=40):
    return Markdown(text, PlainTheme()).render(width)


@pytest.mark.parametrize(
    ("source", "rows"),
    [
        ("\n\n# Title\n\n\n\nSome **bold** `a*b*`\n\n", ["Title", "", "Some bold a*b*"]),
        ("- a\n  - b\n10. c\n- [x] d", ["• a", "  • b", "10. c", "• [✓] d"]),
        ("> quoted\n> - item", ["│ quoted", "│ • item"]),
        ("see [docs](http://a.b) <b>", ["see docs (http://a.b) <b>"]),
        ("call __init__ on my_var_name", ["call __init__ on my_var_name"]),
        ("a\n```\n# *x*\n\n  y\n```\nb", ["a", "", "  # *x*", "  ", "    y", "", "b"]),
        ("````md\n```\nx\n```\n````", ["  ```", "  x", "  ```"]),
        ("1. run\n   ```sh\n   ls\n   ```", ["1. run", "", "     ls"]),
        ("text\n\n    a * b * c", ["text", "", "    a * b * c"]),
        ("| a | 数量 |\n|---|--:|\n| x \\| y | 1 |", ["a      数量", "─────  ────", "x | y     1"]),
        ("a | b\nnot a table", ["a | b", "not a table"]),
    ],
)
def test_blocks(source, rows):
    assert drawn(source) == rows


def test_a_list_item_wraps_under_its_own_text():
    assert drawn("- one two three four", 12) == ["• one two", "  three four"]


def test_a_table_with_no_room_for_columns_lists_each_row():
    table = "| first name | second name | third name |\n|-|-|-|\n| alpha | beta | gamma |"
    assert drawn(table, 20) == ["first name: alpha", "second name: beta", "third name: gamma"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(DOCUMENTS, st.integers(1, 9), st.integers(24, 60))
def test_any_text_fits_is_harmless_and_streams_to_the_same_rows(text, step, width):
    stream, parts = MarkdownStream(PlainTheme()), []
    for start in range(0, len(text), step):
        parts += stream.feed(text[start : start + step])
        assert all(visible_width(row) <= width for part in stream.tail() for row in part.render(width))
    rows = [row for part in parts + stream.close() for row in part.render(width)]
    assert rows == drawn(text, width)
    assert all(visible_width(row) <= width and "\x1b" not in row and "\n" not in row for row in rows)


@pytest.mark.parametrize(
    ("start", "piece"), [("```python\n", "x = 1\n"), ("", "word "), ("|a|\n|-|\n", "|b|\n")], ids=str
)
def test_the_tail_stays_small_however_long_the_block(start, piece):
    stream = MarkdownStream(PlainTheme())
    finished = stream.feed(start + piece * 3000)
    assert finished
    assert sum(len(row) for part in stream.tail() for row in part.render(80)) <= LONGEST_LINE


@pytest.mark.parametrize(
    ("language", "code", "color"),
    [("python", 'x = """\nif a\n"""\nif a', "string"), ("js", "/**\nif a\n*/\nif a", "comment")],
)
def test_a_string_or_comment_keeps_its_colour_over_lines(theme, language, code, color):
    rows = Markdown(f"```{language}\n{code}\n```", theme).render(40)
    assert theme.fg(color, "if a") in rows[1]
    assert theme.fg("keyword", "if") in rows[3]
