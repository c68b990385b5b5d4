import pytest

from tenon import TenonError, UserMessage
from tenon.session.session import Session
from tenon.testing.scripted_model import Reply, call


def said(session):
    return [message.text for message in session.context() if message.role in ("user", "assistant")]


def request_id(session, text):
    return next(e.id for e in session.entries() if getattr(e, "message", None) == UserMessage(text))


@pytest.fixture
async def agent(start_agent):
    agent = await start_agent("1", "2")
    await agent.prompt("one")
    await agent.prompt("two")
    return agent


async def test_new_and_switch_announce_themselves_and_release_the_old_file(agent):
    first, heard = agent.session, []
    agent.events.on("session_switch", lambda event: heard.append((event.reason, event.previous_file)))

    assert await agent.new_session()
    second = agent.session
    assert said(second) == []
    assert await agent.switch_session(first.path)
    assert await agent.switch_session(first.id[:6])  # already there

    assert said(agent.session) == ["one", "1", "two", "2"]
    assert heard == [("new", str(first.path)), ("resume", str(second.path))]
    assert not second.path.exists()


async def test_a_switch_that_fails_changes_nothing(agent, start_agent):
    other = await start_agent("ok")
    await other.prompt("hello")
    with pytest.raises(TenonError, match="in use"):
        await other.switch_session(agent.session.path)
    assert said(other.session) == ["hello", "ok"]


async def test_handlers_can_cancel_each_action(agent):
    session = agent.session
    before, target = session.path.read_bytes(), request_id(session, "two")
    for name in ("switch", "fork", "tree"):
        agent.events.on(f"session_before_{name}", lambda event: {"cancel": True})
    assert not any([await agent.new_session(), await agent.fork(target), await agent.navigate_tree(target)])
    assert agent.session is session and session.path.read_bytes() == before


async def test_a_fork_copies_the_ancestors_and_leaves_its_source_alone(agent):
    source = agent.session
    source.set_label(request_id(source, "one"), "start")
    before = source.path.read_bytes()

    moved = await agent.fork(request_id(source, "two"))

    fork = Session.open(agent.session.path, read_only=True)
    assert (moved.editor_text, said(fork), list(fork.labels.values())) == ("two", ["one", "1"], ["start"])
    assert fork.header.parent == str(source.path) and source.path.read_bytes() == before


async def test_a_fork_can_keep_the_whole_conversation(agent):
    agent.events.on("session_before_fork", lambda event: {"skip_conversation_restore": True})
    await agent.fork(request_id(agent.session, "one"))
    assert said(agent.session) == ["one", "1", "two", "2"]


async def test_an_unkept_session_stays_unkept(start_agent, home):
    agent = await start_agent("1", "2", "3", keep_session=False)
    await agent.prompt("one")
    await agent.fork(agent.session.leaf_id)
    await agent.prompt("two")
    await agent.new_session()
    await agent.prompt("three")
    assert list(home.glob("projects/*/sessions/*")) == []


async def test_a_summary_of_the_branch_left_reaches_the_model(agent, model):
    session = agent.session
    model.add("It went badly.", "3")
    await agent.navigate_tree(request_id(session, "two"), summarize=True, instructions="Be brief", label="x")
    await agent.prompt("three")

    asked, continued = (str(request["messages"]) for request in model.requests[2:])
    assert "[User] two" in asked and "[User] one" not in asked and "Be brief" in asked
    assert "It went badly." in continued and "'two'" not in continued
    assert [session.entry(key).type for key in session.labels] == ["branch_summary"]


async def test_a_failed_summary_cancels_the_move(agent, model):
    model.add(Reply("no", status=400))
    with pytest.raises(TenonError):
        await agent.navigate_tree(request_id(agent.session, "two"), summarize=True)
    assert said(agent.session) == ["one", "1", "two", "2"]


async def test_files_follow_the_conversation_across_branches(start_agent, project):
    def writes(text):
        return call("write", path=f"{text}.txt", content=text), "done"

    def files():
        return sorted(path.stem for path in project.glob("*.txt"))

    agent = await start_agent(*writes("a"), *writes("b"), *writes("c"))
    session = agent.session
    await agent.prompt("a")
    await agent.prompt("b")
    end_of_b = session.leaf_id
    await agent.navigate_tree(request_id(session, "b"), rewind_files=True)
    await agent.prompt("c")
    assert files() == ["a", "c"]
    await agent.navigate_tree(end_of_b, rewind_files=True)
    assert files() == ["a", "b"]

    (project / "b.txt").write_text("the user's own work")
    notices = []
    agent.events.on("notice", lambda event: notices.append(event.message))
    await agent.navigate_tree(request_id(session, "a"), rewind_files=True)
    assert files() == ["b"] and (project / "b.txt").read_text() == "the user's own work"
    assert "b.txt" in notices[-1]


async def test_taking_a_message_back_takes_its_attachment_too(start_agent, project, model):
    (project / "sub").mkdir()
    for name in ("notes.txt", "AGENTS.md"):
        (project / "sub" / name).write_text("ATTACHED")
    agent = await start_agent("1", "2")
    await agent.prompt("see @sub/notes.txt")
    await agent.navigate_tree(request_id(agent.session, "see @sub/notes.txt"))
    await agent.prompt("never mind")
    assert [str(request).count("ATTACHED") for request in model.requests] == [2, 0]
