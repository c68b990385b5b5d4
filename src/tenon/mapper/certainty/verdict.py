"""Merges a snippet if its best reading is certain. Otherwise it offers the best three."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from heapq import heapify, heappop, heappush

from tenon.mapper.certainty.addition_rules import ADDITION_RULES
from tenon.mapper.certainty.loss_rules import LOSS_RULES
from tenon.mapper.certainty.place_rules import PLACE_RULES
from tenon.mapper.certainty.reading import Criterion, Objection, Reading
from tenon.mapper.checks import check_merge
from tenon.mapper.languages import FREE_FORM
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.snippet import weights
from tenon.mapper.snippet.elisions import read_hunks
from tenon.mapper.snippet.hunk import Hunk
from tenon.mapper.snippet.layout import Layout
from tenon.mapper.snippet.placement import Placement
from tenon.mapper.snippet.plan import Planner, collide, plans
from tenon.mapper.snippet.splicing import merged_text
from tenon.mapper.snippet.variants import as_addition, deletion, with_markers, without_markers
from tenon.mapper.source import Source

RULES = (*PLACE_RULES, *LOSS_RULES, *ADDITION_RULES)

MAX_SNIPPET_LINES = 5_000
MOST_READINGS = 3
MOST_CHECKED = 6
LONG_SNIPPET = 300  # lines; its readings take longer, so fewer are looked at
MOST_WEIGHED = 10
CLOSE_CALL = 3  # of score, which is less than one quoted line earns

_OVERLAP = "Two hunks change the same lines. Join them into one."
_TWO_READINGS = "This hunk can be read in two ways. Quote more unchanged lines above and below it."


class Verdict:
    """`readings` are those that pass the checks, best first, by their text.

    `refusals` say why the best is not certain, and are empty if it is.
    """

    def __init__(self, source: Source, lines: list[str], path: str) -> None:
        if len(lines) > MAX_SNIPPET_LINES:
            limit = f"{MAX_SNIPPET_LINES:,} lines"
            raise MergeRefused(f"The snippet is over the limit of {limit}. Leave out what stays the same.")
        self._layout = Layout(source, path)
        self._hunks = read_hunks(self._layout, lines)
        if not self._hunks:
            raise MergeRefused("The snippet has only markers, so it changes nothing.")
        self._effort = MOST_WEIGHED if len(lines) < LONG_SNIPPET else MOST_WEIGHED // 2
        self._planner = Planner(self._layout)
        self._objections: dict[tuple[Reading, Criterion], list[Objection]] = {}
        self._checked: set[str] = set()
        self.readings: dict[str, Reading] = {}
        self.refusals = self._judge()

    def text(self) -> str:
        """The merged text, if it is certain."""
        if not self.refusals:
            return next(iter(self.readings))
        refusal = MergeRefused.of_all(self.refusals)
        refusal.readings = list(self.readings)
        raise refusal

    def broken_rules(
        self, reading: Reading, rules: Iterable[Criterion] = RULES
    ) -> list[tuple[Criterion, Objection]]:
        broken = []
        for rule in rules:
            if (reading, rule) not in self._objections:
                self._objections[reading, rule] = list(rule.check(reading))
            broken += [(rule, objection) for objection in self._objections[reading, rule]]
        return broken

    def _judge(self) -> list[MergeRefused]:
        options = self._planner.options(self._hunks)
        literal = self._planned(options, {})
        variants = list(self._variants(literal[0] if literal else None))
        ranked = self._ranked(literal + variants, [rule for rule in RULES if rule.is_harmful])
        best = next(ranked, None)
        if best is None:
            lost = [hunk for hunk, found in zip(self._hunks, options, strict=True) if not found]
            unplaced = [MergeRefused(PLACE_RULES[0].message, hunk.text) for hunk in lost]
            return unplaced or [MergeRefused(_OVERLAP)]
        failure = self._admit(best)
        broken = self.broken_rules(best)
        if broken:
            self._offer_alternatives(best, variants if best in literal else literal)
        if broken or failure:
            self._offer(ranked)
            return [failure] if failure else self._refusals(broken)
        return self._close_calls(best, literal + variants)

    def _close_calls(self, best: Reading, readings: Sequence[Reading]) -> list[MergeRefused]:
        """Scores do not choose between two results that are about as likely, and both keep every rule."""
        close = [each for each in readings if each is not best and each.score > best.score - CLOSE_CALL]
        self._offer(each for each in close[: self._effort] if not self.broken_rules(each))
        rivals = list(self.readings.values())[1:]
        moved = [own for own in best.placements if any(own not in rival.placements for rival in rivals)]
        return [MergeRefused(_TWO_READINGS, own.hunk.text) for own in moved]

    def _offer_alternatives(self, best: Reading, other_kind: Sequence[Reading]) -> None:
        """One that only adds, one with other markers, and then any that differ only where the doubt is."""
        doubted = {objection.placement for _, objection in self.broken_rules(best)}
        pinned = {each.hunk: each for each in best.placements if each not in doubted}
        close = [each for each in other_kind if each.score > best.score - weights.SPREAD]
        self._offer(self._ranked(self._cautious(best, pinned), RULES), most=2)
        self._offer(self._rivals(best))
        self._offer(self._ranked(close, RULES), most=min(len(self.readings) + 1, MOST_READINGS))
        self._offer(self._ranked([*self._planned(best.options, pinned), *self._trimmed(best), *close], RULES))

    def _planned(
        self, options: Sequence[Sequence[Placement]], pinned: Mapping[Hunk, Placement], cost: float = 0
    ) -> list[Reading]:
        found = plans(options, pinned) if options and all(options) else []
        return [Reading(plan.placements, plan.score - cost, options) for plan in found]

    def _variants(self, reading: Reading | None) -> Iterator[Reading]:
        """The snippet as the whole file, and with markers where this reading is in doubt."""
        for placement in without_markers(
            self._layout, self._hunks[0], reading.placements[0] if reading else None
        ):
            yield Reading([placement], placement.score)
        if reading:
            gaps = [(each.placement, each.gap) for _, each in self.broken_rules(reading) if each.gap]
            for cost, hunks in with_markers(reading.placements, gaps):
                yield from self._planned(self._planner.options(hunks), {}, cost)

    def _cautious(self, best: Reading, pinned: Mapping[Hunk, Placement]) -> list[Reading]:
        """If the best reading replaces lines in doubt: the readings in which those hunks only add."""
        gaps = {each.placement: each.gap for _, each in self.broken_rules(best) if each.gap and each.gap.gone}
        options = []
        for own, found in zip(best.placements, best.options if gaps else (), strict=False):
            additions = []
            if own in gaps and gaps[own].new:
                additions = [*as_addition(own, gaps[own].new), *(each for each in found if not each.anchors)]
            options.append([each for each in additions if each.imbalance == own.imbalance] or [own])
        return self._planned(options, pinned)

    def _rivals(self, reading: Reading) -> Iterator[Reading]:
        """The reading with its hunks in the other places that the rules name."""
        rivals = {each.placement: each.rival for _, each in self.broken_rules(reading) if each.rival}
        if rivals:
            yield from self._planned([[rivals.get(own, own)] for own in reading.placements], {})

    def _trimmed(self, reading: Reading) -> Iterator[Reading]:
        """The reading without the old text that all of its doubts are about, and that each is."""
        if any(objection.may_be_meant for _, objection in self.broken_rules(reading)):
            yield Reading([replace(each, is_verbatim=True) for each in reading.placements], reading.score)
        surplus = dict.fromkeys(each.surplus for _, each in self.broken_rules(reading) if each.surplus)
        deletions = [deletion(self._layout, places) for places in surplus]
        deletions = [
            each for each in deletions if not any(collide(each, other) for other in reading.placements)
        ]
        for chosen in [deletions, *([each] for each in deletions[:MOST_READINGS])] if deletions else ():
            yield Reading([*reading.placements, *chosen], reading.score - 1)

    def _ranked(self, readings: Sequence[Reading], rules: Sequence[Criterion]) -> Iterator[Reading]:
        """Best first, once those that break `rules` are marked down. Only the leaders are looked at."""
        heap = [(-reading.score, number) for number, reading in enumerate(readings)]
        heapify(heap)
        weighed: set[int] = set()
        while heap:
            cost, number = heappop(heap)
            if number in weighed:
                yield readings[number]
            elif len(weighed) < self._effort:
                weighed.add(number)
                harm = sum(
                    1 if rule.is_harmful else 0.4 for rule, _ in self.broken_rules(readings[number], rules)
                )
                heappush(heap, (cost + weights.HARM * min(harm, 2), number))

    def _offer(self, readings: Iterator[Reading], most: int = MOST_READINGS) -> None:
        for _ in range(self._effort):
            if len(self.readings) >= most or len(self._checked) == MOST_CHECKED:
                return
            if reading := next(readings, None):
                self._admit(reading)

    def _admit(self, reading: Reading) -> MergeRefused | None:
        """Keep a reading whose text is new and passes the checks. Return what is wrong, if anything."""
        source = self._layout.source
        text = merged_text(self._layout, reading.placements)
        if text is None:
            return MergeRefused(_OVERLAP)
        if text == source.bom + source.text:
            return MergeRefused(
                "The snippet changes nothing. To delete lines, quote them with a leading '-'."
            )
        # Blank lines, and indentation that has no meaning, are not worth a question.
        trim = str.strip if self._layout.language in FREE_FORM else str.rstrip
        essence = "\n".join(filter(None, map(trim, text.splitlines())))
        if essence not in self._checked:
            self._checked.add(essence)
            try:
                check_merge(source.text, text, self._layout.path)
            except MergeRefused as refusal:
                advice = "Check the new code, and start and end each hunk on unchanged lines."
                return MergeRefused(f"{refusal.reason} {advice}")
            self.readings[text] = reading
        return None

    def _refusals(self, broken: Sequence[tuple[Criterion, Objection]]) -> list[MergeRefused]:
        """One for each hunk in doubt."""
        refusals: dict[Placement, MergeRefused] = {}
        for rule, objection in broken:
            lines = [self._layout.line_number(place) for place in objection.places]
            reason = rule.message.format(objection.subject[:80])
            refusals.setdefault(
                objection.placement, MergeRefused(reason, objection.placement.hunk.text, lines)
            )
        return list(refusals.values())
