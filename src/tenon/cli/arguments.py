"""The command line's options."""

import argparse
import os
from collections.abc import Iterable
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NoReturn

from tenon.core.errors import UsageError

if TYPE_CHECKING:
    from tenon.extensions.registry import Flag

FLAG_PREFIX = "flag:"
MAX_FILE_CHARS = 1_000_000
SUBCOMMAND_HELP = """\
subcommands:
  tenon apply [FILE] [--dry-run]   merge the edit on stdin into FILE, or apply a pasted reply
  tenon undo | redo                take back the last request's file changes, or make them again
  tenon export [SESSION] [-o FILE] write a session as Markdown or HTML
  tenon install | remove | list    manage extensions
  tenon trust [--revoke]           let this project's extensions, settings and MCP servers act
  tenon doctor                     check the set-up

exit codes: 0 done, 1 failed, 2 usage, 3 a call was refused for want of approval, 130 interrupted"""


class Parser(argparse.ArgumentParser):
    """Reports a mistake as one line."""

    def __init__(self, prog: str, **options: Any) -> None:
        # With a fixed width, argparse does not import shutil to measure the terminal.
        formatter = partial(argparse.RawDescriptionHelpFormatter, width=100, max_help_position=34)
        super().__init__(prog, formatter_class=formatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def build_parser(flags: Iterable["Flag"] = ()) -> Parser:
    parser = Parser(
        "tenon",
        usage="tenon [OPTIONS] [@FILE...] [PROMPT]",
        description="A coding agent. With no -p or --mode, it opens in the terminal.",
        epilog=SUBCOMMAND_HELP,
        add_help=False,
    )
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("-h", "--help", action="store_true", help="show this, with the flags that extensions add")
    add("--version", action="store_true", help="show the version")
    add("-p", "--print", action="store_true", help="run once and print the answer; stdin joins the prompt")
    add("--mode", choices=("json", "rpc", "acp"), help="run headless, speaking this protocol")
    add("--intent", metavar="NAME", help="agent (the default), edit, ask, auto, or an extension's")
    add("--model", metavar="[PROVIDER/]ID", help="the model; local/NAME runs one with llama.cpp")
    add("--thinking", metavar="LEVEL", help="off, minimal, low, medium, high, xhigh or max")
    add("--context-window", type=int, metavar="N", help="the model's window, in tokens")
    add("--base-url", metavar="URL", help="any endpoint; its key, if any, is TENON_API_KEY")
    add(
        "--api",
        choices=("chat", "responses", "anthropic", "gemini", "ollama"),
        metavar="API",
        help="its protocol: %(choices)s",
    )
    add("--setup", action="store_true", help="choose a model and give its key, then exit")
    add("--list-models", nargs="?", const="", metavar="TEXT", help="list the models that can be used")
    add("--max-cost", type=float, metavar="USD", help="stop once this much is spent")
    add("--max-time", type=float, metavar="SECONDS", help="stop a request after this long")
    add("--tools", type=_names, metavar="A,B", help="offer only these tools; '' offers none")
    add("--system-prompt", type=_text, metavar="TEXT", help="replace Tenon's instructions; or @FILE")
    add("--append-system-prompt", type=_text, metavar="TEXT", help="add to the system prompt; or @FILE")
    add("--output-schema", type=_schema, metavar="FILE", help="print only JSON that matches this JSON Schema")
    add("--debug", action="store_true", default=None, help="log tracebacks and model requests to a file")
    session = parser.add_mutually_exclusive_group().add_argument
    session("-c", "--continue", dest="latest", action="store_true", help="continue the latest session")
    session("-r", "--resume", action="store_true", help="pick a session to continue")
    session("--session", metavar="ID", help="open a session by id, name or path")
    session("--no-session", action="store_true", help="keep no session")
    add("--add-dir", action="append", metavar="FOLDER", help="open this folder too: tools, sandbox and undo")
    add("--worktree", metavar="NAME", help="work in a git worktree of its own, on the branch NAME")
    add("-e", "--extension", action="append", default=[], metavar="PATH", help="load this extension")
    add("--no-extensions", action="store_true", help="load only built-in extensions and those named with -e")
    add("--trust", action="store_true", help="trust this project for this run")
    add("--yes", action="store_true", default=None, help="run tools unasked and unconfined; deny rules hold")
    add(
        "--allow", action="append", default=[], metavar="RULE", help="allow one kind of call: 'bash:pytest *'"
    )
    _add_flags(parser, flags)
    return parser


def _names(given: str) -> list[str]:
    return given.replace(",", " ").split()


def _text(given: str) -> str:
    return _read(given[1:]) if given.startswith("@") else given


def _schema(path: str) -> dict[str, Any]:
    import json  # its errors give the line

    try:
        schema = json.loads(_read(path))
    except (ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(schema, dict):
        raise argparse.ArgumentTypeError(f"{path} must hold a JSON Schema, which is an object")
    return schema


@cache  # the arguments may be parsed twice, and a pipe can be read only once
def _read(path: str) -> str:
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_CHARS + 1)
    except UnicodeDecodeError:
        raise argparse.ArgumentTypeError(f"{path} is not UTF-8; save it in that encoding") from None
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{path}: {error.strerror}") from None
    if len(text) > MAX_FILE_CHARS:
        raise argparse.ArgumentTypeError(f"{path} is over the limit of {MAX_FILE_CHARS:,} characters")
    return text


def _add_flags(parser: Parser, flags: Iterable["Flag"]) -> None:
    group = parser.add_argument_group("flags of extensions")
    for flag in flags:
        kind: dict[str, Any] = (
            {"action": "store_true"} if flag.type is bool else {"type": flag.type, "metavar": "VALUE"}
        )
        try:
            group.add_argument(
                f"--{flag.name}",
                dest=FLAG_PREFIX + flag.name,
                default=argparse.SUPPRESS,
                help=flag.description.replace("%", "%%"),
                **kind,
            )
        except argparse.ArgumentError:
            raise UsageError(f"An extension's flag --{flag.name} clashes with Tenon's own") from None
