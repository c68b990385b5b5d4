import os
import shutil
import subprocess

import pytest

import tenon
from tenon.testing import Harness
from tenon.testing.scripted_model import call
from tenon.tui.diff_view import Diff

LINES = "".join(f"line {number}\n" for number in range(1, 41))


def change(*numbers, path="a.txt"):
    return call("edit", path=path, edits=[{"old": f"line {n}\n", "new": f"LINE {n}\n"} for n in numbers])


def shouted(*numbers):
    return "".join(f"{'LINE' if number in numbers else 'line'} {number}\n" for number in range(1, 41))


@pytest.fixture
def file(project):
    (project / "a.txt").write_text(LINES)
    return project / "a.txt"


@pytest.fixture
def edited(start_agent, file):
    async def start(*replies, **options):
        agent = await start_agent(change(5, 20, 35), "Done.", *replies, **options)
        await agent.prompt("go")
        return agent

    return start


async def say(agent, command):
    result = await agent.prompt(command)
    return result.error or result.text


async def test_hunks_are_numbered_and_decided_one_by_one(edited, file):
    agent = await edited()
    assert (await say(agent, "/diff")).count("@@ hunk ") == 3
    assert await say(agent, "/accept a.txt 1") == "a.txt: 1 accepted, 2 left"
    assert "LINE 5" not in await say(agent, "/diff a.txt")
    assert "has 2 hunks" in await say(agent, "/reject 3")
    await say(agent, "/reject a.txt:2")
    assert file.read_text() == shouted(5, 20) and "undecided" in await say(agent, "/files")
    await say(agent, "/reject")
    assert file.read_text() == shouted(5) and "accepted" in await say(agent, "/files")
    assert await say(agent, "/diff") == "No edit awaits review."


async def test_edits_of_several_requests_add_up(edited, file):
    agent = await edited(change(12), "Done.")
    await agent.prompt("more")
    await say(agent, "/reject a.txt")
    assert file.read_text() == LINES and "rejected" in await say(agent, "/files")


async def test_the_users_own_changes_are_neither_shown_nor_taken_back(edited, file):
    agent = await edited()
    file.write_text("top\n" + file.read_text().replace("LINE 20", "mine").replace("line 6\n", "next\n"))
    assert "+mine" not in await say(agent, "/diff") and "+top" not in await say(agent, "/diff")
    await say(agent, "/reject")
    assert file.read_text() == "top\n" + LINES.replace("line 20", "mine").replace("line 6\n", "next\n")


async def test_a_rejection_restores_the_exact_bytes(start_agent, file):
    original = b"\xef\xbb\xbfline 1\r\nline 2\nlast"
    file.write_bytes(original)
    agent = await start_agent(
        call("edit", path="a.txt", edits=[{"old": "last", "new": "new\nend\n"}]), "Done."
    )
    await agent.prompt("go")
    await say(agent, "/reject")
    assert file.read_bytes() == original


async def test_a_created_file_is_removed_and_a_deleted_one_comes_back(start_agent, project, file):
    patch = "*** Begin Patch\n*** Add File: new.txt\n+hi\n*** Delete File: a.txt\n*** End Patch"
    agent = await start_agent(patch, intent="edit")
    await agent.prompt("@a.txt go")
    assert "-line 40" in await say(agent, "/diff")
    await say(agent, "/reject new.txt")
    assert not (project / "new.txt").exists() and not file.exists()
    await say(agent, "/reject")
    assert file.read_text() == LINES


async def test_review_asks_about_each_hunk(edited, file):
    class Reviewer(tenon.UI):
        capabilities = frozenset({"dialogs"})
        answers = iter(["Reject", "Skip", "Accept"])
        titles = []

        async def select(self, title, options):
            self.titles.append(title)
            return next(self.answers)

    agent = await edited(ui=Reviewer())
    assert await say(agent, "/review") == "a.txt: 1 rejected, 1 left, 1 accepted"
    assert "hunk 2 of 3" in Reviewer.titles[1] and "+LINE 20" in Reviewer.titles[1]
    assert file.read_text() == shouted(20, 35)


async def test_review_says_what_to_use_when_nobody_can_answer(edited):
    assert "/accept" in await say(await edited(), "/review")


async def test_confirm_edits_asks_before_a_code_block_is_written(start_agent, file):
    reply = "a.txt\n<<<<<<< SEARCH\nline 5\n=======\nx\n>>>>>>> REPLACE"
    agent = await start_agent(reply, intent="edit", confirm_edits=True)
    assert (await agent.prompt("@a.txt go")).exit_code == 3 and file.read_text() == LINES


