"""What a request's tool calls came to, so that one which tried and did nothing does not pass for done."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from tenon.core.outcome import Outcome, RunStop
from tenon.tools.tool import Tool
from tenon.workspace.file_system import FileSystem

Failure = tuple[RunStop, str]
# An "improper" call could not be run as it was written. A "forbidden" one met a rule, which is no failure.
Fate = Literal["done", "failed", "improper", "forbidden"]

_LONGEST_ERROR = 300


class _FailedEdit(Struct):
    error: str
    path: Path | None
    files: FileSystem
    version: str | None
    edits_before: int


class Attempts:
    def __init__(self) -> None:
        self.acting_tools: set[str] = set()  # those that were run and may have changed something
        self.improper: str | None = None  # what was wrong with the latest call
        self._any_proper = False
        self._failed_edit: _FailedEdit | None = None

    def note_call(self, fate: Fate, error: str = "", tool: Tool | None = None) -> None:
        self.improper = _one_line(error) if fate == "improper" else None
        self._any_proper |= fate != "improper"
        if fate == "done" and tool and not tool.read_only:
            self.acting_tools.add(tool.name)
            if self._failed_edit and self._failed_edit.path is None:
                self._failed_edit = None

    def note_failed_edit(self, error: str, path: Path | None, files: FileSystem, outcome: Outcome) -> None:
        version = files.version(path) if path else None
        self._failed_edit = _FailedEdit(_one_line(error), path, files, version, len(outcome.edits))

    def shortfall(self, outcome: Outcome) -> Failure | None:
        edit = self._failed_edit
        if edit and len(outcome.edits) == edit.edits_before and not _was_changed(edit, outcome):
            return "edit_refused", f"The model stopped after an edit that failed: {edit.error}"
        if self.improper and not (self._any_proper or outcome.edits):
            return "stuck", f"Nothing was done, as the model's tool call could not be run: {self.improper}"
        return None


def _was_changed(edit: _FailedEdit, outcome: Outcome) -> bool:
    """By a command since, or by an earlier edit, which the failed one may have only repeated."""
    if edit.path is None:
        return False
    was_edited = any(edit.path.as_posix().endswith(each.path) for each in outcome.edits)
    return was_edited or edit.files.version(edit.path) != edit.version


def _one_line(error: str) -> str:
    line = error.strip().partition("\n")[0]
    return line if len(line) <= _LONGEST_ERROR else f"{line[:_LONGEST_ERROR]}…"
