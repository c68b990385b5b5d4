"""Skills, which the model loads when it needs them, and prompt templates, which the user calls by name."""

import re
import shlex
from collections.abc import Awaitable, Callable, Container, Sequence
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.core.findings import Finding
from tenon.core.setup_files import is_set
from tenon.extensions.powers import INLINE_SHELL, inline_commands
from tenon.extensions.registry import Command
from tenon.extensions.resource_files import Resource
from tenon.extensions.trust import Project

MAX_NAME = 64
MAX_DESCRIPTION = 1_024
_ARGUMENT = r"\$(?:(\d)(?!\d)|ARGUMENTS\[(\d{1,4})\]|@|ARGUMENTS\b|\{@:(\d{1,4})(?::(\d{1,4}))?\})"
_UNUSED_KEYS = ("allowed-tools", "model", "context", "agent", "hooks", "tools")

RunInline = Callable[[str], Awaitable[str]]


class Library:
    """`taken` holds the names of the commands that are there already."""

    def __init__(
        self,
        skills: Sequence[Resource],
        templates: Sequence[Resource],
        project: Project,
        taken: Container[str],
        report: Callable[[Finding], None],
    ) -> None:
        self._project = project
        self._skills: dict[Path, Resource] = {}
        self._by_command: dict[str, Resource] = {}
        for skill in skills:
            if problem := _fault_of(skill):
                report(Finding("skill", skill.path, "not understood", problem))
                continue
            self._skills[skill.path] = skill
            self._by_command[f"skill:{skill.name}"] = skill
            report(self._finding("skill", skill, f"skill:{skill.name}"))
        for template in templates:
            name = f"project:{template.name}" if template.name in taken else template.name
            self._by_command[name] = template
            report(self._finding("command", template, name))
        # Other agents also call a skill by its bare name, and a command without its folder.
        self._short: dict[str, Resource] = {}
        for each in [*self._skills.values(), *templates]:
            for name in (each.name, each.name.rpartition(":")[2]) if each.borrowed else ():
                if name not in taken and name not in self._by_command:
                    self._short.setdefault(name, each)

    def _finding(self, kind: str, resource: Resource, command: str) -> Finding:
        if self._waits_for_trust(resource):
            return Finding(kind, resource.path, "waiting for trust", f"/{command} runs shell commands")
        unused = [key for key in _UNUSED_KEYS if key in resource.header]
        note = f"/{command}" + (f"; its {', '.join(unused)} had no effect" if unused else "")
        return Finding(kind, resource.path, note=note)

    def _waits_for_trust(self, resource: Resource) -> bool:
        runs_shell = bool(inline_commands(resource.body)) and resource.may_run_shell
        return runs_shell and not self._project.trusts(resource.path)

    def commands(self) -> list[Command]:
        return [
            Command(
                name=name,
                run=None,
                description=_description(each) or each.body.partition("\n")[0][:80],
                args=str(each.header.get("argument-hint", "")),
                kind="skill" if each.path in self._skills else "template",
                path=each.path,
            )
            for name, each in (self._by_command | self._short).items()
        ]

    def skill_folders(self) -> list[Path]:
        return [skill.plugin or skill.path.parent for skill in self._skills.values()]

    def listing(self) -> str:
        lines = [
            f"- {skill.name} ({skill.path}): {_description(skill)}"
            for skill in self._skills.values()
            if not is_set(skill.header.get("disable-model-invocation"))
        ]
        heading = (
            "Skills. When a task matches one, read its file first; paths in it are relative to its folder."
        )
        return "\n".join([heading, *lines]) if lines else ""

    async def expand(self, text: str, run: RunInline) -> str:
        """The prompt that `/name arguments` stands for. Any other text comes back as it is."""
        name, arguments = [*text.split(maxsplit=1), "", ""][:2]
        resource = (self._by_command | self._short).get(name[1:].lower()) if name.startswith("/") else None
        if resource is None:
            return text
        if self._waits_for_trust(resource):
            raise TenonError(f"{name} runs shell commands, so it waits for trust. Run `tenon trust`.")
        is_skill = resource.path in self._skills
        filler = _Filler(resource, arguments.strip(), self._project.root)
        body = resource.body if is_skill and not resource.borrowed else await filler.fill(run)
        if is_skill:
            body = f'<skill name="{resource.name}" folder="{resource.path.parent}">\n{body}\n</skill>'
        return body if filler.placed else f"{body}\n\n{arguments}".rstrip()


class _Filler:
    """Puts arguments, folders and commands' output into a body, and never reads what it has put in."""

    def __init__(self, resource: Resource, arguments: str, root: Path) -> None:
        self._resource = resource
        self._arguments = arguments
        quoted = re.findall(r'"([^"]*)"(?!\S)|\'([^\']*)\'(?!\S)|(\S+)', arguments)
        self._words = ["".join(groups) for groups in quoted]
        # Claude Code once counted from $1 and now counts from $0. A body shows which by using $0.
        self._first = 0 if resource.borrowed and re.search(r"\$0(?![\d.])", resource.body) else 1
        self._folders = {
            "PROJECT_DIR": root,
            "SKILL_DIR": resource.path.parent,
            "PLUGIN_ROOT": resource.plugin,
        }
        self.placed = False

    async def fill(self, run: RunInline) -> str:
        body = self._resource.body
        parts = []
        position = 0
        for found in re.finditer(INLINE_SHELL, body) if self._resource.may_run_shell else ():
            parts.append(self._text(body[position : found.start()]))
            parts.append(await run(self._command(found[1] or found[2])))
            position = found.end()
        return "".join(parts) + self._text(body[position:])

    def _text(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            if found["folder"]:
                return str(self._folders.get(found["folder"]) or found[0])
            words = self._words_for(found)
            return found[0] if words is None else " ".join(words)

        return re.sub(rf"{_ARGUMENT}|\$\{{CLAUDE_(?P<folder>\w+)\}}", value, text)

    def _command(self, line: str) -> str:
        """Arguments reach the shell as its own variables, so that what they hold stays text."""
        self.placed |= bool(re.search(r"\$\{?ARGUMENTS", line))
        variables = {f"CLAUDE_{name}": str(folder) for name, folder in self._folders.items() if folder}
        variables["ARGUMENTS"] = self._arguments
        exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
        line = re.sub(r"\$ARGUMENTS\[(\d+)\]", lambda found: f"${{{int(found[1]) + self._first}}}", line)
        words = shlex.join(["bash", *self._words] if self._first else self._words)
        return f"{exports} bash -c {shlex.quote(line)} {words}"

    def _words_for(self, found: re.Match[str]) -> list[str] | None:
        position, index, first, length = found.groups()[:4]
        if position and int(position) < self._first:
            return None
        self.placed = True
        if position or index:
            start = int(index) if index else int(position) - self._first
            return self._words[start : start + 1]
        if first:
            return self._words[max(int(first) - 1, 0) :][: int(length) if length else None]
        return [self._arguments]


def _description(resource: Resource) -> str:
    given = resource.header.get("description") or (resource.borrowed and resource.body.partition("\n\n")[0])
    text = " ".join(str(given or "").split())
    return text if len(text) <= MAX_DESCRIPTION else f"{text[: MAX_DESCRIPTION - 1]}…"


def _fault_of(skill: Resource) -> str:
    if not _description(skill):
        return "a skill needs a `description` in its header"
    return (
        f"a skill's name has at most {MAX_NAME} characters"
        if len(skill.name.rpartition(":")[2]) > MAX_NAME
        else ""
    )
