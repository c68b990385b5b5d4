"""Collect more real changes for code_search.py: python benchmarks/code_search_releases.py FOLDER

A release's changelog section is the query, the release before it is the tree, and the source files that
differ are the answer. Needs pip and npm. The trees and changelogs belong to their authors.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

PACKAGES = (  # split, registry, name, newest version used
    ("tuning", "npm", "mobx", "7.1.8"),
    ("tuning", "npm", "prosemirror-view", "1.46.0"),
    ("tuning", "pypi", "starlette", "1.11.2"),
    ("tuning", "pypi", "werkzeug", "3.1.9"),
    ("held-out", "npm", "prosemirror-model", "1.26.0"),
    ("held-out", "pypi", "coverage", "7.18.1"),
    ("held-out", "pypi", "httpx", "0.29.0"),
)
RELEASES = 30
MOST_FILES = 8


def unpack(registry: str, name: str, version: str, tree: Path, sdist: bool = False) -> bool:
    if tree.exists():
        return True
    pip = [
        "pip",
        "download",
        "--no-deps",
        f"--{'no' if sdist else 'only'}-binary",
        name,
        f"{name}=={version}",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        command = ["npm", "pack", f"{name}@{version}"] if registry == "npm" else pip
        if subprocess.run(command, cwd=scratch, capture_output=True).returncode:
            return False
        archive = next(Path(scratch).iterdir())
        shutil.unpack_archive(archive, tree, "zip" if archive.suffix == ".whl" else "gztar")
    for built in [*tree.glob("package/dist"), *tree.glob("*.dist-info")]:
        shutil.rmtree(built)
    return True


def sections(changelog: str) -> list[tuple[str, str]]:
    """Versions with their entries, newest first, without links, credits and headings."""
    parts = re.split(r"(?m)^(?:## |Version )\[?(\d+\.\d+\.\d+)\b.*", changelog)
    noise = r"(?m)^#.*|^\.\. .*|^Released .*"
    noise += r"|\]\(http\S+|https?:\S+|Thanks \S+|\b[0-9a-f]{7,}\b|#\d+|:\w+:`\d+`|--+"
    texts = (" ".join(re.sub(noise, " ", text).split()) for text in parts[2::2])
    return list(zip(parts[1::2], texts, strict=True))


def changed_sources(old: Path, new: Path) -> list[str]:
    def content(path: Path) -> bytes | None:  # a new version number is not a change to search for
        return re.sub(rb"(?mi)^.*version.* = .*", b"", path.read_bytes()) if path.is_file() else None

    names = (path.relative_to(old) for path in old.rglob("*") if path.suffix in (".py", ".ts", ".c"))
    return sorted(name.as_posix() for name in names if content(old / name) != content(new / name))


def main(folder: Path) -> None:
    for split, registry, name, newest in PACKAGES:
        trees = folder / name
        if not unpack(registry, name, newest, trees / "changelog", sdist=True):
            sys.exit(f"Cannot download {name} {newest}")
        changelog = next((trees / "changelog").glob("*/CHANGE*")).read_text()
        changes = []
        for (version, text), (before, _) in pairwise(sections(changelog)[:RELEASES]):
            if len(text.split()) < 3 or "Updated dependencies" in text:
                continue
            if all(unpack(registry, name, each, trees / each) for each in (before, version)):
                files = changed_sources(trees / before, trees / version)
                if 0 < len(files) <= MOST_FILES:
                    changes.append({"tree": before, "changelog": text, "files": files})
        listing = {"split": split, "source": f"{name} up to {newest}", "changes": changes}
        (folder / f"{name}.json").write_text(json.dumps(listing, indent=1))
        print(name, len(changes), "changes", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
