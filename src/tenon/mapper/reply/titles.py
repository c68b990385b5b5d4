"""The ways in which a reply says which file a code block is for."""

import re
from collections.abc import Callable

from msgspec import Struct

from tenon.mapper.languages import language_of

LONGEST_TITLE = 400
BOLD = 7  # the levels below Markdown's six
PLAIN = 8

_SUFFIXES = frozenset(
    """adoc asm astro bash bat bazel bzl c cc cfg cjs clj cljs cmake cmd conf cpp cs csproj css csv cts cu
    cxx dart diff dockerfile ejs el elm erb erl ex exs f90 fish fs gemspec gif gql gradle graphql groovy
    go h hbs hcl hh hpp hs htm html hxx ini ipynb j2 java jinja jl jpeg jpg js json json5 jsonc jsonl
    jsx kt kts less lock lua m md mdx mjs mk ml mm mod mts nim nix patch pdf php pl plist pm png prisma
    properties proto ps1 pxd py pyi pyw pyx r rb rs rst sass sbt scala scss sh sol sql svelte svg swift
    tex tf toml ts tsv tsx txt vb vim vue webp xml yaml yml zig zsh""".split()  # noqa: SIM905
)
_NAMES = (
    "Makefile",
    "Dockerfile",
    "Containerfile",
    "Gemfile",
    "Rakefile",
    "Procfile",
    "Jenkinsfile",
    "Justfile",
    "Pipfile",
    "LICENSE",
    "CODEOWNERS",
)
_DOTFILES = r"\.(?:env|[\w-]+(?:rc|ignore|config|attributes|keep|modules|-versions?))(?:\.\w+)*"
_OTHER_FILES = r"go\.(?:sum|work)|py\.typed|(?:MANIFEST|requirements[\w-]*)\.in"
_IN_A_FOLDER = r"(?:\.?[\w-]+/)+[\w.-]+\.[a-z]+|(?:\.[\w-]+|bin|scripts)/[\w/-]+"
_PLACE = r"(?i)\b(?:in|to|into|of|as|create|update|edit|change|file|called|named)(?=:? +[`*]*([\w./\\-]+))"
_NOT_FILES = r"(?i:node|next|nuxt|vue|react|express|three|d3|chart|angular|ember|nest|alpine)\.js"
_COMMENT = (
    r"\s*(?://+|\#+|--|;+|%+|/\*+|<!--|\{/\*|\{\#|\(\*|'|\"|\.\.|::|REM\b)\s*"
    r"{label}(\S.*?)\s*(?:\*+/\}?|-->|\#\}|\*\))?\s*"
)
_FILEPATH = re.compile(_COMMENT.replace("{label}", r"file ?path *: *"), re.IGNORECASE)
_PATH_COMMENT = re.compile(_COMMENT.replace("{label}", ""))
_LABEL = re.compile(
    r"(?:[^\x00-\x7f\w]+ *)?"  # an emoji
    r"(?:\d+[.)] +)?(?:(?:(?:new |updated |modified )?(?:file ?(?:name|path)?|path)"
    r"|(?:changes|updates|edits) (?:to|in|for)|updated?|modif(?:y|ied)|created?|edit(?:ed)?):? +)?",
    re.IGNORECASE,
)
_REMARK = re.compile(r"(?::\d+(?:-\d+)?)?(?: +\([^()]*\)| +[-–—#] .*)?:?$")


class Title(Struct, frozen=True):
    level: int
    path: str | None


def looks_like_path(text: str) -> bool:
    """Whether `text` can be taken for a file's path on its spelling alone, as `os.path` and `I/O` cannot."""
    if not re.fullmatch(r"(?:[A-Za-z]:)?[\w./\\@+~$\[\]()-]+", text) or text.count("(") != text.count(")"):
        return False
    folder, _, name = text.replace("\\", "/").rpartition("/")
    stem, _, suffix = name.rpartition(".")
    if name.partition(".")[0] in _NAMES:
        return True
    if re.fullmatch(f"{_DOTFILES}|{_OTHER_FILES}", name):
        return True
    if not stem or (not folder and name[0].isupper() and re.fullmatch(_NOT_FILES, name)):
        return False
    return suffix.lower() in _SUFFIXES


