"""Reading any command line, and reporting its mistakes."""

import argparse
import os
from collections.abc import Iterable
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NoReturn

from tenon.cli.options import FLAG_PREFIX, OPTIONS, SESSION_CHOICES
from tenon.core.errors import UsageError

if TYPE_CHECKING:
    from tenon.extensions.registry import Flag

MAX_FILE_CHARS = 1_000_000
SUBCOMMAND_HELP = """\
subcommands:
  tenon apply [FILE] [--dry-run]   merge the edit on stdin into FILE, or apply a pasted reply
  tenon undo | redo [--force]      take back the last request's file changes, or make them again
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
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    session = parser.add_mutually_exclusive_group()
    readers: dict[str, Any] = {"names": _names, "text": _text, "schema": _schema}
    for option in OPTIONS:
        details = option.details | ({"type": readers[option.reader]} if option.reader else {})
        (session if option.name in SESSION_CHOICES else parser).add_argument(*option.flags, **details)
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
