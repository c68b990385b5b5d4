"""What the mapper knows of a file from its name."""

import re

JAVASCRIPT = ("javascript", "typescript", "tsx")
OVERLOADING = ("cpp", "java", "c_sharp", "kotlin", "scala", "swift")  # functions may share a name
BRACED = (*JAVASCRIPT, *OVERLOADING, "go", "rust", "c", "php", "dart", "css")  # a block may be `{}`
FREE_FORM = (*BRACED, "lua", "ruby", "json", "markup")  # indentation is only style

_SUFFIXES = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "c": "c",
    "cpp": "h cc cpp cxx hh hpp hxx",
    "bash": "sh bash",
    "lua": "lua",
    "ruby": "rb rake gemspec rakefile gemfile",
    "php": "php",
    "c_sharp": "cs",
    "kotlin": "kt kts",
    "scala": "scala",
    "swift": "swift",
    "dart": "dart",
    "json": "json",
    "toml": "toml",
    "yaml": "yml yaml",
    "make": "mk makefile gnumakefile",
    "css": "css scss less",
    "markup": "html htm xml svg vue svelte",
    "ini": "ini cfg env properties gitignore",
    "prose": "md mdx markdown rst txt adoc tex csv diff patch readme license",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def language_of(path: str, text: str = "") -> str:
    """The language by suffix, or else by the `#!` line; empty if unknown."""
    if language := _LANGUAGES.get(re.split(r"[./\\]", path)[-1].lower()):
        return language
    if shebang := re.match(r"#!.{0,60}?\b(?:(python)[\d.]*|(?:ba)?sh)\b", text):
        return shebang[1] or "bash"
    return ""
