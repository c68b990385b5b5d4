"""A question about what an edit meant, and the reading of its answer."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby

from msgspec import Struct

from tenon.core.fences import code_block
from tenon.mapper.diff import differences, hunks, split_lines

_CONTEXT = 2
_LONGEST_RUN = 14  # of added or removed lines; a longer one loses its middle
_LINE_CHARACTERS = 200
_ANSWER = (
    r"(?i)[^\w-]*(?:(?:the|my|correct|answer|is|option|choice|number|i|choose|pick|meant?)\W+)*(\d|none)\W*"
)


class Option(Struct, frozen=True):
    summary: str
    diff: str = ""


class Doubt(Struct, frozen=True):
    subject: str  # a sentence
    choices: list[Option]

    @property
    def listing(self) -> str:
        """The subject and the numbered choices, for a person."""
        return self._listed(str)

    @property
    def question(self) -> str:
        """The listing, as it is put to a model."""
        numbers = " or ".join(str(number) for number in range(1, len(self.choices) + 1))
        listing = self._listed(lambda diff: code_block(diff, "diff"))
        return (
            f"{listing}\n\nOption 0: that is not what I meant.\n\n"
            f"Which option did you mean? Call no tool. Reply with only its number: {numbers} or 0."
        )

    def _listed(self, show: Callable[[str], str]) -> str:
        parts = [self.subject]
        for number, choice in enumerate(self.choices, 1):
            diff = f"\n{show(choice.diff)}" if choice.diff else ""
            parts.append(f"Option {number}: {choice.summary}{diff}")
        return "\n\n".join(parts)

    def answer_in(self, reply: str) -> int | None:
        """The index that a reply picks. Its first line must be the answer alone, and no other line one."""
        lines = [re.fullmatch(_ANSWER, line[:100]) for line in reply.strip().splitlines()]
        if not lines or not lines[0] or len({found[1] for found in lines if found}) > 1:
            return None
        number = int(lines[0][1]) if lines[0][1].isdecimal() else 0
        return number - 1 if 0 < number <= len(self.choices) else None


def doubt_between(original: str, readings: Sequence[str], path: str) -> Doubt:
    """The question of which reading was meant. It shows only the changes in which they differ."""
    base = _with_shared_changes(original, readings) if len(readings) > 1 else original
    choices = [_choice(base, reading, _LONGEST_RUN) for reading in readings]
    if len(set(choices)) < len(choices):  # they differ only in what was cut
        choices = [_choice(base, reading, len(reading) + len(base)) for reading in readings]
    ways = "could be read in more than one way" if len(readings) > 1 else "needs confirming"
    subject = (
        f"The edit to {path} {ways}. Lines marked - are deleted from the file, and lines marked + are added."
    )
    if base != original:
        subject += " Changes that all options share are not marked."
    return Doubt(subject, choices)


def _with_shared_changes(original: str, readings: Sequence[str]) -> str:
    lines = split_lines(original)
    changes = [
        {
            (each.old_start, each.old_end, "".join(new[each.new_start : each.new_end]))
            for each in differences(lines, new)
        }
        for new in map(split_lines, readings)
    ]
    for start, end, text in sorted(set.intersection(*changes), reverse=True):
        lines[start:end] = [text]
    return "".join(lines)


def _choice(base: str, reading: str, longest_run: int) -> Option:
    lines = [
        line.rstrip("\r\n")[:_LINE_CHARACTERS]
        for hunk in hunks(base, reading, _CONTEXT)
        for line in split_lines(hunk.text)
    ]
    if not lines:
        return Option("leave those lines as they are.")
    shown = []
    for sign, group in groupby(lines, lambda line: line[0]):
        run = list(group)
        if len(run) > longest_run:
            kept = longest_run // 2 - 1
            run[kept:-kept] = [f"{sign}[{len(run) - 2 * kept} more lines]"]
        shown += run
    actions = [
        f"{verb} {count} line{'s' * (count > 1)}"
        for verb, sign in (("delete", "-"), ("add", "+"))
        if (count := sum(line[0] == sign for line in lines))
    ]
    return Option(f"{' and '.join(actions)}.", "\n".join(shown))
