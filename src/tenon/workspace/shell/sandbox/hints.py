"""Telling the model when what a command printed looks like the sandbox's doing, and what to ask for."""

import os
import re
from collections.abc import Collection

UNCONFINED = 'If it is needed, run it again with access=["unconfined"].'

_READ_ONLY = r"(?i)read-only file system|EROFS"
_REFUSED = r"(?im)^.*(?:permission denied|EACCES|resource busy|no such file).*"
_NO_SERVICE = r"(?m)\.sock\b|docker daemon|no new privileges|^sudo: |Could not open a connection to your auth"
# It can fail without a word, and tests that follow it then seem to have run on the old code.
_STASH = r"(?m)(^|[;&|(])\s*git\s+stash\b(?!\s+(list|show)\b)"
_NO_NETWORK = (
    r"(?i)network is unreachable|could(n't| not) (resolve|connect)|failure (in name resolution|resolving)"
    r"|name or service not known|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|connection refused|dns error"
    r"|failed to (connect|establish a new connection)|no such host|cannot connect to proxy|UnknownHost"
)


def about_mounts(
    output: str, failed: bool, access: Collection[str], hidden: Collection[str], forbidden: Collection[str]
) -> str:
    if re.search(_READ_ONLY, output):
        if "read_only" in access:
            return "the project is read-only for now, and only /tmp can be written."
        return f"only the project and new files in /tmp can be written. {UNCONFINED}"
    refused = "\n".join(re.findall(_REFUSED, output))
    if name := _named_in(refused, forbidden):
        return f"{name} is hidden by the user's deny rule. Do not try another way to read it."
    if name := _named_in(refused, hidden):
        return f"{name} is hidden, as it may hold secrets or lead out of the sandbox. {UNCONFINED}"
    if "resource busy" in refused:
        return f"a protected file cannot be replaced, moved or deleted. {UNCONFINED}"
    if failed and re.search(_NO_SERVICE, output):
        return f"the host's services and privileges are out of reach. {UNCONFINED}"
    return ""


def _named_in(text: str, paths: Collection[str]) -> str | None:
    return next((name for name in map(os.path.basename, paths) if name in text), None)


def about_access(command: str, output: str, access: Collection[str]) -> str:
    """Where there is no listener, nobody can be asked while a command runs."""
    uses_git = re.search(_READ_ONLY, output) and re.search(r"\bgit\b", command + output)
    if not {"git", "read_only"} & set(access) and (uses_git or re.search(_STASH, command)):
        return '.git is read-only, so the repository has not changed. Run it again with access=["git"].'
    if not {"network", "offline"} & set(access) and re.search(_NO_NETWORK, output):
        return 'there is no network. If it is needed, run it again with access=["network"].'
    return ""
