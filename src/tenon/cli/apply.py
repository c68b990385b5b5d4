"""`tenon apply`: merge a pasted edit or reply into the project, with no model."""

import asyncio
import os
import re
import sys
from argparse import Namespace
from typing import Any

from tenon.cli.arguments import Parser
from tenon.core.errors import TenonError, UsageError
from tenon.core.text import harmless, without_surrogates
from tenon.core.threads import in_thread
from tenon.editing import Author, Changeset, Doubt, Targets, as_pasted, edits_of
from tenon.frontends.printing import PrintFrontend, say
from tenon.frontends.stdio import private_stdout, write_all
from tenon.mapper.merge import explain
from tenon.mapper.reply.blocks import CodeBlock
from tenon.mapper.reply.pasted import pasted_blocks
from tenon.runtime.agent import Agent
from tenon.workspace.document import decode
from tenon.workspace.file_system import MAX_FILE_BYTES, check_size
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
        "--pick",
        action="append",
        type=int,
        default=[],
        metavar="N",
        help="take option N of an edit that is in doubt; once for each such edit",
    )
    add("--explain", action="store_true", help="say how each edit was read, and why")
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
        return await _apply(agent.workspace, text, options)
    finally:
        await agent.aclose()


class _PersonAtPrompt(Author):
    """The user, who answers with `--pick` or at the terminal."""

    def __init__(self, picks: list[int]) -> None:
        self._picks = picks
        self._answered = 0

    async def choose(self, doubt: Doubt) -> int | None:
        count = len(doubt.choices)
        if self._answered < len(self._picks):
            pick = self._picks[self._answered]
            if not 1 <= pick <= count:
                raise UsageError(f"--pick {pick} is not an option. The last is {count}.")
            self._answered += 1
            return pick - 1
        listing = doubt.listing
        print(_for_terminal(listing) if sys.stderr.isatty() else harmless(listing), file=sys.stderr)
        if not (sys.stderr.isatty() and os.name == "posix"):
            earlier = "".join(f"--pick {pick} " for pick in self._picks)
            raise TenonError(f"The edit is in doubt. Run it again with {earlier}--pick N to take option N.")
        print("\nWhich option is meant? Type its number, or only Enter for none: ", end="", file=sys.stderr)
        index = doubt.answer_in(await in_thread(_typed_line))
        if index is None:
            raise TenonError("No option was chosen.")
        return index


def _typed_line() -> str:
    """The edit came on stdin, so the answer is read from the terminal itself."""
    sys.stderr.flush()
    with open(os.ttyname(sys.stderr.fileno()), "rb", buffering=0) as terminal:
        return terminal.readline().decode(errors="replace")


async def _apply(workspace: Workspace, text: str, options: Namespace) -> str:
    """Returns the diff."""
    target = options.file
    blocks = pasted_blocks(text, target, await _text_of(workspace, target), workspace.names_file)
    edits = Targets(workspace).of_reply(blocks, target)
    texts = {edit.path: await _text_of(workspace, edit.path if edit.text else None) for edit in edits}
    edits = as_pasted(edits, text, texts)
    for edit in edits if options.explain else ():
        for line in [f"{edit.path}:", *explain(texts[edit.path], edit.text, edit.path).splitlines()]:
            say(line)
    changeset = Changeset(workspace, _PersonAtPrompt(options.pick), by_user=True)
    await changeset.stage(edits)
    if not changeset.pending():
        raise TenonError(f"No file was changed: {', '.join(changeset.texts)} already reads that way.")
    for block in blocks:
        if not any(edit.block is block for edit in edits):
            _tell_of_skipped(block)
    return "".join(
        edit.diff for edit in (changeset.pending() if options.dry_run else await changeset.commit())
    )


async def _text_of(workspace: Workspace, path: str | None) -> str:
    exists = path and workspace.files.exists(workspace.resolve(path))
    return (await workspace.read(path, "user")).text if path and exists else ""


def _tell_of_skipped(block: CodeBlock) -> None:
    names = ", ".join(edit.path for edit in edits_of(block))
    first_line = block.code.strip().partition("\n")[0][:60]
    say(f"Skipped the block for {names}." if names else f"Skipped a block that names no file: {first_line}")


def _for_terminal(diff: str) -> str:
    shown = harmless(diff)
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return shown
    return re.sub(r"(?m)^[-+@].*", lambda line: f"\x1b[{_COLOURS[line[0][0]]}m{line[0]}\x1b[0m", shown)
