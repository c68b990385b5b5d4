"""`tenon export`: a session as Markdown or as a page."""

import sys
from pathlib import Path

from tenon.cli.arguments import Parser
from tenon.core.errors import TenonError
from tenon.core.paths import project_root
from tenon.core.text import harmless
from tenon.session.export import export, to_markdown
from tenon.session.finding import find_session, list_sessions
from tenon.session.session import Session


def run(arguments: list[str]) -> int:
    parser = Parser("tenon export", description="Write a session as Markdown or HTML.")
    parser.add_argument("session", nargs="?", help="its id, name or file (default: the project's latest)")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="FILE.md or FILE.html (default: print Markdown)"
    )
    options = parser.parse_args(arguments[1:])

    session = Session.open(_locate(options.session), read_only=True)
    for warning in session.warnings:
        print(harmless(warning), file=sys.stderr)
    if options.output:
        export(session, Path(options.output).expanduser())
        print(harmless(f"Exported session {session.id} to {options.output}"), file=sys.stderr)
    else:
        sys.stdout.buffer.write(to_markdown(session).encode())
    return 0


def _locate(wanted: str | None) -> Path:
    root = project_root(Path.cwd())
    if wanted:
        return find_session(root, wanted)
    if sessions := list_sessions(root):
        return Path(sessions[0].path)
    raise TenonError("This project has no session to export.")
