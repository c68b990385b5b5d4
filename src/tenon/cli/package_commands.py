"""`tenon install`, `tenon remove` and `tenon list`."""

import sys
from pathlib import Path

from tenon.cli.arguments import Parser
from tenon.core.paths import project_root, tenon_home
from tenon.core.text import harmless
from tenon.extensions import discovery, packages


def run(arguments: list[str]) -> int:
    action = arguments[0]
    parser = Parser(f"tenon {arguments[0]}")
    if action == "install":
        parser.add_argument(
            "names", nargs="+", metavar="SOURCE", help="a path, git URL[@REF] or package name"
        )
        parser.add_argument(
            "--plugin", metavar="NAME", help="which plugin to take, if SOURCE is a marketplace"
        )
    elif action == "remove":
        parser.add_argument("names", nargs="+", metavar="NAME", help="as `tenon list` shows it")
    options = parser.parse_args(arguments[1:])
    own_folders = [project_root(Path.cwd()) / ".tenon" / "extensions", tenon_home() / "extensions"]
    if action == "list":
        print(harmless("\n".join(_listing(own_folders))) or "No extensions.")
    elif action == "remove":
        for name in options.names:
            print(f"Removed {packages.remove(name).name}.")
    else:
        for name in options.names:
            path = Path(name).expanduser().absolute()
            in_place = path.exists() and path.parent.resolve() in [each.resolve() for each in own_folders]
            installed = packages.install(name, in_place, options.plugin)
            lines = [f"Installed {'the dependencies of ' if in_place else ''}{installed.name}."]
            lines += [f"  took {each}" for each in installed.taken]
            lines += [f"  could not take {each}" for each in installed.left]
            print(harmless("\n".join(lines)))
    return 0


def _listing(own_folders: list[Path]) -> list[str]:
    rows = [
        (each.name, str(each.path))
        for folder in dict.fromkeys(own_folders)
        for each in discovery.sources_in(folder)
    ]
    rows += [
        (each.name, f"installed from {packages.source_of(each)}") for each in discovery.installed_packages()
    ]
    rows += [(each.name, f"entry point {each.module}") for each in discovery.entry_points(sys.path)]
    width = max((len(name) for name, _ in rows), default=0)
    return [f"{name:{width}}  {place}" for name, place in rows]
