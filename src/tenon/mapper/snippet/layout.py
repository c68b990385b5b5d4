"""A file as the aligner sees it: its lines that are not blank, their depth, and how rare their words are."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, wraps
from math import log
from typing import Any, Concatenate, ParamSpec, TypeVar

from tenon.mapper import shape
from tenon.mapper.indent import TAB, width_of
from tenon.mapper.languages import language_of
from tenon.mapper.source import Source

SAMPLED_CHARACTERS = 200_000
LARGEST_BLOCK = 500
FEW = 6

P = ParamSpec("P")
T = TypeVar("T")


def depth_of(line: str) -> int:
    """A line's indentation, where the stars of a block comment count as level with its start."""
    width = width_of(line)
    return width - 1 if width % 2 and line.lstrip()[:2] in ("*", "* ", "*/") else width


def per_layout(function: Callable[Concatenate["Layout", P], T]) -> Callable[Concatenate["Layout", P], T]:
    """Remember results for as long as the layout lives: the readings of a snippet ask much the same."""

    @wraps(function)
    def remembering(layout: "Layout", /, *arguments: P.args, **_: P.kwargs) -> T:
        known = layout.memory[function]
        if (result := known.get(arguments)) is None:
            result = known[arguments] = function(layout, *arguments, **_)
        return result

    return remembering


class Layout:
    """A *place* is an index into `keys`."""

    def __init__(self, source: Source, path: str) -> None:
        self.source = source
        self.path = path
        self.language = language_of(path, source.text)
        self.prose = self.language == "prose"
        self.bracketed = self.language not in ("prose", "bash", "yaml", "make", "ini")
        self.keys = source.keys
        self.places = source.places
        self.size = len(self.keys)
        self.depths = [depth_of(source.lines[row]) for row in source.rows]
        self.step = source.style.step if source.style else TAB
        self._weights: dict[frozenset[str], float] = {}
        self.memory: defaultdict[object, dict[object, Any]] = defaultdict(dict)

    def line_number(self, place: int) -> int:
        return self.source.rows[min(place, self.size - 1)] + 1

    def blanks_before(self, place: int) -> int:
        rows = self.source.rows
        row = rows[place] if place < self.size else len(self.source.lines)
        return row - (rows[place - 1] + 1 if place else 0)

    def is_unique(self, key: str) -> bool:
        return len(self.places.get(key, ())) == 1

    @cached_property
    def _word_counts(self) -> Counter[str]:
        return Counter(shape.split_words(self.source.text[:SAMPLED_CHARACTERS]))

    def weight(self, words: frozenset[str]) -> float:
        """How much these words tell about which line is meant."""
        if words not in self._weights:
            counts = self._word_counts
            # Summed in order, since the order of a set differs between runs and rounding depends on it.
            self._weights[words] = sum(sorted([log(1 + 30 / counts.get(word, 1)) for word in words]))
        return self._weights[words]

    @per_layout
    def count(self, text: str) -> int:
        return self.source.text.count(text)

    @per_layout
    def words_at(self, places: range) -> frozenset[str]:
        return frozenset().union(*map(shape.words, self.keys[places.start : places.stop]))

    @cached_property
    def _sorted_keys(self) -> list[str]:
        return sorted(self.places)

    def beginning_with(self, start: str) -> list[str]:
        """The first few different lines that begin so."""
        at = bisect_left(self._sorted_keys, start)
        return [key for key in self._sorted_keys[at : at + FEW] if key.startswith(start)]

    def beginning_alike(self, key: str) -> list[str]:
        """The few lines that have the longest beginning in common with this one."""
        at = bisect_left(self._sorted_keys, key)
        return [other for other in self._sorted_keys[max(at - 2, 0) : at + 3] if other[:3] == key[:3]]

    @per_layout
    def named(self, name: str) -> list[int]:
        """The places of the lines that define, assign or label `name`."""
        keys = enumerate(self.keys if name and name in self.source.text else ())
        return [place for place, key in keys if name in key and shape.name(key) == name]

    @per_layout
    def scope_end(self, start: int, depth: int) -> int:
        """The first place from `start` that is outside a block whose header is at `depth`, or closes it."""
        place = start
        while place < self.size and (self.depths[place] > depth or self._is_inside(place, depth)):
            place += 1
        return place

    def _is_inside(self, place: int, depth: int) -> bool:
        key = self.keys[place]
        return shape.is_directive(key) or (self.depths[place] == depth and shape.continues(key))

    def block_stop(self, header: int) -> int:
        """The place after the statement or block that begins at `header`, its closing line included."""
        depth = self.depths[header]
        end = self.scope_end(header + 1, depth)
        return end + (end < self.size and self.depths[end] == depth and shape.closes(self.keys[end]))

    def block_start(self, header: int) -> int:
        """The place of the first comment or decorator that belongs to `header`."""
        while header and not self.blanks_before(header) and shape.is_preamble(self.keys[header - 1]):
            header -= 1
        return header

    def outermost(self, places: range) -> list[str]:
        """The least indented lines of a run."""
        floor = min(self.depths[places.start : places.stop], default=0)
        return [self.keys[place] for place in places if self.depths[place] == floor]

    @per_layout
    def statements(self, places: range) -> float:
        """The size of a run of lines, where a whole block counts for little more than one line."""
        if len(places) > LARGEST_BLOCK or self.prose:
            return len(places)
        heads = sum(not shape.closes(key) and not shape.is_preamble(key) for key in self.outermost(places))
        return max(heads, 1) + 0.1 * len(places)

    def is_heading(self, key: str) -> bool:
        """Whether the line begins a section whose lines are not indented."""
        if self.prose:
            return key.startswith("#") and key.lstrip("#").startswith(" ")
        return self.language in ("toml", "ini") and key.startswith("[") and key.endswith("]")

    def balance(self, keys: Iterable[str]) -> int:
        """The brackets and tags that these lines leave open."""
        if self.language in ("markup", "javascript", "tsx"):
            return sum(map(shape.markup_balance, keys))
        if self.path.endswith(".lua"):
            return sum(map(shape.lua_balance, keys))
        return sum(map(shape.balance, keys)) if self.bracketed else 0

    def is_fragment(self, keys: Sequence[str]) -> bool:
        """Whether these lines are less than whole statements."""
        return not self.prose and bool(self.balance(keys) or shape.opens(keys[-1]) or shape.closes(keys[0]))
