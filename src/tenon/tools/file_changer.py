"""What the `edit`, `write` and `apply_patch` tools do, and what they tell the model."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import msgspec

from tenon.core.diff_text import diff_lines
from tenon.core.edits import FileEdit
from tenon.core.errors import TenonError
from tenon.editing import Changeset, Replacements, Snippet, WholeFile, patch_edits
from tenon.tools.listing import meant_instead
from tenon.tools.tool import ToolResult, ToolRun
from tenon.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tenon.tools.change_files import Replacement

_VERBS = {"create": "Created", "update": "Edited", "delete": "Deleted", "move": "Moved"}
_DIFF_LINES = 60
_LINE_CHARACTERS = 200
_MOST_PLACES = 10
_UNSEEN = (
    "You had not read this file. If its old text mattered, put that back or tell the user, who can undo this."
)


class FileChanger:
    def __init__(self, run: ToolRun) -> None:
        self._workspace = run.workspace
        self._author = run.author

    async def edit(
        self, path: str, edits: Sequence["Replacement"], snippet: str, replace_all: bool
    ) -> ToolResult:
        workspace = self._workspace
        if bool(edits) == bool(snippet):
            raise TenonError("Give either `edits` or `snippet`" + (", not both." if edits else "."))
        if snippet and replace_all:
            raise TenonError("`replace_all` goes with `edits`, not with a snippet.")
        pairs = tuple((each.old, each.new) for each in edits)
        everywhere = frozenset(each.old for each in edits if replace_all or each.replace_all)
        asked = (
            Replacements(path=path, pairs=pairs, everywhere=everywhere)
            if pairs
            else Snippet(path=path, text=snippet)
        )
        file = workspace.resolve(path)
        if not (pairs and asked.may_create) and not workspace.transaction().has(path):
            advice = await meant_instead(workspace, file) or " Check the path, or create it with `write`."
            raise TenonError(f"{workspace.name(file)} does not exist.{advice}")
        changeset = Changeset(workspace, self._author)
        made = await changeset.apply([asked])
        original, _ = changeset.texts[workspace.project_path(file)]
        plain = (original or "").replace("\r\n", "\n")
        is_literal = pairs and not everywhere and all(old in plain for old, _ in pairs)
        return await _report(workspace, made, show_diff=not is_literal)

    async def write(self, path: str, content: str) -> ToolResult:
        workspace = self._workspace
        file = workspace.resolve(path)
        was_seen = file in workspace.seen
        changeset = Changeset(workspace, self._author)
        made = await changeset.apply([WholeFile(path=path, text=content)])
        original, _ = changeset.texts[workspace.project_path(file)]
        is_blind = bool(made and original and original.strip() and not was_seen)
        return await _report(workspace, made, show_diff=is_blind, note=_UNSEEN if is_blind else "")

    async def apply_patch(self, patch: str) -> ToolResult:
        workspace = self._workspace
        edits = patch_edits(patch)
        if not edits:
            raise TenonError(
                "That is not a patch. After '*** Begin Patch', each file starts with "
                "'*** Update File: PATH', '*** Add File: PATH' or '*** Delete File: PATH'."
            )
        return await _report(workspace, await Changeset(workspace, self._author).apply(edits))


async def _report(
    workspace: Workspace, edits: list[FileEdit], *, show_diff: bool = False, note: str = ""
) -> ToolResult:
    """`show_diff` is for changes that the model did not spell out itself, and so should check."""
    lines = [_summary(workspace, edit) for edit in edits] or ["Nothing changed: the file already reads so."]
    if note:
        lines.append(note)
    formatted = workspace.buffers.formatted if workspace.buffers else {}
    if any(workspace.root / edit.path in formatted for edit in edits):
        lines.append("The user's editor reformatted it on saving. With that, the change is:")
        show_diff = True
    if show_diff:
        diff = [line.sign + line.text for edit in edits for line in diff_lines(edit.diff) if line.sign]
        lines += [line[:_LINE_CHARACTERS] for line in diff[:_DIFF_LINES]]
        if len(diff) > _DIFF_LINES:
            lines.append(f"[{len(diff) - _DIFF_LINES:,} more lines of diff.]")
    written = [workspace.root / edit.path for edit in edits if edit.action != "delete"]
    if names := await workspace.note_command_changes(written):
        lines.append(f"A hook then changed {', '.join(names)}, so quote the new text when you edit.")
    return ToolResult("\n".join(lines), details={"edits": msgspec.to_builtins(edits)})


def _summary(workspace: Workspace, edit: FileEdit) -> str:
    summary = f"{_VERBS[edit.action]} "
    if edit.moved_from:
        summary += f"{workspace.name(workspace.root / edit.moved_from)} to "
    summary += workspace.name(workspace.root / edit.path)
    lines = [line for line in diff_lines(edit.diff) if line.sign not in ("", "\\")]
    places = [str(line.new) for above, line in pairwise(lines) if line.is_change and not above.is_change]
    if edit.action in ("update", "move") and places:
        listed = ", ".join(places[:_MOST_PLACES]) + (", …" if len(places) > _MOST_PLACES else "")
        summary += f" at line{'s' * (len(places) > 1)} {listed}"
    signs = [line.sign for line in lines]
    return f"{summary} (+{signs.count('+')} -{signs.count('-')})."