def test_review_works_across_runs(run_tenon, model, file):
    model.add(change(5, 20), "Done.")
    run_tenon("-p", "go")
    assert run_tenon("-p", "-c", "/reject a.txt 2").stdout == "a.txt: 1 left, 1 rejected\n"
    assert file.read_text() == shouted(5)


def bash(command):
    return call("bash", command=command)


def tree(project):
    files = (path for path in project.rglob("*") if ".git" not in path.parts)
    return {path.name: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in files}


@pytest.fixture
async def mixed(start_agent, project, file):
    """An earlier request, and then one whose edit and commands change files of every kind."""
    for name in ("b.txt", "gone.txt", "old.txt", "run.sh"):
        (project / name).write_text(f"# {name}\n{LINES}")
    (project / "logo.png").write_bytes(b"\x89PNG\0\1\2")
    commands = [
        "sed -i 's/^line 3$/sed 3/; s/^line 30$/sed 30/' a.txt b.txt",
        "rm gone.txt; mv old.txt new.txt; chmod +x run.sh; echo more >> logo.png; ln -s a.txt link",
        "mkdir -p gen/deep __pycache__; echo x > gen/deep/made.txt; touch __pycache__/a.pyc",
    ]
    first = call("write", path="first.txt", content="x\n")
    agent = await start_agent(first, "Done.", change(15), bash("; ".join(commands)), "Done.", yes=True)
    await agent.prompt("First")
    await say(agent, "/accept")
    before = tree(project)
    return agent, before, await agent.prompt("Second")


async def test_the_outcome_and_the_diff_cover_what_commands_changed(mixed):
    agent, _, outcome = mixed
    assert {edit.path: edit.action for edit in outcome.edits} == {
        **dict.fromkeys(["a.txt", "b.txt", "logo.png", "run.sh"], "update"),
        **dict.fromkeys(["gone.txt", "old.txt"], "delete"),
        **dict.fromkeys(["gen/deep/made.txt", "link", "new.txt"], "create"),
    }
    assert outcome.edits[1].by_command and "+sed 30" in outcome.edits[1].diff
    diff = await say(agent, "/diff")
    assert diff.count("+sed 3\n") == 2 and "+LINE 15" in diff and "-# gone.txt" in diff and ".pyc" not in diff
    assert "old.txt was moved to new.txt." in diff and "link, a link to a.txt, was created." in diff
    assert "run.sh had its mode changed" in diff and "logo.png, which cannot be shown as text" in diff


async def test_reject_takes_all_back_and_redo_brings_it_back(mixed, project):
    agent, before, _ = mixed
    shutil.rmtree(project / "__pycache__")
    after = tree(project)
    diff = await say(agent, "/diff")
    await say(agent, "/reject")
    assert tree(project) == before
    assert (await say(agent, "/redo")).startswith("Brought back the changes that were rejected.")
    assert tree(project) == after and await say(agent, "/diff") == diff


@pytest.mark.parametrize("verdict", ["/reject", "/reject a.txt", "/reject b.txt 2", "/accept"])
async def test_undo_after_a_verdict_takes_back_the_rest_of_that_request(mixed, project, verdict):
    agent, before, _ = mixed
    await say(agent, verdict)
    decided = tree(project)
    report = await say(agent, "/undo")
    assert report.startswith('Undid "Second".') and "Left" not in report
    assert tree(project) == before and await say(agent, "/diff") == "No edit awaits review."
    await say(agent, "/redo")
    assert tree(project) == decided


async def test_undo_after_rejecting_two_requests_has_nothing_to_complain_of(edited, file):
    again = call("edit", path="a.txt", edits=[{"old": "LINE 5\n", "new": "five\n"}])
    agent = await edited(again, "Done.")
    await agent.prompt("more")
    await say(agent, "/reject")
    file.write_text(LINES.replace("line 6\n", "mine\n"))
    for label in ("more", "go"):
        assert await say(agent, "/undo") == f'Undid "{label}".\nThe files were already that way.'
    assert file.read_text() == LINES.replace("line 6\n", "mine\n")


