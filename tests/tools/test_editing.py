import os

import pytest

from tenon.core.errors import TenonError
from tenon.testing.scripted_model import Call, Reply, call

CHINESE = "# 测试文件，用于检查中文编码是否保持不变\nname = '你好，世界'\nvalue = 1\n"
JAPANESE = "# これは日本語のテストファイルです\nname = 'こんにちは'\nvalue = 1\n"
SOURCE = "def one():\n    return 1\n\n\ndef two():\n    return 2\n\n\ndef three():\n    return 3\n"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        pytest.param(b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n", id="crlf"),
        pytest.param(b"a\r\nb\nc", "b", "x", b"a\r\nx\nc", id="mixed endings"),
        pytest.param(b"\xef\xbb\xbfa = 1\n", "a = 1", "a = 2", b"\xef\xbb\xbfa = 2\n", id="bom"),
        pytest.param(CHINESE.encode("gbk"), "= 1", "= 2", CHINESE.replace("1", "2").encode("gbk"), id="gbk"),
        pytest.param(
            JAPANESE.encode("sjis"), "1", "'猫'", JAPANESE.replace("1", "'猫'").encode("sjis"), id="sjis"
        ),
        pytest.param("a = 1\n".encode("utf-16"), "1", "2", "a = 2\n".encode("utf-16"), id="utf-16"),
        pytest.param(b"if a:\n\tb()\n", "if a:\n    b()", "if a:\n    c()", b"if a:\n\tc()\n", id="tabs"),
    ],
)
async def test_an_edit_keeps_the_files_form(use, folder, before, old, new, after):
    (folder / "a.py").write_bytes(before)
    shown = (await use("read", path="a.py")).content
    assert not {"\ufeff", "\ufffd", "\r", "\0"} & set(shown)
    await use("edit", path="a.py", edits=[{"old": old, "new": new}])
    assert (folder / "a.py").read_bytes() == after


async def test_links_and_mode_survive(use, folder):
    (folder / "run.sh").write_text("echo 1\n")
    (folder / "run.sh").chmod(0o755)
    (folder / "soft").symlink_to("run.sh")
    await use("write", path="soft", content="echo 2\n")
    assert (folder / "soft").is_symlink() and (folder / "run.sh").stat().st_mode & 0o777 == 0o755
    os.link(folder / "run.sh", folder / "hard")
    await use("edit", path="run.sh", edits=[{"old": "2", "new": "3"}])
    assert (folder / "hard").read_text() == "echo 3\n"


async def test_write_refuses_content_that_leaves_code_out(use, folder):
    (folder / "a.py").write_text(SOURCE)
    with pytest.raises(TenonError, match="rest unchanged"):
        await use("write", path="a.py", content="def one():\n    return 0\n\n# ... rest unchanged\n")
    assert (folder / "a.py").read_text() == SOURCE


async def test_a_file_saved_since_the_read_must_be_read_again(use, folder):
    (folder / "a.py").write_text("a = 1\n")
    await use("read", path="a.py")
    (folder / "a.py").write_text("a = 1\nb = 2\n")
    with pytest.raises(TenonError, match="changed"):
        await use("write", path="a.py", content="a = 3\n")
    await use("read", path="a.py")
    result = await use("edit", path="a.py", edits=[{"old": "b = 2", "new": "b = 3"}])
    assert result.content == "Edited a.py at line 2 (+1 -1)."
    assert result.details["edits"][0]["action"] == "update"


async def test_overwriting_an_unread_file_shows_what_was_lost(use, folder, workspace):
    (folder / "notes").write_text("precious\n")
    result = await use("write", path="notes", content="new\n")
    assert "had not read" in result.content and "-precious" in result.content
    await workspace.journal.undo()
    assert (folder / "notes").read_text() == "precious\n"


async def test_a_snippet_shows_its_diff(use, folder):
    (folder / "a.py").write_text(SOURCE)
    snippet = (
        "# ... existing code ...\ndef two():\n    return 22\n\n\ndef three():\n    # ... existing code ...\n"
    )
    result = await use("edit", path="a.py", snippet=snippet)
    assert (folder / "a.py").read_text() == SOURCE.replace("2", "22")
    assert "-    return 2\n+    return 22" in result.content


@pytest.mark.parametrize(
    "arguments",
    [
        {"edits": [{"old": "return 1", "new": "x"}, {"old": "absent", "new": "y"}]},
        {"edits": [{"old": "return", "new": "x"}]},
        {"edits": [{"old": "return 1", "new": "x"}], "snippet": "x"},
        {"edits": []},
        {"old_string": "return 1", "new_string": "x", "regex": True},
        {"old_string": "return 4", "new_string": "x", "replace_all": True},
        {"old_string": "", "new_string": "x", "replace_all": True},
        {"old_string": "return", "new_string": "return\n    # ... existing code ...\n", "replace_all": True},
        {"snippet": "x", "replace_all": True},
    ],
)
async def test_a_bad_edit_changes_nothing(use, folder, arguments):
    (folder / "a.py").write_text(SOURCE)
    with pytest.raises(TenonError):
        await use("edit", path="a.py", **arguments)
    assert (folder / "a.py").read_text() == SOURCE


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "a", "edits": '[{"old": "1", "new": "2"}]', "snippet": None},
        {"path": "a", "edits": {"oldText": "1", "newText": "2"}},
        {"file_path": "a", "old_string": "1", "new_string": "2", "explanation": "why"},
    ],
)
async def test_common_slips_in_arguments_are_understood(use, folder, arguments):
    (folder / "a").write_text("1\n")
    await use("edit", **arguments)
    assert (folder / "a").read_text() == "2\n"


