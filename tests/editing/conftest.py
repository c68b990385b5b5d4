import pytest

from tenon.testing import call


@pytest.fixture
def play(start_agent, model):
    """`await play(*calls, **options)`: the results of a request in which the model makes the calls."""

    async def run(*calls, prompt="Go", **options):
        agent = await start_agent(*calls, "Done.", **options)
        await agent.prompt(prompt)
        return [each["content"] for each in model.requests[-1]["messages"] if each["role"] == "tool"]

    return run


@pytest.fixture
def replacing():
    return lambda path, old, new: call("edit", path=path, edits=[{"old": old, "new": new}])
