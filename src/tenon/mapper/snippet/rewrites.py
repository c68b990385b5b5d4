"""The odds that a hunk's new lines redo the work of an old statement beside its end.

No unchanged line marks that end, so this is what tells a rewrite from an addition. The odds are a logistic
regression on the signs below, whose factors are in `weights.REWRITE`.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from math import exp, log, log1p

from tenon.mapper import shape
from tenon.mapper.markers import is_said_to_be_new
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.hunk import Hunk, Line, Pair
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.likeness import SAMPLE, letters
from tenon.mapper.snippet.reflow import leftover

MOST_STATEMENTS = 6
ENOUGH_WORDS = 4  # a statement with fewer says that much less

_BOUND = re.compile(r"\bfor \(?(.*?) (?:in|of) |([\w$]+(?:, [\w$]+)*) :?=(?![=>])|\(?([\w$, ]+?)\)? =>")


class End:
    """One end of a hunk, whose outermost pair is known. `step` is -1 for its top and 1 for its bottom."""

    def __init__(self, layout: Layout, hunk: Hunk, pair: Pair, shift: int, step: int) -> None:
        self._layout, self._hunk, self._step = layout, hunk, step
        index, self._place = pair
        self._new = hunk.lines[index + 1 :] if step > 0 else hunk.lines[:index]
        self._novel = _novel_run(layout, hunk.lines[::-step])
        self._words = frozenset().union(*(_own_words(line.key) for line in self._novel))
        self._depths = {line.depth + shift for line in self._novel}
        inside = hunk.lines[: index + 1] if step > 0 else hunk.lines[index:]
        self._only_context_inside = all(line.former in layout.places for line in inside)
        self._paired = hunk.lines[index]
        self._skipped = len(leftover(layout, hunk, *pair)) if step > 0 else 0

    def scores(self) -> dict[int, float]:
        """The log-likelihood that just so many old lines go, for each count that ends on a statement."""
        scores, total, count = {}, 0.0, self._skipped
        for statement, signs in self._statements():
            odds = sum(weights.REWRITE[name] * value for name, value in signs.items())
            scores[count] = total - weights.REWRITE_SCALE * log1p(exp(odds))
            total -= weights.REWRITE_SCALE * log1p(exp(-odds))
            count = statement.stop - 1 - self._place if self._step > 0 else self._place - statement.start
            if total < -weights.SPREAD / 2:
                return scores
        return scores | {count: total}

    def _statements(self) -> Iterator[tuple[range, dict[str, float]]]:
        """The statements that could go, nearest first, each with its signs."""
        layout, spent = self._layout, _own_words(self._layout.keys[self._place])
        if not self._novel or layout.prose:
            return
        found = self._below() if self._step > 0 else self._above()
        for number, statement in zip(range(MOST_STATEMENTS), found, strict=False):
            if not min(self._depths) <= layout.depths[statement.start] <= max(self._depths):
                return
            old = [
                key
                for key in layout.keys[statement.start : statement.stop][:SAMPLE]
                if not shape.is_comment(key)
            ]
            signs = self._word_signs(old, spent) | self._shape_signs(old) | self._place_signs(statement)
            yield statement, signs | {"further": number > 0, "always": 1}
            spent = spent.union(*map(_own_words, old))

    def _below(self) -> Iterator[range]:
        layout, start = self._layout, self._place + 1 + self._skipped
        depth = layout.depths[min(start, layout.size - 1)]
        header = start
        while (
            header < layout.size and layout.depths[header] == depth and not shape.closes(layout.keys[header])
        ):
            stop = layout.block_stop(header)
            if not shape.is_comment(layout.keys[header]):
                yield range(start, stop)
                start = stop
            header = stop

    def _above(self) -> Iterator[range]:
        layout, stop = self._layout, self._place
        depth = max(layout.depths[stop] + layout.step * shape.closes(layout.keys[stop]), min(self._depths))
        for place in range(stop - 1, max(stop - 2 * SAMPLE, -1), -1):
            key = layout.keys[place]
            if layout.depths[place] < depth:
                return
            if layout.depths[place] == depth and not (
                shape.closes(key) or shape.continues(key) or shape.is_comment(key)
            ):
                yield range(place, stop)
                stop = place

    def _word_signs(self, old: Sequence[str], spent: frozenset[str]) -> dict[str, float]:
        """`spent` holds the words of the old lines that the hunk already stands for."""
        weight, words = self._layout.weight, self._words
        # A rewrite has no need of the old lines' own variables.
        bound = (part for key in old for groups in _BOUND.findall(shape.code(key)) for part in groups)
        local = shape.words(" ".join(bound)) - words if len(old) > 1 else frozenset()
        needed = frozenset().union(*map(_own_words, old)) - local
        share, size = weight(needed & words) / (weight(needed) or 1), min(1, len(needed) / ENOUGH_WORDS)
        unexplained = (needed & words) - spent
        return {
            "old words kept": share,
            "many lines lost": (1 - share) * log(len(old)),
            "nearly all old words kept": max(0, 2.5 * share - 1.5) * size,
            "new words explained": weight(unexplained) / (weight(words - spent) or 1),
        }

    def _shape_signs(self, old: Sequence[str]) -> dict[str, float]:
        floor = min(line.depth for line in self._novel)
        outer = [line.key for line in self._novel if line.depth == floor]
        name = shape.name(old[0])
        setters = [line.key for line in self._novel] if len(old) == 1 else outer
        return {
            "same name": bool(name) and name[0] != "<" and any(shape.name(key) == name for key in setters),
            "both exit": shape.exits(old[0]) and any(map(shape.exits, outer)),
            "other name": bool(name) and all(shape.name(key) not in ("", name) for key in outer),
        }

    def _place_signs(self, statement: range) -> dict[str, float]:
        layout, step, new = self._layout, self._step, self._new
        near, far = (statement.start, statement.stop)[::step]
        beyond = far if step > 0 else far - 1
        marker = self._hunk.after if step > 0 else self._hunk.before
        is_apart = bool(layout.blanks_before(near))
        neighbours = [layout.keys[at] for at in (self._place, beyond) if 0 <= at < layout.size]
        return {
            "top": step < 0,
            "said to be new": any(is_said_to_be_new(line.key) for line in self._novel),
            "nothing new": not new,
            "blank in the file": is_apart,
            "after context": self._only_context_inside,
            "blank beyond": bool(layout.blanks_before(far)),
            "in a series": max(letters(layout.keys[statement.start], key) for key in neighbours),
            "no marker": marker is None,
            "level marker": marker is not None
            and 0 < marker.depth == min(line.depth for line in self._novel),
        }


def _novel_run(layout: Layout, inwards: Sequence[Line]) -> list[Line]:
    """The new code at a hunk's end, up to the second line that is plainly context."""
    run: list[Line] = []
    quoted = 0
    for line in takewhile(lambda line: not line.sign, inwards[:SAMPLE]):
        is_old = line.former in layout.places
        quoted += is_old and bool(shape.own_names(line.key))
        if quoted > 1 or (quoted and not run):
            break
        if not is_old and not shape.is_comment(line.key) and not line.key.startswith('"""'):
            run.append(line)
    return run


def _own_words(key: str) -> frozenset[str]:
    return shape.words(" ".join(sorted(shape.own_names(key))))
