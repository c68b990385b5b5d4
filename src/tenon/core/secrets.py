"""The one policy on what is secret: which values, which environment variables and which files."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from tenon.core.paths import project_state, real_path_below, tenon_home

# Each pattern is tried only on text that holds its key. Its group, if it has one, is the secret.
_TOKENS = {
    "gh": r"gh[pousr]_[A-Za-z0-9]{30,}",
    "github_pat_": r"github_pat_\w{30,}",
    "glpat-": r"glpat-[\w-]{20,}",
    "sk-": r"sk-(?=[\w-]{0,80}\d)(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    "k_live_": r"[sr]k_live_[A-Za-z0-9]{16,}",
    "whsec_": r"whsec_[A-Za-z0-9+/]{24,}",
    "xox": r"xox[abeprs]-\d[A-Za-z0-9-]{15,}",
    "xapp-": r"xapp-\d[A-Za-z0-9-]{15,}",
    "AKIA": r"AKIA[A-Z0-9]{16}\b",
    "ASIA": r"ASIA[A-Z0-9]{16}\b",
    "AIza": r"AIza[\w-]{35}",
    "ya29.": r"ya29\.[\w-]{30,}",
    "GOCSPX-": r"GOCSPX-[\w-]{24,}",
    "npm_": r"npm_[A-Za-z0-9]{36}",
    "pypi-": r"pypi-Ag[\w-]{40,}",
    "hf_": r"hf_[A-Za-z0-9]{30,}",
    "gsk_": r"gsk_[A-Za-z0-9]{40,}",
    "xai-": r"xai-[A-Za-z0-9]{40,}",
    "SG.": r"SG\.[\w-]{20,}\.[\w-]{30,}",
    "_v1_": r"do[opr]_v1_[a-f0-9]{64}",
    "dckr_pat_": r"dckr_pat_[\w-]{20,}",
    "hvs.": r"hvs\.[\w-]{24,}",
    "shp": r"shp(?:at|ca|pa|ss)_[a-f0-9]{32}",
    "lin_api_": r"lin_api_[A-Za-z0-9]{32,}",
    "AGE-SECRET-KEY-": r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    "eyJ": r"eyJ(?<![\w-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,}",
    "hooks.slack.com": r"hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})",
    "/api/webhooks/": r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{40,})",
    "AccountKey=": r"AccountKey=([A-Za-z0-9+/]{40,}=*)",
    "@tcp(": r"\b\w{1,64}+:([^\s:/\"'`]{1,200})@tcp\(",  # how Go names a MySQL server
    "Bearer ": r"Bearer (?=[\w.~+/-]{0,80}\d)([\w.~+/-]{24,}=*)",
}
_URL_PASSWORD = r"://([^\s/:@\"'`]{0,200}):(?!\d+[?#])([^\s/\"'`]{1,500})@(?=[\w\[])"
_URL_TOKEN = r"https?://([A-Za-z0-9]{32,})@(?=\w)"
_PRIVATE_KEY = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:(?!-----)[\s\S]){1,20000})"
_KEY_LINE = r"(?<!\\)[A-Za-z0-9+/]{40,}=*"
# A line of `env` or of a .env file, perhaps after the place at which `grep` found it.
_ASSIGNMENT = r"""(?m)(?:^|:|export |declare -x )([A-Z][A-Z0-9_]{2,80})=["']?([\w+/=.~-]{12,})["']?\r?$"""
_ANY_ASSIGNMENT = r"""(?m)^[ \t"']*(?:export )?(([\w.-]+)["']?[ \t]*[=:][ \t]*["']?([^\s"']+))"""
_STAND_IN = (
    r"(?i)[{}<>\[\]\\]|^(?:\$[a-z_]+|\$\d|[$%]?\(.*|%.?|%\w+%|[*x.…]+"
    r"|(?:my|your|the|db)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token)"
    r"|test|bar|changeme|x-oauth-basic)$|example|x{8}"
)

_SECRET_ENDINGS = ("TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIALS")
_SECRET_LAST_WORDS = {"KEY", "KEYS", "PASS", "PAT", "AUTH"}
_SECRET_WORDS = {"TOKEN", "SECRET", "SECRETS", "PASSWORD"}
_SECRET_PARTS = ("TOKEN", "SECRET", "PASS", "KEY", "CREDENTIALS", "_PAT=", "AUTH=", "_PWD=")
_PASSWORD_FIELD = r"""(?i)(?:passw(?:or)?d|(?<![a-z])(?:pwd|token)|api_?key|secret)(?:=|": ?")[^;&\s"]"""
_SURE_ENDINGS = (*_SECRET_ENDINGS, "PASS", "PWD", "API_KEY", "SECRET_KEY", "ACCESS_KEY")
_WORDS = r"(?:(?:[a-z]+\d{0,4}[a-z]?|\d{1,4})[_/.-])+(?:[a-z]+\d{0,4}|\d{1,4})"

_NAME = (  # compiled at its first use, which most starts never reach
    r"\.env([._~-].*|\d+)?|.+\.env(\.(bak|backup|old|orig|local)|~)?|\.envrc|\.flaskenv|\.dev\.vars"
    r"|([._]netrc|\.pgpass|\.pypirc|\.git-credentials|\.htpasswd|\.s3cfg|\.dockercfg|\.vault[-_]?(token|pass\w*)"
    r"|\.?credentials(\.(json|toml|ya?ml))?|\.?secrets\.(json|toml|ya?ml)|client_secret.*\.json|kubeconfig"
    r"|service[-_]?account.*\.json|.+\.tfstate|secrets?(\.auto)?\.tfvars|master\.key"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_sk)?)([._-](bak|backup|old|orig)|~)?"
)
_TEMPLATE = r"(^|[._-])(example|sample|template|dist|defaults?|schema)($|[._-])|\.d\.ts$"
_TRANSLATION = r"/(locales?|i18n|lang|translations|messages)/[a-z]{2}([_-][a-z]{2,4})?/[^/]+\.(json|ya?ml)$"
_KEY_STORES = (".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx")
_KEY_TEXTS = (".pem", ".key", ".p8")  # certificates, and much else, have these names too
_KEY_TEXT = rb"PRIVATE KEY|\A\s*[A-Za-z0-9+/_=-]{32,}\s*\Z"
_MAYBE_KEY = r"(?=id_|.*(?:key|priv|secret|rsa|ecdsa|ed25519))[^.]*(?:\.(?:txt|asc|bak))?"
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
    .m2/settings-security.xml .ivy2/.credentials .sbt/.credentials .s3cfg .mylogin.cnf .oci .kaggle
    .config/doctl .config/glab-cli .config/stripe .config/pypoetry/auth.toml .config/containers/auth.json
