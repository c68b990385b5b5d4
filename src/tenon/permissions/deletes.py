"""Spotting a delete that undo could not revert: checkpoints leave out the files that git ignores."""

import os
import re
from fnmatch import fnmatch
from pathlib import Path

from tenon.permissions.command_line import Command, CommandLine, Word
from tenon.permissions.command_paths import folders_of, paths_of
from tenon.permissions.project_files import is_build_output, scan
from tenon.permissions.wrappers import UNKNOWN
from tenon.workspace.walk import entries


def mentions_deleting(text: str) -> bool:
    """For a line that could not be taken apart."""
    return bool(re.search(r"\b(rm|rimraf|shred|unlink|clean|delete)\b", text))


def may_delete(line: CommandLine) -> bool:
    return any(_targets(command, line) for command in line.commands)


def lost_file(line: CommandLine, cwd: Path, root: Path) -> Path | None:
    """An ignored file, not build output, that the line may delete. `line` has its wrappers opened."""
    folders = folders_of(line, cwd)
    kept: set[str] | None = None
    for command in line.commands:
        for word, names in _targets(command, line):
            places = paths_of(word, folders, follow=False)
            for place in [root] if places is None else places:
                place = root if root.is_relative_to(place) else place
                if (
                    not place.is_relative_to(root)
                    or not os.path.lexists(place)
                    or is_build_output(place, root)
                ):
                    continue
                kept = kept or set(map(str, entries(root, root)))
                if lost := _first_ignored(place, root, kept, names):
                    return lost
    return None


def _first_ignored(place: Path, root: Path, kept: set[str], names: list[str]) -> Path | None:
    inside = (
        (entry.path for entry in scan(place)) if place.is_dir() and not place.is_symlink() else [str(place)]
    )
    for path in (Path(each) for each in inside if each not in kept):
        parts = path.relative_to(root).parts
        chosen = not names or any(fnmatch(part.lower(), name.lower()) for part in parts for name in names)
        if (
            chosen
            and path.is_file()
            and not (path.is_symlink() or parts[0] == ".git" or is_build_output(path, root))
        ):
            return path
    return None


def _targets(command: Command, line: CommandLine) -> list[tuple[Word, list[str]]]:
    """Where it deletes, each with the name patterns that limit it, if any."""
    texts = [word.text for word in command.words[1:]]
    operands = [word for word in command.words[1:] if not word.text.startswith("-")]
    letters = "".join(text for text in texts if text.startswith("-") and not text.startswith("--"))
    if command.program in ("rm", "rimraf", "shred", "unlink"):
        finds = [each for each in line.commands if each.program == "find"]
        if UNKNOWN in operands and finds:  # find -exec rm, or find | xargs rm
            return [(word, []) for word in operands if word != UNKNOWN] + [
                t for f in finds for t in _found_by(f)
            ]
        recursive = "r" in letters.lower() or "--recursive" in texts or command.program == "rimraf"
        return [(word, []) for word in operands if recursive or not word.dynamic]
    if command.program == "find" and "-delete" in texts:
        return _found_by(command)
    if command.program == "git" and "clean" in texts and "x" in letters.lower():
        return [] if "n" in letters or "--dry-run" in texts else [(UNKNOWN, [])]
    return []


def _found_by(find: Command) -> list[tuple[Word, list[str]]]:
    texts = [word.text for word in find.words]
    tests = next((n for n, text in enumerate(texts) if text.startswith(("-", "(", "!"))), len(texts))
    names = [texts[n + 1] for n, text in enumerate(texts[:-1]) if text in ("-name", "-iname")]
    alternatives = 1 + sum(text in ("-o", "-or") for text in texts)
    limited = (
        len(names) >= alternatives and not {"!", "-not", "-prune"} & set(texts) and "$" not in "".join(names)
    )
    return [(word, names if limited else []) for word in find.words[1:tests] or [Word(".")]]
