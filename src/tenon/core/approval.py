"""A question to the user about something that Tenon may not do unasked, and the answer."""

from typing import Literal

from msgspec import Struct


class ApprovalRequest(Struct, frozen=True):
    """Something that needs the user's yes before it goes ahead."""

    title: str  # what is asked for, and why it needs asking
    detail: str = ""  # the exact command, diff or path
    kind: Literal["command", "diff", "text"] = "text"
    rules: tuple[str, ...] = ()  # what "always" would remember; with none, it is not offered
    tool_call_id: str | None = None
    session_rules: tuple[str, ...] = ()  # what "session" would allow until Tenon exits; likewise


class Approval(Struct, frozen=True):
    """The user's answer to an `ApprovalRequest`."""

    choice: Literal["once", "session", "always", "no", "unanswered"]  # the last: nobody was there to ask
    reason: str = ""  # the user's words to the model, with a "no"

    @property
    def granted(self) -> bool:
        return self.choice in ("once", "session", "always")
