"""What a handler may return for each hook. Every key is optional."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Required, TypedDict

from tenon.core.messages import Image, Message


class ResourcesDiscoverResult(TypedDict, total=False):
    skill_paths: Sequence[str | Path]
    prompt_paths: Sequence[str | Path]
    theme_paths: Sequence[str | Path]


class InputResult(TypedDict, total=False):
    action: Literal["continue", "transform", "handled"]
    text: str
    images: list[Image]


class BeforeAgentStartResult(TypedDict, total=False):
    message: Message
    system_prompt: str


class BeforeAgentEndResult(TypedDict, total=False):
    feedback: str
    error: str


class ContextResult(TypedDict, total=False):
    messages: list[Message]


class BeforeProviderRequestResult(TypedDict, total=False):
    payload: dict[str, Any]


class GateResult(TypedDict, total=False):
    block: bool
    reason: str
    unapproved: bool


class ToolCallResult(GateResult, total=False):
    input: dict[str, Any]


class FileAccessResult(GateResult, total=False):
    approved: bool


class ToolResultResult(TypedDict, total=False):
    content: str
    images: list[Image]
    details: Any
    is_error: bool


class UserBashResult(TypedDict, total=False):
    command: str
    output: str
    exit_code: int


class MapCodeResult(TypedDict, total=False):
    merged: str


class CancelResult(TypedDict, total=False):
    cancel: bool


class SessionBeforeForkResult(CancelResult, total=False):
    skip_conversation_restore: bool


class CustomCompaction(TypedDict, total=False):
    summary: Required[str]
    first_kept_entry_id: str
    details: Any


class SessionBeforeCompactResult(CancelResult, total=False):
    result: CustomCompaction


class SessionBeforeTreeResult(CancelResult, total=False):
    summary: str
    instructions: str
    label: str
