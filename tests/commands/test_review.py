import pytest

import tenon
from tenon.testing.scripted_model import call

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


async def test_a_created_file_is_removed_and_a_deleted_one_is_left_to_undo(start_agent, project, file):
    patch = "*** Begin Patch\n*** Add File: new.txt\n+hi\n*** Delete File: a.txt\n*** End Patch"
    agent = await start_agent(patch, intent="edit")
    await agent.prompt("@a.txt go")
    assert "-line 40" in await say(agent, "/diff")
    assert "/undo" in await say(agent, "/reject") and (project / "new.txt").exists()
    await say(agent, "/reject new.txt")
    assert not (project / "new.txt").exists()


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
