from itertools import groupby

import pytest

from tenon import ToolRun, UsageError
from tenon.events.dispatcher import EVENT_TYPES
from tenon.testing import Harness, Reply, call


def recorder(heard):
    def setup(ctx):
        for name in EVENT_TYPES.keys() - {"provider_stream"}:  # how those fall among the updates varies
            ctx.on(name, lambda event: heard.append(event.type))

        @ctx.register_tool
        async def touch(run: ToolRun) -> None:
            """Touch."""
            await ctx.edit_file("a.txt", "<<<<<<< SEARCH\nabsent\n=======\nnew\n>>>>>>> REPLACE\n")
            run.update("written")

        ctx.on("map_code", lambda: {"merged": "new\n"})

    return setup


def test_a_requests_events_come_in_the_documented_order():
    heard = []
    with Harness(recorder(heard), replies=[call("touch"), "ok"], files={"a.txt": "old\n"}) as tenon:
        tenon.prompt("go")
        assert (tenon.cwd / "a.txt").read_text() == "new\n"
    reply = """turn_start context message_start before_provider_request before_provider_headers
        after_provider_response message_update message_end"""
    situation = "message_start message_end"
    expected = f"""session_start resources_discover input before_agent_start agent_start
        {situation} message_start message_end {reply} tool_execution_start tool_call before_read map_code
        before_edit after_edit tool_execution_update tool_result tool_execution_end
        message_start message_end turn_end
        {reply} turn_end before_agent_end agent_end agent_settled session_shutdown"""
    assert [name for name, _ in groupby(heard)] == expected.split()


def test_session_control_sends_its_events():
    heard, long = [], Reply("word " * 3_000, delta_size=9_000)
    with Harness(recorder(heard), replies=[long, long, "summary"], compaction={"keep_tokens": 100}) as tenon:
        agent = tenon.agent
        tenon.prompt("one")
        tenon.prompt("two")
        first = agent.session.branch()[1].id
        heard.clear()
        for action in (
            agent.compact,
            lambda: agent.navigate_tree(first),
            lambda: agent.fork(first),
            agent.new_session,
            lambda: agent.set_model("other"),
            lambda: agent.run_shell("true", exclude_from_context=True),
        ):
            tenon.run(action)
        expected = """session_before_compact compaction_start before_provider_headers after_provider_response
            session_compact session_before_tree session_tree
            session_before_fork session_fork session_before_switch session_switch model_select user_bash"""
        assert heard == expected.split()


def test_handlers_can_replace_the_system_prompt_and_answer_input_themselves():
    def setup(ctx):
        ctx.on("before_agent_start", lambda: {"system_prompt": "Only this."})
        ctx.on("input", lambda event: {"action": "handled"} if event.text == "ping" else None)

    with Harness(setup, replies=["ok"]) as tenon:
        tenon.prompt("ping")
        tenon.prompt("go")
        system, _situation, prompt = (each["content"] for each in tenon.model.requests[0]["messages"])
        assert (system, prompt) == ("Only this.", "go")


def test_a_guard_that_fails_blocks_the_edit():
    replies = [call("write", path="a", content="1"), "ok"]
    with Harness(lambda ctx: ctx.on("before_edit", lambda: 1 / 0), replies=replies) as tenon:
        tenon.prompt("go")
        assert not (tenon.cwd / "a").exists()


def test_a_tool_with_a_given_schema_has_its_arguments_checked():
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}

    def setup(ctx):
        ctx.register_tool(lambda n: n * 2, name="double", description="Double.", parameters=schema)

    with Harness(setup, replies=[[call("double", n=2), call("double", n="two")], "ok"]) as tenon:
        tenon.prompt("go")
        results = [event.result for event in tenon.events if event.type == "tool_execution_end"]
        assert (results[0].content, results[1].is_error) == ("4", True)


async def test_headless_dialogs_give_their_documented_answers(start_agent, caplog):
    contexts = []
    await start_agent(extensions=[contexts.append])
    ui = contexts[0].ui
    dialogs = [
        ui.select("?", ["a"]),
        ui.confirm("?", "!"),
        ui.input("?", "x"),
        ui.editor("?"),
        ui.custom(print),
    ]
    assert [await dialog for dialog in dialogs] == [None, False, None, None, None]
    assert (contexts[0].has_ui, ui.supports("components")) == (False, False)
    assert "needs the terminal" in caplog.text
    with pytest.raises(UsageError, match="Did you mean 'dialogs'"):
        ui.supports("dialog")


def test_each_renaming_is_announced_in_any_session():
    def setup(ctx):
        ctx.register_command("/call", lambda cmd, name: cmd.session.set_name(name))

    with Harness(setup, replies=["ok"]) as tenon:
        for text in ("/name one", "/call one", "/new", "/call two", "/call", "go"):
            tenon.prompt(text)
        assert [e.name for e in tenon.events if e.type == "session_info_changed"] == ["one", "two", None]


def test_input_says_how_it_was_queued():
    heard = []

    def setup(ctx):
        ctx.on("input", lambda event: heard.append((event.text, event.deliver_as)))

        @ctx.register_tool
        def speak() -> str:
            "Speak."
            ctx.send_user_message("later", deliver_as="follow_up")
            ctx.send_user_message("now", deliver_as="steer")
            return "said"

    with Harness(setup, replies=[call("speak"), "a", "b"]) as tenon:
        tenon.prompt("go")
    assert heard == [("go", None), ("now", "steer"), ("later", "follow_up")]


def test_a_command_says_what_it_is_and_where_it_came_from(tmp_path):
    extension = tmp_path / "mine.py"
    extension.write_text("def setup(ctx):\n    ctx.register_command('mine', lambda: None)\n")
    files = {".tenon/prompts/fix.md": "Fix it", ".tenon/skills/pdf/SKILL.md": "---\ndescription: PDFs\n---\n"}
    with Harness(extension, files=files) as tenon:
        found = {each.name: (each.kind, each.path and each.path.name) for each in tenon.agent.commands()}
    assert [found[name] for name in ("mine", "fix", "skill:pdf", "ask", "undo")] == [
        ("command", "mine.py"),
        ("template", "fix.md"),
        ("skill", "SKILL.md"),
        ("intent", None),
        ("command", None),
    ]
