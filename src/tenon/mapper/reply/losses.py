"""What a file that was written out again has lost, though nobody asked for that."""

import re
from collections.abc import Mapping

from tenon.mapper import shape
from tenon.mapper.diff import differences
from tenon.mapper.languages import language_of
from tenon.mapper.outline import outline
from tenon.mapper.reply.wishes import REMOVING, asks_for_removal, without_prohibitions
from tenon.mapper.source import split_lines

_PLAIN_IMPORT = r"import (\w+|[\w.]+ as \w+)|(?:const|let|var) ([\w$, {}]+) = require\(.*"
_EXPORT_LIST = r"(?m)^(?:module\.exports *= *\{|export *\{|__all__\b)"
_METHOD = r"\bdef (\w+)\(self\b"
_USE = r"(?<![\w$.]){}[.(]"


def lost_definitions(old: str, new: str, path: str, request: str, account: str = "") -> list[str]:
    """The functions, classes and constants of `old` that are gone, and whose going nobody spoke of.

    The request need only name one. The model's `account` of its edit must say that it was taken out.
    """
    before = _defined(old, path)
    after = _defined(new, path)
    asked = set(shape.split_words(without_prohibitions(request)))
    said = " ".join(line for line in account.splitlines() if re.search(REMOVING, line))
    if asks_for_removal(request) and not any(_is_among(name, asked) for name in before):
        return []  # as in "remove the dead code", which leaves the choice to the model
    added = [body for name, (_, body) in after.items() if name not in before]
    lost = []
    covered_to = 0
    for name, (first, body) in before.items():
        if name in after or first <= covered_to:
            continue
        covered_to = first + len(body)
        is_renamed = bool(body) and body in added
        is_needed = _first_use(name, new) and not _is_imported(name, new)
        is_meant = is_renamed or _is_among(name, asked)
        if not shape.uses(name, said) and (not is_meant or (is_needed and not asks_for_removal(request))):
            lost.append(name)
    return lost


def lost_imports(old: str, new: str, path: str) -> list[str]:
    """The names that `old` imports, and that `new` still uses but no longer gets from anywhere."""
    names = []
    for line in split_lines(old):
        plain = re.fullmatch(_PLAIN_IMPORT, line)
        brought = plain[plain.lastindex or 0] if plain else shape.imported(line.rstrip(";"))
        names += re.findall(r"[\w$]+", re.sub(r"\S+ as ", "", brought))
    defined = _defined(new, path) if names else {}
    gone = [name for name in dict.fromkeys(names) if name not in defined and not _is_imported(name, new)]
    code = "\n".join(map(shape.code, split_lines(new))) if gone else ""
    return [name for name in gone if re.search(_USE.format(re.escape(name)), code)]


def is_whole_file(old: str, block: str, merged: str | None, request: str) -> bool:
    """Whether a block that was asked to be the whole file must be read so. As a snippet, it gave `merged`.

    A snippet keeps what lies before and after it. That is safer, unless the request wants it gone.
    """
    written = [line for line in split_lines(block) if line.strip()]
    is_long_enough = 2 * len(written) >= sum(bool(line.strip()) for line in split_lines(old))
    if merged is None:
        return is_long_enough
    if not asks_for_removal(request):
        return False
    kept = [line for line in split_lines(merged) if line.strip()]
    extra = [kept[each.old_start : each.old_end] for each in differences(kept, written)]
    asked = set(re.findall(r"\w+", without_prohibitions(request)))
    is_named = all(any(shape.own_names(line) & asked for line in each) for each in extra)
    return bool(extra) and (is_named or (is_long_enough and merged == old))


def retypes_the_file(old: str, block: str, path: str) -> bool:
    """Whether a block has most of the file's lines, and lacks none but whole definitions in its middle."""
    before = [(number, line) for number, line in enumerate(split_lines(old), 1) if line.strip()]
    written = [line for line in split_lines(block) if line.strip()]
    kept = _defined(block, path)
    gone = {
        number
        for name, (first, body) in _defined(old, path).items()
        if name not in kept
        for number in range(first, first + len(body) + 1)
    }
    shared = len(before)
    for each in differences([line for _, line in before], written):
        rows = [number for number, _ in before[each.old_start : each.old_end]]
        shared -= len(rows)
        is_at_an_end = each.old_start == 0 or each.old_end == len(before)
        unexplained = rows if is_at_an_end else set(rows) - gone
        if len(unexplained) > each.new_end - each.new_start:
            return False
    return 2 * shared >= len(before)


