"""How strong the evidence is that a hunk's line stands for a given line of the file."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import log

from rapidfuzz import fuzz

from tenon.mapper import shape
from tenon.mapper.markers import is_said_to_be_new
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.hunk import Line
from tenon.mapper.snippet.layout import Layout, per_layout

UNRELATED = -5.0
SHORTEST_FRAME = 3
SERIES = 7  # how far to each side a line's look-alikes are sought
SAMPLE = 40  # lines of a long run that stand for all of it

_STOCK_WORDS = shape.words(
    "return break continue pass else try finally end fi done default none null nil true false"
)
_SINGLE_TAGS = ("title", "h1", "h2", "h3", "body")
_ELEMENT = re.compile(r"<\w+ (.+)>([^<>]+)</\w+>")
_NUMBER = re.compile(r"\b\d[\d.]*")
_STOCK_TAG = re.compile(
    r"</[\w.:-]+>\W*|<[a-z]+>?|@(?:Override|Test|property|staticmethod|classmethod|overload)"
)


@per_layout
def exact_gain(layout: Layout, key: str) -> float:
    """The evidence in finding this very line: more for a long, rare one."""
    words = shape.words(key)
    if not words:
        return weights.STOCK_LINE if layout.prose and len(key) > 2 else min(0.5 + 0.3 * len(key), 1.5)
    if words <= _STOCK_WORDS or (key[0] in "<@" and _STOCK_TAG.fullmatch(key)):
        gain = weights.STOCK_LINE
    else:
        gain = min(weights.TOP_LINE, weights.LINE + 0.4 * layout.weight(words))
    return max(weights.LEAST_LINE, gain - log(len(layout.places.get(key, ())) or 1))


@per_layout
def changed_gain(layout: Layout, key: str, place: int, is_alone: bool = False) -> float:
    """The evidence that a line is a changed copy of the one at `place`, and not a new line beside it.

    A line that `is_alone` in its hunk is less likely to be new, since nothing would say where it goes.
    """
    old = layout.keys[place]
    if shape.gist(key) == shape.gist(old):
        return exact_gain(layout, old) - (1.5 if key in layout.places else 0.3)
    if shape.is_comment(key) != shape.is_comment(old) and not layout.prose:
        commented_out = old == key.strip("/#-{}*<>! ") or key == old.strip("/#-{}*<>! ")
        return 0.8 * exact_gain(layout, old) if commented_out else UNRELATED
    if key.startswith('"""') and shape.code(old) == old:
        return UNRELATED  # a docstring was never a statement
    if old == "<>" and key[0] == "<" and shape.opens(key):
        return weights.STOCK_LINE
    both_close = key[0] == old[0] in "})]" or (key[:2] == old[:2] == "</" and "</>" in (key, old))
    odds = _wording_odds(layout, shape.uncommented(key), shape.uncommented(old))
    is_alone = is_alone and not shape.is_import(key) and shape.name(key)[:1] in "<"
    if not layout.prose:
        odds += _naming_odds(layout, key, old)
    odds += weights.ALONE * is_alone - weights.SAID_TO_BE_NEW * is_said_to_be_new(key)
    if is_alone or (shape.name(key) == shape.name(old) and key[0] != "<"):
        odds += _frame_odds(layout, shape.uncommented(key), place)
    if odds > -1.2 and not (shape.name(key) == shape.name(old) and shape.extends(key, old)):
        odds -= (weights.IN_SERIES_ALONE if is_alone else weights.IN_SERIES) * _anonymity(layout, key, place)
    # It can never be surer than the old line found unchanged, nor rival this line found elsewhere.
    ceiling = (
        min(exact_gain(layout, key) - 2.5, 2.5)
        if key in layout.places
        else max(exact_gain(layout, old) - 0.5, 3)
    )
    return max(1.0 if both_close else UNRELATED, min(1.4 * odds, ceiling))


def _wording_odds(layout: Layout, new: str, old: str) -> float:
    """The factors are a logistic regression on lines that releases of real packages replaced or added."""
    new_words, old_words = shape.words(new), shape.words(old)
    if not new_words or not old_words:
        return 3 * letters(new, old) - 3
    if _NUMBER.sub("", new) == _NUMBER.sub("", old):
        return weights.RENUMBERED
    shared = layout.weight(new_words & old_words)
    is_shortened = new_words <= old_words and 3 * len(new_words) > len(old_words)
    odds = weights.OLD_WORDS_KEPT * shared / layout.weight(
        old_words
    ) + weights.NEW_WORDS_OLD * shared / layout.weight(new_words)
    odds += weights.SAME_LETTERS * letters(new, old) + weights.ALL_WORDS_KEPT * (old_words <= new_words)
    return odds + weights.ONLY_SHORTER * is_shortened - weights.NEW_BY_DEFAULT


