"""Telling the model when a failure looks like the sandbox's doing, and what to ask for."""

import os
import re
from collections.abc import Collection

from tenon.tools.tool import ToolResult

_READ_ONLY = r"(?i)read-only file system|EROFS"
_GIT = '.git is read-only. To change the repository, run it again with access=["git"].'
# It can fail without a word, and tests that follow it then seem to have run on the old code.
_STASH = r"(?m)(^|[;&|(])\s*git\s+stash\b(?!\s+(list|show)\b)"
_NO_NETWORK = (
    r"(?i)network is unreachable|could(n't| not) (resolve|connect)|failure (in name resolution|resolving)"
    r"|name or service not known|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|connection refused|dns error"
    r"|failed to (connect|establish a new connection)|no such host|cannot connect to proxy|UnknownHost"
)
_NO_SERVICE = r"\.sock\b|docker daemon|no new privileges|^sudo: |Could not open a connection to your auth"


def explanation(command: str, result: ToolResult, access: Collection[str], hidden: list[str]) -> str:
    # A pipe or a later command hides the exit code.
    if not result.is_error and not re.search(r"[|;\n]", command):
        return ""
    advice = _advice(command, result, access, hidden)
    return f"\n[Sandbox: {advice}]" if advice else ""


def _advice(command: str, result: ToolResult, access: Collection[str], hidden: list[str]) -> str:
    output = result.content
    unconfined = 'If it is needed, run it again with access=["unconfined"].'
    if "git" not in access and re.search(_STASH, command):
        return f"git stash does nothing in this project, as {_GIT}"
    if re.search(_READ_ONLY, output):
        if "git" not in access and re.search(r"\bgit\b", command + output):
            return _GIT
        return (
            f"only /tmp and the project, less .git, .tenon and what rules protect, are writable. {unconfined}"
        )
    if "network" not in access and re.search(_NO_NETWORK, output):
        return (
            "there is no network, and only servers started in the sandbox can be reached. "
            'If it is needed, run it again with access=["network"].'
        )
    refused = "\n".join(
        re.findall(r"(?im)^.*(?:permission denied|EACCES|resource busy|no such file).*", output)
    )
    if name := next((name for name in map(os.path.basename, hidden) if name in refused), None):
        return f"{name} is hidden or locked, as it may hold secrets. {unconfined}"
    if "resource busy" in refused:
        return f"a protected file, or a folder that holds one, cannot be moved or deleted. {unconfined}"
    if result.is_error and re.search(_NO_SERVICE, output, re.MULTILINE):
        return f"the host's services and privileges are out of reach. {unconfined}"
    if result.is_error and re.search(r"(?<![\w.])/tmp/", refused):
        return f"its /tmp is its own, without the host's files or those that `write` put there. {unconfined}"
    return ""