def dangling_uses(before: Mapping[str, str], after: Mapping[str, str], files: Mapping[str, str]) -> list[str]:
    """Where `files` use a name that an edit took from the top level of a file, and that none defines now."""
    reports = []
    for home, old in before.items():
        if language_of(home) == "prose":
            continue
        was = _top_level(old, home)
        now = _top_level(after.get(home, ""), home)
        gone = [name for name in was if name not in now and not _is_imported(name, after.get(home, ""))]
        new = [name for name in now if name not in was]
        fate = f"has renamed to `{new[0]}`" if len(gone) == len(new) == 1 else "no longer defines"
        for name in gone:
            if any(name in _defined(text, path) for path, text in {**files, **after}.items() if name in text):
                continue
            for path, text in files.items():
                number = _first_use(name, text) if language_of(path) == language_of(home) else None
                if number:
                    reports.append(f"{path}:{number} still uses `{name}`, which {home} {fate}.")
    return reports


def missing_exports(old: str, new: str, path: str, request: str) -> list[str]:
    """Reports of new definitions that were to be exported, and that the file's list of exports lacks."""
    wish = without_prohibitions(request)
    if not (re.search(r"(?i)\bexport(?:ed|s)?\b", wish) and re.search(_EXPORT_LIST, new)):
        return []
    known = _top_level(old, path)
    lines = split_lines(new)
    reports = []
    for each in outline(new, path):
        if each.depth or each.name in known or not shape.uses(each.name, wish):
            continue
        rest = lines[: each.line - 1] + lines[each.end_line :]
        is_listed = any(shape.uses(each.name, line) for line in rest if not shape.is_comment(line.strip()))
        if not (is_listed or "export" in lines[each.line - 1].partition(each.name)[0]):
            reports.append(f"{path} does not export `{each.name}`. Add it to the file's exports.")
    return reports


def misspelt_names(old: str, new: str, path: str, request: str) -> list[str]:
    """Reports of new definitions that have the requested name in another style, as `subTotal` has."""
    unused = {_letters(word): word for word in re.findall(r"\w+", request) if not shape.uses(word, old)}
    names = dict.fromkeys(each.name for each in outline(new, path))
    reports = []
    for name in names:
        wanted = unused.get(_letters(name))
        if not wanted or wanted in names or shape.uses(name, old) or shape.uses(name, request):
            continue
        # "A cart class" and "an init method" are prose, and leave these to the language's custom.
        if name.strip("_") not in (wanted, wanted.capitalize(), wanted.upper(), wanted.lower()):
            reports.append(f"{path} has `{name}`, but the name must be `{wanted}`. Rename it everywhere.")
    return reports


def misplaced_methods(old: str, new: str, path: str, request: str) -> list[str]:
    """Reports of new methods that are outside the one class that the request names."""
    lines = split_lines(new)
    named = (each for each in outline(new, path) if shape.uses(each.name, request))
    classes = [each for each in named if re.search(r"\bclass ", lines[each.line - 1])]
    if len(classes) != 1:
        return []
    home = classes[0]
    body = "".join(lines[home.line - 1 : home.end_line])
    return [
        f"In {path}, `{name}` is outside the class `{home.name}`. Move it into that class."
        for name in dict.fromkeys(re.findall(_METHOD, new))
        if shape.uses(name, request) and not (shape.uses(name, old) or shape.uses(name, body))
    ]


def _letters(name: str) -> str:
    return name.replace("_", "").lower()


def _top_level(text: str, path: str) -> list[str]:
    return [each.name for each in outline(text, path) if not each.depth]


def _first_use(name: str, text: str) -> int | None:
    lines = enumerate(split_lines(text), 1)
    return next(
        (number for number, line in lines if name in line and shape.uses(name, shape.code(line))), None
    )


def _is_imported(name: str, text: str) -> bool:
    return any(shape.is_import(line.strip()) and shape.uses(name, line) for line in split_lines(text))


def _is_among(name: str, words: set[str]) -> bool:
    return set(shape.split_words(name)) <= words


def _defined(text: str, path: str) -> dict[str, tuple[int, list[str]]]:
    """The number of each definition's first line, and the lines after it. They are in the file's order."""
    lines = split_lines(text)
    found = {each.name: (each.line, lines[each.line : each.end_line]) for each in outline(text, path)}
    for number, line in enumerate(lines, 1):
        if constant := re.match(r"(?:(?:export )?const |#define |(?=[A-Z][A-Z\d_]+ *[:=]))(\w+)", line):
            found.setdefault(constant[1], (number, []))
    return dict(sorted(found.items(), key=lambda each: each[1][0]))
