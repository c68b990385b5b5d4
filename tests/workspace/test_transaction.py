import asyncio
import codecs
import errno
import os

import pytest

from tenon.core.errors import TenonError
from tenon.editing import Changeset, Replacements, Snippet
from tenon.mapper.refusal import MergeRefused
from tenon.workspace.workspace import Workspace

CHINESE, JAPANESE = "# 测试这个文件的中文注释\n", "# これは日本語のコメントです\n"


@pytest.mark.parametrize(
    ("mark", "encoding", "comment"),
    [
        (b"", "utf-8", "# naïve ✓\n"),
        (codecs.BOM_UTF8, "utf-8", "# naïve\n"),
        (codecs.BOM_UTF16_LE, "utf-16-le", CHINESE),
        (codecs.BOM_UTF16_BE, "utf-16-be", CHINESE),
        (codecs.BOM_UTF32_BE, "utf-32-be", CHINESE),
        (b"", "gbk", CHINESE),
        (b"", "shift_jis", JAPANESE),
        (b"", "cp1252", "# Le café était déjà très cher à cette époque\n"),
    ],
)
async def test_an_edit_is_encoded_like_its_file(workspace, root, put, commit, mark, encoding, comment):
    put({"a.py": mark + f"x = 1\n{comment}".encode(encoding)})
    assert (await workspace.read("a.py")).text == f"x = 1\n{comment}"
    await commit({"a.py": f"x = 2\n{comment}{comment}"})
    assert (root / "a.py").read_bytes() == mark + f"x = 2\n{comment}{comment}".encode(encoding)


@pytest.mark.parametrize("line", ["x = a+b-c  # ~{", "\f", "RED = '\x1b[31m'"])
async def test_an_ascii_file_takes_utf8(root, put, commit, line):
    put({"a.py": f"{line}\n" + "# The rest of the file is plain text.\n" * 9})
    await commit({"a.py": "x = '✓'\n"})
    assert (root / "a.py").read_bytes() == "x = '✓'\n".encode()


async def test_text_that_the_encoding_cannot_hold_is_refused(put, commit):
    put({"a.py": JAPANESE.encode("shift_jis")})
    with pytest.raises(TenonError, match="cannot hold '🙂'"):
        await commit({"a.py": JAPANESE + "🙂\n"})


async def test_a_file_that_would_not_round_trip_is_refused(workspace, put, commit):
    put({"a.py": JAPANESE.encode("cp932") * 3 + b"# \xfa\x40 \xee\xef\n"})  # one character, spelt two ways
    text = (await workspace.read("a.py")).text
    with pytest.raises(TenonError, match="would change bytes on other lines"):
        await commit({"a.py": text + "x\n"})


@pytest.mark.parametrize(
    ("old", "written", "expected"),
    [
        ("a\r\nb\r\n", "new\na\nB\nc\n", "new\r\na\r\nB\r\nc\r\n"),
        ("a\r\nb\nc", "A\nb\nc", "A\r\nb\nc"),
        ("a\r\nb\nc\r\n", "a\nB\nc\n", "a\r\nB\nc\r\n"),
        ("a\r\nb", "a\nb\nc\n", "a\r\nb\r\nc\r\n"),
        ("a\rb\r\nc\r\n", "a\rb\nC\n", "a\rb\r\nC\r\n"),
        ("a\rb\r", "a\nB\n", "a\rB\r"),
        ("a\r\nb\r\n", "a\r\nb\n", "a\r\nb\n"),
    ],
)
async def test_each_line_keeps_its_ending(root, put, commit, old, written, expected):
    put({"f": old})
    await commit({"f": written})
    assert (root / "f").read_bytes() == expected.encode()


async def test_mode_links_and_owner_are_kept(root, put, commit):
    put({"run.sh": "a\n", "target": "a\n", "one": "a long line\n"})
    (root / "run.sh").chmod(0o751)
    owner = (12, 34) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown(root / "run.sh", *owner)
    (root / "link").symlink_to("target")
    os.link(root / "one", root / "two")
    await commit({"run.sh": "b\n", "link": "b\n", "one": "b\n"})
    found = (root / "run.sh").stat()
    assert (found.st_mode & 0o7777, found.st_uid, found.st_gid) == (0o751, *owner)
    assert (root / "link").is_symlink()
    assert (root / "target").read_text() == (root / "two").read_text() == "b\n"


async def test_two_names_of_one_file_cannot_get_two_texts(root, put, commit):
    put({"one": "a\n"})
    os.link(root / "one", root / "two")
    with pytest.raises(TenonError, match="hard-linked"):
        await commit({"one": "b\n", "two": "c\n"})


async def test_deleting_a_link_spares_its_target(root, put, commit):
    put({"target": "a\n"})
    (root / "link").symlink_to("target")
    await commit({"link": None})
    assert os.listdir(root) == ["target"]


