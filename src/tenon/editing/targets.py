"""Which files a reply's code blocks are for."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from tenon.core.errors import TenonError
from tenon.editing.forms import Edit, Patch, Snippet, patch_edits
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.reply.blocks import CodeBlock
from tenon.workspace.workspace import Workspace


def edits_of(block: CodeBlock) -> list[Snippet]:
    """An edit for each file that a block names, with the path as it is typed."""
    if block.named_by != "patch":
        return [Snippet(path=block.path, text=block.code, block=block)] if block.path else []
    try:
        return patch_edits(block.code, block)
    except MergeRefused as refusal:
        return [Snippet(path="the patch", block=replace(block, problem=block.problem or str(refusal)))]


def as_pasted(edits: Sequence[Snippet], paste: str, texts: Mapping[str, str]) -> list[Snippet]:
    """Tell the patches among `edits` what only the whole paste, and the `texts` of its files, can show."""
    by_git = any(isinstance(edit, Patch) and edit.spelling_of(texts[edit.path]) for edit in edits)
    by_program = bool(re.match(r"\s*diff -|(?:commit|From) [0-9a-f]{40}|--- .*\t\S", paste))
    ends_in_new_line = by_program and paste.rpartition("\n")[2].startswith("+")
    keeps_endings = by_program and "\r" not in paste.partition("\n")[0]
    told = []
    for edit in edits:
        if isinstance(edit, Patch):
            edit = replace(edit, has_real_hashes=by_git, may_be_cut=ends_in_new_line and edit is edits[-1])
            with_crlf = edit.text.replace("\n", "\r\n")
            if (
                edit.may_create
                and keeps_endings
                and with_crlf.replace("\n", "\n+").removesuffix("+") in paste
            ):
                edit = replace(edit, text=with_crlf)
        told.append(edit)
    return told


class Targets:
    """`known` are the project's paths that a block may mean by a shorter one: the working set."""

    def __init__(self, workspace: Workspace, known: Sequence[str] = ()) -> None:
        self._workspace = workspace
        self._known = [workspace.root / each for each in known]
        self._spelled_out: set[Path] = set()  # by this reply, so a shorter name means another file

    def of_block(self, block: CodeBlock) -> list[Snippet]:
        """The block's edits, each with the path of the file that it means."""
        edits = [replace(edit, path=edit.path.replace("\\", "/")) for edit in edits_of(block)]
        if self._workspace.cwd != self._workspace.root:
            edits = self._from_right_folder(edits, is_git="diff --git " in block.code)
        return [self._located(edit) for edit in edits]

    def of_reply(self, blocks: Sequence[CodeBlock], target: str | None) -> list[Snippet]:
        """What the user means by applying a reply: all that names a file, or what it has for `target`."""
        edits = [edit for block in blocks for edit in self.of_block(block)]
        if target is None:
            if not edits:
                raise TenonError("No code block names a file. Say which file the code is for.")
            return edits
        resolve = self._workspace.resolve
        own = [edit for edit in edits if resolve(target) in map(resolve, (edit.path, *edit.rivals))]
        if own:
            return [replace(edit, path=target, rivals=()) for edit in own]
        names = sorted({edit.path for edit in edits})
        if len(names) == 1 and self._stands_for(edits[0], target):
            return [_redirected(edit, target) for edit in edits]
        unnamed = [
            Snippet(path=target, text=each.code, block=each) for each in blocks if each.may_be_for(target)
        ]
        chosen = [edit for edit in unnamed if not edit.may_create] or unnamed
        if not chosen:
            others = f" They name {', '.join(names)}." if names else ""
            raise TenonError(f"No code block is for {target}.{others}")
        if len(chosen) > 1 and chosen[0].may_create:
            raise TenonError(
                f"{len(chosen)} code blocks name no file, and it is unclear which is for {target}."
            )
        return chosen

    def _from_right_folder(self, edits: list[Snippet], *, is_git: bool) -> list[Snippet]:
        """One block's paths all start at the working directory or, like git's, at the project's root."""
        workspace = self._workspace
        existing = [edit.path for edit in edits if not edit.may_create]
        fits_here = all(workspace.files.exists(workspace.resolve(path)) for path in existing)
        fits_root = all(workspace.files.exists(workspace.root / path) for path in existing)
        way_here = workspace.project_path(workspace.cwd)
        repeats_the_way = any(edit.path.startswith(f"{way_here}/") for edit in edits)
        if repeats_the_way and not workspace.files.is_folder(workspace.cwd / way_here):
            fits_here = False
        if fits_root and not fits_here:
            return [self._from_root(edit) for edit in edits]
        if fits_root and is_git:
            return [replace(edit, rivals=(self._from_root(edit).path,)) for edit in edits]
        return edits

    def _from_root(self, edit: Snippet) -> Snippet:
        def name(path: str) -> str:
            return self._workspace.name(self._workspace.root / path)

        if isinstance(edit, Patch) and edit.header.move_to:
            edit = replace(edit, header=replace(edit.header, move_to=name(edit.header.move_to)))
        return replace(edit, path=name(edit.path))

    def _located(self, edit: Snippet) -> Snippet:
        """Find the file of an edit whose path is shortened, or starts with a stray `/` or `@`."""
        workspace = self._workspace
        typed = workspace.resolve(edit.path)
        bare = edit.path.lstrip("/@")
        if edit.rivals or typed in self._known or (isinstance(edit, Patch) and edit.may_create):
            self._spelled_out.add(typed)
            return edit
        longer = [path for path in self._known if path.as_posix().endswith(f"/{bare}")]
        if workspace.files.exists(typed) or (edit.may_create and workspace.files.is_folder(typed.parent)):
            rivals = (path for path in longer if path not in self._spelled_out)
            return replace(edit, rivals=tuple(map(workspace.name, rivals)))
        found = [
            workspace.name(path)
            for path in longer or [workspace.root / bare]
            if workspace.files.is_file(path)
        ]
        return replace(edit, path=found[0], rivals=tuple(found[1:])) if found else edit

    def _stands_for(self, edit: Edit, target: str) -> bool:
        """The same file by another name: in a patch made from a copy, or a reply that knew no folder."""
        named = self._workspace.resolve(edit.path)
        is_namesake = named.name == self._workspace.resolve(target).name
        return not self._workspace.files.exists(named) and (is_namesake or not edit.may_create)


def _redirected(edit: Snippet, target: str) -> Snippet:
    if isinstance(edit, Patch):
        edit = replace(edit, header=replace(edit.header, move_to=None))
    return replace(edit, path=target, rivals=())
