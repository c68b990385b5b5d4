"""The command line's options, and a reader for plain uses of them that does not wait for argparse."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

FLAG_PREFIX = "flag:"
SESSION_CHOICES = ("latest", "resume", "session", "no_session")  # at most one may be given


class CliOption:
    """`details` are those of argparse's `add_argument`. `reader` names a function of `arguments.py`."""

    def __init__(self, flags: str, help: str, *, reader: str = "", **details: Any) -> None:
        self.flags = flags.split()
        self.name: str = details.get("dest") or self.flags[-1].removeprefix("--").replace("-", "_")
        self.reader = reader
        self.details: dict[str, Any] = details | {"help": help}

    @property
    def is_switch(self) -> bool:
        return self.details.get("action") == "store_true"

    @property
    def default(self) -> object:
        return self.details.get("default", False if self.is_switch else None)


def _switch(flags: str, help: str, **details: Any) -> CliOption:
    return CliOption(flags, help, action="store_true", **details)


OPTIONS = (
    _switch("-h --help", "show this, with the flags that extensions add"),
    _switch("--version", "show the version"),
    _switch("-p --print", "run once and print the answer; stdin joins the prompt"),
    CliOption("--mode", "run headless, speaking this protocol", choices=("json", "rpc", "acp")),
    CliOption("--intent", "agent (the default), plan, ask, edit, auto, or an extension's", metavar="NAME"),
    CliOption("--model", "the model; local/NAME runs one with llama.cpp", metavar="[PROVIDER/]ID"),
    CliOption("--thinking", "off, minimal, low, medium, high, xhigh or max", metavar="LEVEL"),
    CliOption("--context-window", "the model's window, in tokens", type=int, metavar="N"),
    CliOption("--base-url", "any endpoint; its key, if any, is TENON_API_KEY", metavar="URL"),
    CliOption(
        "--api",
        "its protocol: %(choices)s",
        choices=("chat", "responses", "anthropic", "gemini", "ollama"),
        metavar="API",
    ),
    _switch("--setup", "choose a model and give its key, then exit"),
    CliOption("--list-models", "list the models that can be used", nargs="?", const="", metavar="TEXT"),
    CliOption("--max-cost", "stop once this much is spent", type=float, metavar="USD"),
    CliOption("--max-time", "stop a request after this long", type=float, metavar="SECONDS"),
    CliOption("--tools", "offer only these tools; '' offers none", reader="names", metavar="A,B"),
    CliOption("--system-prompt", "replace Tenon's instructions; or @FILE", reader="text", metavar="TEXT"),
    CliOption("--append-system-prompt", "add to the system prompt; or @FILE", reader="text", metavar="TEXT"),
    CliOption(
        "--output-schema", "print only JSON that matches this JSON Schema", reader="schema", metavar="FILE"
    ),
    _switch("--debug", "log tracebacks and model requests to a file", default=None),
    _switch("-c --continue", "continue the latest session", dest="latest"),
    _switch("-r --resume", "pick a session to continue"),
    CliOption("--session", "open a session by id, name or path", metavar="ID"),
    _switch("--no-session", "keep no session"),
    CliOption(
        "--add-dir", "open this folder too: tools, sandbox and undo", action="append", metavar="FOLDER"
    ),
    CliOption("--worktree", "work in a git worktree of its own, on the branch NAME", metavar="NAME"),
    CliOption("-e --extension", "load this extension", action="append", default=[], metavar="PATH"),
    _switch("--no-extensions", "load only built-in extensions and those named with -e"),
    _switch("--trust", "trust this project for this run"),
    _switch("--yes", "run tools unasked and unconfined; deny rules hold", default=None),
    CliOption(
        "--allow", "allow one kind of call: 'bash:pytest *'", action="append", default=[], metavar="RULE"
    ),
)
_BY_FLAG = {flag: option for option in OPTIONS for flag in option.flags}


def read_plain(arguments: list[str]) -> SimpleNamespace | None:
    """What argparse would make of known options and their values, followed by the words of a prompt.

    None for any other line, and for every mistake: loading argparse and setting it up would add a tenth
    to the time until the terminal echoes, but only it knows all the forms.
    """
    values: dict[str, Any] = {option.name: option.default for option in OPTIONS}
    rest = list(arguments)
    while rest and rest[0] in _BY_FLAG:
        option = _BY_FLAG[rest.pop(0)]
        value = True if option.is_switch else _value_of(option, rest.pop(0) if rest else "-")
        if value is None:
            return None
        adds = option.details.get("action") == "append"
        values[option.name] = [*(values[option.name] or ()), value] if adds else value
    chosen = [name for name in SESSION_CHOICES if values[name] not in (None, False)]
    if len(chosen) > 1 or any(word.startswith("-") for word in rest):
        return None
    return SimpleNamespace(words=rest, **values)


def _value_of(option: CliOption, given: str) -> object | None:
    if option.reader or given.startswith("-") or given not in option.details.get("choices", [given]):
        return None
    convert: Callable[[str], object] = option.details.get("type", str)
    try:
        return convert(given)
    except ValueError:
        return None
