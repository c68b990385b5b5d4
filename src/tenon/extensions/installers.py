"""The outside programs that fetch code: git, and uv or pip."""

import os
import re
import shutil
import subprocess
import sys
import tokenize
import tomllib
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tenon.core.errors import TenonError

_SCRIPT_BLOCK = re.compile(r"(?m)^# /// script[ \t]*\n((?:#(?: .*)?\n)+?)# ///[ \t]*$")  # PEP 723
_CLUTTER = (".git", ".venv", "__pycache__")
_TENON = re.compile(r"(?i)\s*tenon([-_.]agent)?(?![\w.-])")


def clone(url: str, parent: Path) -> Path:
    """`URL@REF` checks out that branch, tag or commit."""
    found = re.fullmatch(r"(?:git\+)?(.*/[^/@]+?|.*?)/?(?:@([\w][\w./-]*))?", url)
    assert found
    address, ref = found.groups()
    target = parent / re.split(r"[/:\\]", address.removesuffix("/.git"))[-1].removesuffix(".git")
    _run("git", "clone", "--quiet", "--", address, str(target))
    if ref:
        _run("git", "-C", str(target), "checkout", "--quiet", ref, "--")
    return target


def copy_folder(source: Path, target: Path, within: Path | None = None) -> None:
    """Links are followed, but not out of `within`: a package must not bring the user's own files with it."""
    limit = (within or source).resolve()

    def left_out(folder: str, names: list[str]) -> list[str]:
        for path in (Path(folder, name) for name in names if name not in _CLUTTER):
            real = Path(os.path.realpath(path))
            if not real.is_relative_to(limit) or Path(os.path.realpath(folder)).is_relative_to(real):
                raise TenonError(f"{path.relative_to(source)} is a link to {real}, which cannot be copied")
        return [name for name in names if name in _CLUTTER or not Path(folder, name).exists()]

    shutil.copytree(source, target, ignore=left_out, dirs_exist_ok=True)


def install_alone(requirement: str, library: Path) -> tuple[str, list[str]]:
    """Install one distribution. Returns its name and the requirements that are still to be installed."""
    _pip(library, "--no-deps", "--", requirement)
    installed = next(iter(distributions(path=[str(library)])))
    return installed.name, installed.requires or []


def install_requirements(requirements: list[str], library: Path) -> None:
    # Tenon is running, so it is there. On PyPI, its names belong to nobody or to a stranger.
    if wanted := [each for each in requirements if not _TENON.match(each)]:
        _pip(library, "--", *wanted)


def script_requirements(file: Path) -> list[str]:
    try:
        with tokenize.open(file) as source:
            block = _SCRIPT_BLOCK.search(source.read())
    except (SyntaxError, UnicodeDecodeError) as error:
        raise TenonError(f"{file.name}: {error}") from None
    return _dependencies(_toml(re.sub(r"(?m)^# ?", "", block[1]), file), file) if block else []


def project_requirements(folder: Path) -> list[str]:
    file = folder / "pyproject.toml"
    if not file.is_file():
        return []
    return _dependencies(_toml(file.read_text("utf-8-sig", "replace"), file).get("project", {}), file)


def _toml(text: str, file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise TenonError(f"{file.name}: its dependencies are not valid TOML: {error}") from None


def _dependencies(table: dict[str, Any], file: Path) -> list[str]:
    listed = table.get("dependencies", [])
    if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
        raise TenonError(f"{file.name}: `dependencies` must be a list of strings")
    return listed


def _pip(library: Path, *arguments: str) -> None:
    if uv := shutil.which("uv"):
        program = [uv, "pip", "install", "--python", sys.executable]
    elif find_spec("pip"):
        program = [sys.executable, "-m", "pip", "install", "--disable-pip-version-check"]
    elif pip := shutil.which("pip"):
        program = [pip, "--python", sys.executable, "install", "--disable-pip-version-check"]
    else:
        raise TenonError("Installing Python packages needs uv or pip, and neither is on PATH")
    # Not in the working directory: a project's uv.toml could choose the index, and its pip.py would run.
    _run(*program, "--quiet", "--target", str(library.absolute()), *arguments, cwd=library.parent)


def _run(*command: str, cwd: Path | None = None) -> None:
    try:
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise TenonError(f"{command[0]} is not installed") from None
    if done.returncode:
        raise TenonError(f"{Path(command[0]).name} failed: {' '.join(done.stderr.split())[-600:]}")
