"""How a request ended."""

from typing import Literal

from msgspec import Struct, field

from tenon.core.edits import FileEdit
from tenon.core.messages import Usage

RunStop = Literal[
    "done",
    "not_approved",
    "edit_refused",
    "error",
    "length",
    "max_rounds",
    "max_cost",
    "max_time",
    "interrupted",
]


class Outcome(Struct):
    text: str = ""
    stop_reason: RunStop = "done"
    error: str | None = None  # one line on why it is not "done"
    edits: list[FileEdit] = []
    usage: Usage = field(default_factory=Usage)

    @property
    def exit_code(self) -> int:
        return {"done": 0, "not_approved": 3, "interrupted": 130}.get(self.stop_reason, 1)

    def fail(self, stop_reason: RunStop, error: str) -> None:
        """Record a failure. A mere want of approval does not hide an earlier one."""
        if stop_reason != "not_approved" or self.stop_reason == "done":
            self.stop_reason, self.error = stop_reason, error

    def absorb(self, later: "Outcome") -> None:
        """Take in the outcome of a request that followed from this one."""
        self.text = later.text or self.text
        self.edits += later.edits
        self.usage += later.usage
        if later.error is not None:
            self.fail(later.stop_reason, later.error)
