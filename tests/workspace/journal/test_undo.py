import os
import random

import pytest

from tenon.core.errors import TenonError
from tenon.core.paths import project_state

LINES = "".join(f"line {number}\n" for number in range(10))


@pytest.fixture
def request_of(workspace, commit):
    async def request(*commits, session="session", entry=None):
        workspace.journal.begin(session, entry, "a request")
        for files in commits:
            await commit(files)
        await workspace.journal.end()

    return request


async def test_a_request_is_undone_and_redone_exactly_after_a_restart(
    workspace, open_workspace, root, put, commit, picture
):
    put({"a": b"\xef\xbb\xbfa\r\nb\n", "gone.sh": "x\n", "old/name": "moved\n"})
    (root / "gone.sh").chmod(0o755)
    (root / "link").symlink_to("a")
    before = picture()
    workspace.journal.begin("session", None, "a request")
    await commit({"a": "A\nb\n", "new/deep/file": "x\n"})
    await commit({"a": "A\nB\n", "gone.sh": None, "link": None})
    transaction = workspace.transaction()
    await transaction.move("old/name", "new/name")
    await transaction.commit()
    await workspace.journal.end()
    after = picture()

    edits = (await open_workspace().journal.undo()).edits
    assert picture() == before
    assert [edit.path for edit in edits] == ["a", "gone.sh", "link", "new/deep/file", "new/name", "old/name"]
    await open_workspace().journal.redo()
    assert picture() == after


async def test_steps_go_back_and_forth_in_order(workspace, root, commit):
    for text in "123":
        await commit({"a": text})
    journal, states = workspace.journal, []
    for move in (journal.undo, journal.undo, journal.redo, journal.undo, journal.redo, journal.redo):
        await move()
        states.append((root / "a").read_text())
    assert "".join(states) == "212123"
    await journal.undo()
    await commit({"b": "4"})
    with pytest.raises(TenonError, match="Nothing to redo"):
        await journal.redo()


async def test_a_request_that_came_to_nothing_is_no_step(workspace, request_of):
    await request_of({"scratch": "x\n"}, {"scratch": None})
    with pytest.raises(TenonError, match="Nothing to undo"):
        await workspace.journal.undo()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_undo_goes_around_the_users_later_changes(workspace, root, put, commit, encoding):
    put({"a": LINES.encode(encoding)})
    await commit({"a": LINES.replace("line 2", "the model's"), "new/file": "x\n"})
    both = LINES.replace("line 2", "the model's").replace("line 7", "the user's")
    put({"a": both.encode(encoding), "new/users": "kept\n"})
    (root / "a").chmod(0o600)
    await workspace.journal.undo()
    assert (root / "a").read_bytes() == LINES.replace("line 7", "the user's").encode(encoding)
    assert (root / "a").stat().st_mode & 0o777 == 0o600
    assert os.listdir(root / "new") == ["users"]
    await workspace.journal.redo()
    assert (root / "a").read_bytes() == both.encode(encoding)


@pytest.mark.parametrize("path", ["updated", "created", "deleted"])
async def test_undo_spares_later_work_unless_forced(workspace, root, put, commit, picture, path):
    await commit({"earlier": "x\n"})
    put({"updated": "old\n", "deleted": "old\n"})
    before = picture()
    await commit({"updated": "new\n", "created": "new\n", "deleted": None})
    put({path: "the user's\n"})
    latest = picture()
    report = await workspace.journal.undo()
    assert list(report.left) == [path] and "undo --force" in report.text("/")
    assert picture() == before | {path: latest[path]}
    await workspace.journal.undo(force=True)
    assert picture() == before
    await workspace.journal.redo()
    assert picture() == latest


async def test_a_save_between_two_edits_of_a_request_survives(workspace, root, put, commit):
    put({"a": LINES})
    workspace.journal.begin("session", None, "a request")
    await commit({"a": LINES.replace("line 1", "one")})
    put({"a": LINES.replace("line 1", "one").replace("line 5", "the user's")})
    await commit({"a": (await workspace.read("a")).text.replace("line 9", "nine")})
    await workspace.journal.end()
    await workspace.journal.undo()
    assert (root / "a").read_text() == LINES.replace("line 5", "the user's")


async def test_undo_keeps_hard_links_together(workspace, root, put, commit):
    put({"one": "old\n"})
    os.link(root / "one", root / "two")
    await commit({"one": "new\n"})
    await workspace.journal.undo()
    assert (root / "two").read_text() == "old\n"


async def test_a_session_undoes_only_its_own_steps(workspace, root, request_of):
    await request_of({"mine": "x\n"}, session="mine")
    await request_of({"theirs": "x\n"}, session="theirs")
    await workspace.journal.undo("mine")
    assert os.listdir(root) == ["theirs"]
    with pytest.raises(TenonError, match="Nothing to undo"):
        await workspace.journal.undo("mine")


async def test_rewind_moves_between_branches(workspace, root, request_of, picture):
    await request_of({"a": "trunk\n"}, entry="trunk")
    await request_of({"a": "left 1\n", "left": "x\n"}, entry="left 1")
    await request_of({"a": "left 2\n"}, entry="left 2")
    left = picture()
    await workspace.journal.rewind("session", ["left 1", "no step", "left 2"], [])
    assert (await workspace.read("a")).text == "trunk\n"
    await request_of({"a": "right\n", "right": "x\n"}, entry="right")
    await workspace.journal.rewind("session", ["right"], ["left 1", "left 2"])
    assert picture() == left
    assert [step.entry_id for step in workspace.journal.steps("session") if step.undone] == ["right"]


async def test_the_journal_is_private_and_forgets_its_oldest_steps(open_workspace, root, commit):
    workspace = open_workspace(undo_megabytes=1)
    texts = [random.Random(seed).randbytes(50_000).hex() for seed in range(25)]
    for text in texts:
        await commit({"a": text}, by=workspace)
    stored = [path.stat() for path in project_state(root).rglob("*")]
    assert sum(each.st_size for each in stored) < 1_100_000
    assert not any(each.st_mode & 0o077 for each in stored)
    kept = len(workspace.journal.steps())
    assert 5 <= kept < 10
    for _ in range(kept):
        await workspace.journal.undo()
    assert (root / "a").read_text() == texts[-kept - 1]


async def test_a_newer_format_is_left_alone(workspace, root, commit):
    await commit({"a": "1\n"})
    (project_state(root) / "undo/format").write_text("3\n")
    with pytest.raises(TenonError, match="newer Tenon"):
        await workspace.journal.undo()


async def test_a_torn_log_spoils_no_other_step(workspace, root, commit):
    await commit({"a": "1\n"})
    with (project_state(root) / "undo/log.jsonl").open("ab") as log:
        log.write(b'\n{"kind":"ed\xff')
    await commit({"a": "2\n"})
    await workspace.journal.undo()
    await workspace.journal.undo()
    assert os.listdir(root) == []


async def test_a_damaged_copy_is_never_restored(workspace, root, put, commit):
    put({"a": "old\n"})
    version = workspace.version(root / "a")
    await commit({"a": "new\n"})
    (project_state(root) / "undo/blobs" / version).write_text("bad\n")
    assert "damaged" in (await workspace.journal.undo()).left["a"]
    assert (root / "a").read_text() == "new\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_a_kept_text_outlives_a_restart(workspace, open_workspace, put, encoding):
    put({"a": "é\r\n".encode(encoding)})
    snapshot = await workspace.read("a")
    assert workspace.journal.text(snapshot.version) is None
    await workspace.journal.keep(snapshot.version, snapshot.text)
    assert open_workspace().journal.text(snapshot.version) == "é\r\n"
