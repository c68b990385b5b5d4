"""Scoring files for a query: all of them from the index, then the best few from their text.

The weights were fitted on the tuning split of benchmarks/code_search.py, and rounded.
"""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from threading import Event

from msgspec import Struct

from tenon.workspace.search.index import segments
from tenon.workspace.search.sources import list_sources, may_be_source, read_source
from tenon.workspace.search.words import Term, lines_with, spell
from tenon.workspace.workspace import Workspace

_SHORTLIST = 400
_WINDOW = 15  # lines; terms count as close within two neighbouring windows

_DEFINITION = re.compile(
    rb"\n(?:[ \t]*+(?:(?:export|default|pub|async|static|final|abstract) ){0,4}"
    rb"(?:func \([^)\n]*\) \w+|(?:def|class|func|fn|function|struct|enum|interface|trait|type|sub|module"
    rb"|public|private|protected)\b[^\n({=]*)|[A-Za-z_][\w *:<>]*+\()"
)
_SIDELINES = (  # files that are seldom the ones to edit; words with which a query asks for them; the penalty
    (
        r"(?<![a-z])(?:tests?|testsuite|testdata|specs?|fixtures?)(?![a-z])|(?-i:Tests?\.)",
        r"test|\bspec",
        1.0,
    ),
    (
        r"\.(?:mdx?|rst|txt|adoc|\d)$|/(?:docs?|examples?|samples?)/",
        r"\bdocs?\b|document|readme|example",
        1.3,
    ),
    (r"/(?:change(?:s|log)|news|history|release.?notes)[^/.]*(?:\.(?:md|rst|txt)|/.*)?$", r"changelog", 1.5),
    (r"/(?:_?vendor|third.?party|deps|dist)/", r"vendor", 1.0),
    (r"\.h$", r"\.h\b", 0.8),
)


_Holdings = tuple[dict[str, int], list[dict[str, int]]]


class RankedFile(Struct):
    name: str
    score: float
    length: float  # BM25's allowance for its size


class Shortlist(Struct):
    candidates: list[RankedFile]  # the best first
    weights: list[float]  # each term's rarity, scaled so that the best file's words are worth 1


def shortlist(workspace: Workspace, query: str, terms: Sequence[Term], stop: Event) -> Shortlist:
    look_up = _look_up_remotely if workspace.remote else _look_up
    lengths, counts = look_up(workspace, terms, stop)
    names = list(lengths)
    average = sum(lengths.values()) / max(len(names), 1) or 1
    allowance = {name: 0.2 + 0.8 * length / average for name, length in lengths.items()}
    paths = spell("\n".join(name.replace("\n", " ") for name in names).encode(errors="replace"))
    weights = []
    path_weights = []
    by_text: defaultdict[str, float] = defaultdict(float)
    by_path: defaultdict[str, float] = defaultdict(float)
    for term, holders in zip(terms, counts, strict=True):
        weight = term.weight * math.log(1 + (len(names) - len(holders) + 0.5) / (len(holders) + 0.5))
        weights.append(weight if holders or term.is_phrase else 0.0)
        for name, count in holders.items():
            by_text[name] += weight * count * 2.2 / (count + 1.2 * allowance[name])
        named = [names[line] for line in lines_with(paths, term.needle)]
        path_weights.append(term.weight * math.log(1 + len(names) / (len(named) or 1)))
        for name in named:
            by_path[name] += path_weights[-1]
    rough = Counter(by_text)
    rough.update(by_path)
    scale = max(by_text.values(), default=0) or max(by_path.values(), default=1)
    mentioned = _mentioned(names, query)
    sidelines = [
        (re.compile(files, re.I), cost)
        for files, asked, cost in _SIDELINES
        if not re.search(asked, query, re.I)
    ]
    candidates = []
    for name in {*heapq.nlargest(_SHORTLIST, rough, key=lambda name: (rough[name], name)), *mentioned}:
        score = 3 * by_text[name] / scale + 0.2 * math.log(allowance[name]) - 0.25 * name.count("/")
        if name in by_path:
            score += _path_score(name, terms, path_weights) / scale
        score += mentioned.get(name) or -sum(cost for files, cost in sidelines if files.search(f"/{name}"))
        candidates.append(RankedFile(name, score, allowance[name]))
    return Shortlist(best_first(candidates), [weight / scale for weight in weights])


