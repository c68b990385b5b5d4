"""Events of a session's life. A session file is None when nothing is kept."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from tenon.core.messages import Message
from tenon.events.base import Cancellable, Event, Hook


class SessionStartEvent(Event):
    reason: Literal["startup", "reload"]


class SessionShutdownEvent(Event):
    reason: Literal["exit", "reload"]


class ResourcesDiscoverEvent(Hook):
    result_type: ClassVar[str] = "ResourcesDiscoverResult"
    cwd: str
    reason: Literal["startup", "reload"]
    skill_paths: list[str] = []
    prompt_paths: list[str] = []
    theme_paths: list[str] = []

    def fold(self, result: Mapping[str, Any]) -> None:
        for key, paths in result.items():
            getattr(self, key).extend(map(str, paths))


class SessionBeforeSwitchEvent(Cancellable):
    result_type: ClassVar[str] = "CancelResult"
    reason: Literal["new", "resume"]
    target: str | None


class SessionSwitchEvent(Event):
    reason: Literal["new", "resume"]
    previous_file: str | None


class SessionBeforeForkEvent(Cancellable):
    result_type: ClassVar[str] = "SessionBeforeForkResult"
    entry_id: str
    skip_conversation_restore: bool = False


class SessionForkEvent(Event):
    previous_file: str | None


class SessionBeforeCompactEvent(Cancellable):
    result_type: ClassVar[str] = "SessionBeforeCompactResult"
    messages: list[Message]  # what the summary will replace
    previous_summary: str | None
    first_kept_entry_id: str | None
    tokens_before: int
    instructions: str
    reason: Literal["manual", "threshold", "overflow"]
    result: dict[str, Any] | None = None


class CompactionStartEvent(Event):
    reason: Literal["manual", "threshold", "overflow"]
    tokens_before: int


class SessionCompactEvent(Event):
    entry_id: str
    summary: str
    tokens_before: int
    from_extension: bool


class SessionBeforeTreeEvent(Cancellable):
    result_type: ClassVar[str] = "SessionBeforeTreeResult"
    target_id: str
    old_leaf_id: str | None
    common_ancestor_id: str | None
    messages: list[Message]  # the branch being left
    summarize: bool
    summary: str | None = None
    instructions: str = ""
    label: str | None = None


class SessionTreeEvent(Event):
    new_leaf_id: str | None
    old_leaf_id: str | None
    summary: str | None
