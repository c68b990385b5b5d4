"""The edits that await the user's verdict. What the user changed since is never part of them."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from tenon.core.edits import Texts
from tenon.core.errors import TenonError
from tenon.mapper.diff import Difference, Hunk, differences, hunks, revert_hunks, split_lines, unified_diff
from tenon.workspace.file_system import MissingFile, version_of
from tenon.workspace.working_set import Entry, Lines, Verdict, WorkingSet
from tenon.workspace.workspace import Workspace

_REMEMBERED = 20  # requests that an undo can go back through, and find their proposals as they were


class Pending(Struct):
    """A file as it is, and as it would be without the edits in question. None is no file."""

    entry: Entry
    base: str | None
    current: str | None

    @property
    def hunks(self) -> list[Hunk]:
        return hunks(self.base or "", self.current or "")

    @property
    def numbers(self) -> range:
        """Of its hunks. A file that is new and empty counts as one."""
        return range(1, max(len(self.hunks), 1) + 1)

    @property
    def diff(self) -> str:
        return unified_diff(self.base, self.current, self.entry.path)


async def propose(workspace: Workspace, entry: Entry, edits: Sequence[Texts]) -> None:
    """Add edits that were written to those that await a verdict."""
    proposal = _proposal_for(workspace, entry, edits[0][0])
    for old, new in edits:
        proposal = (_without(*proposal, old)[0] if proposal else old), new
        if entry.ranges:
            changes = differences(split_lines(old or ""), split_lines(new or ""))
            entry.ranges = [_moved(lines, changes) for lines in entry.ranges]
    assert proposal
    kept = [await _keep(workspace, proposal)] if proposal[0] != proposal[1] else []
    entry.proposals = (entry.proposals + kept)[-_REMEMBERED:] if kept else []
    entry.verdicts, entry.undone = [], False


async def pending(workspace: Workspace, entry: Entry) -> Pending | None:
    """What is left to decide about a file. This also brings the entry's state up to date."""
    if not entry.proposals:
        return None
    try:
        current = (await workspace.peek(workspace.root / entry.path)).text
    except MissingFile:
        current = None
    except TenonError:
        return None
    proposal = _proposal_for(workspace, entry, current)
    if proposal is None:
        return None
    base, entry.undone = _without(*proposal, current)
    return Pending(entry, base, current) if base != current else None


async def all_pending(working_set: WorkingSet) -> list[Pending]:
    await working_set.save()
    return [found for entry in working_set if (found := await pending(working_set.workspace, entry))]


async def decide(working_set: WorkingSet, decisions: Sequence[tuple[Pending, Mapping[int, Verdict]]]) -> None:
    """Give verdicts on each file's hunks, by their `numbers`. Rejected ones go, in all files or none."""
    workspace = working_set.workspace
    transaction = workspace.transaction(by_user=True)
    results = [
        (each, _decided(each, verdicts), verdicts.values()) for each, verdicts in decisions if verdicts
    ]
    for each, (_, text), _ in results:
        if text != each.current:
            path = str(workspace.root / each.entry.path)
            if await transaction.read(path) != each.current:
                raise TenonError(f"{each.entry.path} changed during the review. No file was changed.")
            await (transaction.delete(path) if text is None else transaction.write(path, text, exact=True))
    await transaction.commit()
    for each, texts, verdicts in results:
        entry = each.entry
        working_set.disregard_edits(entry.path)
        entry.proposals = [await _keep(workspace, texts)] if texts[0] != texts[1] else []
        entry.verdicts = sorted({*entry.verdicts, *verdicts})
    await working_set.save()


def _decided(each: Pending, verdicts: Mapping[int, Verdict]) -> Texts:
    """The file's new base and text."""
    rejects = "rejected" in verdicts.values()
    if each.current is None and rejects:
        raise TenonError(f"{each.entry.path} was deleted. Only /undo can bring it back as it was.")
    if each.base is None or each.current is None:
        return (None, None) if rejects else (each.current, each.current)
    numbered = list(enumerate(each.hunks, 1))
    not_accepted = [hunk for number, hunk in numbered if verdicts.get(number) != "accepted"]
    rejected = [hunk for number, hunk in numbered if verdicts.get(number) == "rejected"]
    return revert_hunks(each.base, each.current, not_accepted), revert_hunks(
        each.base, each.current, rejected
    )


def _proposal_for(workspace: Workspace, entry: Entry, current: str | None) -> Texts | None:
    """The proposal that left the file as it is, or else the latest. None once its texts are pruned."""
    if not entry.proposals:
        return None
    key = _key(current)
    keys = next((each for each in reversed(entry.proposals) if each[1] == key), entry.proposals[-1])
    base, proposed = (current if each == key else each and workspace.journal.text(each) for each in keys)
    return (base, proposed) if (_key(base), _key(proposed)) == keys else None


def _without(base: str | None, proposed: str | None, current: str | None) -> tuple[str | None, bool]:
    """`current` without what is left of a proposal, and whether all of that was taken back already.

    Lines that were changed again since are the user's, and stay.
    """
    if current in (proposed, base):
        return base, current == base
    if base is None or proposed is None or current is None:
        return current, False
    old, new, lines = split_lines(base), split_lines(proposed), split_lines(current)
    later = differences(new, lines)
    undone, index, shift, splices = True, 0, 0, []
    for each in differences(new, old):
        while index < len(later) and _precedes(later[index], each):
            shift = later[index].new_end - later[index].old_end
            index += 1
        restored = old[each.new_start : each.new_end]
        if index == len(later) or _precedes(each, later[index]):
            splices.append((each.old_start + shift, each.old_end + shift, restored))
            undone = False
        elif lines[later[index].new_start : later[index].new_end] != restored:
            undone = False
    for start, end, restored in reversed(splices):
        ending = "\n" if restored and end < len(lines) and not restored[-1].endswith("\n") else ""
        lines[start:end] = [*restored, ending]
    return "".join(lines), undone


def _precedes(first: Difference, second: Difference) -> bool:
    return first.old_end <= second.old_start and first.old_start < second.old_end


def _moved(lines: Lines, changes: Sequence[Difference]) -> Lines:
    """Where a range stands after the changes. It grows to hold those that touch it."""
    first, last = lines
    start = end = 0
    for each in changes:
        if each.old_end < first and each.old_start < first - 1:
            start = each.new_end - each.old_end
        if each.old_start <= last:
            end = each.new_end - each.old_end
    return max(first + start, 1), max(last + end, first + start, 1)


def _key(text: str | None) -> str | None:
    return None if text is None else version_of([text.encode("utf-8", "surrogatepass")])


async def _keep(workspace: Workspace, texts: Texts) -> Texts:
    keys = _key(texts[0]), _key(texts[1])
    for key, text in zip(keys, texts, strict=True):
        if key and text is not None:
            await workspace.journal.keep(key, text)
    return keys
