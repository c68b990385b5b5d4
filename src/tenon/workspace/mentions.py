"""`@path` in a prompt, and the arguments of `/add`: which files they name."""

import asyncio
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from tenon.core.errors import TenonError
from tenon.core.fences import prose_parts
from tenon.core.spelling import did_you_mean
from tenon.llm.images import is_image, load_image
from tenon.mapper.reply.titles import looks_like_path
from tenon.workspace.instructions import is_instruction_file
from tenon.workspace.working_set import Lines, Origin, WorkingSet
from tenon.workspace.workspace import Workspace

MAX_FOLDER_FILES = 200  # of a larger folder, only names are sent

_QUOTED = r"""(?P<quote>["'])(?P<quoted>[^\n]{1,1000}?)(?P=quote)(?P<lines>[:#]L?\d[\dL-]*)?"""
_MENTION = rf"""(?<![^\s(\[`"'*])@(?:{_QUOTED}|(?P<bare>(?!@)(?:\\ |\S)+))"""
_RANGE = r"(.+?)(?::L?|#L)(\d{1,9})(?:-L?(\d{1,9}))?"
_PUNCTUATION = r"""(?:['’]s|[.,;:!?)\]}>`"'*。，])$"""
_DECORATOR = r"\.(?:patch|lock|mod)$|^pytest\.mark\."
_LONGEST = 1_000


class Mention(Struct, frozen=True):
    path: Path
    lines: Lines | None = None
    linked: bool = False  # a link in the project leads there, so the user may not know what it is


class Added(Struct):
    paths: list[str] = []
    listings: list[str] = []  # for the model, of folders whose files were not added
    warnings: list[str] = []  # for the user


def find_mentions(workspace: Workspace, text: str, *, strict: bool = True) -> Iterator[Mention]:
    """The files that a prompt names. If `strict`, a word that was clearly meant as one must exist."""
    leading_to = 0
    mentions = re.compile(_MENTION)
    for found in (each for start, end in prose_parts(text) for each in mentions.finditer(text, start, end)):
        word = f"{found['quoted']}{found['lines'] or ''}" if found["quoted"] else found["bare"]
        if not word or len(word) > _LONGEST:
            continue
        leading = leading_to >= 0 and not text[leading_to : found.start()].strip()
        leading_to = found.end() if leading else -1
        spellings = [word] if found["quoted"] else list(_trimmed(word.replace("\\ ", " ")))
        if mention := next(filter(None, (_existing(workspace, each) for each in spellings)), None):
            # In prose, `@cache` is no folder, even if there is one of that name.
            if leading or "/" in word or not workspace.files.is_folder(mention.path):
                yield mention
        elif strict and spellings and not text.endswith(("`", "'", '"'), 0, found.start()):
            name = _split_range(spellings[-1])[0]
            if leading or _meant_as_path(workspace, name.replace(" ", "_")):
                raise _missing(workspace, name, f" If @{name} is not a file, put it in backticks.")


def mention_of(workspace: Workspace, word: str) -> Mention:
    """What one word names, with or without its `@`."""
    if mention := _existing(workspace, word) or _existing(workspace, word.removeprefix("@")):
        return mention
    raise _missing(workspace, _split_range(word.removeprefix("@"))[0])


async def add_mentions(
    working_set: WorkingSet, mentions: Sequence[Mention], origin: Origin = "user"
) -> Added:
    """Add all the files, or raise if one cannot be sent and add none."""
    workspace = working_set.workspace
    added = Added()
    files: dict[Path, list[Lines | None]] = {}
    contents: list[Path] = []
    for mention in mentions:
        path = await workspace.authorise_read(str(mention.path), "link" if mention.linked else "user")
        if not workspace.files.is_folder(path):
            await _check(workspace, mention)
            files.setdefault(path, []).append(mention.lines)
            continue
        found = await _files_in(workspace, path)
        name = workspace.name(path)
        if 0 < len(found) <= MAX_FOLDER_FILES:
            contents += [each for each in found if await _is_content(workspace, each)]
            continue
        size = f"more than {MAX_FOLDER_FILES} files" if found else "no file that can be sent"
        added.warnings.append(f"{name}/ has {size}, so none of them is attached.")
        added.listings.append("\n".join([f"{name}/ has {size}.", *map(workspace.name, found)]))
    for path, ranges in files.items():
        lines = [] if None in ranges else sorted(set(filter(None, ranges)))
        added.paths.append(working_set.add(workspace.project_path(path), origin, lines).path)
    added.paths += [working_set.add(workspace.project_path(path), "folder").path for path in contents]
    return added


