import pytest

from tenon import UI
from tenon.testing.scripted_model import call


class User(UI):
    """Answers each dialog with the next of its answers; in a picker, with the option that holds it."""

    capabilities = frozenset({"dialogs", "editor_text"})

    def __init__(self):
        self.answers, self.editor_text = [], ""

    async def select(self, title, options):
        answer = self.answers.pop(0)
        return answer and next(option for option in options if answer in option)

    async def input(self, title, default):
        return self.answers.pop(0)

    def set_editor_text(self, text):
        self.editor_text = text


def said(agent):
    return [m.text for m in agent.session.context() if m.role == "user"]


@pytest.fixture
def user():
    return User()


@pytest.fixture
def two_requests(start_agent):
    async def start(**options):
        agent = await start_agent("1", call("write", path="made.txt", content="x"), "2", **options)
        await agent.prompt("question one")
        await agent.prompt("/label Before the change")
        await agent.prompt("question two")
        return agent

    return start


async def test_the_tree_picker_offers_a_rewind_and_a_summary(two_requests, user, project, model):
    agent = await two_requests(ui=user)
    model.add("What happened.")
    user.answers = ["question two", "Rewind", "Take a summary"]

    await agent.prompt("/tree")

    assert (said(agent), user.editor_text) == (["question one"], "question two")
    assert "What happened." in agent.session.context()[-1].text
    assert not (project / "made.txt").exists()


@pytest.mark.parametrize("answers", [[None], ["question two", None], ["question two", "Rewind", None]])
async def test_leaving_the_picker_at_any_step_changes_nothing(two_requests, user, project, answers):
    agent = await two_requests(ui=user)
    user.answers = list(answers)
    assert (await agent.prompt("/tree")).stop_reason == "done"
    assert len(said(agent)) == 2 and (project / "made.txt").exists()


async def test_pickers_name_label_fork_and_resume(two_requests, user):
    agent = await two_requests(ui=user)
    user.answers = ["My work", "question one", "opening", "question two", "My work"]
    await agent.prompt("/name")
    await agent.prompt("/label")
    await agent.prompt("/fork")
    assert (said(agent), user.editor_text) == (["question one"], "question two")
    await agent.prompt("/resume")
    assert len(said(agent)) == 2 and "opening" in agent.session.labels.values()


async def test_headless_the_tree_is_listed_and_arguments_move(two_requests, project):
    agent = await two_requests()
    listing = (await agent.prompt("/tree")).text.splitlines()
    assert "[Before the change] assistant: 1" in listing[1]

    assert "not rewound" in (await agent.prompt("/tree before the change")).text
    assert said(agent) == ["question one"] and (project / "made.txt").exists()
    await agent.prompt(f"/tree {listing[-1].split()[1]}")
    await agent.prompt("/tree before the change --rewind")
    assert not (project / "made.txt").exists()


async def test_headless_new_resume_compact_export_and_facts(two_requests, project, model):
    agent = await two_requests()
    await agent.prompt("/name Parser work")
    await agent.prompt("/new")
    assert said(agent) == [] and "Parser work" in (await agent.prompt("/resume")).text
    await agent.prompt("/resume parser work")
    assert "2 from you, 3 from the model" in (await agent.prompt("/session")).text

    model.add("The gist.")
    assert "Compacted" in (await agent.prompt("/compact keep the names")).text
    assert "keep the names" in str(model.requests[-1]) and "question one" not in said(agent)

    await agent.prompt("/export my notes.md")
    document = (project / "my notes.md").read_text()
    assert "question one" in document and document.count("\n+x\n") == 1


@pytest.mark.parametrize("command", ["/tree nope", "/fork nope", "/resume nope", "/label x", "/export a.pdf"])
async def test_a_bad_argument_fails_with_a_message(start_agent, command):
    outcome = await (await start_agent()).prompt(command)
    assert outcome.stop_reason == "error" and "Error" not in outcome.error
