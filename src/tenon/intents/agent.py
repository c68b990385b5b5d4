from tenon.intents.edit import EditIntent, EditInvocation
from tenon.intents.intent import Request
from tenon.intents.prompts import load_prompt
from tenon.tools.tool import Tool


class AgentInvocation(EditInvocation):
    def tools(self) -> list[Tool]:
        return self.services.active_tools()


class AgentIntent(EditIntent):
    name = "agent"
    instructions = load_prompt("agent")

    def invoke(self, request: Request) -> AgentInvocation:
        return AgentInvocation(self, request)