def filepath_of(line: str) -> str | None:
    """The path in a `# filepath: src/a.py` comment."""
    found = _FILEPATH.fullmatch(line) if len(line) < LONGEST_TITLE else None
    if found is None:
        return None
    bare = _REMARK.sub("", found[1], count=1).strip("`'\"")
    return bare if looks_like_path(bare) else found[1].strip("`'\"") or None


def hinted_path(info: str, first_line: str) -> str | None:
    """A path as other chats give it: after the fence's language, or alone on the first line."""
    after_fence = re.fullmatch(
        r"(?:[A-Za-z+#]+[: ] *)?(?:(?:title|file|filename|path)=)?[\"']?(\S+?)[\"']?", info
    )
    if after_fence and looks_like_path(after_fence[1]):
        return after_fence[1]
    comment = _PATH_COMMENT.fullmatch(first_line) if len(first_line) < LONGEST_TITLE else None
    if comment:
        return path_in(comment[1], lambda _: False)
    is_labelled = re.match(r"(?i)file ?(?:name|path)?: ", first_line)
    # Alone on a line, `a.py` may begin a list of files, unless the fence says that code follows.
    is_in_its_language = info and language_of(first_line) == (language_of(info) or info)
    return path_in(first_line, lambda _: False) if is_labelled or is_in_its_language else None


def tagged_path(line: str) -> str | None:
    """The path in a line of prose such as `<file path="a.py">` or `// filepath: a.py`."""
    tag = re.fullmatch(r"""<\w+ (?:path|name|file)=["']([^"']+)["']>""", line)
    return tag[1] if tag and looks_like_path(tag[1]) else filepath_of(line)


def introduced_path(sentence: str, is_file: Callable[[str], bool]) -> str | None:
    """The one file that a sentence such as "Here is the new `a.py`:" names."""
    words = {word.rstrip(".") for word in re.findall(r"[\w./\\-]+", sentence[-LONGEST_TITLE:])}
    paths = [word for word in words if looks_like_path(word) and is_file(word)]
    return paths[0] if len(paths) == 1 else None


def title_of(line: str, is_file: Callable[[str], bool]) -> Title | None:
    """What a stripped line of prose is as a heading. A line in bold counts as one."""
    if len(line) > LONGEST_TITLE:
        return None
    if line.startswith("#"):
        text = line.lstrip("#")
        return Title(len(line) - len(text), _heading_path(text, is_file)) if text[:1] == " " else None
    if re.fullmatch(r"(?:\d+\. +|- +)?\*\*[^*]+\*\*(?: *`[^`]+`)?(?: +\([\w ,-]+\))?:?", line):
        return Title(BOLD, path_in(line.removeprefix("- "), is_file))
    return None


def _heading_path(text: str, is_file: Callable[[str], bool]) -> str | None:
    """A heading may go on after its path, and the path may have a suffix that no list holds."""
    text = text.rstrip("#")
    path = path_in(text, is_file)
    if not path and ": " in text:
        path = path_in(text.partition(": ")[0], is_file)
    if not path and "/" in text:
        path = path_in(text, lambda path: bool(re.fullmatch(_IN_A_FOLDER, path)))
    return path


def paths_in(prose: str, is_file: Callable[[str], bool]) -> list[str]:
    """The files that a sentence gives as the place for some code."""
    words = (word.rstrip(".") for word in re.findall(_PLACE, prose[-LONGEST_TITLE:]))
    return [word for word in words if looks_like_path(word) or ("/" in word and is_file(word))]


def path_in(text: str, is_file: Callable[[str], bool]) -> str | None:
    """The path, if `text` is one and little else."""
    if len(text) > LONGEST_TITLE:
        return None
    plain = text.replace("**", "").replace("`", "").replace("\\_", "_").strip()
    if emphasised := re.fullmatch(r"(__|[*_])(.+)\1:?", plain):
        plain = emphasised[2]
    unlabelled = _LABEL.sub("", plain, count=1)
    path = _REMARK.sub("", unlabelled, count=1).strip('"')
    if link := re.fullmatch(r"\[([^\]]+)\]\(\S+\)", path):
        path = link[1]
    spelling = path.replace(" ", "_") if f"`{path}`" in text and "/" in path.partition(" ")[0] else path
    # "Install" is a heading, even where the file system would take it for INSTALL.
    is_word = path.isalpha() and path.istitle() and f"`{path}`" not in text
    return path if looks_like_path(spelling) or (not is_word and is_file(path)) else None
