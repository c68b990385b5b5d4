"""The `tenon` command: it reads the arguments and picks a subcommand or a front end."""

import gc
import os
import sys
from importlib import import_module

from tenon.cli.launch import Launch
from tenon.cli.postponed import load_libraries
from tenon.core.errors import NotApproved, UsageError
from tenon.core.quick_import import import_quickly
from tenon.core.text import harmless

SUBCOMMANDS = {
    "apply": "apply",
    "undo": "undo_redo",
    "redo": "undo_redo",
    "export": "export",
    "install": "package_commands",
    "remove": "package_commands",
    "list": "package_commands",
    "trust": "trust_command",
    "doctor": "doctor",
}
_STARTING_LIGHT = ("information", "interactive")  # they answer before the agent is loaded


def main() -> int:
    gc.set_threshold(50_000, 20, 20)  # start-up makes many objects and next to no garbage
    import_quickly([*sys.stdlib_module_names, "msgspec"])
    try:
        _fill_closed_streams()
        return _run(sys.argv[1:])
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 1
    except Exception as error:
        from tenon.core.failures import explain  # it loads pathlib, which the first echo would wait for

        message = str(error) if isinstance(error, OSError) else explain(error)
        print(f"tenon: {harmless(message)}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 3 if isinstance(error, NotApproved) else 1
    finally:
        gc.freeze()  # spares the exit a full collection


def _fill_closed_streams() -> None:
    """After `>&-`, the next file to be opened would get that descriptor, and all output with it."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115


def _run(arguments: list[str]) -> int:
    if arguments and arguments[0] in SUBCOMMANDS:
        return _run_module(SUBCOMMANDS[arguments[0]], arguments)
    launch = Launch(arguments)
    try:
        return _run_module(launch.runner, launch)
    finally:
        if launch.worktree:
            print(harmless(launch.worktree.advice()), file=sys.stderr)


def _run_module(name: str, given: object) -> int:
    gc.disable()
    if name not in _STARTING_LIGHT:
        load_libraries()
    module = import_module(f"{__name__}.{name}")
    gc.freeze()  # what was imported stays, so no collection needs to look at it
    gc.enable()
    return int(module.run(given))
