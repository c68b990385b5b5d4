"""The paths that a command's words may stand for."""

import glob
import os
from itertools import islice
from pathlib import Path

from tenon.permissions.command_line import CommandLine, SimpleCommand, Word

_MOST_FOLDERS = 16
_MOST_MATCHES = 2_000


def folders_of(line: CommandLine, cwd: Path) -> list[Path] | None:
    """Every folder that the line may be working in at some point, or None if that cannot be told."""
    folders = [cwd]
    for command in line.commands:
        if command.program in ("cd", "pushd"):
            target = destination(command)
            if target is None or len(folders) > _MOST_FOLDERS:
                return None
            folders = list(dict.fromkeys(folders + (paths_of(target, folders) or [])))
    return folders


def destination(cd: SimpleCommand) -> Word | None:
    plain = len(cd.words) == 2 and not cd.words[1].dynamic and not cd.words[1].text.startswith(("-", "+"))
    return cd.words[1] if plain else None


def paths_of(word: Word, folders: list[Path] | None, *, follow: bool = True) -> list[Path] | None:
    """None if they are known only at run time. Without `follow`, a link stands for itself."""
    text = os.path.expanduser(word.text)
    if word.dynamic or (folders is None and not os.path.isabs(text)):
        return None
    found = []
    for folder in folders or [Path("/")]:
        matches = list(islice(glob.iglob(text, root_dir=folder), _MOST_MATCHES)) if word.globbed else []
        if len(matches) == _MOST_MATCHES:
            return None
        found += [os.path.join(folder, each) for each in matches or [text]]
    return [Path(os.path.realpath(path)) if follow else _without_following(path) for path in found]


def _without_following(path: str) -> Path:
    folder, name = os.path.split(path)
    return Path(os.path.normpath(os.path.join(os.path.realpath(folder), name)))


def mentioned_files(line: CommandLine, folders: list[Path]) -> list[Path]:
    """The existing files and folders that are named as arguments or read by a redirect."""
    words = [word for command in line.commands for word in command.words[1:]]
    words += [redirect.target for redirect in line.redirects if not redirect.writes]
    # As in --file=x, -d @x and HEAD:x.
    words += [Word(word.text.rpartition(mark)[2]) for word in words for mark in "=@:" if mark in word.text]
    names = {word for word in words if 0 < len(word.text) < 1024}
    return [path for word in names for path in paths_of(word, folders) or () if os.path.exists(path)]
