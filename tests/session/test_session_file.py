import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tenon.core.errors import TenonError
from tenon.session.session import Session

ALL = ["one", "1", "two", "2", "three", "3"]


@pytest.fixture
def path(talk):
    for question, answer in zip(ALL[::2], ALL[1::2], strict=True):
        talk.turn(question, answer)
    talk.session.close()
    return talk.session.path


def replace_lines(path, changes):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(changes.get(index, line) for index, line in enumerate(lines)))


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes")
def test_only_the_owner_can_read_it(path):
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_it_is_only_appended_to(talk, path):
    before = path.read_bytes()
    session = talk.restart()
    session.move_to(session.entries()[1].id)
    session.set_name("x")
    talk.turn("four")
    assert path.read_bytes().startswith(before)


def test_a_tear_at_any_byte_loses_only_the_torn_line(talk, path):
    whole = path.read_bytes()
    last = whole.rindex(b"\n", 0, -1) + 1
    for end in range(last + 1, len(whole)):
        talk.session.close()
        path.write_bytes(whole[:end])
        is_complete = end == len(whole) - 1
        assert len(talk.restart().warnings) == (0 if is_complete else 1)
        talk.user("next")
        assert talk.restart().warnings == []
        assert talk.texts() == [*(ALL if is_complete else ALL[:-1]), "next"]


@pytest.mark.parametrize(
    "damage",
    [b"\0" * 50 + b"\n", b'{"type":"mess\n', b"\xff\xfe\n", b"[1]\n", b"{}\n", b"[" * 100_000 + b"\n"],
    ids=["nul", "cut", "binary", "array", "empty", "deep"],
)
def test_history_on_both_sides_of_a_damaged_line_stays(talk, path, damage):
    replace_lines(path, {3: damage})
    [warning] = talk.restart().warnings
    assert "line 4" in warning
    assert talk.texts() == ["one", "1", "2", "three", "3"]


def test_a_line_that_follows_a_hole_is_recovered_and_the_hole_reported(talk, path):
    replace_lines(path, {3: b"\0" * 90})
    assert talk.restart().warnings
    assert talk.texts() == ["one", "1", "2", "three", "3"]


def test_all_children_of_a_lost_entry_stay_reachable(talk, path):
    session = talk.restart()
    lost, old_leaf = session.entries()[1].id, session.leaf_id
    session.move_to(lost)
    talk.turn("other")
    session.close()
    replace_lines(path, {2: b"garbage\n"})

    talk.restart()
    assert talk.texts() == ["one", "other", "ok"]
    talk.session.move_to(old_leaf)
    assert talk.texts() == ["one", "two", "2", "three", "3"]


def test_a_damaged_header_costs_no_message(talk, path):
    replace_lines(path, {0: b"#\n"})
    assert talk.restart().id == path.stem
    assert talk.texts() == ALL


def test_entries_that_point_in_a_circle_do_not_hang(talk, path):
    with path.open("a") as file:
        for own, parent in ("ab", "ba", "cc"):
            print(
                json.dumps({"type": "custom", "custom_type": "x", "id": own, "parent_id": parent}), file=file
            )
    talk.restart()
    assert talk.texts() == ALL


def test_a_file_saved_by_an_editor_reads_the_same(talk, path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n") + b"  ")
    assert talk.restart().warnings == []
    assert talk.texts() == ALL


def test_an_escaped_lone_surrogate_on_disk_is_read(talk, path):
    path.write_bytes(path.read_bytes().replace(b'"two"', b'"two\\ud83d"'))
    assert talk.restart().context()[2].text == "two\ufffd"


def test_entries_of_unknown_types_are_kept_even_in_a_fork(talk, start, path):
    later = {"type": "bookmark", "id": "x1", "parent_id": talk.session.leaf_id, "url": "u"}
    with path.open("a") as file:
        print(json.dumps(later), json.dumps({"type": "mood", "mood": "good"}), sep="\n", file=file)
    assert talk.restart().warnings == []
    talk.user("four")
    assert talk.texts() == [*ALL, "four"]

    fork = start().session
    fork.adopt(talk.session, talk.session.branch())
    assert later in map(json.loads, fork.path.read_text().splitlines())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"type":"session","version":2,"id":"x"}\n{"torn', "format 2"),
        (b'{"version":7,"id":["all else changed"]}', "format 7"),
        (b"notes\nwithout a final newline", "not a Tenon session"),
        (b'{"type":"log","id":"1"}\n{"torn', "not a Tenon session"),
        (b'{"type":"name","name":"another program"}\n{"torn', "not a Tenon session"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_and_left_alone(root, content, message):
    path = root / "file.jsonl"
    path.write_bytes(content)
    for _ in range(2):  # the first attempt keeps no lock
        with pytest.raises(TenonError, match=message):
            Session.open(path)
    assert path.read_bytes() == content


def test_a_full_disk_warns_once_and_is_caught_up(talk, monkeypatch):
    talk.turn("one", "1")
    free, write = [25], os.write

    def nearly_full(descriptor, data):
        if not free[0]:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(descriptor, data[: free.pop()]) + (free.append(0) or 0)

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", nearly_full)
        talk.turn("two", "2")
    [warning] = talk.session.warnings
    assert "No space left" in warning

    talk.turn("three", "3")
    assert talk.restart().warnings == []
    assert talk.texts() == ALL


def test_a_state_folder_that_cannot_be_made_is_a_warning(start, tmp_path):
    (tmp_path / "state").write_text("a file in the way")
    talk = start()
    talk.turn("one", "1")
    assert "cannot be saved" in talk.session.warnings[0]
    (tmp_path / "state").unlink()
    talk.restart()
    assert talk.texts() == ["one", "1"]


def test_a_second_process_is_refused_until_the_first_dies(path):
    code = "import sys; from tenon.session.session import Session\n"
    code += "s = Session.open(sys.argv[1]); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code, path], stdin=-1, stdout=-1) as holder:
        holder.stdout.readline()
        with pytest.raises(TenonError, match="in use"):
            Session.open(path)
        assert len(Session.open(path, read_only=True).context()) == 6
        holder.kill()
    Session.open(path).close()


def test_reading_only_never_repairs(path):
    path.write_bytes(torn := path.read_bytes()[:-9])
    assert len(Session.open(path, read_only=True).context()) == 5
    assert path.read_bytes() == torn


def test_the_documented_format_opens(root):
    manual = (Path(__file__).parents[2] / "docs/internals/sessions.md").read_text(encoding="utf-8")
    (root / "demo.jsonl").write_text(manual.split("```jsonl\n")[1].split("```")[0])
    session = Session.open(root / "demo.jsonl", read_only=True)
    assert [message.text for message in session.context()] == ["Hello", "Hi."]
    assert (session.name, session.labels[session.leaf_id], session.warnings) == ("Demo", "greeted", [])
