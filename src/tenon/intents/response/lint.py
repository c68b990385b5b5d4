"""Running the user's lint command on a file, and telling its new findings from its old."""

import re
import shlex
from collections import Counter

from tenon.core.errors import TenonError
from tenon.intents.conversation import Conversation
from tenon.workspace.shell.output import plain_text

_TIMEOUT = 60
_CANNOT_RUN = (126, 127)
_LINE = r"(?::|\bline |\()(\d+)"
_QUOTED_SOURCE = r"\s*\d*\s*[|│]"


async def lint(conversation: Conversation, path: str) -> list[str]:
    """The findings, one a line. A command that cannot run is the user's business, not the model's."""
    command = conversation.settings.lint_command
    if not command:
        return []
    workspace = conversation.workspace
    name = workspace.name(workspace.root / path)
    argument = shlex.quote(f"./{name}" if name.startswith("-") else name)
    line, named = re.subn(r"""(["']?)\{file\}\1""", lambda _: argument, command)
    try:
        line = line if named else f"{command} {argument}"
        result = await workspace.shell.run(line, timeout=_TIMEOUT, for_model=True)
    except TenonError as error:
        await conversation.notify(f"lint_command failed: {error}", "warning")
        return []
    if result.timed_out or result.exit_code in _CANNOT_RUN:
        why = f"it took over {_TIMEOUT} s" if result.timed_out else result.output.strip()[-200:]
        await conversation.notify(f"lint_command failed: {why}", "warning")
        return []
    output = plain_text(result.output.encode())
    return _findings(output) or [f"{name}: the lint command fails"] if result.exit_code else []


def new_findings(before: list[str], after: list[str], old: str, new: str) -> list[str]:
    """Numbers are ignored, since lines move. Of findings that read alike, those on new lines are the new."""
    lines = new.splitlines()
    old_lines = set(old.splitlines())

    def on_old_line(finding: str) -> bool:
        found = re.search(_LINE, finding)
        return bool(found and set(lines[int(found[1]) - 1 : int(found[1])]) & old_lines)

    known = Counter(map(_gist, before))
    fresh = set()
    for index, finding in sorted(enumerate(after), key=lambda each: not on_old_line(each[1])):
        known[_gist(finding)] -= 1
        if known[_gist(finding)] < 0:
            fresh.add(index)
    return [finding for index, finding in enumerate(after) if index in fresh]


def _findings(output: str) -> list[str]:
    # In the style of rustc and Ruff, the place is on the line after the message.
    joined = re.sub(r"(?m)^(\S.*)\n\s*--> (.+)$", r"\2: \1", output)
    lines = [
        line.strip()[:300]
        for line in joined.splitlines()
        if line.strip() and not re.match(_QUOTED_SOURCE, line)
    ]
    return [line for line in lines if re.search(r"\w:\d|\bline \d|\(\d+,\d+\)|^\d+:\d", line)] or lines


def _gist(finding: str) -> str:
    return " ".join(re.sub(r"\b\d+\b", "", finding).split())