def _frame_odds(layout: Layout, new: str, place: int) -> float:
    """By how much of the old line the new one has at its two ends, unless other lines begin that way too."""
    old = shape.uncommented(layout.keys[place])
    start = shape.common_start(new, old)
    if len(start) < SHORTEST_FRAME or len(layout.beginning_with(start)) > 1:
        return 0
    end = shape.common_start(new[len(start) :][::-1], old[len(start) :][::-1])
    return weights.SAME_FRAME * min(1, 0.3 + (len(start) + len(end)) / len(old))


def _naming_odds(layout: Layout, new: str, old: str) -> float:
    odds = -weights.OTHER_SHAPE * (shape.opens(new) != shape.opens(old))
    name, old_name = shape.name(new), shape.name(old)
    if name != old_name and shape.imported(new) and shape.imported(new) == shape.imported(old):
        return odds + weights.SAME_NAME
    if _are_other_elements(new, old) or ((name != old_name or name[:1] in "<") and _swaps_a_word(new, old)):
        return odds - weights.OTHER_NAME
    if name and name == old_name:
        return odds + max(
            0,
            _name_worth(layout, name, new, old)
            - log(len(layout.named(name)) or 1) * (2 if name[0] == "<" else 1),
        )
    callee = new.partition("(")[0] + "("
    if len(callee) > 4 and old.startswith(callee) and layout.count(callee) == 1:
        return odds + weights.SAME_CALL
    return odds - weights.OTHER_NAME * bool(name and old_name and not shape.opens(new) and name[0] != "<")


def _are_other_elements(new: str, old: str) -> bool:
    """Whether two one-line elements differ in their attributes and in their text."""
    one, other = (_ELEMENT.fullmatch(key[: shape.WIDEST]) for key in (new, old))
    return bool(one and other and one[1] != other[1] and not shape.words(one[2]) & shape.words(other[2]))


@lru_cache(maxsize=1 << 12)
def _word_counts(key: str) -> Counter[str]:
    return Counter(shape.split_words(key[: shape.WIDEST]))


def _swaps_a_word(new: str, old: str) -> bool:
    """Whether each line repeats a word that the other lacks, as siblings do: `/blog` Blog, `/shop` Shop."""
    one, other = _word_counts(new), _word_counts(old)
    return all(
        any(count > 1 and word not in b for word, count in a.items()) for a, b in ((one, other), (other, one))
    )


def _name_worth(layout: Layout, name: str, new: str, old: str) -> float:
    """How much it says that two lines have the same name."""
    if shape.defined_name(new) and shape.defined_name(old):
        return weights.SAME_NAME + weights.SAME_DEFINITION
    tag = new.partition(">")[0] + ">"
    has_own_attributes = "=" in tag and old.startswith(tag) and layout.count(tag) == 1
    is_one_of_many = name[0] == "<" and not (
        shape.opens(old) or has_own_attributes or name[1:] in _SINGLE_TAGS
    )
    is_a_further_step = new.startswith(f"{name} = ") and shape.uses(name, new) > 1
    return 0 if is_one_of_many else weights.SAME_NAME / 3 if is_a_further_step else weights.SAME_NAME


def _anonymity(layout: Layout, key: str, place: int) -> float:
    """In a run of look-alikes, how far the line lacks what sets the one at `place` apart: from 0 to 1."""
    old = layout.keys[place]
    nearby = range(max(place - SERIES, 0), min(place + SERIES + 1, layout.size))
    rivals = {layout.keys[at] for at in nearby if layout.depths[at] == layout.depths[place]} - {old}
    alike, rival = max(((_similarity(layout, key, other), other) for other in rivals), default=(0, ""))
    own = shape.words(shape.uncommented(old)) - shape.words(rival)
    if alike < 0.3 or not own:
        return 0
    kept = layout.weight(own & shape.words(key)) / layout.weight(own)
    return max(0, 1 - 2 * kept) * min(1, alike / max(_similarity(layout, key, old), 0.1)) ** 2


def letters(one: str, other: str) -> float:
    """How alike two lines are letter by letter, from 0 to 1."""
    return fuzz.ratio(one[: shape.WIDEST], other[: shape.WIDEST]) / 100


def _similarity(layout: Layout, new: str, old: str) -> float:
    new, old = shape.uncommented(new), shape.uncommented(old)
    return 0.7 * _overlap(layout, shape.words(new), shape.words(old)) + 0.3 * letters(new, old)


def _overlap(layout: Layout, new: frozenset[str], old: frozenset[str]) -> float:
    """From 0 to 1. An edit tends to keep the old words and add others, so lost words count most."""
    shared = layout.weight(new & old)
    return shared and 0.7 * shared / layout.weight(old) + 0.3 * shared / layout.weight(new)


def kept_share(layout: Layout, new: Sequence[Line], gone: range) -> float:
    """How far `new` says in other words what the lines at `gone` said, from 0 to 1."""
    new_words = frozenset().union(*[shape.words(line.key) for line in new[:SAMPLE]])
    return _overlap(layout, new_words, layout.words_at(gone[:SAMPLE]))


def deletion_cost(size: float) -> float:
    return weights.DELETING + log(size) + min(0.08 * size, 5)