"""
_IN_SYSTEM = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssl/private")
# Tools need these files, so they are secret only if they hold a key.
_SETTINGS_IN_HOME = """
    .npmrc .yarnrc.yml .bashrc .bash_profile .profile .zshrc .zshenv .config/fish/config.fish
    .m2/settings.xml .gradle/gradle.properties .my.cnf .boto .terraformrc .bundle/config .composer/auth.json
    .config/composer/auth.json .config/pip/pip.conf .pip/pip.conf .nuget/NuGet/NuGet.Config
    .cursor/mcp.json .codex/config.toml .gemini/settings.json .claude/settings.json .aider.conf.yml
"""
_SETTINGS = {
    *(".npmrc", ".yarnrc.yml", ".mcp.json", "mcp.json", "claude_desktop_config.json", "settings.local.json"),
    *("auth.json", "settings.xml", "nuget.config", ".my.cnf", "local.settings.json", ".aider.conf.yml"),
    "terraform.tfvars",
}
_KEY_IN_SETTINGS = (
    r"(?im)^[^#\n]*(?:_auth|token|secret|password|passphrase|api[_-]?key)[\"']?(?: value)?[ =:>]+[\"']?"
    r"(?!your|true\b|false\b)[\w+/.-][^\s\"'<]{5}"
)


def secret_values(text: str) -> set[str]:
    """The credentials in `text`: well-known tokens, passwords in URLs, private keys and `TOKEN=…` lines."""
    return {text[start:end] for start, end in secret_spans(text)}


def secret_spans(text: str) -> list[tuple[int, int]]:
    """Where they stand, in order. They may overlap."""
    spans = {(start, end) for start, end in _candidates(text) if not re.search(_STAND_IN, text[start:end])}
    return sorted(spans, key=lambda span: (span[0], -span[1]))


def _candidates(text: str) -> Iterator[tuple[int, int]]:
    for sign, pattern in _TOKENS.items():
        if sign in text:
            for found in re.finditer(pattern, text):
                before = text[max(found.start() - 2, 0) : found.start()]
                if not before[-1:].isalnum() or before[0] == "\\":  # JSON puts `\n` straight before it
                    yield found.span(found.lastindex or 0)
    if "@" in text and "://" in text:
        yield from (found.span(2) for found in re.finditer(_URL_PASSWORD, text) if found[1] != found[2])
        yield from (found.span(1) for found in re.finditer(_URL_TOKEN, text))
    if "PRIVATE KEY" in text:
        for body in re.finditer(_PRIVATE_KEY, text):
            yield from (line.span() for line in re.compile(_KEY_LINE).finditer(text, *body.span(1)))
    if any(word in text for word in _SECRET_PARTS):
        for found in re.finditer(_ASSIGNMENT, text):
            if is_secret_assignment(found[1], found[2]):
                yield found.span(2)


def assigned_secrets(text: str) -> set[str]:
    """What to mask of a secret file. A password that could be a word is masked only with its name."""
    found = set()
    for assignment, name, value in re.findall(_ANY_ASSIGNMENT, text):
        if is_secret_name(name):
            found.add(value if looks_random(value) else assignment)
        elif re.fullmatch(r"[\w+/=-]{16,}", value) and looks_random(value):
            found.add(value)
    return found


def is_secret_assignment(name: str, value: str) -> bool:
    """Whether to mask the value. `CACHE_KEY` or `TOKEN_URL` may as well hold words, as in `users_v2`."""
    is_words = not name.upper().endswith(_SURE_ENDINGS) and re.fullmatch(_WORDS, value)
    return is_secret_name(name) and looks_random(value) and not is_words


def looks_random(value: str) -> bool:
    """Unlike a word, a number or a path, which ordinary text may hold for other reasons."""
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) >= 8 and is_mixed and not value.startswith(("/", "~", "."))


def is_secret_variable(name: str, value: str) -> bool:
    """Whether an environment variable is a secret, by its name or by a credential in its value."""
    return is_secret_name(name) or bool(re.search(_PASSWORD_FIELD, value) or secret_values(value))


def is_secret_name(name: str) -> bool:
    words = name.upper().split("_")
    return (
        words[-1].endswith(_SECRET_ENDINGS)
        or (len(words) > 1 and words[-1] in _SECRET_LAST_WORDS)
        or name == "MYSQL_PWD"
        or not _SECRET_WORDS.isdisjoint(words)
    )


class Secrets:
    """Which files are secret as a whole. In any other file, only the secret values are masked."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._own_output = _as_folder(os.path.realpath(project_state(root) / "output"))

    def holds(self, path: Path | str) -> bool:
        """`path` has its links resolved."""
        place = _as_folder(path)
        if place.startswith(self._own_output):
            return False
        return place.startswith(self._prefixes) or self.is_named_so(str(path))

    def is_named_so(self, path: str) -> bool:
        """Judges a file anywhere by its name. Only a key file or a tool's settings file is opened."""
        *folders, name = path.removeprefix(str(self._root)).lower().split(os.sep)
        if name.endswith((".md", ".mdc")) and not name.startswith(".env"):  # as are most that a start reads
            return not _KEY_FOLDERS.isdisjoint(folders)
        # A test suite's own keys guard nothing, and it cannot run without them.
        if _is_key_file(name, path) and _TEST_FOLDERS.isdisjoint(folders):
            return True
        if not name.startswith(".") and re.search(_TRANSLATION, "/".join(["", *folders[-2:], name])):
            return False  # the wording of a sign-in form
        if name in _SETTINGS:
            return _holds_key(path)
        if not _KEY_FOLDERS.isdisjoint([*folders, name]):
            return True
        return bool(re.fullmatch(_NAME, name)) and not re.search(_TEMPLATE, name) and not os.path.isdir(path)

    @cached_property
    def places(self) -> list[str]:
        """The well-known files and folders outside the project, whether or not they exist."""
        home = os.path.realpath(Path.home())
        with_keys = [name for name in _SETTINGS_IN_HOME.split() if _holds_key(f"{home}/{name}")]
        places = [
            os.path.realpath(tenon_home()),
            *(real_path_below(home, name) for name in _IN_HOME.split() + with_keys),
            *map(os.path.realpath, _IN_SYSTEM),
        ]
        above = {str(folder) for folder in (self._root, *self._root.parents)}
        return [path for path in places if path not in above]

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(map(_as_folder, self.places))


def _is_key_file(name: str, path: str) -> bool:
    if name.endswith(_KEY_TEXTS):
        return bool(re.search(_KEY_TEXT, _start_of(path)))
    if re.fullmatch(_MAYBE_KEY, name):
        return bool(re.match(rb"\s*-----BEGIN [A-Z ]*PRIVATE KEY", _start_of(path)))
    return name.endswith(_KEY_STORES)


def _holds_key(path: str | Path) -> bool:
    text = _start_of(path).decode(errors="replace")
    return bool(text and (re.search(_KEY_IN_SETTINGS, text) or secret_values(text)))


def _as_folder(path: str | Path) -> str:
    return f"{str(path).removesuffix(os.sep)}{os.sep}".casefold()


def _start_of(path: str | Path) -> bytes:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(2**16)
    return b""
