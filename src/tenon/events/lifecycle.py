"""Events of a session's life. A session file is None when nothing is kept."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Required, TypedDict

from tenon.core.messages import Message
from tenon.events.base import Cancellable, CancelResult, Event, Hook


class ProjectTrustResult(TypedDict, total=False):
    trusted: bool
    remember: bool


class ProjectTrustEvent(Hook):
    """The project brings code or settings that the user has not trusted. The first handler to decide wins."""

    result_type = ProjectTrustResult
    root: str
    files: list[str]  # those that need trust, relative to the root
    trusted: bool | None = None  # if no handler decides, the user is asked
    remember: bool = False  # record a yes, until the files change

    @property
    def settled(self) -> bool:
        return self.trusted is not None


class SessionStartEvent(Event):
    """The extensions are loaded, and may act."""

    reason: Literal["startup", "reload"]


class SessionShutdownEvent(Event):
    """The extensions are about to be unloaded."""

    reason: Literal["exit", "reload"]


class ResourcesDiscoverResult(TypedDict, total=False):
    skill_paths: Sequence[str | Path]
    prompt_paths: Sequence[str | Path]
    theme_paths: Sequence[str | Path]


class ResourcesDiscoverEvent(Hook):
    """Skills, prompt templates and themes are looked for. Handlers may add places."""

    result_type = ResourcesDiscoverResult
    cwd: str
    reason: Literal["startup", "reload"]
    skill_paths: list[str] = []
    prompt_paths: list[str] = []
    theme_paths: list[str] = []

    def fold(self, result: Mapping[str, Any]) -> None:
        for key, paths in result.items():
            getattr(self, key).extend(map(str, paths))


class SessionBeforeSwitchEvent(Cancellable):
    """The session is about to be left for a new one, or for the one in `target`."""

    reason: Literal["new", "resume"]
    target: str | None


class SessionSwitchEvent(Event):
    """Another session is now the current one."""

    reason: Literal["new", "resume"]
    previous_file: str | None


class SessionInfoChangedEvent(Event):
    """The current session has a new name, or has lost its name."""

    name: str | None


class SessionBeforeForkResult(CancelResult, total=False):
    skip_conversation_restore: bool


class SessionBeforeForkEvent(Cancellable):
    """The conversation up to `entry_id` is about to be copied into a new session."""

    result_type = SessionBeforeForkResult
    entry_id: str
    skip_conversation_restore: bool = False


class SessionForkEvent(Event):
    """The fork is now the current session."""

    previous_file: str | None


class CustomCompaction(TypedDict, total=False):
    summary: Required[str]
    first_kept_entry_id: str
    details: Any


class SessionBeforeCompactResult(CancelResult, total=False):
    result: CustomCompaction
    note: str


class SessionBeforeCompactEvent(Cancellable):
    """Old messages are about to be summarised. A handler may supply the summary."""

    result_type = SessionBeforeCompactResult
    from_children = True
    messages: list[Message]  # what the summary will replace
    previous_summary: str | None
    first_kept_entry_id: str | None
    tokens_before: int
    instructions: str
    reason: Literal["manual", "threshold", "overflow"]
    result: dict[str, Any] | None = None
    notes: list[str] = []  # each follows the summary word for word, until the next compaction

    def fold(self, result: Mapping[str, Any]) -> None:
        """A `note` joins the others."""
        super().fold({key: value for key, value in result.items() if key != "note"})
        if "note" in result:
            self.notes.append(result["note"])


class CompactionStartEvent(Event):
    """The model is asked for a summary."""

    reason: Literal["manual", "threshold", "overflow"]
    tokens_before: int


class SessionCompactEvent(Event):
    """A summary took the place of old messages."""

    entry_id: str
    summary: str
    tokens_before: int
    from_extension: bool


class SessionCompactFailedEvent(Event):
    """No summary could be had, and the conversation is unchanged."""

    reason: Literal["manual", "threshold", "overflow"]
    error: str


class SessionBeforeTreeResult(CancelResult, total=False):
    summary: str
    instructions: str
    label: str


class SessionBeforeTreeEvent(Cancellable):
    """The conversation is about to move to another entry of its tree."""

    result_type = SessionBeforeTreeResult
    target_id: str
    old_leaf_id: str | None
    common_ancestor_id: str | None
    messages: list[Message]  # the branch being left
    summarize: bool
    summary: str | None = None
    instructions: str = ""
    label: str | None = None


class SessionTreeEvent(Event):
    """The conversation moved to another entry of its tree."""

    new_leaf_id: str | None
    old_leaf_id: str | None
    summary: str | None