async def test_a_patch_changes_all_files_or_none(use, folder):
    (folder / "a.py").write_text(SOURCE)
    (folder / "old").write_text("old\n")
    patch = (
        "*** Begin Patch\n*** Add File: new\n+new\n*** Delete File: old\n"
        "*** Update File: a.py\n*** Move to: b.py\n"
        "@@ def two():\n-    return {}\n+    return 0\n*** End Patch"
    )
    with pytest.raises(TenonError, match=r"No file was changed\. In a\.py"):
        await use("apply_patch", patch=patch.format("absent(here)"))
    with pytest.raises(TenonError, match="already exists"):
        await use("apply_patch", patch="*** Begin Patch\n*** Add File: old\n+a\n*** End Patch")
    assert sorted(os.listdir(folder)) == [".git", "a.py", "old"]
    result = await use("apply_patch", patch=patch.format(2))
    assert (
        result.content == "Created new (+1 -0).\nDeleted old (+0 -1).\nMoved a.py to b.py at line 6 (+1 -1)."
    )
    assert (folder / "b.py").read_text() == SOURCE.replace("2", "0")


async def test_a_write_cut_off_by_the_output_limit_is_not_run(start_agent, project, model):
    agent = await start_agent(
        Reply(Call("write", '{"path": "a.py", "content": "def half('), finish="length"), "Oh."
    )
    await agent.prompt("Go")
    assert not (project / "a.py").exists()
    assert "smaller pieces" in model.requests[-1]["messages"][-1]["content"]


async def test_a_readme_with_fences_is_written_whole(start_agent, project):
    (project / "README.md").write_text("# Old\n\n```sh\nold\n```\n")
    content = "# New\n\n```sh\nnew\n```\n\n````md\n```\n````\n"
    await (await start_agent(call("write", path="README.md", content=content), "Done.")).prompt("Go")
    assert (project / "README.md").read_text() == content


async def test_parallel_edits_of_one_file_both_land(start_agent, project):
    (project / "a.py").write_text(SOURCE)
    (project / "link.py").symlink_to("a.py")
    edits = [
        call("edit", path=path, edits=[{"old": n, "new": n * 2}])
        for path, n in [("a.py", "1"), ("link.py", "3")]
    ]
    await (await start_agent(edits, "Done.")).prompt("Go")
    assert (project / "a.py").read_text() == SOURCE.replace("1", "11").replace("3", "33")


async def test_replace_all_changes_each_occurrence_once_and_keeps_line_endings(use, folder):
    (folder / "a.py").write_bytes(b"a = ab\r\nb = a\n")
    edits = [{"old": "a", "new": "b"}, {"old": "b", "new": "a"}, {"old": "ab", "new": "c"}]
    assert "+b = c" in (await use("edit", path="a.py", edits=edits, replace_all=True)).content
    assert (folder / "a.py").read_bytes() == b"b = c\r\na = b\n"


async def test_an_ambiguous_edit_shows_each_place(use, folder):
    (folder / "a.py").write_text(SOURCE)
    with pytest.raises(TenonError, match=r"(?s)Around line 2:\ndef one.*Around line 10:.*def three"):
        await use("edit", path="a.py", edits=[{"old": "return", "new": "yield"}])


@pytest.mark.parametrize(("typed", "meant"), [("readme.md", "README.md"), ("lib/a.py", "src/deep/a.py")])
async def test_a_wrong_path_gets_the_likely_one(use, folder, typed, meant):
    (folder / meant).parent.mkdir(parents=True, exist_ok=True)
    (folder / meant).write_text("x\n")
    for name, more in (("read", {}), ("edit", {"snippet": "y"})):
        with pytest.raises(TenonError, match=f"Did you mean {meant}"):
            await use(name, path=typed, **more)


async def test_a_command_names_the_read_files_that_it_changed(use, folder):
    for name in "abc":
        (folder / name).write_text("x\n")
    await use("read", path="a")
    await use("read", path="b")
    assert (await use("bash", command="echo y >> a; touch b; echo y >> c")).content.endswith("edit: a]")
    assert (await use("bash", command="echo ok")).content == "ok\n"


async def test_a_patch_deletes_only_the_text_that_it_quotes(use, folder):
    (folder / "a.txt").write_text("one\ntwo\n")
    with pytest.raises(TenonError, match="present text"):
        await use("apply_patch", patch="--- a/a.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-one\n")
    await use("apply_patch", patch="*** Begin Patch\n*** Delete File: a.txt")
    assert not (folder / "a.txt").exists()
