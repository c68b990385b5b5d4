"""From a command line to a started agent."""

import os
import re
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from tenon.cli.options import FLAG_PREFIX, read_plain
from tenon.core.errors import UsageError
from tenon.core.spelling import did_you_mean

if TYPE_CHECKING:
    from tenon.cli.arguments import Parser
    from tenon.extensions.registry import Flag
    from tenon.extensions.ui import UI
    from tenon.runtime.agent import Agent
    from tenon.workspace.worktree import Worktree

SETTINGS = (
    "model",
    "thinking",
    "context_window",
    "base_url",
    "api",
    "intent",
    "max_cost",
    "max_time",
    "yes",
    "tools",
    "system_prompt",
    "append_system_prompt",
    "debug",
)
# What a session does not remember, and needs again to reach its model.
RESUMED = ("model", "base_url", "api", "context_window")


class Launch:
    def __init__(self, arguments: list[str]) -> None:
        self._arguments = arguments
        self.options: Any = read_plain(arguments)
        self._unknown: list[str] = []  # extensions' flags, or words of the prompt that follow an option
        if self.options is None:
            self.options, self._unknown = _parser().parse_known_args(arguments)
        self.overrides: dict[str, Any] = {
            name: value for name in SETTINGS if (value := getattr(self.options, name)) is not None
        }
        if self.options.add_dir:
            self.overrides["add_dirs"] = [
                os.path.abspath(os.path.expanduser(each)) for each in self.options.add_dir
            ]
        self.pick_session: bool = self.options.resume
        self.worktree: Worktree | None = None

    @property
    def runner(self) -> str:
        """The module of `cli` that takes it from here."""
        options = self.options
        if options.help or options.version:
            return "information"
        if options.setup:
            return "set_up"
        if options.list_models is not None:
            return "list_models"
        if options.mode in ("rpc", "acp"):
            if options.output_schema is not None:
                raise UsageError("--output-schema goes with -p or --mode json")
            if options.mode == "acp" and options.worktree is not None:
                raise UsageError("--worktree does not go with --mode acp, where the editor names the folder")
            return str(options.mode)
        attended = sys.stdin.isatty() and sys.stdout.isatty()
        one_shot = options.print or options.mode or options.output_schema is not None
        return "interactive" if attended and not one_shot else "headless"

    def resume_command(self, agent: "Agent") -> str:
        """The command line that continues the agent's session with the same model and extensions."""
        import shlex

        given = {name: self.overrides[name] for name in RESUMED if name in self.overrides}
        if agent.model and agent.session.custom("tenon.model"):  # chosen since, and so remembered
            given.pop("model", None)
        words = ["tenon", "--session", agent.session.id]
        for name, value in given.items():
            words += [f"--{name.replace('_', '-')}", str(value)]
        for path in self.options.extension:
            words += ["-e", path]
        for path in self.overrides.get("add_dirs", ()):
            words += ["--add-dir", path]
        if self.worktree:
            words += ["--worktree", self.worktree.branch]
        return shlex.join(words)

    def make_agent(self, ui: "UI | None", **changes: Any) -> "Agent":
        from tenon.runtime.agent import Agent

        options = self.options
        arguments = {
            "allow": options.allow,
            "trust": options.trust,
            "extensions": options.extension,
            "discover_extensions": not options.no_extensions,
            "session": options.session,
            "continue_session": options.latest,
            "keep_session": not options.no_session,
            "worktree": options.worktree,
        }
        agent = Agent(ui=ui, **arguments | self.overrides | changes)
        self.worktree = agent.worktree
        return agent

    @asynccontextmanager
    async def loaded_agent(self) -> AsyncIterator["Agent"]:
        """An agent with its extensions but no session or model, for looking at the set-up."""
        agent = self.make_agent(None, worktree=None, session=None, continue_session=False, keep_session=False)
        try:
            await agent.load()
            yield agent
        finally:
            await agent.aclose()

    async def load(self, agent: "Agent") -> str:
        """Load the extensions and read their flags. Returns the prompt."""
        await agent.load()
        words = self._parse_again(agent) if self._unknown else self.options.words
        return " ".join(map(_quoted, words))

    async def start(self, agent: "Agent") -> str:
        prompt = await self.load(agent)
        await agent.start()
        return prompt

    def _parse_again(self, agent: "Agent") -> list[str]:
        parser = _parser(agent.registry.flags.values())
        arguments = self._arguments
        cut = [*self._arguments, "--"].index("--")
        options, unknown = parser.parse_known_intermixed_args(arguments[:cut])
        if unknown:
            name = unknown[0].partition("=")[0]
            known = [word.strip(",") for word in parser.format_help().split() if word.startswith("--")]
            raise UsageError(f"There is no option {name}.{did_you_mean(name, known)}")
        for name, value in vars(options).items():
            if name.startswith(FLAG_PREFIX):
                agent.registry.flag_values[name.removeprefix(FLAG_PREFIX)] = value
        return [*options.words, *arguments[cut + 1 :]]


def _parser(flags: Iterable["Flag"] = ()) -> "Parser":
    from tenon.cli.arguments import build_parser

    return build_parser(flags)


def _quoted(word: str) -> str:
    """An argument like `@my notes.md` is one file's name, if there is such a file."""
    if word.startswith("@") and " " in word and os.path.exists(re.sub(r":\d+(?:-\d+)?$", "", word[1:])):
        return f'@"{word[1:]}"'
    return word
