import pytest

from tenon.core.approval import Approval
from tenon.extensions.ui import UI
from tenon.testing.scripted_model import call


class User(UI):
    """Gives the same answer to every question, and keeps the questions."""

    def __init__(self, choice="unanswered", reason=""):
        self.answer = Approval(choice, reason)
        self.asked = []

    async def approve(self, request):
        self.asked.append(request)
        return self.answer

    def notify(self, message, level):
        pass


class Driver:
    def __init__(self, agent, model, user):
        self.agent, self.model, self.user = agent, model, user

    async def request(self, *calls):
        """One request in which the model makes the calls in turn. Returns their results."""
        results = []
        stop = self.agent.events.on("tool_execution_end", lambda event: results.append(event.result))
        self.model.add(*calls, "Done.")
        self.outcome = await self.agent.prompt("Go")
        stop()
        return results

    async def use(self, name, /, **arguments):
        return (await self.request(call(name, **arguments)))[0]

    async def bash(self, command, **arguments):
        return await self.use("bash", command=command, **arguments)


@pytest.fixture
def drive(start_agent, model):
    async def start(choice="unanswered", reason="", allow=(), ask=(), deny=(), sandbox=False, **options):
        user = User(choice, reason)
        permissions = {"ask": list(ask), "deny": list(deny)}
        agent = await start_agent(ui=user, allow=allow, permissions=permissions, sandbox=sandbox, **options)
        return Driver(agent, model, user)

    return start