async def _check(workspace: Workspace, mention: Mention) -> None:
    path = mention.path
    name = workspace.name(path)
    if is_image(path):
        await asyncio.to_thread(lambda: load_image(workspace.files.read(path, name), name))
        return
    text = (await workspace.peek(path)).text
    count = text.count("\n") + (not text.endswith("\n"))
    if mention.lines and mention.lines[0] > count:
        raise TenonError(f"{name} has no line {mention.lines[0]}: it ends at line {count}.")


async def _is_content(workspace: Workspace, path: Path) -> bool:
    """Text, and not the folder's instructions, which are sent as such."""
    if path.suffix.lower() == ".pdf":
        return False
    try:
        await workspace.peek(path)
    except TenonError:
        return False
    return not is_instruction_file(path)


async def _files_in(workspace: Workspace, folder: Path) -> list[Path]:
    """A folder's files that may be read unasked: all of them, or one more than `MAX_FOLDER_FILES`."""
    found = await asyncio.to_thread(
        lambda: sorted(islice(workspace.files.files_in(folder, workspace.root), 50 * MAX_FOLDER_FILES))
    )
    files: list[Path] = []
    for path in found:
        if (
            len(files) <= MAX_FOLDER_FILES
            and not workspace.files.is_link(path)
            and await workspace.may_read(path)
        ):
            files.append(path)
    return files


def _trimmed(word: str) -> Iterator[str]:
    """The word, then with less and less of the sentence's punctuation at its end."""
    while word.strip("/"):
        yield word
        word, trimmed = re.subn(_PUNCTUATION, "", word)
        if not trimmed:
            return


def _split_range(word: str) -> tuple[str, Lines | None]:
    found = re.fullmatch(_RANGE, word)
    return (found[1], (int(found[2]), int(found[3] or found[2]))) if found else (word, None)


def _existing(workspace: Workspace, word: str) -> Mention | None:
    for name, lines in ((word, None), _split_range(word)):
        if name and "\0" not in name and workspace.files.exists(path := workspace.resolve(name)):
            if lines and not 0 < lines[0] <= lines[1]:
                raise TenonError(f"{word} is not a range of lines. Write it like {name}:10-40.")
            typed = Path(os.path.normpath(workspace.cwd / os.path.expanduser(name)))
            return Mention(path, lines, linked=typed != path and typed.is_relative_to(workspace.root))
    return None


def _meant_as_path(workspace: Workspace, name: str) -> bool:
    """Unlike `@mock.patch`, `@types/node`, the import alias `@/lib` or somebody's handle."""
    folder, slash, _ = name.partition("/")
    if "(" in folder or (not slash and re.search(_DECORATOR, name)):
        return False
    in_project = bool(slash and folder and workspace.files.is_folder(workspace.resolve(folder)))
    return looks_like_path(name) or name.endswith("/") or in_project


def _missing(workspace: Workspace, name: str, advice: str = "") -> TenonError:
    folder, base = os.path.split(name)
    try:
        neighbours = [
            os.path.join(folder, each) for each in workspace.files.names(workspace.resolve(folder))[:2_000]
        ]
    except OSError:
        neighbours = []
    return TenonError(f"{name} does not exist.{(base and did_you_mean(name, neighbours)) or advice}")
