"""What the review commands do."""

import os
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

from tenon.commands.attach import entries_named, name_of, split_words
from tenon.core.entries import CustomEntry, MessageEntry
from tenon.core.errors import TenonError, UsageError
from tenon.core.messages import AssistantMessage
from tenon.editing import Author, Changeset, Doubt, Targets
from tenon.extensions.context import ExtensionContext
from tenon.mapper.reply.blocks import CodeBlock, parse_blocks
from tenon.workspace.review import Pending, all_pending, decide
from tenon.workspace.working_set import Verdict

Decision = tuple[Pending, Mapping[int, Verdict]]

NOTHING = "No edit awaits review."
_HUNKS = r"\d{1,6}(?:-\d{1,6})?(?:,\d{1,6}(?:-\d{1,6})?)*,?"
_ANSWERS: dict[str, Verdict | None] = {"Accept": "accepted", "Reject": "rejected", "Skip": None}


async def _diff(cmd: ExtensionContext, args: str) -> str:
    files = await _pending(cmd, split_words(args))
    return "".join(map(_numbered_diff, files)).removesuffix("\n") or NOTHING


async def _give(verdict: Verdict, cmd: ExtensionContext, args: str) -> str:
    words = split_words(re.sub(rf":(?={_HUNKS}$)", " ", args))
    numbers = [word for word in words if re.fullmatch(_HUNKS, word)]
    files = await _pending(cmd, [word for word in words if word not in numbers])
    if numbers and len(files) > 1:
        raise UsageError(
            f"Name the file whose hunks you mean: {', '.join(name_of(cmd, f.entry) for f in files)}."
        )
    return await _settle(cmd, [(each, dict.fromkeys(_chosen(each, numbers), verdict)) for each in files])


async def _review(cmd: ExtensionContext, args: str) -> str:
    files = await _pending(cmd, split_words(args))
    if files and not cmd.has_ui:
        raise TenonError("/review needs somebody to answer. Use /diff, then /accept or /reject.")
    decisions: list[Decision] = []
    for each in files:
        verdicts: dict[int, Verdict] = {}
        decisions.append((each, verdicts))
        header, hunks = each.diff.partition("@@ -")[0], [hunk.text for hunk in each.hunks] or [""]
        for number, hunk in enumerate(hunks, 1):
            title = f"{name_of(cmd, each.entry)}: hunk {number} of {len(hunks)}\n{header}{hunk}".rstrip("\n")
            answers = [answer for answer in _ANSWERS if answer != "Reject" or each.current is not None]
            answer = await cmd.ui.select(title, answers)
            if answer is None:
                return await _settle(cmd, decisions)
            if verdict := _ANSWERS.get(answer):
                verdicts[number] = verdict
    return await _settle(cmd, decisions)


class _UserAsAuthor(Author):
    def __init__(self, cmd: ExtensionContext) -> None:
        self._cmd = cmd

    async def choose(self, doubt: Doubt) -> int | None:
        options = [f"Option {number}" for number in range(1, len(doubt.choices) + 1)]
        answer = await self._cmd.ui.select(doubt.listing, [*options, "None of them"])
        return options.index(answer) if answer in options else None


async def _apply(cmd: ExtensionContext, args: str) -> str:
    workspace, (blocks, written) = cmd.workspace, _last_blocks(cmd)
    targets = Targets(workspace, [entry.path for entry in cmd.working_set])
    chosen = targets.of_reply(blocks, " ".join(split_words(args)).removeprefix("@") or None)
    wanted = [edit for edit in chosen if not (edit.block and edit.block.named_by and edit.path in written)]
    if not wanted:
        raise TenonError("That code was applied when its reply ended. After /undo, /redo brings it back.")
    changeset = Changeset(workspace, _UserAsAuthor(cmd), by_user=True)
    await changeset.stage(wanted)
    workspace.journal.begin(cmd.session.id, cmd.session.leaf_id, "/apply")
    try:
        edits = await changeset.commit()
    finally:
        await workspace.journal.end()
    await cmd.working_set.save()
    return "".join(edit.diff for edit in edits).removesuffix("\n") or "The files already read that way."


COMMANDS: dict[str, Callable[[ExtensionContext, str], Awaitable[str]]] = {
    "diff": _diff,
    "accept": partial(_give, "accepted"),
    "reject": partial(_give, "rejected"),
    "review": _review,
    "apply": _apply,
}


def _last_blocks(cmd: ExtensionContext) -> tuple[list[CodeBlock], set[str]]:
    """Those of the last reply that has any, and the paths that its request wrote from code blocks."""
    written: set[str] = set()
    for entry in reversed(cmd.session.branch()):
        if isinstance(entry, CustomEntry) and entry.custom_type == "tenon.request":
            written = {each["path"] for each in entry.data.get("mapper", ()) if each.get("written")}
        elif isinstance(entry, MessageEntry) and isinstance(entry.message, AssistantMessage):
            blocks = parse_blocks(entry.message.text, lambda path: os.path.isfile(cmd.cwd / path))
            if blocks:
                return blocks, written
    raise TenonError("No reply has a code block.")


async def _pending(cmd: ExtensionContext, words: Sequence[str]) -> list[Pending]:
    files = await all_pending(cmd.working_set)
    if not words or list(words) == ["all"]:
        return files
    named = {entry.path for word in words for entry in entries_named(cmd, word)}
    return [each for each in files if each.entry.path in named]


def _chosen(each: Pending, words: Sequence[str]) -> Sequence[int]:
    spans = [[int(end) for end in span.split("-")] for word in words for span in word.split(",") if span]
    known = each.numbers
    for span in spans:
        if span[0] not in known or span[-1] not in known or span[0] > span[-1]:
            raise UsageError(
                f"{each.entry.path} has {len(known)} hunk{'s' * (len(known) > 1)}. /diff numbers them."
            )
    return [number for span in spans for number in range(span[0], span[-1] + 1)] or known


async def _settle(cmd: ExtensionContext, decisions: Sequence[Decision]) -> str:
    await decide(cmd.working_set, decisions)
    lines = []
    for each, verdicts in decisions:
        counts = Counter(verdicts.get(number, "left") for number in each.numbers)
        summary = ", ".join(f"{count} {word}" for word, count in counts.items())
        lines.append(f"{name_of(cmd, each.entry)}: {summary}")
    return "\n".join(lines) or NOTHING


def _numbered_diff(each: Pending) -> str:
    numbers = iter(each.numbers)
    diff = re.sub(r"(?m)^@@ -.* @@$", lambda header: f"{header[0]} hunk {next(numbers)}", each.diff)
    return (
        diff or f"{each.entry.path} is empty, and was {'deleted' if each.current is None else 'created'}.\n"
    )
