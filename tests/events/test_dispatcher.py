import pytest

from tenon import UsageError
from tenon.events.dispatcher import Dispatcher, Phase
from tenon.events.lifecycle import SessionBeforeCompactEvent
from tenon.events.requests import InputEvent, ToolCallEvent


@pytest.fixture
def events():
    dispatcher = Dispatcher()
    dispatcher.notices = []
    dispatcher.on("notice", lambda event: dispatcher.notices.append(event.message))
    return dispatcher


async def test_results_chain_until_one_settles_the_event(events):
    async def second(event):
        return {"action": "transform", "text": event.text + "b"}

    events.on("input", lambda event: {"action": "handled"}, phase=Phase.GUARD)
    events.on("input", lambda event: {"text": "never"}, phase=Phase.LAST)
    events.on("input", lambda event: {"action": "transform", "text": event.text + "a"})
    events.on("input", second)
    event = await events.emit(InputEvent("", [], "user"))
    assert (event.text, event.action) == ("ab", "handled")


async def test_a_failing_handler_is_reported_and_the_next_one_runs(events):
    events.on("input", lambda event: 1 / 0, owner="maths")
    events.on("input", lambda event: {"text": "ran"})
    assert (await events.emit(InputEvent("", [], "user"))).text == "ran"
    assert "maths failed on input: ZeroDivisionError" in events.notices[0]
    assert "test_dispatcher.py:" in events.notices[0]


@pytest.mark.parametrize(
    ("result", "complaint"),
    [
        ({"blok": True}, "Did you mean 'block'"),
        ({"block": "yes"}, "cannot hold a str"),
        (True, "dict or None"),
    ],
)
async def test_a_guard_that_returns_nonsense_blocks(events, result, complaint):
    events.on("tool_call", lambda event: result)
    event = await events.emit(ToolCallEvent("1", "bash", {}))
    assert event.block
    assert complaint in event.reason


async def test_values_and_nested_keys_get_the_nearest_spelling(events):
    events.on("input", lambda event: {"action": "transfrom"})
    events.on("session_before_compact", lambda event: {"cancel": True, "result": {"sumary": ""}})
    await events.emit(InputEvent("", [], "user"))
    await events.emit(SessionBeforeCompactEvent([], None, None, 0, "", "manual"))
    assert ["'transform'" in events.notices[0], "'summary'" in events.notices[1]] == [True, True]


def test_an_unknown_event_gets_the_nearest_spelling(events):
    with pytest.raises(UsageError, match="Did you mean 'tool_call'"):
        events.on("toolCall", print)
