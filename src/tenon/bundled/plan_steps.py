"""Telling a plan's steps from a numbered list of questions, or of answers to choose from."""

import re
from typing import NamedTuple

from tenon import without_code_blocks

_ITEM = r"(?i)( {0,3})(?:#+ |\*\*)?(?:step )?(\d{1,4})[.):](?:\*\*)? +(.+)"
_QUESTION_MARK = r"？|[?؟][*_)\"']*(?:\s|$)"


class ReadPlan(NamedTuple):
    steps: list[str]  # the first line of each
    has_questions: bool  # in the plan or in another list, so that it may be too early to approve


class _NumberedList:
    def __init__(self, lead: str) -> None:
        self.lead = lead  # the line before it
        self.items: list[list[str]] = []  # each with the lines that are indented under it

    @property
    def questions(self) -> int:
        return sum(any(map(_asks, lines)) for lines in self.items)

    @property
    def is_for_the_user(self) -> bool:
        return _asks(self.lead) or 2 * self.questions > len(self.items)


def read_plan(text: str) -> ReadPlan:
    lists = _numbered_lists(without_code_blocks(text))
    items = [item for each in lists if not each.is_for_the_user for item in each.items]
    steps = [item[0].replace("**", "").strip() for item in items]
    return ReadPlan(steps, any(each.is_for_the_user or each.questions for each in lists))


def _numbered_lists(prose: str) -> list[_NumberedList]:
    """The outermost ones. A list ends where its numbers start again after other text."""
    lists: list[_NumberedList] = []
    indent = None
    lead = ""
    for line in filter(str.strip, prose.splitlines()):
        item = re.match(_ITEM, line)
        if item and indent in (None, item[1]):
            indent = item[1]
            if not lists or (lead and int(item[2]) == 1):
                lists.append(_NumberedList(lead))
            lists[-1].items.append([item[3]])
            lead = ""
        elif lists and not lead and line[0].isspace():
            lists[-1].items[-1].append(line)
        else:
            lead = line
    return lists


def _asks(line: str) -> bool:
    return bool(re.search(_QUESTION_MARK, re.sub(r"`[^`]*`", "", line)))
