"""An edit that is in doubt is put to its author."""

import pytest

from tenon.editing import Doubt, Snippet
from tenon.editing.doubt import Option, doubt_between
from tenon.mapper.refusal import MergeRefused
from tenon.testing import call

OLD = "".join(f"line {number}\n" for number in range(40))
SHARED = OLD.replace("line 3\n", "shared\n")
READINGS = [SHARED.replace("line 30\n", "line 30\nnew\n"), SHARED.replace("line 30\n", "new\n")]
BLOCK = "```\n# filepath: a.txt\nnew\n```\n"


@pytest.fixture
def file(project, monkeypatch):
    """A file of which every snippet has two readings, whatever the mapper can settle by itself."""

    def doubtful(*_):
        raise MergeRefused("It could be an addition or a rewrite.", readings=READINGS)

    monkeypatch.setattr(Snippet, "result", doubtful)
    (project / "a.txt").write_text(OLD)
    return project / "a.txt"


@pytest.mark.parametrize("edit", [[BLOCK], [call("edit", path="a.txt", snippet="new"), "Done."]])
async def test_the_model_picks_a_reading_on_the_cached_prefix(start_agent, model, file, edit):
    outcome = await (await start_agent(edit[0], "2", *edit[1:])).prompt("Change @a.txt")
    assert outcome.exit_code == 0 and outcome.text != "2"
    assert file.read_text() == READINGS[1]
    first, question = model.requests[:2]
    assert question["tools"] == first["tools"]
    assert question["messages"][: len(first["messages"])] == first["messages"]
    assert "-line 30\n+new" in question["messages"][-1]["content"]


async def test_no_pick_leads_to_a_restatement(start_agent, file):
    restated = "<<<<<<< SEARCH\nline 9\n=======\nnew\n>>>>>>> REPLACE\n"
    await (await start_agent(BLOCK, "0", restated)).prompt("Change @a.txt")
    assert file.read_text() == OLD.replace("line 9\n", "new\n")


async def test_no_pick_fails_a_tool_call(play, file):
    results = await play(call("edit", path="a.txt", snippet="new"), "1 or 2")
    assert "addition or a rewrite" in results[0]
    assert file.read_text() == OLD


def test_only_what_differs_between_readings_is_shown():
    listing = doubt_between(OLD, READINGS, "a.txt").listing
    assert "+shared" not in listing
    assert "Option 1: add 1 line." in listing and "Option 2: delete 1 line and add 1 line." in listing


@pytest.mark.parametrize(
    ("reply", "index"),
    [
        *[
            (reply, 1)
            for reply in ("2", " **2**.", "Option 2", "The answer is: 2", "2\n\nIt rewrites line 1.")
        ],
        *[
            (reply, None)
            for reply in ("", "0", "None", "3", "12", "1 or 2", "Not 1", "1\n2", "1. It adds", "-1")
        ],
    ],
)
def test_only_a_plain_answer_counts(reply, index):
    assert Doubt("Which?", [Option("a"), Option("b")]).answer_in(reply) == index


@pytest.mark.parametrize(("answer", "written"), [("1", "src/a.py"), ("2", "a.py"), ("Either.", None)])
async def test_a_short_path_that_could_be_an_attached_file_is_asked_about(
    start_agent, project, answer, written
):
    (project / "src").mkdir()
    (project / "src/a.py").write_text("def one():\n    return 1\n")
    agent = await start_agent("### a.py\n```python\ndef one():\n    return 2\n```\n", answer)
    outcome = await agent.prompt("Change @src/a.py", intent="edit")
    assert [edit.path for edit in outcome.edits] == ([written] if written else [])
