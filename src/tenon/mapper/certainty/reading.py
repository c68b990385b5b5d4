"""One way to read a whole snippet, and what a rule may hold against it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import msgspec

from tenon.mapper import shape
from tenon.mapper.certainty.evidence import Evidence
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import names_in
from tenon.mapper.snippet.placement import Gap, Placement

MOST_NAMES = 40  # that a rule follows up for one hunk
_MODULE = r"\w[\w.]*(?: as \w+)?"
_MODULE_IMPORT = re.compile(rf"import ({_MODULE}(?:, ?{_MODULE})*);?")


class Reading:
    """A placement for each hunk. `options` has every placement that was found for each."""

    def __init__(
        self, placements: Sequence[Placement], score: float, options: Sequence[Sequence[Placement]] = ()
    ) -> None:
        self.layout: Layout = placements[0].layout
        self.placements = placements
        self.score = score
        self.options = options
        self.changes = [Evidence.of(placement) for placement in placements if not placement.is_idle]

    def gaps(self) -> Iterator[tuple[Evidence, Gap]]:
        return ((change, gap) for change in self.changes for gap in change.gaps)

    @cached_property
    def written(self) -> set[str]:
        lines = (line for placement in self.placements for line in placement.hunk.lines)
        return {line.key for line in lines if line.sign != "-" and not line.is_note}

    @cached_property
    def covered(self) -> set[int]:
        return {place for each in self.placements for place in range(each.start, each.stop)}

    @cached_property
    def _dropped_names(self) -> frozenset[str]:
        return names_in({self.layout.keys[place] for place in self.covered} - self.written)

    def uses(self, name: str) -> int:
        """How many different lines of code in the result have this name."""
        keys = enumerate(self.layout.keys)
        return count_uses(
            name, self.written.union(key for at, key in keys if name in key and at not in self.covered)
        )

    def orphans(self, name: str) -> bool:
        """Whether the file uses this name, and the result only defines it."""
        return name in self._dropped_names and self.uses(name) == 1 < count_uses(name, self.layout.places)

    def defines(self, name: str) -> bool:
        is_kept = not self.covered.issuperset(self.layout.named(name))
        return is_kept or any(name in key and _binds(name, key) for key in self.written)

    @cached_property
    def undefined(self) -> list[tuple[str, int, Placement]]:
        """Each name that is still used but loses its definition, with its place and what replaces it."""
        layout = self.layout
        found = []
        for placement in (change.placement for change in self.changes if not layout.prose):
            gone = [
                at for at in range(placement.start, placement.stop) if layout.keys[at] not in self.written
            ]
            names = [(name, place) for place in gone for name in declared_names(layout.keys[place])]
            for name, place in names[:MOST_NAMES]:
                if not self.defines(name) and self._is_still_used(name, place):
                    found.append((name, place, placement))
        return found

    def _is_still_used(self, name: str, place: int) -> bool:
        layout = self.layout
        if layout.depths[place] == 0 or shape.defined_name(layout.keys[place]):
            return self.uses(name) > 0
        scope = range(place, layout.scope_end(place + 1, layout.depths[place] - 1))
        return count_uses(name, (shape.code(layout.keys[at]) for at in scope if at not in self.covered)) > 0


class Objection(msgspec.Struct, frozen=True):
    """Where a reading breaks a rule. The last four fields suggest other readings."""

    placement: Placement
    places: Sequence[int] = ()
    subject: str = ""  # for the `{}` in the rule's message
    gap: Gap | None = None  # a marker may be missing here
    surplus: range | None = None  # old lines that the snippet may have meant to delete
    rival: Placement | None = None  # the hunk may go here instead
    may_be_meant: bool = False  # what looks misremembered may be a change


class Criterion(msgspec.Struct, frozen=True):
    """A rule of certainty. The docstring of `check` states it, and `message` tells a model what to do."""

    check: Callable[[Reading], Iterable[Objection]]
    message: str
    is_harmful: bool = False  # a reading that breaks it most likely breaks the program, and so ranks lower


def count_uses(name: str, keys: Iterable[str]) -> int:
    code = (shape.uncommented(key) for key in keys if name in key and not shape.is_comment(key))
    return sum(shape.uses(name, line) > 0 for line in code)


def declared_names(key: str) -> list[str]:
    """What the line defines, declares or imports."""
    if imported := shape.imported(key):
        return sorted(shape.own_names(re.sub(r"\S+ as |\btype ", "", imported)))
    if modules := _MODULE_IMPORT.fullmatch(shape.uncommented(key).strip()):
        return [_bound_name(each) for each in modules[1].split(",")]
    name = shape.declared_name(key)
    return [name] if name.isidentifier() else []


def _bound_name(module: str) -> str:
    """An alias; else a class, as the JVM's languages import it; else a package, as Python does."""
    words: list[str] = re.findall(r"\w+", module)
    return words[-1] if " as " in module or words[-1][0].isupper() else words[0]


def _binds(name: str, key: str) -> bool:
    """Whether the line may define the name: as a declaration, import, parameter or part of a pattern."""
    if shape.imported(key):  # the module that it comes from may have this name too
        return name in declared_names(key)
    if name in (shape.name(key), shape.declared_name(key), key.rstrip(",")):
        return True
    if shape.is_import(key) or shape.defined_name(key) or "=>" in key:
        return shape.uses(name, key) > 0
    return "=" in key and shape.uses(name, key.partition("=")[0]) > 0
