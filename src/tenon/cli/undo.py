"""`tenon undo` and `tenon redo`: the last file changes in this project, whichever session made them."""

import asyncio
from pathlib import Path

from tenon.cli.arguments import Parser
from tenon.core.paths import project_root
from tenon.core.settings_file import load_settings
from tenon.core.text import harmless
from tenon.workspace.journal import Journal
from tenon.workspace.journal.history import summary

_DESCRIPTIONS = {
    "undo": "Take back the file changes of this project's last request or `tenon apply`.",
    "redo": "Make the file changes that were last undone in this project again.",
}


def run(arguments: list[str]) -> int:
    verb, *rest = arguments
    Parser(f"tenon {verb}", description=_DESCRIPTIONS[verb]).parse_args(rest)
    root = project_root(Path.cwd().resolve())
    journal = Journal(root, load_settings(root, trusted=False, overrides={}))
    travel = journal.undo if verb == "undo" else journal.redo
    print(harmless(summary(asyncio.run(travel(diffs=False)))))
    return 0
