from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon.extensions.components import PlainTheme
from tenon.tui import CURSOR, Editor, Select, visible_width
from tenon.tui.keymap import Keymap


def edited(*keys, history=(), width=40, **options):
    """A key that starts with a quote is text to type."""
    editor = Editor(SimpleNamespace(height=12, history=list(history)), PlainTheme(), Keymap(), **options)
    for key in keys:
        for each in key[1:] if key.startswith("'") else [key]:
            editor.render(width)
            editor.handle_input(each)
    return editor


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        (["'one two", "ctrl+w", "home", "ctrl+y"], "twoone "),
        (["'one two", "alt+left", "ctrl+k"], "one "),
        (["'one two", "ctrl+_"], "one"),
        (["'a\\", "enter", "'b", "shift+enter", "'c"], "a\nb\nc"),
        (["'a👩‍👩‍👧e\u0301", "backspace", "backspace"], "a"),
        (["'中文字", "ctrl+j", "'abcd", "up", "'|"], "中文|字\nabcd"),
        (["'a", "ctrl+j", "ctrl+u"], "a"),
        (["'" + "word " * 9, "up", "'|"], "word word |" + "word " * 7),
    ],
)
def test_editing(keys, text):
    assert edited(*keys).get_text() == text


def test_history_gives_the_draft_back():
    assert edited("'draft", "up", "up", "up", history=["a", "b"]).get_text() == "a"
    assert edited("'draft", "up", "down", history=["a", "b"]).get_text() == "draft"


def test_search_finds_older_entries_and_can_be_abandoned():
    history = ["Fix the parser", "other", "fix a test"]
    assert edited("ctrl+r", "'fix", "ctrl+r", "enter", "'!", history=history).get_text() == "Fix the parser!"
    assert edited("'draft", "ctrl+r", "'fix", "escape", history=history).get_text() == "draft"


def test_a_large_paste_is_one_label_that_is_deleted_whole():
    editor, pasted = edited("'see "), "line\n" * 500
    editor.handle_paste(pasted)
    assert editor.render(40) == [f"› see [Pasted #1: 500 lines]{CURSOR}"]
    assert editor.get_text() == f"see {pasted}"
    editor.handle_input("backspace")
    assert editor.get_text() == "see "


def test_a_huge_message_comes_back_from_the_history_as_a_label():
    editor = edited("up", history=["x" * 50_000])
    assert editor.render(60) == [f"› [Pasted #1: 50,000 characters]{CURSOR}"]
    assert editor.get_text() == "x" * 50_000


def test_a_secret_is_masked():
    assert edited("'key", secret=True).render(40) == [f"› •••{CURSOR}"]


KEYS = [
    "'word ",
    "'中文",
    "'😀",
    "'\t",
    "'\x1b",
    "'" + "x" * 30,
    "ctrl+j",
    "up",
    "down",
    "left",
    "home",
    "ctrl+k",
]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(KEYS), max_size=25), st.integers(12, 40))
def test_the_text_fits_and_the_cursor_is_always_in_view(keys, width):
    rows = edited(*keys, width=width).render(width)
    assert len(rows) <= 4
    assert "".join(rows).count(CURSOR) == 1
    assert all(visible_width(row) < width and "\x1b" not in row.replace(CURSOR, "") for row in rows)


def test_select_ranks_whole_words_before_scattered_letters(keys):
    chosen = []
    select = Select(["s-o-n-n-e-t", "other", "claude Sonnet", "sonnet"], PlainTheme(), keys, chosen.append)
    for key in "sonnet":
        select.handle_input(key)
    assert select.render(40)[:3] == ["› sonnet", "  claude Sonnet", "  s-o-n-n-e-t"]
    for key in ("down", "enter", "z", "enter", "escape"):
        select.handle_input(key)
    assert chosen == [2, None]
