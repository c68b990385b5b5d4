import copy
import re
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon.core.errors import UsageError
from tenon.core.messages import (
    AssistantMessage,
    CustomMessage,
    Image,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
    UserMessage,
)
from tenon.prompt import (
    Context,
    Group,
    History,
    Messages,
    PromptTooLarge,
    System,
    count_message,
    count_text,
    render,
)


def words(count, word="word"):
    return "".join(f"{word} {word}\n" for _ in range(count // 2))


def tool_round(name, size=100, calls=1, argument="a.py"):
    ids = [f"{name}-{index}" for index in range(calls)]
    reply = AssistantMessage([ToolCall(each, "read", {"path": argument}) for each in ids])
    return [reply, *(ToolResultMessage(each, "read", words(size)) for each in ids)]


def real_size(prompt):
    return count_text(prompt.system) + sum(map(count_message, prompt.messages))


def test_what_fits_is_passed_on_untouched():
    messages = [UserMessage("Fix it"), CustomMessage("files", "a = 1"), *tool_round("a")]
    prompt = render(
        Group(System("One."), None, System(""), System("Two.", name="rules"), History(messages)), 999
    )
    assert prompt.system == "One.\n\nTwo."
    assert [id(each) for each in prompt.messages] == [id(each) for each in messages]
    assert not prompt.dropped
    assert list(prompt.sections) == ["system", "rules", "conversation", "files", "tool results"]
    assert sum(prompt.sections.values()) == prompt.tokens >= real_size(prompt)


def test_the_lowest_priority_goes_first_and_is_reported():
    parts = [
        System(words(100, name), name=name, priority=rank) for rank, name in enumerate(["low", "mid", "top"])
    ]
    prompt = render(Group(*parts), parts[1].size + parts[2].size + 10)
    assert list(prompt.sections) == ["mid", "top"]
    assert [(each.name, each.tokens, each.whole) for each in prompt.dropped] == [("low", parts[0].size, True)]


def test_a_group_kept_together_goes_whole():
    def sections(keep_together):
        pair = Group(
            System("Title", name="title", priority=2),
            Messages([UserMessage(words(500))], priority=1),
            keep_together=keep_together,
            priority=1,
        )
        return list(render(Group(System("Hello"), pair), 100).sections)

    assert sections(keep_together=False) == ["system", "title"]
    assert sections(keep_together=True) == ["system"]


def test_equals_split_the_room_and_a_small_one_passes_on_its_rest():
    sizes = {"a": 5000, "small": 100, "b": 9000}
    parts = [Context(words(size), name=name, priority=1, truncate=True) for name, size in sizes.items()]
    prompt = render(Group(*parts), 2200)
    assert prompt.sections["small"] == parts[1].size
    assert 850 < prompt.sections["a"] < 1050 and 850 < prompt.sections["b"] < 1050
    assert "left out" in prompt.messages[0].content


def test_a_share_holds_against_a_higher_priority():
    def notes(share):
        low = Context(words(5000), name="notes", priority=1, share=share, truncate=True)
        return render(Group(Context(words(5000), priority=2, truncate=True), low), 2000).sections.get(
            "notes", 0
        )

    assert notes(0) == 0
    assert 400 < notes(0.25) <= 500


def test_the_request_outlasts_every_priority():
    request = UserMessage(words(300))
    prompt = render(
        Group(System(words(300), priority=9), Group(History([request], priority=0), priority=0)), 500
    )
    assert (prompt.system, prompt.messages) == ("", [request])


@pytest.mark.parametrize(("system", "asked", "cause"), [(10, 5000, "the request"), (5000, 10, "system")])
def test_what_cannot_fit_is_named(system, asked, cause):
    with pytest.raises(PromptTooLarge, match=cause):
        render(Group(System(words(system)), History([UserMessage(words(asked))])), 1000)


def test_old_turns_go_before_the_attachment_is_cut():
    attachment, request = CustomMessage("files", words(1000)), UserMessage("Now this")
    prompt = render(History([UserMessage("Before"), *tool_round("a", 900), attachment, request]), 1800)
    assert "left out" in prompt.messages[0].content
    assert prompt.messages[1:] == [attachment, request]


def test_one_huge_result_is_cut_and_the_rest_stays():
    messages = [UserMessage("Before"), AssistantMessage([Text("Done")]), UserMessage("Go"), *tool_round("a")]
    messages[-1].content = "START\n" + words(200_000) + "END"
    prompt = render(History(messages), 4000)
    assert prompt.messages[:-1] == messages[:-1]
    cut = prompt.messages[-1].content
    assert cut.startswith("START") and cut.endswith("END") and "left out" in cut
    assert 1500 < prompt.tokens <= 4000
    assert [(each.message, each.whole) for each in prompt.dropped] == [(messages[-1], False)]


def test_a_huge_call_keeps_its_id_and_small_arguments():
    call = ToolCall("1", "write", {"path": "a.py", "content": words(50_000)})
    messages = [
        UserMessage("Go"),
        AssistantMessage([Thinking("hm"), call]),
        ToolResultMessage("1", "write", "ok"),
    ]
    (cut,) = render(History(messages), 2000).messages[1].content
    assert (cut.id, cut.arguments["path"]) == ("1", "a.py")
    assert "left out" in cut.arguments["content"]


def test_a_named_request_is_kept_with_the_user_messages_after_it():
    request, steering = UserMessage("The task"), UserMessage("Keep it short")
    rounds = [message for index in range(40) for message in tool_round(index, 300)]
    prompt = render(History([request, *rounds[:10], steering, *rounds[10:]], request=request), 2000)
    assert [each for each in prompt.messages if each.role == "user"] == [request, steering]
    assert prompt.messages[-2:] == rounds[-2:]


@pytest.mark.parametrize("rounds_a_turn", [3, 1000])
def test_the_prefix_changes_seldom_while_overflowing(rounds_a_turn):
    messages, sent = [], []
    for index in range(200):
        if index % rounds_a_turn == 0:
            messages += [UserMessage(f"Task {index}"), CustomMessage("files", words(100))]
        messages += tool_round(index)
        sent.append(render(Group(System("Hello"), History(messages)), 8000).messages)
    rewrites = sum(after[: len(before)] != before for before, after in pairwise(sent))
    assert 0 < rewrites <= 16


def test_mistakes_are_explained():
    with pytest.raises(UsageError, match="not str"):
        Group("text")
    with pytest.raises(UsageError, match="fraction"):
        System("text", share=50)


def test_the_example_in_the_manual(capsys):
    manual = (Path(__file__).parents[2] / "docs" / "prompts.md").read_text(encoding="utf-8")
    code, output = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", manual, re.S).groups()
    exec(code, {})
    assert capsys.readouterr().out == output


SIZES = st.sampled_from([0, 10, 200, 900, 6000])
STEPS = st.one_of(
    st.builds(lambda size: [UserMessage(words(size // 30))], SIZES),
    st.builds(
        lambda size, images: [CustomMessage("files", "界" * size, images=[Image("", "")] * images)],
        SIZES,
        st.integers(0, 2),
    ),
    st.builds(lambda size: [AssistantMessage([Thinking(words(size)), Text("7" * size)])], SIZES),
    st.tuples(SIZES, st.integers(1, 12), SIZES.map(words)),
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(STEPS, max_size=12),
    st.lists(STEPS, max_size=12),
    st.integers(100, 9000),
    SIZES,
    st.integers(0, 2),
)
def test_any_conversation_fits_with_its_request_and_whole_rounds(before, after, budget, notes, priority):
    request = UserMessage("The request")
    messages = []
    for index, step in enumerate([*before, [request], *after]):
        messages += tool_round(index, *step) if isinstance(step, tuple) else step
    original = copy.deepcopy(messages)
    history = History(messages, request=request, priority=1)
    budget += history.least
    prompt = render(Group(System(words(notes), priority=priority, truncate=True), history), budget)
    assert real_size(prompt) <= prompt.tokens <= budget
    assert request in prompt.messages and messages == original
    calls = [call.id for each in prompt.messages if each.role == "assistant" for call in each.tool_calls]
    assert calls == [each.tool_call_id for each in prompt.messages if each.role == "tool_result"]
    kept = {id(each) for each in prompt.messages}
    assert [each for each in messages if id(each) not in kept] == [
        d.message for d in prompt.dropped if d.message
    ]


@pytest.mark.parametrize("budget", [200, 10_000])
def test_an_earlier_history_changes_nothing_but_the_cost(budget):
    turns = [UserMessage("First"), AssistantMessage([Text(words(300))]), CustomMessage("note", words(20))]
    grown = [*turns, UserMessage("Second"), AssistantMessage([Text(words(30))])]
    earlier = History(turns)
    for messages in (grown, grown[2:], turns[:1], turns):
        assert render(History(messages, earlier=earlier), budget) == render(History(messages), budget)
