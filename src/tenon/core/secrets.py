"""Which files hold secrets."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from tenon.core.paths import project_state, tenon_home

_NAME = re.compile(
    r"\.env([.-].+)?|.+\.env|\.envrc|\.dev\.vars|[._]netrc|\.pgpass|\.pypirc|\.git-credentials|\.htpasswd"
    r"|\.?credentials(\.(json|toml|ya?ml))?|\.?secrets\.(json|toml|ya?ml)|client_secret.*\.json"
    r"|service[-_]?account.*\.json|.+\.tfstate(\.backup)?|id_(rsa|dsa|ecdsa|ed25519)(_sk)?"
)
_TEMPLATE = re.compile(r"(^|[._-])(example|sample|template|dist|defaults?|schema)($|[._-])")
_KEY_STORES = (".p12", ".pfx", ".jks", ".keystore", ".ppk")
_KEY_TEXTS = (".pem", ".key")  # certificates, and much else, have these names too
_KEY_FOLDERS = {".ssh", ".aws", ".gnupg"}
_TEST_FOLDERS = {"test", "tests", "testdata", "fixtures", "__fixtures__", "__tests__", "spec"}
_IN_HOME = """
    .ssh .aws .gnupg .azure .kube .docker/config.json .netrc .pgpass .pypirc .git-credentials .password-store
    .vault-token .terraform.d/credentials.tfrc.json .cargo/credentials .cargo/credentials.toml
    .config/gh .config/hub .config/gcloud .config/op .config/rclone .config/git/credentials .config/sops
    .config/github-copilot .cache/huggingface/token .cache/huggingface/stored_tokens .local/share/keyrings
    .codex/auth.json .claude/.credentials.json .claude.json .pi/agent/auth.json .gemini/oauth_creds.json
    .local/share/opencode/auth.json .mozilla .thunderbird .config/google-chrome .config/chromium
    .config/BraveSoftware .bash_history .zsh_history .python_history .psql_history .mysql_history
    .local/share/fish/fish_history .Xauthority .env .gem/credentials Library/Keychains
"""
_IN_SYSTEM = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssl/private")
# Tools need these files, so they are secret only if they hold a key.
_SETTINGS_IN_HOME = (
    ".npmrc .yarnrc.yml .bashrc .bash_profile .profile .zshrc .zshenv .config/fish/config.fish"
)
_KEY_IN_SETTINGS = re.compile(rb"(?im)^[^#\n]*(_auth|token|secret|password|api_?key)[ =:]+[\"']?[\w+/.-]{8}")


class Secrets:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._own_output = _as_folder(os.path.realpath(project_state(root) / "output"))

    def holds(self, path: Path) -> bool:
        """`path` has its links resolved."""
        place = _as_folder(path)
        if place.startswith(self._own_output):
            return False
        return place.startswith(self._prefixes) or self.is_named_so(str(path))

    def is_named_so(self, path: str) -> bool:
        *folders, name = path.removeprefix(str(self._root)).lower().split(os.sep)
        if name.endswith(_KEY_STORES + _KEY_TEXTS):
            # A test suite's own keys guard nothing, and it cannot run without them.
            is_key = name.endswith(_KEY_STORES) or b"PRIVATE KEY" in _start_of(path)
            if is_key and _TEST_FOLDERS.isdisjoint(folders):
                return True
        if name in (".npmrc", ".yarnrc.yml"):
            return bool(_KEY_IN_SETTINGS.search(_start_of(path)))
        if not _KEY_FOLDERS.isdisjoint([*folders, name]):
            return True
        return bool(_NAME.fullmatch(name)) and not _TEMPLATE.search(name) and not os.path.isdir(path)

    @cached_property
    def places(self) -> list[str]:
        """The well-known files and folders outside the project, whether or not they exist."""
        home = Path.home()
        with_keys = [
            name for name in _SETTINGS_IN_HOME.split() if _KEY_IN_SETTINGS.search(_start_of(home / name))
        ]
        places: list[str | Path] = [
            tenon_home(),
            *(home / name for name in _IN_HOME.split() + with_keys),
            *_IN_SYSTEM,
        ]
        return [path for path in map(os.path.realpath, places) if not self._root.is_relative_to(path)]

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(map(_as_folder, self.places))


def _as_folder(path: str | Path) -> str:
    return os.path.join(path, "").casefold()


def _start_of(path: str | Path) -> bytes:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(2**16)
    return b""
