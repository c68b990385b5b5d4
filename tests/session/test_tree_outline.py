import re

import pytest

from tenon.core.errors import TenonError
from tenon.session.tree_outline import find_entry, outline, requests


def drawn(session):
    return [re.sub(r"[0-9a-f]{8} ", "", line) for line in outline(session)]


def test_only_forks_indent_and_tool_rounds_are_folded(talk):
    talk.user("one")
    talk.tool("ls", "hidden")
    fork_point = talk.reply("1")
    talk.user("two")
    talk.tool("bash", "killed here")
    talk.session.append_custom("state", 1)
    talk.session.move_to(fork_point)
    talk.session.set_label(talk.user("three\n\x1b[2J"), "good")

    assert drawn(talk.session) == [
        "* user: one",
        "* assistant: 1",
        "  ├ user: two",
        "  │ tool result: killed here",
        "* └ [good] user: three \\x1b[2J",
    ]
    assert [line.split()[-1] for line in requests(talk.session)] == ["\\x1b[2J", "one"]


def test_a_long_session_is_drawn_without_recursion(start):
    talk = start(keep=False)
    for _ in range(1500):
        talk.turn("same words")
    assert len(outline(talk.session)) == 3000


def test_entries_are_found_by_label_or_the_start_of_their_id(talk):
    first, second = talk.turn("one")
    talk.session.set_label(first, "Before the Fix")
    assert (find_entry(talk.session, "before  the fix"), find_entry(talk.session, second[:7])) == (
        first,
        second,
    )
    talk.session.set_label(second, "before the fix")
    for key, message in [("before the fix", "several"), ("zz", "no entry"), ("", "no entry")]:
        with pytest.raises(TenonError, match=message):
            find_entry(talk.session, key)