async def test_committed_changes_leave_the_diff(start_agent, project, file):
    def git(*arguments):
        identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=project, check=True, capture_output=True)

    (project / "work.txt").write_text("committed\n")
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    (project / "work.txt").write_text("the user's uncommitted work\n")
    destroy = bash("git show HEAD:work.txt > work.txt; echo x > kept.txt")
    agent = await start_agent(change(5), destroy, "Done.", change(20), "Done.", yes=True)
    await agent.prompt("go")
    assert "-the user's uncommitted work" in await say(agent, "/diff")
    git("commit", "-m", "Shout", "a.txt")
    diff = await say(agent, "/diff")
    assert "LINE 5" not in diff and "kept.txt" in diff
    await agent.prompt("more")
    await say(agent, "/reject a.txt")
    assert file.read_text() == shouted(5)


async def test_a_secret_files_diff_stays_out_of_the_outcome(start_agent, project):
    (project / ".env").write_text("PASSWORD=hunter2\n")
    agent = await start_agent(bash("echo DEBUG=1 >> .env"), "Done.", yes=True)
    assert [(edit.path, edit.diff) for edit in (await agent.prompt("go")).edits] == [(".env", "")]


def test_a_headless_run_ends_with_the_changed_files(run_tenon, model, file):
    model.add(change(5), bash("touch b.txt"), "Done.")
    last = run_tenon("--yes", "-p", "go").stderr.splitlines()[-1]
    assert last.startswith("Changed 2 files: a.txt, b.txt") and "tenon undo" in last
    assert "b.txt, an empty file, was created." in run_tenon("-c", "-p", "/diff").stdout


def test_undo_prints_a_name_that_the_locale_cannot(run_tenon, model, project, monkeypatch):
    model.add(call("write", path="日本語.txt", content="x\n"), "Done.")
    run_tenon("-p", "go")
    monkeypatch.setenv("PYTHONIOENCODING", "latin-1")
    assert run_tenon("undo", bare=True).stdout.endswith("Removed \\u65e5\\u672c\\u8a9e.txt\n")
    assert os.listdir(project) == [".git"]


def test_the_terminal_shows_the_hunks_numbers():
    with Harness(replies=[change(5, 20), "Done."], files={"a.txt": LINES}) as harness:
        harness.prompt("go")
        rows = Diff(harness.prompt("/diff").text, harness.ui.get_theme()).render(80)
    assert sum("hunk 1" in row or "hunk 2" in row for row in rows) == 2


@pytest.mark.parametrize(
    ("folder", "receipt", "other"),
    [
        ("env", "lib/python3.11/site-packages/a-1.dist-info/RECORD", "bin/a"),
        ("env", "pyvenv.cfg", "bin/activate"),
        ("node_modules", ".package-lock.json", "a/index.js"),
    ],
)
async def test_installed_packages_are_named_by_their_folder(start_agent, project, folder, receipt, other):
    paths = f"{folder}/{receipt} {folder}/{other} a.egg-info/PKG-INFO web/node_modules/.vite/a.json z.txt"
    install = call("bash", command=f"for path in {paths}; do mkdir -p $(dirname $path); echo 1 > $path; done")
    patch = call("bash", command=f"echo 2 > {folder}/{other}")
    agent = await start_agent(install, "Done.", patch, "Done.", yes=True)
    assert [edit.path for edit in (await agent.prompt("Install")).edits] == ["z.txt", folder]
    assert (await say(agent, "/diff")).count("+++ ") == 1
    await agent.prompt("Patch")
    assert f"{folder}/{other}" in await say(agent, "/diff")
    await agent.prompt("/undo")
    assert f"Removed {folder}" in (await say(agent, "/undo")).splitlines()
    assert not (project / folder).exists()


async def test_the_users_files_beside_an_environment_are_still_reviewed(start_agent):
    command = "mkdir -p app/bin; echo 1 | tee app/pyvenv.cfg app/bin/activate app/main.py"
    agent = await start_agent(call("bash", command=command), "Done.", yes=True)
    await agent.prompt("Go")
    diff = await say(agent, "/diff")
    assert "app/main.py" in diff and "activate" not in diff


async def test_a_file_that_was_moved_and_edited_is_one_change(start_agent, project, file):
    command = "mv a.txt b.txt; sed -i 's/^line [35]5*$/changed/' b.txt; echo other > c.txt"
    agent = await start_agent(call("bash", command=command), "Done.", yes=True)
    await agent.prompt("Go")
    diff = await say(agent, "/diff")
    assert diff.startswith("a.txt was moved to b.txt.") and "-line 35" in diff and "line 20" not in diff
    await agent.prompt("/reject b.txt")
    assert file.read_text() == LINES
    assert not (project / "b.txt").exists() and (project / "c.txt").exists()
