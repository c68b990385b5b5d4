"""A file as the aligner sees it: its lines that are not blank, and the blocks that their depth shows."""

from collections.abc import Iterable, Sequence

from tenon.mapper import shape
from tenon.mapper.indent import TAB, width_of
from tenon.mapper.languages import language_of
from tenon.mapper.source import Source


def depth_of(line: str) -> int:
    """A line's indentation, where the stars of a block comment count as level with its start."""
    width = width_of(line)
    return width - 1 if width % 2 and line.lstrip().startswith("*") else width


def _depths(lines: Sequence[str]) -> list[int]:
    """A file has few different beginnings of lines, so each is measured once."""
    starts = [line[: len(line) - len(line.lstrip()) + 1] for line in lines]
    known = {start: depth_of(start) for start in set(starts)}
    return [known[start] for start in starts]


class Layout:
    """A *key* is a line without its spacing, and a *place* is an index into `keys`."""

    def __init__(self, source: Source, path: str) -> None:
        self.source = source
        self.path = path
        self.language = language_of(path, source.text)
        self.prose = self.language == "prose"
        self.bracketed = self.language not in ("prose", "bash", "yaml", "make", "ini")
        self.keys = source.keys
        self.places = source.places
        self.size = len(self.keys)
        self.depths = _depths([source.lines[row] for row in source.rows])
        self.step = source.style.step if source.style else TAB
        self._named: dict[str, list[int]] = {"": []}

    def line_number(self, place: int) -> int:
        return self.source.rows[min(place, self.size - 1)] + 1

    def blanks_before(self, place: int) -> int:
        rows = self.source.rows
        row = rows[place] if place < self.size else len(self.source.lines)
        return row - (rows[place - 1] + 1 if place else 0)

    def keys_at(self, places: range) -> list[str]:
        return self.keys[max(places.start, 0) : max(places.stop, 0)]

    def is_unique(self, key: str) -> bool:
        return len(self.places.get(key, ())) == 1

    def named(self, name: str) -> list[int]:
        """The places of the lines that define, assign or label `name`."""
        if name not in self._named:
            keys = enumerate(self.keys if name in self.source.text else ())
            self._named[name] = [place for place, key in keys if name in key and shape.name(key) == name]
        return self._named[name]

    def namesakes(self, key: str) -> list[int]:
        """The places of the lines that define, assign or label the same thing as this line."""
        places = self.named(shape.name(key))
        owner = shape.receiver(key)
        return [at for at in places if shape.receiver(self.keys[at]) == owner] if owner else places

    def scope_end(self, start: int, depth: int) -> int:
        """The first place from `start` that is outside a block whose header is at `depth`, or closes it."""
        place = start
        while place < self.size and (self.depths[place] > depth or self._carries_on(place, depth)):
            place += 1
        return place

    def _carries_on(self, place: int, depth: int) -> bool:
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

    def subject(self, place: int) -> int:
        """The first place from `place` that is not a comment or decorator, or else the last place."""
        while place < self.size - 1 and not self.prose and shape.is_preamble(self.keys[place]):
            place += 1
        return place

    def header_of(self, place: int, depth: int) -> int:
        """The nearest place up to `place` where a statement at `depth` or less begins; or else 0."""
        while place and (self.depths[place] > depth or self._is_no_header(place)):
            place -= 1
        return place

    def _is_no_header(self, place: int) -> bool:
        key = self.keys[place]
        return key == "{" or shape.closes(key) or shape.is_directive(key)

    def outermost(self, places: range) -> list[str]:
        """The least indented lines of a run."""
        floor = min(self.depths[places.start : places.stop], default=0)
        return [self.keys[place] for place in places if self.depths[place] == floor]

    def is_heading(self, key: str) -> bool:
        """Whether the line begins a section whose lines are not indented."""
        if self.prose:
            return key.startswith("#") and key.lstrip("#").startswith(" ")
        return self.language in ("toml", "ini") and key.startswith("[") and key.endswith("]")

    def balance(self, keys: Iterable[str]) -> int:
        """The brackets and tags that these lines leave open."""
        if self.language in ("markup", "javascript", "tsx"):
            return sum(map(shape.markup_balance, keys))
        if self.language == "lua":
            return sum(map(shape.lua_balance, keys))
        return sum(map(shape.balance, keys)) if self.bracketed else 0

    def is_fragment(self, keys: Sequence[str]) -> bool:
        """Whether these lines are less than whole statements."""
        return not self.prose and bool(self.balance(keys) or shape.opens(keys[-1]) or shape.closes(keys[0]))
