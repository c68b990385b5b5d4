"""The parts that a request works with."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal

import msgspec

from tenon.core.approval import Approval, ApprovalRequest
from tenon.core.catalog import Catalog
from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage, Message, Usage, UserMessage
from tenon.core.outcome import Outcome
from tenon.core.settings import Settings
from tenon.events.agent import MessageEndEvent, MessageStartEvent, NoticeEvent
from tenon.events.dispatcher import Dispatcher
from tenon.intents.queues import Queues
from tenon.llm.model import Model, ModelRequest
from tenon.llm.models import Models
from tenon.session.compaction import Compactor
from tenon.session.session import Session
from tenon.tools.tool import Tool
from tenon.workspace.working_set import WorkingSet
from tenon.workspace.workspace import Workspace

PromptSection = Callable[[str], "str | Awaitable[str | None] | None"]  # given the intent's name


class Services:
    def __init__(
        self,
        cwd: Path,
        settings: Settings,
        events: Dispatcher,
        models: Models,
        session: Session,
        approve: Callable[[ApprovalRequest], Awaitable[Approval]],
        parent: "Services | None" = None,
    ) -> None:
        self.settings, self.events, self.models, self.session = settings, events, models, session
        self.approve, self.parent = approve, parent
        self.model: Model | None = None  # until one is opened
        self.thinking = settings.thinking
        self.intent = settings.intent
        self.tools: Catalog[Tool] = Catalog()
        self.allowed_tools: frozenset[str] | None = None  # None allows all
        self.sections: Catalog[PromptSection] = Catalog()
        self.queues = Queues()
        self.spent = Usage()
        self.outcome: Outcome | None = None  # of the request in progress
        self.overhead = 0  # tokens that the last request spent on its system prompt and tools
        self.on_progress: Callable[[str], None] = lambda text: None  # a model's download or start
        self.compactor = Compactor(events, settings, self._summarise)
        self.workspace: Workspace = Workspace(cwd, events, settings, parent.workspace if parent else None)
        self.workspace.hidden_variables = models.key_variables
        self.working_set = WorkingSet(
            self.workspace,
            events,
            load=lambda: self.session.custom("tenon.working_set"),
            save=lambda data: self.session.append_custom("tenon.working_set", data),
        )

    def active_tools(self) -> list[Tool]:
        if self.allowed_tools is not None:
            return [tool for tool in self.tools.values() if tool.name in self.allowed_tools]
        patches = self.model is not None and self.model.uses_patches
        return [tool for tool in self.tools.values() if patches or tool.name != "apply_patch"]

    async def notify(self, message: str, level: Literal["info", "warning", "error"] = "info") -> None:
        await self.events.emit(NoticeEvent(self.models.redact(message), level))

    async def report_repairs(self) -> None:
        while self.session.warnings:
            await self.notify(self.session.warnings.pop(0), "warning")

    async def record(self, message: Message) -> str:
        """Add a whole message to the conversation. Returns its entry's id."""
        entry_id = self.session.append_message(message)
        await self.events.emit(MessageStartEvent(message))
        await self.events.emit(MessageEndEvent(message))
        return entry_id

    async def record_aside(self, message: Message) -> None:
        """Add a message now or, so as not to part a tool call from its result, before the next model call."""
        if self.outcome:
            self.queues.asides.append(message)
        else:
            await self.record(message)

    def charge(self, usage: Usage, *, in_conversation: bool = False) -> None:
        """Count tokens. Those of a reply in the conversation are stored with it; others get an entry."""
        self.spent += usage
        if usage.total and not in_conversation:
            self.session.append_custom("tenon.usage", msgspec.to_builtins(usage))
        if self.parent:
            self.parent.charge(usage)

    async def open_model(self, name: str | None = None) -> Model:
        return await self.models.open(name, self.on_progress)

    async def current_model(self) -> Model:
        self.model = self.model or await self.open_model()
        return self.model

    async def complete(self, request: ModelRequest, model: Model | None = None) -> AssistantMessage:
        """Call a model outside the conversation."""
        reply = await self.models.complete(model or await self.current_model(), request)
        self.charge(reply.usage)
        return reply

    async def _summarise(self, system: str, prompt: str, max_tokens: int) -> str:
        request = ModelRequest(system=system, messages=[UserMessage(prompt)], max_tokens=max_tokens)
        reply = await self.complete(request)
        if reply.stop_reason != "stop":
            raise TenonError(f"The model did not finish its summary ({reply.stop_reason})")
        return reply.text

    async def aclose(self) -> None:
        if "shell" in vars(self.workspace):
            await self.workspace.shell.aclose()
        self.session.close()
        await self.report_repairs()