def best_first(candidates: Sequence[RankedFile]) -> list[RankedFile]:
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.name))


def _look_up(workspace: Workspace, terms: Sequence[Term], stop: Event) -> _Holdings:
    """Each text file's length, and for each term how many of each file's identifiers hold it."""
    root = workspace.root
    stamps = {}
    for name, stamp in list_sources(root):
        if stop.is_set():
            return {}, [{} for _ in terms]
        stamps[name] = stamp
    lengths = dict.fromkeys(stamps, 0)
    counts: list[dict[str, int]] = [{} for _ in terms]
    for segment, current in segments(root, stamps, stop):
        names = segment.names
        for at in current:
            lengths[names[at]] = segment.lengths[at]
        for term, holders in zip(terms, counts, strict=True):
            holders.update(
                {names[at]: count for at, count in segment.count(term.needle).items() if at in current}
            )
    return {name: length for name, length in lengths.items() if length >= 0}, counts


def _look_up_remotely(workspace: Workspace, terms: Sequence[Term], stop: Event) -> _Holdings:
    """With no index, the other machine's grep tells only which files hold each term."""
    remote = workspace.remote
    assert remote
    every = (path for path in remote.files_in(workspace.root, workspace.root) if not remote.is_link(path))
    lengths = dict.fromkeys(filter(may_be_source, map(workspace.project_path, every)), 1)
    counts = []
    for term in terms:
        pattern = "[_-]?".join(map(re.escape, term.needle.decode().split()))
        found = [] if stop.is_set() else remote.files_matching(workspace.root, pattern, ignore_case=True)
        counts.append({name: 1 for name in map(workspace.project_path, found) if name in lengths})
    return lengths, counts


def _mentioned(names: Sequence[str], query: str) -> dict[str, float]:
    """A bonus for the files that the query names, shared when several have the name."""
    words = {word.strip("./") for word in re.findall(r"[\w./-]+", query.replace("\\", "/").lower())}
    words = {word for word in words if "." in word or "/" in word or word.endswith("file")}
    namesakes = defaultdict(list)
    for name in names if words else ():
        namesakes[name[name.rfind("/") + 1 :].lower()].append(name)
    bonuses = {}
    for word in sorted(words):
        meant = [
            name
            for name in namesakes.get(word.rpartition("/")[2], ())
            if f"/{name.lower()}".endswith(f"/{word}") or word.endswith(f"/{name.lower()}")
        ]
        bonuses.update(dict.fromkeys(meant[:_SHORTLIST], 1 + 4 / max(len(meant), 1)))
    return bonuses


def _path_score(name: str, terms: Sequence[Term], weights: Sequence[float]) -> float:
    folder, _, base = name.rpartition("/")
    in_folder, in_base = (spell(part.encode(errors="replace")) for part in (folder, base.rsplit(".", 1)[0]))
    hits = [weight for term, weight in zip(terms, weights, strict=True) if term.needle in in_base]
    covered = min(1, len(hits) / max(len(in_base.split()), 1))
    return sum(hits) * (2.5 + 3.5 * covered) + 3.5 * sum(
        weight
        for term, weight in zip(terms, weights, strict=True)
        if term.needle in in_folder and term.needle not in in_base
    )


def reread(
    workspace: Workspace, candidate: RankedFile, terms: Sequence[Term], weights: Sequence[float]
) -> bytes | None:
    """Add what only the text tells: how often the terms occur, how close together, and in definitions."""
    if (data := read_source(workspace.root, candidate.name, workspace.files)) is None:
        return None
    text = spell(data)
    defined = spell(b"\n".join(_DEFINITION.findall(b"\n" + data)))
    lines = text.split(b"\n")
    windows = b"\n".join(
        [b"".join(lines[start : start + _WINDOW]) for start in range(0, len(lines), _WINDOW)]
    )
    closeness: defaultdict[int, float] = defaultdict(float)
    for term, weight in zip(terms, weights, strict=True):
        if weight and (count := text.count(term.needle)):
            candidate.score += weight * 2.3 * count * 3 / (count + 2 * candidate.length)
            candidate.score += weight * 3 * (term.needle in defined)
            for window in {near for at in lines_with(windows, term.needle) for near in (at - 1, at)}:
                closeness[window] += weight
    candidate.score += 2.8 * max(closeness.values(), default=0)
    return data
