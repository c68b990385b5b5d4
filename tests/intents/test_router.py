import pytest

from tenon import AskIntent, UsageError


class Poet(AskIntent):
    name, description, instructions = "poet", "Write verse", "Answer in verse."

    def claims(self, request):
        return "poem" in request.text


def intents_used(agent):
    return [record["intent"] for record in agent.session.custom("tenon.request")]


async def test_a_command_beats_a_claim_and_a_claim_beats_the_default(start_agent, model):
    agent = await start_agent(*"abcde", extensions=[lambda ctx: ctx.register_intent(Poet)])
    for text in ("a poem", "prose", "/ask a poem", "/poet prose", "/agent", "a poem"):
        await agent.prompt(text)
    assert intents_used(agent) == ["poet", "agent", "ask", "poet", "agent"]
    assert "Answer in verse." in model.requests[0]["messages"][0]["content"]


async def test_a_flag_beats_a_claim(start_agent):
    agent = await start_agent("a", intent="agent", extensions=[lambda ctx: ctx.register_intent(Poet)])
    await agent.prompt("a poem")
    assert intents_used(agent) == ["agent"]


@pytest.mark.parametrize(("verdict", "intent"), [("Ask.", "ask"), ("ask or edit", "agent"), ("???", "agent")])
async def test_auto_has_the_model_choose(start_agent, verdict, intent):
    agent = await start_agent(verdict, "answer", intent="auto")
    assert (await agent.prompt("What is this?")).text == "answer"
    assert intents_used(agent) == [intent]


async def test_an_unknown_intent_is_a_usage_error(start_agent):
    with pytest.raises(UsageError, match="Did you mean 'edit'"):
        await start_agent(intent="edti")
