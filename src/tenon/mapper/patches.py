"""Reads V4A patches and unified diffs, of one file or many."""

import re
from typing import Any, Literal

import msgspec

from tenon.mapper.refusal import MergeRefused
from tenon.mapper.source import BOM, split_lines, squeeze

_V4A_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File: *(.+)")
_NO_FILE = "/dev/null"
_NO_NEWLINE = "\\ No newline"
_GIT_HEADER = re.compile(r"(?:index|(?:old|new|new file|deleted file) mode|(?:dis)?similarity|rename|copy) ")


class FilePatch(msgspec.Struct, frozen=True):
    """One file's part of a patch. `edit` is an added file's content, or an update that `merge` accepts."""

    path: str
    action: Literal["add", "update", "delete"]
    edit: str = ""
    move_to: str | None = None
    removed: str | None = None  # what a diff says that the deleted file holds
    executable: bool | None = None  # None: the mode stays
    hashes: tuple[str, str] | None = None  # the starts of git's names for the text before and after


def split_patch(text: str) -> list[FilePatch]:
    """The files of a V4A patch or unified diff, in order; empty if `text` is neither."""
    lines = split_lines(text.removeprefix(BOM))
    for index, line in enumerate(lines):
        if _V4A_FILE.fullmatch(line):
            return _split_v4a(lines[index:])
        if line.startswith("diff --git ") or _starts_file(lines, index):
            return _split_unified(lines[index:])
        if line.strip() and not line.startswith(
            ("*** Begin Patch", "diff ", "Index: ", "====", "index ", "apply_patch")
        ):
            break
    return []


def check_deletion(removed: str | None, text: str | None) -> None:
    """A diff that deletes a file quotes all of it. If the file differs, work would be lost."""
    if removed is not None and text is not None and _substance(removed) != _substance(text):
        raise MergeRefused("The diff deletes the file, but its '-' lines are not the file's present text.")


def _substance(text: str) -> list[str]:
    return [squeeze(line) for line in split_lines(text.removeprefix(BOM)) if line.strip()]


def _split_v4a(lines: list[str]) -> list[FilePatch]:
    sections: list[tuple[str, str, list[str]]] = []
    ended = False
    for line in lines:
        if header := _V4A_FILE.fullmatch(line):
            sections.append((header[1], header[2].strip(), []))
            ended = False
        elif line.rstrip() == "*** End Patch":
            ended = True
        elif not ended:
            sections[-1][2].append(line)
    return [_v4a_file(*section) for section in sections]


def _v4a_file(action: str, path: str, body: list[str]) -> FilePatch:
    while body and not body[-1]:
        body.pop()
    if action == "Delete":
        return FilePatch(path, "delete")
    if action == "Add":
        return FilePatch(path, "add", _added(path, [line for line in body if line != "*** End of File"]))
    move_to = body.pop(0).partition(":")[2].strip() if body and body[0].startswith("*** Move to:") else None
    return FilePatch(path, "update", _update(body), move_to)


def _added(path: str, body: list[str]) -> str:
    if unsigned := [line for line in body if line and not line.startswith(("+", _NO_NEWLINE))]:
        raise MergeRefused(f"Every line of the new file {path} must start with '+'.", unsigned[0])
    content = "".join(f"{line[1:]}\n" for line in body if not line.startswith(_NO_NEWLINE))
    return content[:-1] if body and body[-1].startswith(_NO_NEWLINE) else content


def _update(body: list[str]) -> str:
    if not any(line.strip() for line in body):
        return ""
    return "\n".join(body if body[0].startswith("@@") else ["@@", *body]) + "\n"


def _starts_file(lines: list[str], index: int) -> bool:
    # Removing "-- a" and adding "++ b" looks the same, but no hunk header follows.
    old, new, hunk = [*lines[index : index + 3], "", ""][:3]
    return old.startswith("--- ") and new.startswith("+++ ") and (hunk.startswith("@@") or index == 0)


def _split_unified(lines: list[str]) -> list[FilePatch]:
    sections: list[list[str]] = []
    in_git_header = False
    for index, line in enumerate(lines):
        if line.startswith("diff --git ") or (not in_git_header and _starts_file(lines, index)):
            sections.append([])
        in_git_header = line.startswith("diff --git ") or (in_git_header and bool(_GIT_HEADER.match(line)))
        if line.startswith("diff --git ") or not line.startswith(("diff -", "Index: ", "=" * 20)):
            sections[-1].append(line)
    return [_unified_file(section) for section in sections]


def _unified_file(section: list[str]) -> FilePatch:
    names = next((index for index, line in enumerate(section) if line.startswith("--- ")), len(section))
    header, body = "\n".join(section[:names]), section[names + 2 :]
    if re.search(r"^(?:Binary files |GIT binary patch|copy from )", header, re.MULTILINE):
        raise MergeRefused("A diff that copies a file or changes a binary one cannot be applied.", section[0])
    if re.search(r"(?m)^(?:(?:old|new|new file) mode|index \S+) 1[26]0000$|^deleted file mode 1[26]", header):
        raise MergeRefused(
            "A diff of a symbolic link or a submodule cannot be applied. Use git apply.", section[0]
        )
    if names < len(section):
        if not "".join(section[names + 1 : names + 2]).startswith("+++ "):
            raise MergeRefused("In a diff, a '+++' line must follow the '---' line.", section[names])
        old, new = (_path(line[4:]) for line in section[names : names + 2])
    else:
        both = re.fullmatch(r'diff --git ("?a/.+) ("?b/.+)', section[0]) or re.search(
            r"(\S*) (\S*)$", section[0]
        )
        old, new = map(_path, both.groups() if both else ("", ""))
    if old.startswith(("a/", _NO_FILE)) and new.startswith(("b/", _NO_FILE)):
        old, new = old.removeprefix("a/"), new.removeprefix("b/")
    mode = re.search(r"(?m)^new (?:file (?=mode 1007))?mode 100([0-7])", header)
    index = re.search(r"(?m)^index ([0-9a-f]{7,40})\.\.([0-9a-f]{7,40})\b", header)
    facts: dict[str, Any] = {"executable": mode and mode[1] in "1357", "hashes": index and index.groups()}
    if old == _NO_FILE or "\nnew file mode" in header:
        content = [line for line in body if not line.startswith("@@")]
        return FilePatch(
            new, "add", _added(new, "\n".join(content).rstrip("\n").split("\n") if content else []), **facts
        )
    if new == _NO_FILE or "\ndeleted file mode" in header:
        removed = "".join(f"{line[1:]}\n" for line in body if line.startswith("-"))
        return FilePatch(old, "delete", removed=removed or None)
    if "\nrename to " in header:
        return FilePatch(old, "update", _update(body), new, **facts)
    return FilePatch(new, "update", _update(body), **facts)


def _path(field: str) -> str:
    name = field.partition("\t")[0].strip()
    if not name.startswith('"'):
        return name
    # Git quotes unusual names, with C escapes for their UTF-8 bytes.
    escaped = name.strip('"').encode().decode("unicode_escape", errors="replace")
    return escaped.encode("latin-1", errors="replace").decode(errors="replace")
