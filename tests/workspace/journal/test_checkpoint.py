import asyncio
import os
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from tenon.core.errors import TenonError

LINES = "".join(f"line {number}\n" for number in range(10))


@pytest.fixture
def in_request(workspace):
    """A request, with a function that runs its shell commands."""

    @asynccontextmanager
    async def in_request(workspace=workspace):
        async def shell(command):
            await workspace.journal.checkpoint()
            ended = workspace.journal.command_started()
            subprocess.run(command, shell=True, cwd=workspace.cwd, check=True)
            ended()

        workspace.journal.begin("session", None, "a request")
        try:
            yield shell
        finally:
            await workspace.journal.end()

    return in_request


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf src",
        "mkdir -p gen/deep && echo x > gen/deep/a && echo more >> src/a.py",
        'rm -r "$PWD"',
        "mv src lib",
        "chmod 600 src/run.sh && chmod 700 src && ln -sfn run.sh src/link",
        "rm -r src && ln -s .. src",
        "rm top && mkdir top && echo x > top/a && rm -r src && echo x > src",
        "touch -r top ../time && echo TOP > top && touch -r ../time top",
        "ln -f top src/a.py",
    ],
)
async def test_shell_commands_are_undone_and_redone(workspace, in_request, root, put, picture, command):
    put({"src/a.py": "a\n", "src/run.sh": "x\n", "src/data": b"\0\1", "top": "top\n", "-first": ""})
    put({os.fsdecode(b"src/caf\xe9"): "a name that is not Unicode\n"})
    (root / "src/run.sh").chmod(0o755)
    (root / "src/link").symlink_to("a.py")
    (root / "src/empty").mkdir()
    before = picture()
    async with in_request() as shell:
        await shell(command)
    after = picture()
    assert after != before
    await workspace.journal.undo()
    assert picture() == before
    await workspace.journal.redo()
    assert picture() == after


async def test_a_warm_checkpoint_notices_a_change_of_the_same_size(workspace, in_request, root, put):
    put({"a": "1"})
    await asyncio.sleep(0.03)
    async with in_request() as shell:
        await shell("true")
    put({"a": "2"})
    async with in_request() as shell:
        await shell("rm a")
    await workspace.journal.undo()
    assert (root / "a").read_text() == "2"
    assert len(workspace.journal.steps()) == 1


async def test_commands_and_edits_mix_in_one_step(workspace, in_request, put, commit, picture):
    put({"a": "0\n", ".gitignore": "ignored\n", "ignored": "0\n"})
    before = picture()
    async with in_request() as shell:
        await commit({"a": "1\n"})
        await shell("echo 2 > a; mkdir made; echo 2 > made/b")
        await workspace.read("a")
        await commit({"a": "3\n", "made/b": "3\n", "made/c": "3\n", "ignored": "3\n"})
        await shell("echo 4 > a; chmod +x made/b; rm made/c")
    after = picture()
    await workspace.journal.undo()
    assert picture() == before
    await workspace.journal.redo()
    assert picture() == after


@pytest.mark.parametrize(
    "command", ["rm .gitignore", "mv .env env.txt; mv cache kept", "echo a >> .gitignore"]
)
async def test_undo_never_removes_files_that_were_there_before(workspace, in_request, put, picture, command):
    put({".gitignore": ".env\ncache/\n", ".env": "secret\n", "cache/data": "data\n", "a": "a\n"})
    contents = {content for _, content in picture().values()}
    await asyncio.sleep(0.02)
    async with in_request() as shell:
        await shell(f"{command}; touch new")
    await workspace.journal.undo()
    assert {content for _, content in picture().values()} == contents


async def test_git_is_not_touched(workspace, in_request, root, put):
    put({".git/HEAD": "main\n"})
    async with in_request() as shell:
        await shell("echo other > .git/HEAD; touch new")
    assert [edit.path for edit in await workspace.journal.undo()] == ["new"]
    assert (root / ".git/HEAD").read_text() == "other\n"


async def test_another_tenons_commits_stay_its_own(workspace, open_workspace, in_request, root, put, commit):
    put({"a": LINES})
    async with in_request() as shell:
        await shell("echo ours >> a")
        await commit({"a": "theirs\n" + LINES + "ours\n", "new/theirs": "x\n"}, by=open_workspace())
    await workspace.journal.undo("session")
    assert (root / "a").read_text() == "theirs\n" + LINES
    assert (root / "new/theirs").exists()


async def test_what_the_user_saves_between_commands_is_theirs(workspace, in_request, root, put, commit):
    put({"a": LINES, "b": LINES})
    async with in_request() as shell:
        await shell("touch ours")
        await asyncio.sleep(0.03)
        put({"a": LINES + "the user's\n", "b": LINES + "the user's\n", "notes": "the user's\n"})
        await asyncio.sleep(0.03)
        await commit({"b": "ours\n" + LINES + "the user's\n"})
        await shell("true")
    await workspace.journal.undo()
    assert sorted(os.listdir(root)) == ["a", "b", "notes"]
    assert (root / "a").read_text() == (root / "b").read_text() == LINES + "the user's\n"


async def test_a_killed_tenons_commands_can_be_undone(workspace, root, put):
    put({"src/a": "a\n", "b": "b\n"})
    script = """
import asyncio, os, pathlib
from tenon.core.settings import Settings
from tenon.workspace.journal import Journal
journal = Journal(pathlib.Path.cwd(), Settings())
journal.begin(None, None, "")
asyncio.run(journal.checkpoint())
os.system("rm -r src")
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], cwd=root, check=True)
    await asyncio.sleep(0.02)
    put({"b": "the user's\n"})
    await workspace.journal.undo()
    assert [(root / name).read_text() for name in ("src/a", "b")] == ["a\n", "the user's\n"]


async def test_too_large_a_project_gets_no_checkpoint(open_workspace, in_request, put):
    put({"big": b"x" * 600_000})
    async with in_request(open_workspace(undo_megabytes=1)) as shell:
        with pytest.raises(TenonError, match=r"No checkpoint can be made.*undo_megabytes"):
            await shell("rm big")


async def test_huge_output_does_not_cost_the_rest_its_undo(open_workspace, in_request, root, put):
    put({"a": "a\n", "b": "b\n"})
    workspace = open_workspace(undo_megabytes=1)
    async with in_request(workspace) as shell:
        await shell("rm a; head -c 2000000 /dev/zero | tee b > huge")
    await workspace.journal.undo()
    assert [(root / name).read_text() for name in "ab"] == ["a\n", "b\n"]
    assert (root / "huge").exists()


async def test_the_sandboxs_placeholder_is_no_change_to_undo(workspace, root, in_request):
    async with in_request() as shell:
        await shell("mkdir .tenon")
    assert workspace.journal.steps() == []
    (root / ".tenon").rmdir()
    async with in_request() as shell:
        await shell("mkdir .tenon && touch .tenon/settings.toml")
    await workspace.journal.undo()
    assert not (root / ".tenon/settings.toml").exists()
