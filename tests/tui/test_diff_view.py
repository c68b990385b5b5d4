from tenon.extensions.components import PlainTheme
from tenon.mapper.diff import unified_diff
from tenon.tui import Diff, visible_width


def drawn(diff, width=40, **options):
    return [row.rstrip() for row in Diff(diff, PlainTheme(), **options).render(width)]


def test_lines_are_numbered_and_hunks_set_apart():
    old = "".join(f"line {n}\n" for n in range(1, 21))
    rows = drawn(unified_diff(old, old.replace("line 1\n", "").replace("line 20", "last"), "a.txt"))
    assert rows[:3] == ["a.txt", " 1 - line 1", " 1   line 2"]
    assert " ⋮" in rows
    assert rows[-2:] == ["20 - line 20", "19 + last"]


def test_a_removed_line_that_looks_like_a_header_is_still_shown():
    diff = unified_diff("-- note\r\nb\r\n", "++ note\r\nb\r\n", "a.sql")
    assert drawn(diff, names=False) == ["1 - -- note", "1 + ++ note", "2   b"]


def test_only_the_words_that_changed_are_marked(theme):
    _, removed, added = Diff(unified_diff("total = a + b\n", "total = a + count\n", "a"), theme).render(40)
    assert theme.bg("removed_word", "b") in removed
    assert theme.bg("added_word", "count") in added
    assert "total = a + " in added


def test_a_long_line_wraps_whole_and_control_characters_are_spelt_out():
    rows = drawn(unified_diff(None, "中" * 30 + "\x1b[2J\n", "a"), 24, names=False)
    assert "".join(row[4:] for row in rows) == "中" * 30 + "\\x1b[2J"
    assert max(map(visible_width, rows)) <= 24
