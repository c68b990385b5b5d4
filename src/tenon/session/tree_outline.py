"""The points of a session that a user can go to, as lines to choose from."""

from tenon.core.entries import BranchSummaryEntry, CompactionEntry, Entry, MessageEntry
from tenon.core.errors import UsageError
from tenon.core.messages import AssistantMessage, UserMessage
from tenon.core.text import harmless
from tenon.session.session import Session

_WIDTH = 70
_DEEPEST = 12  # forks; below that, lines are indented no further


def outline(session: Session) -> dict[str, str]:
    """Each line with its entry's id. Only forks indent, and tool rounds show only at a branch's end."""
    current = {entry.id for entry in session.branch()}
    children = _shown_children(session)
    lines = {}
    stack: list[tuple[Entry | None, str, str]] = [(None, "", "")]
    while stack:
        entry, lead, indent = stack.pop()
        if entry:
            lines[f"{'*' if entry.id in current else ' '} {_line(session, entry, lead)}"] = entry.id
        below = children.get(entry.id if entry else None, [])
        for child in reversed(below):
            lead, rail = ("", "") if len(below) == 1 else ("└ ", "  ") if child is below[-1] else ("├ ", "│ ")
            stack.append((child, indent + lead, (indent + rail)[: 2 * _DEEPEST]))
    return lines


def requests(session: Session) -> dict[str, str]:
    """The user's messages on the current branch, latest first."""
    return {
        _line(session, entry): entry.id
        for entry in reversed(session.branch())
        if isinstance(entry, MessageEntry) and isinstance(entry.message, UserMessage)
    }


def find_entry(session: Session, key: str) -> str:
    """An entry's id, given its label, its id or the start of that."""
    wanted = " ".join(key.split()).casefold()
    found = [entry_id for entry_id, label in session.labels.items() if label.casefold() == wanted]
    found = found or [entry.id for entry in session.entries() if wanted and entry.id.startswith(wanted)]
    if not found:
        raise UsageError(f"This session has no entry or label {key.strip()!r}. /tree lists them.")
    if len(found) > 1:
        raise UsageError(f"{key.strip()!r} fits several entries: {', '.join(found[:8])}.")
    return found[0]


def _shown_children(session: Session) -> dict[str | None, list[Entry]]:
    entries = session.entries()
    continued: set[str | None] = set()  # entries with something shown below them
    shown = set()
    for entry in reversed(entries):
        is_last_word = isinstance(entry, MessageEntry) and entry.id not in continued
        if is_last_word or _is_landmark(entry) or entry.id in session.labels:
            shown.add(entry.id)
        if entry.id in shown or entry.id in continued:
            continued.add(entry.parent_id)
    nearest: dict[str | None, str | None] = {None: None}
    children: dict[str | None, list[Entry]] = {}
    for entry in entries:
        nearest[entry.id] = entry.id if entry.id in shown else nearest[entry.parent_id]
        if entry.id in shown:
            children.setdefault(nearest[entry.parent_id], []).append(entry)
    return children


def _is_landmark(entry: Entry) -> bool:
    if not isinstance(entry, MessageEntry):
        return isinstance(entry, CompactionEntry | BranchSummaryEntry)
    message = entry.message
    return isinstance(message, UserMessage) or (
        isinstance(message, AssistantMessage) and not message.tool_calls
    )


def _line(session: Session, entry: Entry, lead: str = "") -> str:
    if isinstance(entry, MessageEntry):
        kind = entry.message.role
        text = entry.message.text
    else:
        kind = entry.type
        text = entry.summary if isinstance(entry, CompactionEntry | BranchSummaryEntry) else ""
    text = " ".join(text[: _WIDTH * 4].split())
    label = f"[{session.labels[entry.id]}] " if entry.id in session.labels else ""
    more = "…" * (len(text) > _WIDTH)
    return harmless(f"{entry.id} {lead}{label}{kind.replace('_', ' ')}: {text[:_WIDTH]}{more}")