async def test_a_move_carries_bytes_and_mode(workspace, root, put):
    put({"a.bin": b"\0\1\2"})
    (root / "a.bin").chmod(0o700)
    heard = []
    workspace.events.on("before_edit", lambda event: heard.append((event.path, event.action)))
    transaction = workspace.transaction()
    await transaction.move("a.bin", "deep/er/b.bin")
    (edit,) = await transaction.commit()
    assert (edit.action, edit.path, edit.moved_from) == ("move", "deep/er/b.bin", "a.bin")
    assert heard == [("a.bin", "delete"), ("deep/er/b.bin", "move")]
    assert (root / "deep/er/b.bin").read_bytes() == b"\0\1\2"
    assert (root / "deep/er/b.bin").stat().st_mode & 0o777 == 0o700
    assert not (root / "a.bin").exists()


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing", "does not exist"),
        ("folder", "is a folder"),
        ("binary", "binary"),
        ("pipe", "not a regular file"),
        ("huge", "too large"),
        ("loop", "symbolic links"),
        ("a\0b", "not a valid path"),
        ("x" * 300, "too long"),
    ],
)
async def test_what_cannot_be_read_says_why(workspace, root, put, path, message):
    put({"folder/file": "", "binary": b"\0\1\2\xff", "huge": ""})
    os.mkfifo(root / "pipe")
    os.truncate(root / "huge", 10**9)
    (root / "loop").symlink_to("loop")
    with pytest.raises(TenonError, match=message):
        await workspace.read(path)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"locked": "new\n"}, "read-only"),
        ({"locked": None}, "read-only"),
        ({"locked/under": "new\n"}, "Not a directory"),
        ({"new": "file\n", "new/under": "file\n"}, "not a folder"),
        ({"folder/": "new\n"}, "not the path of a file"),
        ({"binary": "new\n"}, "binary"),
        ({"missing": None}, "does not exist"),
        ({"new": "\ud83d"}, "cannot hold"),
    ],
)
async def test_one_bad_file_stops_them_all(root, put, commit, picture, files, message):
    put({"good": "old\n", "locked": "old\n", "binary": b"\0\1"})
    (root / "locked").chmod(0o444)
    before = picture()
    with pytest.raises(TenonError, match=message):
        await commit({"good": "new\n", **files})
    assert picture() == before


@pytest.mark.parametrize("call", ["fsync", "mkdir"])
async def test_a_full_disk_changes_nothing(workspace, root, put, commit, picture, monkeypatch, call):
    await commit({"a": "old\n", "linked": "old\n", "gone": "old\n"})
    os.link(root / "linked", root / "twin")
    before = picture()

    def full(*arguments, **options):
        monkeypatch.setattr(os, call, working)
        raise OSError(errno.ENOSPC, "No space left on device")

    working = getattr(os, call)
    monkeypatch.setattr(os, call, full)
    with pytest.raises(TenonError, match=r"Cannot write .*No space left"):
        await commit({"a": "new\n", "linked": "new\n", "gone": None, "z/new": "new\n"})
    assert picture() == before


async def test_a_file_that_changed_since_it_was_read_must_be_read_again(workspace, root, put, commit):
    put({"a": "1\n"})
    await workspace.read("a")
    put({"a": "the user's\n"})
    with pytest.raises(TenonError, match="Read it again"):
        await commit({"a": "2\n"})
    await workspace.read("a")
    await commit({"a": "2\n"})
    await commit({"a": "3\n"})
    assert (root / "a").read_text() == "3\n"


async def test_a_save_during_the_approval_dialog_wins(workspace, root, put, commit):
    workspace.events.on("before_edit", lambda event: put({"a": "the user's\n"}))
    with pytest.raises(TenonError, match="Read it again"):
        await commit({"a": "new\n"})
    assert (root / "a").read_text() == "the user's\n"


async def test_a_sub_agents_edit_is_news_to_its_parent(workspace, root, put, commit):
    put({"a": "1\n"})
    await workspace.read("a")
    await commit({"a": "2\n"}, by=Workspace(root, workspace.events, workspace.settings, workspace))
    with pytest.raises(TenonError, match="Read it again"):
        await commit({"a": "3\n"})


async def test_racing_tenons_lose_no_edit(open_workspace, root, put):
    async def append(line):
        while True:
            transaction = open_workspace().transaction()
            await transaction.write("log", await transaction.read("log") + line)
            try:
                return await transaction.commit()
            except TenonError as error:
                assert "Read it again" in str(error)

    put({"log": ""})
    await asyncio.gather(*(append(f"{number}\n") for number in range(5)))
    assert sorted((root / "log").read_text().split()) == list("01234")


async def test_cancelling_does_not_tear_a_commit(workspace, root, commit, monkeypatch):
    heard, loop, rename = [], asyncio.get_running_loop(), os.replace
    workspace.events.on("after_edit", lambda event: heard.append(event.path))
    monkeypatch.setattr(
        os, "replace", lambda *paths: (loop.call_soon_threadsafe(task.cancel), rename(*paths))
    )
    task = asyncio.create_task(commit({"a": "1\n", "b": "1\n", "c": "1\n"}))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert sorted(os.listdir(root)) == heard == ["a", "b", "c"]


async def test_an_extension_may_supply_a_merge_but_it_is_checked(workspace):
    (workspace.root / "a.py").write_bytes(b"x = 1\r\n")
    edit = Snippet(path="a.py", text="<<<<<<< SEARCH\nnowhere\n=======\ny = 2\n>>>>>>> REPLACE\n")
    with pytest.raises(MergeRefused):
        await Changeset(workspace).apply([edit])
    answers = ["x = (\n", "x = 1\ny = 2\n"]
    workspace.events.on("map_code", lambda event: {"merged": answers.pop(0)})
    with pytest.raises(MergeRefused, match="syntax"):
        await Changeset(workspace).apply([edit])
    await Changeset(workspace).apply([edit])
    assert (workspace.root / "a.py").read_bytes() == b"x = 1\r\ny = 2\r\n"


async def test_two_spellings_of_one_file_are_one_file(workspace, root, put):
    put({"a.txt": "one\ntwo\n"})
    if not (root / "A.txt").exists():
        os.link(root / "a.txt", root / "A.txt")  # as on a disk that ignores letter case
    with pytest.raises(TenonError, match="Rename it with mv"):
        await workspace.transaction().move("a.txt", "A.txt")
    edits = [
        Replacements(path="a.txt", pairs=(("one", "1"),)),
        Replacements(path="A.txt", pairs=(("two", "2"),)),
    ]
    await Changeset(workspace).apply(edits)
    assert (root / "a.txt").read_text() == "1\n2\n"
