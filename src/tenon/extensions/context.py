"""`ExtensionContext`: all that an extension can do. `setup`, handlers and commands get the same one."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from tenon.core.edits import FileEdit
from tenon.core.entries import CustomEntry, Moved
from tenon.core.errors import UsageError
from tenon.core.failures import describe
from tenon.core.findings import Finding, FindingState
from tenon.core.messages import AssistantMessage, CustomMessage, Image, Message, UserMessage
from tenon.core.outcome import Outcome
from tenon.core.provider import ThinkingLevel
from tenon.core.settings import Settings
from tenon.core.spelling import did_you_mean
from tenon.core.threads import on_loop
from tenon.events.base import Event
from tenon.extensions.approvals import Approvals
from tenon.extensions.bus import Bus
from tenon.extensions.dialog_events import DialogEvents
from tenon.extensions.discovery import installed_plugins
from tenon.extensions.extension import Extension
from tenon.extensions.extension_ui import ExtensionUI
from tenon.extensions.host import ContextReport, ContextUsage, Delivery, Host
from tenon.extensions.registration import Registration
from tenon.extensions.registry import Command
from tenon.extensions.resource_files import Resource, ResourceKind
from tenon.extensions.resources import Resources
from tenon.intents.conversation import Conversation
from tenon.intents.queues import Input
from tenon.llm.model import Model, ModelRequest
from tenon.llm.models import Models
from tenon.session.session import Session
from tenon.tools.tool import Tool
from tenon.workspace.shell.environment import command_environment
from tenon.workspace.working_set import WorkingSet
from tenon.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tenon.workspace.shell.shell import ShellResult

T = TypeVar("T")


class ExtensionContext(Registration):
    """All that an extension can do. `setup`, handlers and commands get the same one."""

    def __init__(
        self, host: Host, conversation: Conversation, extension: Extension, resources: Resources
    ) -> None:
        super().__init__(host, conversation, extension)
        self._resources = resources
        self._loop = asyncio.get_running_loop()
        self.ui = ExtensionUI(host.ui, extension, DialogEvents(host.ui, conversation.events, self._loop))
        self.events = Bus(host, extension, self.create_task)

    # What there is

    @property
    def cwd(self) -> Path:
        """The working directory."""
        return self.workspace.cwd

    @property
    def workspace(self) -> Workspace:
        """The project's files, as the agent sees them."""
        return self._conversation.workspace

    @property
    def working_set(self) -> WorkingSet:
        """The files that are attached to the conversation."""
        return self._conversation.working_set

    @property
    def session(self) -> Session:
        """The current session. Ask for it each time, since another may take its place."""
        return self._conversation.session

    @property
    def settings(self) -> Settings:
        """The settings in force."""
        return self._conversation.settings

    @property
    def config(self) -> dict[str, Any]:
        """This extension's table in settings: `[extensions.NAME]`."""
        return self.settings.extensions.get(self._extension.name, {})

    @property
    def trusted(self) -> bool:
        """Whether the user trusts the project's own extensions, settings and servers."""
        return self._host.trusted

    def trusts(self, path: Path) -> bool:
        """Whether a set-up file may act: it is the user's own, or the project's and trusted as it is now."""
        return self._resources.trusts(path)

    @property
    def plugins(self) -> list[Path]:
        """The folders of the Claude plugins that `tenon install` brought."""
        return installed_plugins()

    def find_resources(self, kind: ResourceKind) -> list[Resource]:
        """Read the "skills", "prompts" or "agents" of the project, the user, other agents and plugins."""
        return self._resources.read(kind)

    def report(self, kind: str, path: Path, state: FindingState = "used", note: str = "") -> None:
        """List a set-up file in `/status` and `tenon doctor`. Call it from `resources_discover`."""
        self._resources.report(Finding(kind, path, state, note))

    async def get_findings(self) -> list[Finding]:
        """All the set-up that was found, and what became of it."""
        return await self._resources.findings()

    @property
    def has_ui(self) -> bool:
        """Whether somebody can answer a dialog."""
        return self.ui.supports("dialogs")

    def get_commands(self) -> list[Command]:
        """The slash commands. Intents, skills and templates are among them."""
        return self._host.commands()

    def get_context_usage(self) -> ContextUsage:
        """How full the model's window is."""
        return self._host.context_usage()

    async def get_context_report(self) -> ContextReport:
        """What the next request would hold, part by part."""
        return await self._host.context_report()

    async def get_system_prompt(self) -> str:
        """The system prompt of the next request, before `before_agent_start` handlers change it."""
        return (await self._host.context_report()).system_prompt

    # The model, its tools and the intent

    @property
    def model(self) -> Model | None:
        """The model in use. None during `setup`, or if none could be opened."""
        return self._conversation.model

    @property
    def models(self) -> Models:
        """The providers, and the models that they offer."""
        return self._conversation.models

    async def set_model(self, name: str) -> None:
        """Use another model from the next call on, even within a request."""
        await self._host.set_model(name)

    @property
    def thinking(self) -> ThinkingLevel | None:
        """The thinking level. None leaves it to the provider."""
        return self._conversation.thinking

    def set_thinking(self, level: ThinkingLevel | None) -> None:
        """Set how much the model thinks. None leaves it to the provider."""
        self._host.set_thinking(level)

    @property
    def intent(self) -> str | None:
        """The intent that the user chose for all requests, if any."""
        return self._conversation.intent

    def set_intent(self, name: str | None) -> None:
        """Use this intent for all requests. None lets Tenon choose again."""
        self._host.set_intent(name)

    def get_all_tools(self) -> list[Tool]:
        """Every registered tool, offered or not."""
        return list(self._conversation.tools.values())

    def get_builtin_tool(self, name: str) -> Tool:
        """Tenon's own tool of that name, even if it has been replaced. Await `tool(run, **arguments)`."""
        tools = self._host.registry.builtin_tools
        if name not in tools:
            raise UsageError(f"There is no built-in tool {name!r}.{did_you_mean(name, tools)}")
        return tools[name]

    def get_active_tools(self) -> list[str]:
        """The names of the tools that the model is offered."""
        return [tool.name for tool in self._conversation.active_tools()]

    def set_active_tools(self, names: Sequence[str] | None) -> None:
        """Offer the model only these tools. None offers all again."""
        conversation = self._conversation

        def apply() -> Callable[[], None]:
            conversation.allow_tools(names)
            return lambda: conversation.allow_tools(None)

        for name in set(names or ()) - conversation.tools.keys() if self._extension.active else ():
            raise UsageError(f"There is no tool {name!r}.{did_you_mean(name, conversation.tools)}")
        self._extension.hold(apply, "active tools")

    async def complete(
        self,
        prompt: str | Sequence[Message],
        *,
        system: str = "",
        model: str | None = None,
        max_tokens: int | None = None,
    ) -> AssistantMessage:
        """Ask a model something outside the conversation. Its cost is counted."""
        messages = [UserMessage(prompt)] if isinstance(prompt, str) else prompt
        request = ModelRequest(system=system, messages=messages, max_tokens=max_tokens)
        return await self._conversation.complete(
            request, await self._conversation.open_model(model) if model else None
        )

    async def spawn(
        self,
        prompt: str,
        *,
        name: str = "child",
        instructions: str = "",
        tools: Sequence[str] | None = None,
        model: str | None = None,
        intent: str = "agent",
        output_schema: Mapping[str, Any] | type | None = None,
        on_event: Callable[[Event], Any] | None = None,
        read_only: bool = False,
        worktree: bool = False,
    ) -> Outcome:
        """Run a child agent with a fresh context, under this one's guards, undo step and cost limit.

        A `read_only` one gets only the tools that change nothing, and `bash` in the read-only sandbox.
        With `worktree`, it works in a git worktree of its own, and the outcome's `merge` says how to take
        its work over.
        """
        return await self._host.spawn(
            prompt,
            name=name,
            instructions=instructions,
            tools=tools,
            model=model,
            intent=intent,
            output_schema=output_schema,
            on_event=on_event,
            read_only=read_only,
            worktree=worktree,
        )

    # The conversation

    def send_user_message(
        self,
        text: str,
        *,
        images: Sequence[Image] = (),
        deliver_as: Delivery = "follow_up",
        intent: str | None = None,
    ) -> None:
        """Speak as the user. It starts a request if the agent is idle, and never runs a command."""
        self._host.send(Input(text, list(images), "extension", intent), deliver_as)

    def send_message(
        self, message: str | Message, *, deliver_as: Delivery = "steer", trigger_turn: bool = False
    ) -> None:
        """Tell the model something. An idle agent stays idle, unless `trigger_turn` is set."""
        made = CustomMessage(self._extension.name, message) if isinstance(message, str) else message
        if not isinstance(made, Message):  # found later, it would fail the whole request
            raise UsageError(
                "send_message takes text or a message, like CustomMessage(custom_type, content), "
                f"not a {type(made).__name__}"
            )
        self._host.send(made, deliver_as, trigger_turn)

    def append_entry(self, custom_type: str, data: Any = None) -> str:
        """Store JSON data in the session, out of the model's sight. Returns the entry's id."""
        entry_id = self.session.append_custom(custom_type, data)
        self._host.ui.show_entry(cast(CustomEntry, self.session.entry(entry_id)))
        return entry_id

    def get_entries(self, custom_type: str) -> list[Any]:
        """What was stored under `custom_type` on the current branch, oldest first."""
        return self.session.custom(custom_type)

    @property
    def is_idle(self) -> bool:
        """Whether nothing is running or queued."""
        return self._host.is_idle

    @property
    def has_pending_messages(self) -> bool:
        """Whether steering or follow-up messages are waiting."""
        return bool(self._conversation.queues.steering or self._conversation.queues.follow_up)

    async def wait_for_idle(self) -> None:
        """Returns at once in a tool or handler, since the agent is waiting for that."""
        await self._host.wait_for_idle()

    def abort(self) -> None:
        """Interrupt the request, as Esc does."""
        self._host.abort()

    def shutdown(self) -> None:
        """Exit once idle. A headless run exits anyway."""
        self._host.shutdown()

    # Session control runs once the agent is idle, awaited or not. In a tool or handler, awaiting gives
    # None at once; in a command it gives the result, which is false if a handler cancelled the action.

    def new_session(self) -> Awaitable[bool | None]:
        """Go on in an empty session."""
        return self._host.new_session()

    def switch_session(self, path: str | Path) -> Awaitable[bool | None]:
        """Go on in a stored session, given its path, id or name."""
        return self._host.switch_session(path)

    def fork(self, entry_id: str) -> Awaitable[Moved | None]:
        """Go on in a new session that holds the conversation up to this entry."""
        return self._host.fork(entry_id)

    def navigate_tree(
        self,
        target_id: str,
        *,
        summarize: bool = False,
        instructions: str = "",
        label: str | None = None,
        rewind_files: bool = False,
    ) -> Awaitable[Moved | None]:
        """Move to another entry. It can summarise the branch that it leaves, and put the files back too."""
        return self._host.navigate_tree(
            target_id, summarize=summarize, instructions=instructions, label=label, rewind_files=rewind_files
        )

    def compact(self, instructions: str = "") -> Awaitable[bool | None]:
        """Summarise the older messages, following `instructions` if there are any."""
        return self._host.compact(instructions)

    def reload(self) -> Awaitable[bool | None]:
        """Read the settings and extensions again. This copy of the extension is unloaded."""
        return self._host.reload()

    # Files, processes and tasks

    async def write_file(self, path: str, text: str) -> list[FileEdit]:
        """Write through the transaction: guarded, atomic and undoable."""
        transaction = self.workspace.transaction()
        await transaction.write(path, text)
        return await transaction.commit()

    async def edit_file(self, path: str, edit: str) -> list[FileEdit]:
        """Merge an edit, in any format that `tenon.merge` takes, through the transaction."""
        from tenon.editing import Changeset, Snippet

        return await Changeset(self.workspace).apply([Snippet(path=path, text=edit)])

    async def exec(
        self,
        command: str | Sequence[str],
        *,
        timeout: float | None = None,
        stdin: str | bytes = b"",
        cwd: str | Path = ".",
        env: Mapping[str, str | None] = {},
        for_model: bool = False,
    ) -> "ShellResult":
        """Run a shell line, or a program with its arguments, as the user: unasked and unconfined.

        The result has all of the output, unaltered. What it changes during a request is undone with that.
        `env` adds to the user's variables, and None removes one. Set `for_model` if it runs code that the
        model wrote: it then gets no secret variables, and runs on the remote shell if there is one.
        """
        import shlex

        line = command if isinstance(command, str) else shlex.join(command)
        return await self.workspace.shell.run(
            line, timeout=timeout, stdin=stdin, cwd=cwd, env=env, for_model=for_model
        )

    async def require_approval(
        self, rule: str | Sequence[str], title: str, detail: str = "", *, ask: bool = True
    ) -> None:
        """Return if the rules or the user allow what `rule` names, like "fetch:example.org", or else raise.

        The user can allow it once, for the session or always. Let the error reach the model: it says why.
        Several rules make one question. With `ask=False` it goes ahead unless a deny or ask rule names it.
        """
        approvals = Approvals(self.workspace.rules, self.ui.approve)
        rules = [rule] if isinstance(rule, str) else rule
        await approvals.require(rules, title, detail, ask=ask and not self.settings.yes)

    def environment_without_secrets(self) -> dict[str, str]:
        """The user's environment without keys and tokens, for a program that should not see them."""
        return command_environment(self.workspace.root, self.models.key_variables(), ())

    def create_task(self, work: Coroutine[Any, Any, T], *, daemon: bool = False) -> asyncio.Task[T]:
        """Run in the background until it ends, or this copy of the extension is unloaded.

        A headless run waits for it, or says that it dropped it. A `daemon`, such as a watcher, gets neither.
        """
        extension = self._extension

        def finished(task: asyncio.Task[Any]) -> None:
            del extension.tasks[task]
            if not task.cancelled() and (error := task.exception()):
                self.ui.notify(f"A task of {extension.name} failed: {describe(error)}", "error")

        def start() -> asyncio.Task[T]:
            task = asyncio.create_task(work, context=self._host.background_context())
            extension.tasks[task] = daemon
            task.add_done_callback(finished)
            return task

        return on_loop(self._loop, start)
