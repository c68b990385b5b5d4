"""How a request ended."""

from typing import Any, Literal

from msgspec import Struct, field

from tenon.core.edits import FileEdit
from tenon.core.messages import Usage

RunStop = Literal[
    "done",
    "not_approved",
    "edit_refused",
    "error",
    "invalid_output",
    "stuck",
    "length",
    "max_rounds",
    "max_cost",
    "max_time",
    "interrupted",
]


class Outcome(Struct):
    """What a request came to. A failure is recorded here, and not raised."""

    text: str = ""
    stop_reason: RunStop = "done"
    error: str | None = None  # one line on why it is not "done"
    edits: list[FileEdit] = []
    usage: Usage = field(default_factory=Usage)
    output: Any = None  # the value that matched the output schema, or the details of a tool that ended it
    merge: str | None = None  # how to merge the work of a child agent that had a worktree

    @property
    def exit_code(self) -> int:
        """What `tenon -p` would exit with."""
        return {"done": 0, "not_approved": 3, "interrupted": 130}.get(self.stop_reason, 1)

    def fail(self, stop_reason: RunStop, error: str) -> None:
        """Record a failure. A mere want of approval does not hide an earlier one."""
        if stop_reason != "not_approved" or self.stop_reason == "done":
            self.stop_reason = stop_reason
            self.error = error

    def absorb(self, later: "Outcome") -> None:
        """Take in the outcome of a request that followed from this one."""
        if later.text:
            self.text = later.text
            self.output = later.output
        self.edits += later.edits
        self.usage += later.usage
        if later.error is not None:
            self.fail(later.stop_reason, later.error)
