import datetime
from pathlib import Path

import pytest

from tenon.core.errors import TenonError
from tenon.core.messages import CustomMessage, UserMessage
from tenon.session.session import Session


def test_a_restart_restores_everything(talk):
    question, _ = talk.turn("Hello\u2028there\r\n")
    talk.tool("read", "text", {"path": "a.py"}, path="a.py")
    talk.reply("Done", tokens=7)
    talk.session.append_custom("todo", {"items": ["a"]})
    talk.session.append_custom("tenon.usage", {"input": 3})
    talk.session.set_name("  My\nwork ")
    talk.session.set_label(question, "start")
    before = talk.session

    after = talk.restart()

    assert (after.id, after.name, after.labels) == (before.id, "My work", {question: "start"})
    assert after.entries() == before.entries()
    assert after.context() == before.context()
    assert after.custom("todo") == [{"items": ["a"]}]
    assert after.usage().input == 10
    assert after.warnings == []


def test_branches_keep_their_own_messages_and_state(talk):
    _, fork_point = talk.turn("one")
    talk.turn("two")
    old_leaf = talk.session.append_custom("todo", "from two")
    talk.session.move_to(fork_point)
    talk.turn("three")

    assert talk.texts() == ["one", "ok", "three", "ok"]
    assert talk.session.custom("todo") == []
    [top] = talk.session.tree()
    assert [child.entry.message.text for child in top.children[0].children] == ["two", "three"]
    route = talk.session.route_to(old_leaf)
    assert (route.ancestor_id, len(route.left), len(route.entered)) == (fork_point, 2, 3)


@pytest.mark.parametrize("to_root", [False, True])
def test_a_bare_move_survives_a_restart(talk, to_root):
    _, first = talk.turn("one")
    talk.turn("two")
    talk.session.move_to(None if to_root else first)
    talk.session.set_name("not a move")
    talk.restart()
    assert talk.texts() == ([] if to_root else ["one", "ok"])


def test_no_file_until_something_is_said(talk):
    talk.session.append_custom("tenon.model", "m")
    talk.session.append_message(CustomMessage("hint", "from an extension"))
    talk.session.set_name("early")
    assert not talk.session.path.parent.exists()

    talk.user("hi")

    assert (talk.restart().custom("tenon.model"), talk.session.name) == (["m"], "early")
    assert talk.texts() == ["from an extension", "hi"]


def test_an_unkept_session_writes_nothing(start, tmp_path):
    talk = start(keep=False)
    talk.turn("hi")
    talk.session.set_name("secret")
    assert talk.texts() == ["hi", "ok"]
    assert not (tmp_path / "state").exists()


def test_lone_surrogates_are_replaced(talk):
    talk.user("a\ud83db")
    talk.tool("ls", "caf\udce9", {"k\udc80": "\ud83d"}, path="\udce9")
    talk.session.set_name("\ud83d")
    live = talk.texts()
    talk.restart()
    assert talk.texts() == live == ["a\ufffdb", "", "caf\ufffd"]


def test_details_that_are_not_json_become_text(talk):
    loop = {"n": 1}
    loop["self"] = loop
    talk.tool("x", "out", {"path": Path("a"), "day": datetime.date(2030, 1, 2), (1, 2): {3}, "loop": loop})
    expected = {"path": "a", "day": "2030-01-02", "(1, 2)": [3], "loop": {"n": 1, "self": "…"}}
    assert talk.session.context()[-1].details == expected
    assert talk.restart().context()[-1].details == expected


def test_custom_data_is_a_snapshot(talk):
    todos = ["a"]
    talk.session.append_custom("todo", todos)
    todos.append("b")
    assert talk.session.custom("todo") == [["a"]]


def test_what_could_not_be_resumed_is_refused(talk):
    talk.user("hi")
    with pytest.raises(TenonError, match="wrong type"):
        talk.session.append_message(UserMessage(["not", "text"]))
    with pytest.raises(TenonError, match="no entry 'nope'"):
        talk.session.set_label("nope", "x")
    assert talk.restart().warnings == []


def test_a_missing_file_is_named(root):
    with pytest.raises(TenonError, match=r"gone\.jsonl: No such file"):
        Session.open(root / "gone.jsonl")
