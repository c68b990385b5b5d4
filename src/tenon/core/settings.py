"""Everything that `settings.toml`, a command-line option or an `Agent` argument can set."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from tenon.core.provider import Api, Provider, ThinkingLevel

Count = Annotated[int, Meta(gt=0)]
Amount = Annotated[float, Meta(gt=0)]


class _SettingsTable(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Permissions(_SettingsTable):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []


class Compaction(_SettingsTable):
    auto: bool = True
    reserve_tokens: Count = 16_384  # at most a quarter of the window is used
    keep_tokens: Count = 20_000  # likewise


class Settings(_SettingsTable):
    """Everything that `settings.toml`, a command-line option or an argument of `Agent` can set."""

    model: str | None = None
    base_url: str | None = None
    api: Api | None = None
    thinking: ThinkingLevel | None = None  # None leaves it to the provider
    context_window: Count | None = None
    providers: dict[str, Provider] = {}
    idle_timeout: Amount | None = None  # seconds without progress before a stream is retried
    retry_seconds: Annotated[float, Meta(ge=0)] | None = None  # how long an outage is waited out

    intent: str | None = None  # None lets an extension's intent claim a request, and else means "agent"
    tools: list[str] | None = None  # the only tools that the model is offered; `*` matches any text
    system_prompt: str | None = None  # in place of the intent's own instructions
    append_system_prompt: str = ""
    background_wait: Annotated[float, Meta(ge=0)] = 15  # seconds that a headless run gives extensions' tasks
    max_rounds: Count = 500
    max_cost: Amount | None = None  # US dollars
    max_time: Amount | None = None  # seconds
    compaction: Compaction = field(default_factory=Compaction)

    add_dirs: list[
        str
    ] = []  # further folders that are open like the project; relative ones start at its root
    confirm_edits: bool = False
    lint_command: str | None = None
    encodings: dict[str, str] = {}  # by glob, for files whose encoding cannot be told
    undo_megabytes: Count = 500
    undo_recording: Literal["auto", "listen", "scan"] = "auto"  # how what a command writes is found out

    yes: bool = False
    permissions: Permissions = field(default_factory=Permissions)
    sandbox: bool = True
    bash_timeout: Amount = 120
    pass_env: list[str] = []  # secret-looking variables that shell commands may see

    theme: str | None = None
    keybindings: dict[str, str | list[str]] = {}
    notifications: bool = True

    debug: bool = False
    extensions: dict[str, dict[str, Any]] = {}  # each extension's own table
