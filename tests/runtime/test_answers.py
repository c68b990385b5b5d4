"""Typed answers, tools that end a request, and work that outlasts one."""

import asyncio
from dataclasses import dataclass

import pytest

from tenon import ToolResult, ToolRun, UsageError, UserMessage
from tenon.testing import Harness, call


@dataclass
class Finding:
    line: int


def test_a_type_gives_a_value_of_that_type():
    with Harness(replies=['[{"line": "x"}]', '[{"line": 3}]']) as tenon:
        outcome = tenon.prompt("Review", output_schema=list[Finding])
        assert (outcome.stop_reason, outcome.output) == ("done", [Finding(3)])
        with pytest.raises(UsageError, match="output schema is not valid"):
            tenon.prompt("Review", output_schema=Harness)


def test_a_fenced_answer_is_not_an_edit():
    with Harness(replies=['```json\n{"line": 1}\n```'], files={"a.json": '{"line": 0}\n'}) as tenon:
        assert tenon.prompt("Look at @a.json", intent="edit", output_schema=Finding).output == Finding(1)
        assert (tenon.cwd / "a.json").read_text() == '{"line": 0}\n'


def test_a_commands_output_is_checked_too():
    with Harness(lambda ctx: ctx.register_command("/hi", lambda: "Hello")) as tenon:
        assert tenon.prompt("/hi", output_schema=Finding).stop_reason == "invalid_output"


def submitting(ctx):
    @ctx.register_tool
    def submit(score: int) -> ToolResult:
        return ToolResult(f"Score {score}", is_error=score < 0, details={"score": score}, ends_request=True)


def test_a_tool_can_end_the_request():
    with Harness(submitting, replies=[call("submit", score=-1), call("submit", score=7), "Next"]) as tenon:
        outcome = tenon.prompt("Grade")
        assert (outcome.exit_code, outcome.text, outcome.output) == (0, "Score 7", {"score": 7})
        assert len(tenon.model.requests) == 2
        assert tenon.prompt("And now?").text == "Next"


def test_a_tool_that_ends_the_request_does_not_get_round_verify():
    replies = [call("submit", score=1)] * 4
    with Harness(submitting, replies=replies, flags={"verify": "false"}) as tenon:
        assert "Verification gave up" in tenon.prompt("Grade").error


def test_a_wrapper_calls_the_built_in_tool_even_after_a_reload():
    def setup(ctx):
        builtin = ctx.get_builtin_tool("read")

        @ctx.register_tool(name="read")
        async def read(path: str, run: ToolRun) -> str:
            return "wrapped " + (await builtin(run, path=path)).content

    with Harness(setup, replies=[call("read", path="a.txt"), "ok"], files={"a.txt": "apple\n"}) as tenon:
        tenon.prompt("/reload")
        tenon.prompt("Read")
        result = tenon.model.requests[1]["messages"][-1]["content"]
        assert result.count("wrapped") == 1 and "apple" in result


def test_a_long_result_is_cut_and_kept_in_a_file():
    def setup(ctx):
        ctx.register_tool(lambda: "".join(f"row {n}\n" for n in range(100_000)), name="dump")

    with Harness(setup, replies=[call("dump"), "ok"]) as tenon:
        tenon.prompt("Dump")
        result = tenon.model.requests[1]["messages"][-1]["content"]
        assert len(result) < 40_000 and result.endswith("row 99999\n")
        with open(result.partition("Full output: ")[2].partition("]")[0]) as whole:
            assert "row 50000\n" in whole.read()


def test_handlers_that_shape_context_run_for_children_and_events_name_them():
    heard = []

    def setup(ctx):
        ctx.on("before_agent_start", lambda event: heard.append(event.agent))

        @ctx.on("context")
        def redact(event):
            event.messages[:] = [
                UserMessage(each.text.replace("hunter2", "***")) if each.role == "user" else each
                for each in event.messages
            ]

    replies = [call("delegate", prompts=["Check hunter2"], agent="explore"), "Fine", "Done"]
    with Harness(setup, replies=replies) as tenon:
        tenon.prompt("Go")
        assert "hunter2" not in str(tenon.model.requests[1]) and "***" in str(tenon.model.requests[1])
        assert heard == ["main", "explore-1"]


def test_a_background_child_is_waited_for_and_what_follows_is_the_answer():
    def setup(ctx):
        async def research():
            await asyncio.sleep(0.01)
            ctx.send_user_message((await ctx.spawn("Research")).text)

        @ctx.register_command("/research")
        def start():
            ctx.create_task(research())

    with Harness(setup, replies=["Found it", "Thanks"]) as tenon:
        assert tenon.prompt("/research", wait_for_background=True).text == "Thanks"
    assert not [notice for notice in tenon.ui.notices if "Dropped" in notice]


@pytest.mark.parametrize("daemon", [False, True])
def test_endless_work_is_dropped_aloud_unless_it_is_a_daemon(daemon):
    def watcher(ctx):
        @ctx.register_command("/watch")
        def start():
            ctx.create_task(asyncio.Event().wait(), daemon=daemon)

    with Harness(watcher, background_wait=0.05) as tenon:
        assert tenon.prompt("/watch", wait_for_background=True).stop_reason == "done"
    assert any("Dropped unfinished background work of watcher" in each for each in tenon.ui.notices) != daemon


def test_a_refused_steering_text_does_not_end_the_request():
    def setup(ctx):
        ctx.on("input", lambda event: {"error": "Not that"} if event.text == "bad" else None)
        ctx.on(
            "turn_end",
            lambda event: None if event.index else ctx.send_user_message("bad", deliver_as="steer"),
        )

    with Harness(setup, replies=[call("ls"), "Done"]) as tenon:
        assert tenon.prompt("Go").stop_reason == "done"
        assert tenon.ui.errors == ["Not that"]
