"""`tenon apply`: merge a pasted edit or reply into the project, with no model."""

import asyncio
import os
import re
import sys
from argparse import Namespace
from typing import Any

from tenon.cli.arguments import Parser
from tenon.core.errors import TenonError
from tenon.core.text import harmless, without_surrogates
from tenon.frontends.printing import PrintFrontend, say
from tenon.frontends.stdio import private_stdout, write_all
from tenon.mapper.diff import unified_diff
from tenon.mapper.reply.pasted import pasted_blocks
from tenon.runtime.agent import Agent
from tenon.workspace.document import decode
from tenon.workspace.files import MAX_FILE_BYTES, check_size
from tenon.workspace.proposal import Proposal, parts_of
from tenon.workspace.workspace import Workspace

_COLOURS = {"+": "32", "-": "31", "@": "36"}


def run(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments[1:])
    text = _read_stdin()
    with private_stdout() as stdout:
        diff = without_surrogates(asyncio.run(_run(options, text, PrintFrontend(stdout))))
        write_all(stdout, (_for_terminal(diff) if stdout.isatty() else diff).encode())
    return 0


def _parser() -> Parser:
    parser = Parser(
        "tenon apply",
        description="Merge the edit on stdin into FILE, or apply a whole reply pasted from any chat.\n"
        "All the files change or none. The diff is printed, and `tenon undo` takes it back.",
    )
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="the file to change; without it, those that the reply names")
    add("--dry-run", action="store_true", help="print the diff and write nothing")
    add(
        "--yes",
        action="store_true",
        default=None,
        help="also write outside the project, or in .git/ and .tenon/",
    )
    add(
        "--allow", action="append", default=[], metavar="RULE", help="allow one such path: 'edit:../notes.md'"
    )
    add("--trust", action="store_true", help="trust this project's extensions and settings for this run")
    add("-e", "--extension", action="append", default=[], metavar="PATH", help="load this extension")
    add("--no-extensions", action="store_true", help="load only built-in extensions and those named with -e")
    return parser


def _read_stdin() -> str:
    if sys.stdin.isatty():
        say(
            f"Paste the edit, then press {'Ctrl-Z and Enter' if os.name == 'nt' else 'Ctrl-D'} on a new line."
        )
    data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    check_size(len(data), "The input")
    text = decode(data, "The input").text if data else ""
    if not text.strip():
        raise TenonError("There is nothing to apply: pipe in an edit, or a reply that has code blocks.")
    return text


async def _run(options: Namespace, text: str, frontend: PrintFrontend) -> str:
    settings: dict[str, Any] = {"yes": True} if options.yes else {}
    agent = Agent(
        ui=frontend,
        keep_session=False,
        allow=options.allow,
        trust=options.trust,
        extensions=options.extension,
        discover_extensions=not options.no_extensions,
        **settings,
    )
    frontend.attach(agent)
    try:
        await agent.load()
        return await _apply(agent.workspace, text, options.file, dry_run=options.dry_run)
    finally:
        await agent.aclose()


async def _apply(workspace: Workspace, text: str, target: str | None, *, dry_run: bool) -> str:
    """Returns the diff."""
    transaction, proposal = workspace.transaction(by_user=True), Proposal(workspace)
    original = (
        await transaction.read(target) if target and os.path.exists(workspace.resolve(target)) else None
    )
    blocks = pasted_blocks(text, target, original or "", os.path.isfile)
    parts = proposal.choose(blocks, target)
    texts = await proposal.stage(transaction, parts)
    if all(old == new for old, new in texts.values()):
        raise TenonError(f"No file was changed: {', '.join(texts)} already reads that way.")
    used = {id(part.block) for part in parts}
    for block in blocks:
        if id(block) not in used:
            names = ", ".join(part.path for part in parts_of(block))
            first_line = block.code.strip().partition("\n")[0][:60]
            say(
                f"Skipped the block for {names}."
                if names
                else f"Skipped a block that names no file: {first_line}"
            )
    if dry_run:
        return "".join(unified_diff(old, new, path) for path, (old, new) in texts.items())
    return "".join(edit.diff for edit in await transaction.commit())


def _for_terminal(diff: str) -> str:
    shown = harmless(diff)
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return shown
    return re.sub(r"(?m)^[-+@].*", lambda line: f"\x1b[{_COLOURS[line[0][0]]}m{line[0]}\x1b[0m", shown)
