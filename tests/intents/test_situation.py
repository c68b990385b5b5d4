"""What the model is told without asking: where it is, and which files changed behind its back."""

import subprocess
import time

import pytest

from tenon.testing import call

LONG = "".join(f"value_{n} = {n}\n" for n in range(400))


@pytest.fixture
def git(project):
    def run(*words):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.invalid"]
        subprocess.run(["git", *identity, *words], cwd=project, check=True, capture_output=True)

    (project / "src").mkdir()
    (project / "src/a.py").write_text("1\n")
    run("init", "-b", "trunk")
    run("add", ".")
    run("commit", "-m", "Start")
    (project / "src/a.py").write_text("2\n")
    return run


async def test_the_first_request_tells_the_situation_and_later_ones_only_news(start_agent, model, sent, git):
    agent = await start_agent("A.", "B.", "C.", max_time=90, max_cost=2.5)
    await agent.prompt("go")
    for fact in (
        time.strftime("%Y-%m-%d"),
        "trunk",
        "M src/a.py",
        "directory: src/",
        "python",
        "90 s",
        "$2.5",
    ):
        assert fact in sent() and fact not in model.requests[0]["messages"][0]["content"]
    await agent.prompt("go")
    git("switch", "-c", "topic")
    await agent.prompt("go")
    first, second, third = (each["messages"] for each in model.requests)
    assert second[: len(first)] == first and len(second) == len(first) + 2
    assert third[-2]["content"] == "Git branch: topic"


@pytest.mark.parametrize("setting", ["core.fsmonitor", "filter.x.clean"])
async def test_looking_at_a_repository_runs_none_of_its_programs(start_agent, sent, project, git, setting):
    (project / ".gitattributes").write_text("* filter=x\n")
    git("config", setting, "touch ran; cat")
    await (await start_agent("A.")).prompt("go")
    assert "trunk" in sent() and not (project / "ran").exists()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("prompt", "replies"),
    [("@a.py go", []), ("go", [call("read", path="a.py")]), ("go", [call("read", path="a.py", limit=20)])],
)
async def test_a_changed_file_comes_as_a_diff_after_a_resume_too(
    start_agent, model, project, prompt, replies, newline
):
    file = project / "a.py"
    file.write_text(LONG, newline=newline)
    agent = await start_agent(*replies, "A.")
    await agent.prompt(prompt)
    await agent.aclose()
    edit = call("edit", path="a.py", edits=[{"old": "value_9 = 90", "new": "value_9 = 91"}])
    agent = await start_agent("B.", edit, "C.", continue_session=True)
    for number in (5, 9):
        file.write_text(file.read_text().replace(f"= {number}\n", f"= {number}0\n"), newline=newline)
        asked = len(model.requests)
        await agent.prompt("go")
        news = model.requests[asked]["messages"][-2]["content"]
        assert f"+value_{number} = {number}0" in news and news.count("\n+value") == 1 and len(news) < 500
    assert "value_9 = 91" in file.read_text()


async def test_what_a_command_did_to_a_file_that_was_read_comes_with_its_result(start_agent, model, project):
    (project / "a.py").write_text(LONG)
    replies = call("read", path="a.py"), call("bash", command="echo 'extra = 1' >> a.py"), call("ls"), "A."
    await (await start_agent(*replies, yes=True)).prompt("go")
    results = [each["content"] for each in model.requests[-1]["messages"] if each["role"] == "tool"]
    assert ["+extra = 1" in each for each in results] == [False, True, False]


async def test_a_model_that_must_write_a_short_file_out_is_sent_all_of_it(start_agent, model, project):
    text = LONG[:1000]
    (project / "a.py").write_text(text)
    agent = await start_agent("A.", "B.", intent="edit")
    await agent.prompt("@a.py go")
    (project / "a.py").write_text(f"first = 1\n{text}")
    await agent.prompt("go")
    assert f"first = 1\n{text}" in model.requests[1]["messages"][-2]["content"]
