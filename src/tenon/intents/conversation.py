"""One agent's conversation: the parts that its requests work with, and the state that outlasts each."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Final, Literal, get_args

import msgspec

from tenon.core.approval import Approval, ApprovalRequest
from tenon.core.catalog import Catalog
from tenon.core.errors import TenonError, UsageError
from tenon.core.messages import AssistantMessage, Message, Usage, UserMessage
from tenon.core.outcome import Outcome
from tenon.core.provider import ThinkingLevel
from tenon.core.settings import Settings
from tenon.events.dispatcher import Dispatcher
from tenon.events.requests import MessageEndEvent, MessageStartEvent, NoticeEvent
from tenon.intents.provider_taps import provider_taps
from tenon.intents.queues import Queues
from tenon.llm.model import Model, ModelRequest
from tenon.llm.models import Models
from tenon.session.compaction import Compactor
from tenon.session.session import Session
from tenon.tools.tool import Tool
from tenon.workspace.working_set import WorkingSet
from tenon.workspace.workspace import Workspace
from tenon.workspace.worktree import Worktree

PromptSection = Callable[[str], "str | Awaitable[str | None] | None"]  # given the intent's name
Approver = Callable[[ApprovalRequest], Awaitable[Approval]]


class Conversation:
    """Its attributes are fixed for its life. What can change does so only through its methods."""

    def __init__(
        self,
        cwd: Path,
        settings: Settings,
        events: Dispatcher,
        models: Models,
        session: Session,
        approve: Approver,
        show_progress: Callable[[str], None],
        parent: "Conversation | None" = None,
        worktree: Path | None = None,
    ) -> None:
        self.settings: Final = settings
        self.events: Final = events
        self.models: Final = models
        self.approve: Final = approve
        self.parent: Final = parent
        self.tools: Final[Catalog[Tool]] = parent.tools if parent else Catalog()
        self.sections: Final[Catalog[PromptSection]] = Catalog()
        self.queues: Final = Queues()
        self.compactor: Final = Compactor(events, settings, self._summarise)
        self.workspace: Final[Workspace] = Workspace(
            cwd,
            events,
            settings,
            parent.workspace if parent else None,
            models.known_keys,
            key_variables=models.key_variables,
            worktree=worktree,
        )
        if parent is None:
            self.workspace.journal.follow(lambda: self.session)
        self.working_set: Final = WorkingSet(
            self.workspace,
            events,
            load=lambda: self.session.custom("tenon.working_set"),
            save=lambda data: self.session.append_custom("tenon.working_set", data),
        )
        self._show_progress = show_progress  # of a model's download or start
        self._session = session
        self._model: Model | None = None
        self._thinking = settings.thinking
        self._intent = settings.intent
        self._allowed_tools: frozenset[str] | None = None
        self._spent = Usage()
        self._overhead = 0
        self._warnings: set[str] = parent._warnings if parent else set()
        self._in_progress: Outcome | None = None

    async def make_child(
        self,
        name: str,
        *,
        instructions: str,
        tools: Sequence[str] | None,
        model: str | None,
        worktree: Worktree | None = None,
    ) -> "Conversation":
        """A fresh context, with this one's tools, guards, undo step and cost limit."""
        chosen = await (self.open_model(model) if model else self.current_model())
        child = Conversation(
            worktree.cwd if worktree else self.workspace.cwd,
            self.settings,
            self.events.child(name, withheld=["after_edit"] if worktree else []),  # the project is unchanged
            self.models,
            Session.create(self.workspace.root, keep=False),
            self.approve,
            self._show_progress,
            parent=self,
            worktree=worktree.path if worktree else None,
        )
        child._model = chosen
        child._thinking = self._thinking
        child._allowed_tools = self._allowed_tools
        if tools is not None:
            child.allow_tools([tool for tool in tools if self._allows(tool)])
        for title, section in {**self.sections, "task": lambda _: instructions}.items():
            child.sections.add(title, section)
        return child

    async def aclose(self) -> None:
        if "shell" in vars(self.workspace):
            await self.workspace.shell.aclose()
        self.session.close()
        await self.report_repairs()

    # The session

    @property
    def session(self) -> Session:
        return self._session

    async def replace_session(self, session: Session) -> None:
        self._session.close()
        session.warnings[:0] = self._session.warnings
        self._session = session
        await self.report_repairs()

    async def record(self, message: Message) -> str:
        """Add a whole message to the conversation. Returns its entry's id.

        Secrets in it are masked, unless the user typed it.
        """
        masks = self.workspace.masks
        if isinstance(message, UserMessage):
            typed, mark, piped = message.content.partition("\n<stdin>\n")
            masks.disclose(typed)
            message.content = typed + mark + masks.hide(piped)
        elif not isinstance(message, AssistantMessage):
            message.content = masks.hide(message.content)
        entry_id = self.session.append_message(message)
        await self.events.emit(MessageStartEvent(message))
        await self.events.emit(MessageEndEvent(message))
        return entry_id

    async def record_aside(self, message: Message) -> None:
        """Add a message now or, so as not to part a tool call from its result, before the next model call."""
        if self.in_request:
            self.queues.asides.append(message)
        else:
            await self.record(message)

    async def record_asides(self) -> None:
        while self.queues.asides:
            await self.record(self.queues.asides.popleft())

    async def notify(self, message: str, level: Literal["info", "warning", "error"] = "info") -> None:
        await self.events.emit(NoticeEvent(self.models.redact(message), level))

    async def warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            await self.notify(message, "warning")

    async def report_repairs(self) -> None:
        while self.session.warnings:
            await self.notify(self.session.warnings.pop(0), "warning")

    # The request in progress

    @contextmanager
    def serving(self, outcome: Outcome) -> Iterator[None]:
        """Mark the time in which the request with this outcome runs."""
        self._in_progress = outcome
        try:
            yield
        finally:
            self._in_progress = None

    @property
    def in_request(self) -> bool:
        return self._in_progress is not None

    def note_unapproved(self, refusal: str) -> None:
        """What a child agent was not allowed to do counts against the request that it works for."""
        if self._in_progress:
            self._in_progress.fail("not_approved", refusal)

    # The model, the intent and the tools

    @property
    def model(self) -> Model | None:
        """None until one is opened."""
        return self._model

    async def open_model(self, name: str | None = None) -> Model:
        return await self.models.open(name, self._show_progress)

    async def current_model(self) -> Model:
        return self._model or await self.choose_model(None)

    async def choose_model(self, name: str | None) -> Model:
        self._model = await self.open_model(name)
        return self._model

    @property
    def thinking(self) -> ThinkingLevel | None:
        return self._thinking

    def choose_thinking(self, level: ThinkingLevel | None) -> None:
        levels = get_args(ThinkingLevel)
        if level not in (None, *levels):
            raise UsageError(f"The thinking level is one of {', '.join(levels)}, not {level!r}")
        self._thinking = level

    @property
    def intent(self) -> str | None:
        """The intent that the user chose for all requests, if any."""
        return self._intent

    def choose_intent(self, name: str | None) -> None:
        self._intent = name

    @property
    def limits_tools(self) -> bool:
        """Whether the user or an extension has named the tools that may be offered."""
        return self._allowed_tools is not None or self.settings.tools is not None

    def allow_tools(self, names: Sequence[str] | None) -> None:
        self._allowed_tools = None if names is None else frozenset(names)

    def _allows(self, tool: str) -> bool:
        patterns = self.settings.tools
        if patterns is not None and not any(fnmatchcase(tool, pattern) for pattern in patterns):
            return False
        return self._allowed_tools is None or tool in self._allowed_tools

    def active_tools(self) -> list[Tool]:
        if self.limits_tools:
            return [tool for tool in self.tools.uncovered() if self._allows(tool.name)]
        patches = self.model is not None and self.model.uses_patches
        return [tool for tool in self.tools.uncovered() if patches or tool.name != "apply_patch"]

    # Model calls and their cost

    @property
    def spent(self) -> Usage:
        return self._spent

    def charge(self, usage: Usage, *, in_conversation: bool = False) -> None:
        """Count tokens. Those of a reply in the conversation are stored with it; others get an entry."""
        self._spent += usage
        if usage.total and not in_conversation:
            self.session.append_custom("tenon.usage", msgspec.to_builtins(usage))
        if self.parent:
            self.parent.charge(usage)

    def note_overhead(self, tokens: int) -> None:
        """Remember what a request spends on its system prompt and tools."""
        self._overhead = tokens

    def context_tokens(self) -> int:
        return self.compactor.context_tokens(self.session, self._overhead)

    async def complete(self, request: ModelRequest, model: Model | None = None) -> AssistantMessage:
        """Call a model outside the conversation."""
        reply = await self.models.complete(
            model or await self.current_model(), request, taps=provider_taps(self.events)
        )
        self.charge(reply.usage)
        return reply

    async def _summarise(self, system: str, prompt: str, max_tokens: int) -> str:
        request = ModelRequest(
            system=system, messages=[UserMessage(prompt)], max_tokens=max_tokens, is_chore=True
        )
        reply = await self.complete(request)
        if reply.stop_reason != "stop":
            raise TenonError(f"The model did not finish its summary ({reply.stop_reason})")
        return reply.text
