"""Running git for Tenon's own purposes."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.workspace.shell.programs import find_program


def git(folder: Path, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] = {}) -> bytes:
    """What git prints. If it fails, the error has its complaint."""
    program = find_program("git", folder)
    if not program:
        raise TenonError("That needs git, which is not on PATH.")
    command = [program, "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", *arguments]
    done = subprocess.run(
        command, cwd=folder, input=stdin, env=os.environ | dict(variables), capture_output=True
    )
    if done.returncode:
        complaint = os.fsdecode(done.stderr).strip() or f"it exited with {done.returncode}"
        raise TenonError(f"git failed: {complaint.removeprefix('fatal: ')}")
    return done.stdout
