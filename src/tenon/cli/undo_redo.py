"""`tenon undo` and `tenon redo`: the last file changes in this project, whichever session made them."""

import asyncio
import sys
from pathlib import Path

from tenon.cli.arguments import Parser
from tenon.core.paths import project_root
from tenon.core.settings_file import load_settings
from tenon.core.text import harmless
from tenon.workspace.journal import Journal

_DESCRIPTIONS = {
    "undo": "Take back the file changes of this project's last request or `tenon apply`.",
    "redo": "Make the file changes that were last undone in this project again.",
}


def run(arguments: list[str]) -> int:
    verb, *rest = arguments
    parser = Parser(f"tenon {verb}", description=_DESCRIPTIONS[verb])
    parser.add_argument("-f", "--force", action="store_true", help="overwrite what has changed since")
    force = parser.parse_args(rest).force
    root = project_root(Path.cwd().resolve())
    journal = Journal(root, load_settings(root, trusted=False, overrides={}))
    travel = journal.undo if verb == "undo" else journal.redo
    report = asyncio.run(travel(force=force))
    sys.stdout.buffer.write(
        f"{harmless(report.text('tenon '))}\n".encode(sys.stdout.encoding, "backslashreplace")
    )
    return 1 if report.left and not report.edits else 0
