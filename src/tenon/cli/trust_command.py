"""`tenon trust`"""

from pathlib import Path

from tenon.cli.arguments import Parser
from tenon.core.paths import project_root
from tenon.core.text import harmless
from tenon.extensions.trust import Project


def run(arguments: list[str]) -> int:
    parser = Parser(
        "tenon trust",
        description="Trust this project's extensions, settings and MCP servers until they change.",
    )
    parser.add_argument("--revoke", action="store_true", help="stop trusting them")
    revoke = parser.parse_args(arguments[1:]).revoke
    project = Project(project_root(Path.cwd().resolve()), False, {}, ())
    if revoke:
        project.forget()
        message = f"{project.root} is not trusted."
    elif gated := project.gated():
        project.remember()
        message = f"Trusted, until they change: {', '.join(gated)}."
    else:
        message = f"{project.root} has nothing that needs trust."
    print(harmless(message))
    return 0
