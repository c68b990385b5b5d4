import asyncio
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage, CustomMessage, ToolResultMessage
from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.llm.model_errors import ContextOverflow, ModelError
from tenon.prompt.tokens import count_text
from tenon.session.compaction import Compactor

WINDOW, OVERHEAD = 8000, 1500


def words(tokens):
    return "word " * (tokens * 1000 // count_text("word " * 1000))


class Harness:
    """A compactor whose summariser has a real window and repeats every FACT that it is shown."""

    def __init__(self, talk):
        self.talk, self.prompts, self.notices = talk, [], []
        self.real_window, self.failure = WINDOW, None
        self.events, self.settings = Dispatcher(), Settings()
        self.events.on("notice", lambda event: self.notices.append(event.message))
        self.compactor = Compactor(self.events, self.settings, self.ask)

    async def ask(self, system, prompt, max_tokens):
        if count_text(system + prompt) + max_tokens > self.real_window:
            assert self.real_window < WINDOW, "the summary request overflowed the stated window"
            raise ContextOverflow("too long")
        self.prompts.append(prompt)
        if self.failure:
            raise self.failure
        return "Summary. " + " ".join(dict.fromkeys(re.findall(r"FACT\w+", prompt)))

    def due(self, overhead=OVERHEAD):
        return self.compactor.due(self.talk.session, WINDOW, overhead)

    def tokens(self):
        return self.compactor.context_tokens(self.talk.session, OVERHEAD)

    async def compact(self, reason="threshold", instructions=""):
        return await self.compactor.compact(self.talk.session, WINDOW, OVERHEAD, reason, instructions)

    def fill(self, turns=10):
        for number in range(turns):
            self.talk.turn(f"FACT{number} question", words(500))


@pytest.fixture
def run(talk):
    return Harness(talk)


async def test_it_keeps_recent_turns_and_survives_a_restart(run, talk):
    run.fill(8)
    assert not run.due()
    run.fill(10)
    assert run.due()

    assert await run.compact(instructions="mind the API")

    texts = talk.texts()
    assert "FACT0" in texts[0] and texts[-2] == "FACT9 question"
    assert "mind the API" in run.prompts[0]
    assert run.tokens() < WINDOW // 2 and not run.due()
    talk.restart()
    assert talk.texts() == texts and len(talk.session.branch()) == 37


async def test_size_is_the_reported_usage_plus_what_followed(run, talk):
    talk.user("hi")
    talk.reply("ok", tokens=5000)
    assert run.tokens() == 5000 and not run.due()
    talk.user(words(1200))
    assert 6150 < run.tokens() < 6250 and run.due()
    run.settings.compaction.auto = False
    assert not run.due()


async def test_a_server_that_reports_too_little_does_not_hide_a_full_window(run, talk):
    run.fill()
    talk.reply("ok", tokens=2048)
    assert run.due()


async def test_usage_from_before_a_compaction_is_discarded(run, talk):
    run.fill(3)
    talk.user("last")
    talk.reply("ok", tokens=7000)
    assert await run.compact()
    talk.user("next")
    talk.restart()
    assert not run.due()


async def test_a_split_turn_keeps_its_request_and_steering_verbatim(run, talk):
    talk.turn("an old request")
    talk.user("Rename foo,\n  and nothing else.")
    compactions = 0
    for number in range(40):
        if number == 3:
            talk.user("Use tabs.")
        talk.tool("bash", words(400), command=f"step {number}")
        if run.due():
            compactions += await run.compact()
            assert talk.texts()[1:3] == ["Rename foo,\n  and nothing else.", "Use tabs."]
    assert 3 <= compactions <= 8

    talk.reply("Renamed.")
    run.fill()
    await run.compact()
    assert "Use tabs." not in talk.texts()


async def test_a_request_stays_when_the_model_was_sent_back_to_work(run, talk):
    talk.turn("the request", "I am done.")
    talk.session.append_message(CustomMessage("feedback", "The tests fail."))
    for _ in range(12):
        talk.tool("bash", words(400))
    assert await run.compact()
    assert talk.texts()[1] == "the request"


async def test_an_unanswered_request_keeps_its_attachments(run, talk):
    attachment = CustomMessage("files", words(5000))
    talk.session.append_message(attachment)
    talk.user("explain")
    assert not await run.compact()
    talk.reply("ok")
    talk.session.append_message(attachment)
    talk.user("again")
    assert await run.compact()
    assert talk.texts()[1:] == [attachment.text, "again"]


async def test_file_lists_accumulate_and_attachments_are_only_named(run, talk):
    talk.user("go")
    talk.session.append_message(CustomMessage("files", "CONTENTS", details={"files": [{"path": "att.py"}]}))
    talk.tool("read", "x", {"path": "seen.py"}, path="seen.py")
    talk.tool("edit", "ok", {"edits": [{"path": "tool.py", "action": "update", "diff": ""}]})
    talk.tool("mine", "ok", {"edits": 3})
    talk.session.append_custom("tenon.request", {"edits": [{"path": "b.py", "action": "create", "diff": ""}]})
    for _ in range(2):
        run.fill()
        await run.compact()
    assert "changed so far: b.py, tool.py" in talk.texts()[0]
    assert "read so far: att.py, seen.py" in talk.texts()[0]
    assert "att.py" in run.prompts[0] and "CONTENTS" not in run.prompts[0]


async def test_a_huge_last_result_is_clipped_not_dropped(run, talk):
    talk.user("read it")
    talk.tool("read", f"START {words(100_000)} END", {"path": "big", "whole": True}, path="big")

    assert await run.compact("overflow")

    result = talk.session.context()[-1]
    assert result.text.startswith("START") and result.text.endswith("END") and result.details is None
    assert "read it" in talk.texts() and not run.due()
    assert len(talk.restart().branch()[2].message.text) > 100_000


async def test_history_far_beyond_the_window_is_summarised_in_parts(run, talk):
    talk.turn(f"FACTfirst {words(20_000)} FACTmiddle {'字' * 9000} FACTlast")
    for _ in range(30):
        talk.tool("bash", words(20_000), command="cat")
    run.fill(2)
    assert await run.compact()
    assert len(run.prompts) > 3 and "FACTfirst FACTmiddle FACTlast" in talk.texts()[0]


async def test_a_window_smaller_than_stated_is_found(run, talk):
    run.fill()
    run.real_window = 2500
    assert await run.compact("overflow")
    assert all(f"FACT{number}" in " ".join(talk.texts()) for number in range(10))


async def test_a_failed_summary_loses_nothing_and_is_not_retried_at_once(run, talk):
    run.fill()
    before, run.failure = talk.session.path.read_bytes(), ModelError("server is down")
    assert not await run.compact()
    assert "server is down" in run.notices[0] and not run.due()
    with pytest.raises(TenonError, match="unchanged: server is down"):
        await run.compact("manual")
    run.failure = asyncio.CancelledError()
    with pytest.raises(asyncio.CancelledError):
        await run.compact("manual")
    assert talk.session.path.read_bytes() == before and len(talk.texts()) == 20
    run.fill(3)
    assert run.due()


async def test_an_empty_summary_is_a_failure(run, talk):
    async def say_nothing(*_):
        return " \n"

    run.fill()
    run.compactor = Compactor(run.events, run.settings, say_nothing)
    assert not await run.compact()
    assert "empty" in run.notices[0] and len(talk.texts()) == 20


async def test_it_cannot_loop(run, talk):
    run.fill()
    assert not run.due(overhead=7900)  # the system prompt and tools alone fill the window
    talk.user(words(7000))
    assert await run.compact()
    assert not run.due()
    assert not await run.compact("overflow")
    assert len(run.prompts) == 1

    talk.reply("ok")
    talk.user("something short")
    assert run.due() and await run.compact() and run.tokens() < WINDOW // 2


async def test_a_compaction_that_did_not_help_is_not_repeated_every_round(run, talk):
    run.fill(2)
    talk.user("more")
    compactions = 0
    for number in range(10):
        talk.reply("working", tokens=7000 + number, stop_reason="tool_use")
        compactions += run.due() and await run.compact()
    assert compactions == 1


async def test_asking_compacts_even_one_turn_but_only_once(run, talk):
    assert not await run.compact("manual")
    talk.turn("FACTonly")
    assert await run.compact("manual")
    assert not await run.compact("manual")
    [summary] = talk.texts()
    assert "FACTonly" in summary


async def test_an_extension_can_cancel_or_supply_the_summary(run, talk):
    talk.user("go")
    result_id = talk.tool("ls", "listing")
    run.fill()
    answers = [
        {"cancel": True, "result": {"summary": "Mine", "first_kept_entry_id": result_id, "details": [1]}},
        {"result": {"summary": "Mine", "first_kept_entry_id": "nope"}},
        {"cancel": True},
    ]
    done = []
    run.events.on("session_before_compact", lambda event: answers.pop())
    run.events.on("session_compact", done.append)

    assert not await run.compact() and not await run.compact()
    assert "'nope'" in run.notices[0]
    assert await run.compact()

    assert run.prompts == [] and done[0].from_extension and "Mine" in talk.texts()[0]
    assert talk.texts()[1:4] == ["go", "", "listing"]
    assert talk.session.entry(done[0].entry_id).details == [1]


async def test_moving_above_a_compaction_restores_the_messages(run, talk):
    run.fill()
    leaf = talk.session.leaf_id
    await run.compact()
    talk.session.move_to(leaf)
    assert len(talk.texts()) == 20 and run.due()


STEPS = st.tuples(
    st.sampled_from(["user", "reply", "tool", "tool", "manual"]), st.sampled_from([5, 300, 900])
)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(steps=st.lists(STEPS, min_size=15, max_size=60))
def test_repeated_compaction_loses_nothing_and_keeps_the_history_valid(start, steps):
    async def play():
        run = Harness(talk := start(keep=False))
        talk.user("begin")
        facts = set()
        for number, (step, size) in enumerate(steps):
            if step == "manual":
                await run.compact("manual")
            else:
                facts.add(f"FACT{number}")
                text = f"FACT{number} {words(size)}"
                talk.tool("bash", text + words(size * 9)) if step == "tool" else getattr(talk, step)(text)
            if run.due():
                await run.compact()
            context = talk.session.context()
            assert run.tokens() <= 6000
            assert set(re.findall(r"FACT\w+", " ".join(talk.texts()))) == facts
            calls = [c.id for m in context if isinstance(m, AssistantMessage) for c in m.tool_calls]
            assert calls == [m.tool_call_id for m in context if isinstance(m, ToolResultMessage)]

    asyncio.run(play())
