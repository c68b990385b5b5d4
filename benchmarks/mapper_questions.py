"""How often a model that is shown the readings of a doubtful snippet picks the right one.

    python benchmarks/mapper_questions.py --model NAME     ask a model
    python benchmarks/mapper_questions.py --dump FILE      write the questions, without their answers
    python benchmarks/mapper_questions.py --answers FILE   score lines such as `12: 2` (question: option)

The model gets the file, the task, the snippet as its own reply, and then Tenon's own question. A dump
leaves out the file, to stay short.
"""

import argparse
import asyncio
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from mapper_cases import WRITTEN, Case, written_cases

from tenon import Agent, MergeRefused, ModelRequest, merge
from tenon.core.fences import code_block
from tenon.core.messages import AssistantMessage, Text, UserMessage
from tenon.editing.doubt import doubt_between


class Question:
    def __init__(self, case: Case, readings: list[str]) -> None:
        self.case = case
        self.rights = [case.is_right(reading) for reading in readings]
        self.doubt = doubt_between(case.original, readings, case.path)

    def outcome(self, reply: str) -> str:
        index = self.doubt.answer_in(reply)
        if index is None:
            return "declined a right reading" if any(self.rights) else "rightly declined"
        return "picked right" if self.rights[index] else "picked wrong"


def questions(names: list[str]) -> Iterator[Question]:
    for case in (case for name in names for case in written_cases(name)):
        try:
            merge(case.original, case.edit, case.path)
        except MergeRefused as refusal:
            if refusal.readings:
                yield Question(case, refusal.readings)


def dump(asked: list[Question]) -> str:
    return "\n".join(
        f"===== Question {number}\nThe task, for {each.case.path}: {each.case.request}\n\n"
        f"You replied:\n{code_block(each.case.edit)}\n\n{each.doubt.question}\n"
        for number, each in enumerate(asked, 1)
    )


async def ask(model: str, asked: list[Question]) -> list[str]:
    replies = []
    async with Agent(model=model, discover_extensions=False, keep_session=False) as agent:
        for each in asked:
            case = each.case
            messages = [
                UserMessage(f"{case.path}:\n{code_block(case.original)}\n\n{case.request}"),
                AssistantMessage([Text(code_block(case.edit))]),
                UserMessage(each.doubt.question),
            ]
            reply = await agent.models.complete(await agent.current_model(), ModelRequest("", messages))
            replies.append(reply.text)
    return replies


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sets", nargs="*", default=WRITTEN)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--model")
    action.add_argument("--dump", type=Path)
    action.add_argument("--answers", type=Path)
    args = parser.parse_args()
    asked = list(questions(args.sets))
    if args.dump:
        args.dump.write_text(dump(asked), encoding="utf-8")
        return
    if args.model:
        replies = asyncio.run(ask(args.model, asked))
    else:
        answers = dict(re.findall(r"(?m)^(\d+): *(.*)", args.answers.read_text(encoding="utf-8")))
        if len(answers) != len(asked):
            parser.error(f"there are {len(asked)} questions, but {len(answers)} answers")
        replies = [answers.get(str(number), "") for number in range(1, len(asked) + 1)]
    counts = Counter(map(Question.outcome, asked, replies))
    print(f"{len(asked)} questions: " + ", ".join(f"{count} {name}" for name, count in counts.most_common()))


if __name__ == "__main__":
    main()
