"""`tenon` in a terminal: the editor comes up first, and the rest loads while the user types."""

from importlib import import_module

from tenon.cli.launch import Launch
from tenon.cli.postponed import load_libraries
from tenon.frontends.terminal.console import Console


def run(launch: Launch) -> int:
    with Console() as console:
        console.edit_while(_load)
        from tenon.cli.terminal_run import converse

        return converse(launch, console)


def _load() -> None:
    load_libraries()
    import_module("tenon.cli.terminal_run")
