"""`/diff`, `/accept`, `/reject` and `/review` for what requests changed; `/apply` for code only shown."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from tenon.commands.attach import is_named_by, split_words
from tenon.commands.undo import tell_model
from tenon.core.edits import Verdict
from tenon.core.errors import TenonError, UsageError
from tenon.core.text import counted, shortened_list, without_surrogates
from tenon.extensions.context import ExtensionContext

if TYPE_CHECKING:
    from tenon.workspace.journal.unreviewed import Unreviewed
    from tenon.workspace.journal.verdicts import Decision

_NOTHING = "No edit awaits review."
_HUNKS = r"\d{1,6}(?:-\d{1,6})?(?:,\d{1,6}(?:-\d{1,6})?)*,?"
_ANSWERS: dict[str, Verdict | None] = {"Accept": "accepted", "Reject": "rejected", "Skip": None}
_MAX_DIFFS = 200
_MAX_LISTED = 40


def setup(ctx: ExtensionContext) -> None:
    def undecided(typed: str) -> list[str]:
        last_request = ctx.session.custom("tenon.request")[-1:]
        paths = [entry.path for entry in ctx.working_set if entry.state == "undecided"]
        paths += [edit["path"] for request in last_request for edit in request.get("edits", ())]
        return [name for path in dict.fromkeys(paths) if (name := _name(ctx, path)).startswith(typed)]

    def register(name: str, args: str, description: str, handler: Callable[..., Awaitable[str]]) -> None:
        ctx.register_command(name, handler, args=args, description=description, complete=undecided)

    register("diff", "[path…]", "Show the changes that await your review", _diff)
    register("accept", "[path [hunk…]]", "Keep changes: all, a file's, or some hunks", _accept)
    register("reject", "[path [hunk…]]", "Take back changes: all, a file's, or some hunks", _reject)
    register("review", "[path…]", "Accept or reject the changes hunk by hunk", _review)
    register("apply", "[path]", "Apply the code blocks of the last reply that has any", _apply)


async def _diff(cmd: ExtensionContext, args: str) -> str:
    files = await _unreviewed(cmd, split_words(args))
    text = "".join(map(_numbered_diff, files[:_MAX_DIFFS]))
    if len(files) > _MAX_DIFFS:
        text += f"And {counted(len(files) - _MAX_DIFFS, 'more file')}. /diff PATH shows a file or a folder."
    if not (text or args) and (await cmd.working_set.review()).committed:
        return f"{_NOTHING} What was committed to git is left out: `!git show` shows the last commit."
    return text.removesuffix("\n") or _NOTHING


async def _accept(cmd: ExtensionContext, args: str) -> str:
    return await _give("accepted", cmd, args)


async def _reject(cmd: ExtensionContext, args: str) -> str:
    return await _give("rejected", cmd, args)


async def _give(verdict: Verdict, cmd: ExtensionContext, args: str) -> str:
    words = split_words(re.sub(rf":(?={_HUNKS}$)", " ", args))
    numbers = [word for word in words if re.fullmatch(_HUNKS, word)]
    files = await _unreviewed(cmd, [word for word in words if word not in numbers])
    if not numbers:
        return await _settle(cmd, [(file, verdict) for file in files])
    if len(files) > 1:
        names = shortened_list([_name(cmd, file.path) for file in files], _MAX_LISTED)
        raise UsageError(f"Name the file whose hunks you mean: {', '.join(names)}.")
    return await _settle(cmd, [(file, dict.fromkeys(_chosen(file, numbers), verdict)) for file in files])


async def _review(cmd: ExtensionContext, args: str) -> str:
    files = await _unreviewed(cmd, split_words(args))
    if files and not cmd.has_ui:
        raise TenonError("/review needs somebody to answer. Use /diff, then /accept or /reject.")
    decisions: list[Decision] = []
    for file in files:
        verdicts: dict[int, Verdict] = {}
        decisions.append((file, verdicts))
        header = file.diff.partition("@@ -")[0] if file.hunks else file.diff
        hunks = [hunk.text for hunk in file.hunks] or [""]
        for number, hunk in enumerate(hunks, 1):
            title = f"{_name(cmd, file.path)}: hunk {number} of {len(hunks)}\n{header}{hunk}".rstrip("\n")
            answer = await cmd.ui.select(title, list(_ANSWERS))
            if answer is None:
                return await _settle(cmd, decisions)
            if verdict := _ANSWERS.get(answer):
                verdicts[number] = verdict
    return await _settle(cmd, decisions)


async def _apply(cmd: ExtensionContext, args: str) -> str:
    from tenon.commands.apply_reply import apply_reply

    await cmd.wait_for_idle()
    return await apply_reply(cmd, args)


async def _unreviewed(cmd: ExtensionContext, words: Sequence[str]) -> list[Unreviewed]:
    if cmd.workspace.remote:
        raise TenonError("Review does not reach a remote machine. Use `!git diff` there, or /undo.")
    await cmd.wait_for_idle()
    files = (await cmd.working_set.review()).files
    if not words or list(words) == ["all"]:
        return files
    chosen: dict[str, Unreviewed] = {}
    for word in words:
        is_named = is_named_by(cmd, word)
        found = [
            file for file in files if is_named(file.path) or (file.moved_from and is_named(file.moved_from))
        ]
        if not (found or cmd.workspace.resolve(word.removeprefix("@")).exists()):
            raise TenonError(f"No change to {word} awaits review. /diff shows those that do.")
        chosen |= {file.path: file for file in found}
    return list(chosen.values())


def _chosen(file: Unreviewed, words: Sequence[str]) -> list[int]:
    spans = [[int(end) for end in span.split("-")] for word in words for span in word.split(",") if span]
    known = file.numbers
    for span in spans:
        if span[0] not in known or span[-1] not in known or span[0] > span[-1]:
            raise UsageError(f"{file.path} has {counted(len(known), 'hunk')}. /diff numbers them.")
    return [number for span in spans for number in range(span[0], span[-1] + 1)]


async def _settle(cmd: ExtensionContext, decisions: Sequence[Decision]) -> str:
    # Counting hunks reads a file, so it is done before the file changes, and only for those to be listed.
    tallies = {file.path: _tally(file, verdicts) for file, verdicts in decisions[: _MAX_LISTED + 1]}
    left = await cmd.working_set.decide(decisions)
    done = [(file, verdicts) for file, verdicts in decisions if file.path not in left]
    lines = [f"{_name(cmd, file.path)}: {tallies.get(file.path, verdicts)}" for file, verdicts in done]
    problems = [f"Left {_name(cmd, path)}: {reason}" for path, reason in left.items()]
    rejected = [_name(cmd, file.path) for file, verdicts in done if _rejects(verdicts)]
    text = "\n".join(shortened_list(lines, _MAX_LISTED) + shortened_list(problems, _MAX_LISTED))
    if rejected:
        names = ", ".join(shortened_list(rejected, _MAX_LISTED))
        tell_model(cmd, "review", f"The user rejected changes to {names}.", shown=text)
    return text or _NOTHING


def _rejects(verdicts: Verdict | Mapping[int, Verdict]) -> bool:
    return verdicts == "rejected" if isinstance(verdicts, str) else "rejected" in verdicts.values()


def _tally(file: Unreviewed, verdicts: Verdict | Mapping[int, Verdict]) -> str:
    counts = Counter(
        verdicts if isinstance(verdicts, str) else verdicts.get(each, "left") for each in file.numbers
    )
    return ", ".join(f"{count} {word}" for word, count in counts.items())


def _numbered_diff(file: Unreviewed) -> str:
    if file.moved_from:
        return file.diff
    numbers = iter(file.numbers)
    return re.sub(r"(?m)^@@ -.* @@$", lambda header: f"{header[0]} hunk {next(numbers)}", file.diff)


def _name(ctx: ExtensionContext, path: str) -> str:
    return without_surrogates(ctx.workspace.name(ctx.workspace.root / path))
