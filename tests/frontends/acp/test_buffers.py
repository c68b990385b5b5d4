import json

import pytest

from tenon.testing import call

FILES = {"readTextFile": True, "writeTextFile": True}
SAVED = "one\ntwo\nthree\nfour\nfive\n"
TYPED = "typed\n" + SAVED


def change(old, new):
    return call("edit", path="a.txt", edits=[{"old": old, "new": new}])


@pytest.fixture
def file(project):
    (project / "a.txt").write_text(SAVED)
    return project / "a.txt"


@pytest.mark.parametrize("before", [[], [call("bash", command="touch made")]], ids=["alone", "checkpointed"])
async def test_an_edit_and_its_undo_keep_unsaved_text(connect, model, file, before):
    editor = await connect("--yes", fs=FILES)
    editor.buffers["a.txt"] = TYPED
    model.add(*before, call("read", path="a.txt"), change("five", "5"), "ok")
    await editor.say("go")
    assert model.requests[-2]["messages"][-1]["content"] == TYPED
    assert file.read_text() == editor.buffers["a.txt"] == TYPED.replace("five", "5")
    editor.buffers["a.txt"] = "more\n" + editor.buffers["a.txt"]
    await editor.say("/undo")
    assert (file.read_text(), editor.buffers["a.txt"]) == (TYPED, "more\n" + TYPED)


async def test_the_undo_command_keeps_it_too(connect, model, file, run_tenon):
    editor = await connect(fs=FILES)
    editor.buffers["a.txt"] = TYPED
    model.add(call("write", path="b.txt", content="b"), change("five", "5"), "ok")
    await editor.say("go")
    run_tenon("undo", bare=True)
    assert file.read_text() == TYPED and not file.with_name("b.txt").exists()


async def test_attachments_and_code_blocks_follow_the_buffer(connect, model, file):
    editor = await connect("--intent", "edit", fs=FILES)
    model.add("Seen.", "```\n# filepath: a.txt\n<<<<<<< SEARCH\ntyped\n=======\nTYPED\n>>>>>>> REPLACE\n```")
    await editor.say("look at @a.txt")
    editor.buffers["a.txt"] = TYPED
    await editor.say("shout")
    assert "typed" in json.dumps(model.requests[1]) and file.read_text() == "TYPED\n" + SAVED


async def test_typing_during_an_approval_stops_the_edit(connect, model, file, home):
    (home / "settings.toml").write_text("confirm_edits = true")
    editor = await connect(fs=FILES)

    async def type_and_allow():
        editor.buffers["a.txt"] = TYPED
        return "Allow once"

    editor.answers = [type_and_allow]
    model.add(change("five", "5"), "ok")
    await editor.say("go")
    assert "has changed" in model.requests[-1]["messages"][-1]["content"]
    assert (file.read_text(), editor.buffers["a.txt"]) == (SAVED, TYPED)


@pytest.mark.parametrize("writable", [True, False])
async def test_a_buffer_that_lags_does_not_take_back_changes(connect, model, file, writable):
    editor = await connect("--yes", fs=FILES | {"writeTextFile": writable})
    editor.buffers["a.txt"] = SAVED
    shell = call("bash", command="echo six >> a.txt")
    model.add(change("one", "1"), shell, call("read", path="a.txt"), change("three", "3"), "ok")
    await editor.say("go")
    assert file.read_text() == "1\ntwo\n3\nfour\nfive\nsix\n"
    assert editor.buffers["a.txt"] == (file.read_text() if writable else SAVED)


@pytest.mark.parametrize(("encoding", "typed"), [("utf-8-sig", "typed\n"), ("utf-16", ""), ("cp1252", "")])
async def test_encodings_and_line_endings_stay(connect, model, file, encoding, typed):
    text = "Le café est très chaud, déjà prêt à côté.\n" + SAVED
    file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    editor = await connect(fs=FILES)
    if typed:  # otherwise the editor reads the file as if it were UTF-8
        editor.buffers["a.txt"] = typed + text
    model.add(change("five", "5"), "ok")
    await editor.say("go")
    assert file.read_bytes() == (typed + text).replace("five", "5").replace("\n", "\r\n").encode(encoding)
    assert editor.buffers == ({"a.txt": typed + text.replace("five", "5")} if typed else {})


async def test_a_file_that_was_never_saved(connect, model, project):
    editor = await connect(fs=FILES)
    editor.buffers["a.txt"] = TYPED
    model.add(call("read", path="a.txt"), change("five", "5"), "ok")
    await editor.say("go")
    await editor.say("/undo")
    assert (project / "a.txt").read_text() == editor.buffers["a.txt"] == TYPED and len(model.requests) == 3


async def test_an_editor_that_formats_on_save_gets_each_edit_first_and_undo_is_whole(connect, model, file):
    editor = await connect(fs=FILES)
    editor.formatter = lambda text: text.replace("'", '"')
    made = file.parent / "new/b.txt"
    edits = [change("five", "'5'"), change("one", "1"), call("write", path="new/b.txt", content="'b'\n")]
    model.add(call("read", path="a.txt"), edits, "ok")
    assert await editor.say("go") == "end_turn"
    formatted = SAVED.replace("five", '"5"')
    assert editor.reviewed == [("a.txt", SAVED), ("a.txt", formatted), ("b.txt", None)]
    assert (file.read_text(), made.read_text()) == (formatted.replace("one", "1"), '"b"\n')
    first, second, _ = [each["content"] for each in model.requests[-1]["messages"][-3:]]
    assert "reformatted" in first and '+"5"' in first and "reformatted" not in second
    await editor.say("/undo")
    assert file.read_text() == SAVED and not made.parent.exists()


async def test_an_editor_that_saves_does_not_change_line_endings_or_the_mark(connect, model, file):
    file.write_bytes(SAVED.replace("\n", "\r\n").encode("utf-8-sig"))
    editor = await connect(fs=FILES)
    editor.formatter = lambda text: text.replace("\r", "").replace("'", '"')
    model.add(change("five", "'5'"), "ok")
    await editor.say("go")
    assert file.read_bytes() == SAVED.replace("five", '"5"').replace("\n", "\r\n").encode("utf-8-sig")
