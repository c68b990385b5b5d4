"""Compares a hunk's lines with the file's: is a line quoted, an old one rewritten, or new?"""

import re
from collections.abc import Iterable, Sequence
from math import log

from rapidfuzz import fuzz

from tenon.mapper import shape
from tenon.mapper.markers import is_said_to_be_new
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.layout import Layout

UNRELATED = -5.0
BY_CHANCE = 0.55  # the similarity at which a line is as likely new as changed
PLAINLY_ALIKE = 0.7
SERIES = 6  # how far to each side a line's look-alikes are sought
SAMPLE = 40  # lines of a long run that stand for all of it

_STOCK_WORDS = shape.words(
    "return break continue pass else try finally end fi done default none null nil true false"
)
_STOCK_TAG = re.compile(
    r"</[\w.:-]+>\W*|<[a-z]+>?|@(?:Override|Test|property|staticmethod|classmethod|overload)"
)
_NUMBER = re.compile(r"\b\d[\d.]*")


def is_telling(key: str) -> bool:
    """Whether the line says more than `}`, `return` or `</div>`, which any new code may have too."""
    return not shape.words(key) <= _STOCK_WORDS and not (key[0] in "<@" and _STOCK_TAG.fullmatch(key))


def exact_gain(layout: Layout, key: str) -> float:
    """The evidence in finding this very line: more for a long, rare one."""
    words = len(shape.words(key))
    if not words:
        return min(0.5 + 0.3 * len(key), 1.5)
    gain = weights.LINE + 0.7 * min(words, 6) if is_telling(key) else weights.STOCK_LINE
    return max(1.3, gain - log(len(layout.places.get(key, ())) or 1))


def changed_gain(layout: Layout, key: str, place: int) -> float:
    """The evidence that a line is a changed copy of the one at `place`, and not a new line beside it."""
    old = layout.keys[place]
    ceiling = max(exact_gain(layout, old) - 0.5, 1)
    if _is_restyled(key, old):
        return ceiling
    if shape.is_comment(key) != shape.is_comment(old) and not layout.prose:
        return UNRELATED
    gain = weights.ALIKE * (similarity(key, old) - BY_CHANCE) - weights.OTHER_NAME * is_said_to_be_new(key)
    gain += weights.ONLY_EXTENDED * (_only_grew_or_shrank(key, old) - (shape.opens(key) != shape.opens(old)))
    if _same_name(layout, key, old):
        gain = max(gain, -1) + weights.SAME_NAME * (1 + bool(shape.defined_name(key)))
        return min(gain, ceiling + 1) - min(log(len(layout.named(shape.name(old))) or 1), 2)
    gain -= weights.OTHER_NAME * _other_name(layout, key, old)
    if gain > -1 and _is_in_series(layout, key, place):
        gain -= weights.IN_SERIES
    return min(gain, ceiling)


def is_rewrite(layout: Layout, key: str, place: int, bar: float = PLAINLY_ALIKE) -> bool:
    """Whether a line is plainly the one at `place`, changed.

    It has the same name, or else is much the same and more like that line than like those around it.
    """
    old = layout.keys[place]
    is_same_closer = key[:2] == old[:2] in ("},", "),", "}:", "):") or key[:4] == old[:4] == ") ->"
    if (
        is_same_closer
        or _is_restyled(key, old)
        or (_same_name(layout, key, old) and not _is_set_again(layout, place))
    ):
        return True
    if _other_name(layout, key, old) or is_said_to_be_new(key) or _is_in_series(layout, key, place):
        return False
    return _only_grew_or_shrank(key, old) or similarity(key, old) >= bar


def similarity(new: str, old: str) -> float:
    """From 0 to 1, by letters and by words. An edit tends to keep the old words, so those count most."""
    new = shape.uncommented(new)[: shape.WIDEST]
    old = shape.uncommented(old)[: shape.WIDEST]
    letters = fuzz.ratio(new, old) / 100
    new_words = shape.words(new)
    old_words = shape.words(old)
    if not new_words or not old_words:
        return letters * 0.8
    shared = len(new_words & old_words)
    return 0.4 * letters + 0.4 * shared / len(old_words) + 0.2 * shared / len(new_words)


def _is_restyled(new: str, old: str) -> bool:
    """Whether only quotes, spacing or a comment differ, or one is the other commented out."""
    marks = "/#-{}*<>! "
    return shape.gist(new) == shape.gist(old) or old == new.strip(marks) or new == old.strip(marks)


def _only_grew_or_shrank(new: str, old: str) -> bool:
    is_renumbered = _NUMBER.sub("", new) == _NUMBER.sub("", old) and bool(shape.own_names(old))
    shorter, longer = sorted((new, old), key=len)
    return is_renumbered or (shape.extends(longer, shorter) and 3 * len(shorter) > len(longer))


def _same_name(layout: Layout, new: str, old: str) -> bool:
    name = "" if layout.prose or _other_receiver(new, old) else shape.name(new)
    if not name or name != shape.name(old):
        return bool(shape.imported(new)) and shape.imported(new) == shape.imported(old)
    if name[0] == "<":  # a tag is a name only if the file has no other like it
        return len(layout.named(name)) == 1 and (shape.opens(old) or name[1].isupper() or name == "<title")
    is_a_further_step = new.startswith(f"{name} = ") and shape.uses(name, new) > shape.uses(name, old)
    return not is_a_further_step


def _is_set_again(layout: Layout, place: int) -> bool:
    """Whether a line nearby has the same name, as when `err` is assigned at each step."""
    key = layout.keys[place]
    near = [at for at in layout.named(shape.name(key)) if 0 < abs(at - place) <= 2 * SERIES]
    is_assignment = key.startswith((f"{shape.name(key)} = ", f"{shape.name(key)} := "))
    return is_assignment and (bool(near) or shape.name(key) in ("err", "_"))


def _other_name(layout: Layout, new: str, old: str) -> bool:
    name_of = shape.item_term if layout.prose else shape.name
    names = {name_of(new), name_of(old)}
    return (len(names) == 2 and "" not in names) or _other_receiver(new, old)


def _other_receiver(new: str, old: str) -> bool:
    return "" != shape.receiver(new) != shape.receiver(old) != ""


def _is_in_series(layout: Layout, key: str, place: int) -> bool:
    """Whether the line is about as like a neighbour of the one at `place` as it is like that one."""
    old = layout.keys[place]
    nearby = range(max(place - SERIES, 0), min(place + SERIES + 1, layout.size))
    others = {layout.keys[at] for at in nearby if layout.depths[at] == layout.depths[place]} - {old}
    bar = similarity(key, old) - 0.08
    return any(similarity(key, other) >= bar for other in others)


def names_in(keys: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*map(shape.own_names, keys))


def redone_share(layout: Layout, new: Sequence[str], places: range) -> float:
    """How far the lines `new` do the work of those at `places`, from 0 to 1.

    That is the share of the old names that they have. A name that the lines around have too says little.
    """
    reach = min(len(places), SAMPLE)
    old = layout.keys_at(places[:SAMPLE])
    needed = names_in([key for key in old if not shape.is_comment(key)] or old)
    around = names_in(layout.keys_at(range(places.start - reach, places.start)))
    around |= names_in(layout.keys_at(range(places.stop, places.stop + reach)))
    kept = needed & names_in(new[: 2 * SAMPLE])
    return (len(kept) - 0.7 * len(kept & around)) / (len(needed) - 0.7 * len(needed & around) + 0.3)
