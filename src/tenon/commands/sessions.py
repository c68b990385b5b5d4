"""The session commands. With no argument they ask or, if nobody is there, list the choices."""

import time
from collections.abc import Mapping
from typing import TypeVar

from tenon.core.entries import Moved
from tenon.core.errors import UsageError
from tenon.core.messages import AssistantMessage, UserMessage
from tenon.extensions.context import ExtensionContext
from tenon.session.branch_context import messages_of
from tenon.session.finding import describe_session, list_sessions
from tenon.session.tree_outline import find_entry, outline, requests

T = TypeVar("T")

_CANCELLED = "An extension cancelled that."


async def new(cmd: ExtensionContext, args: str) -> str:
    return "Started a new session." if await cmd.new_session() else _CANCELLED


async def resume(cmd: ExtensionContext, args: str) -> str | None:
    target: str | None = args
    if not args:
        others = [each for each in list_sessions(cmd.workspace.root) if each.id != cmd.session.id]
        choices = {describe_session(each): each.path for each in others}
        if not choices or not cmd.has_ui:
            return "\n".join(choices) or "This project has no other session."
        target = await _pick(cmd, "Resume which session?", choices)
    if not target:
        return None
    return (
        f"Resumed {cmd.session.name or cmd.session.id}." if await cmd.switch_session(target) else _CANCELLED
    )


async def fork(cmd: ExtensionContext, args: str) -> str | None:
    if args:
        target: str | None = find_entry(cmd.session, args)
    else:
        choices = requests(cmd.session)
        if not choices or not cmd.has_ui:
            return "\n".join(choices) or "Nothing has been said yet."
        target = await _pick(cmd, "Fork before which message?", choices)
    if not target:
        return None
    moved = await cmd.fork(target)
    return _arrive(cmd, moved, f"Forked into session {cmd.session.id}.")


async def tree(cmd: ExtensionContext, args: str) -> str | None:
    if not args:
        return await _browse(cmd)
    words = args.split()
    rewind = "--rewind" in words
    wanted, summarize, focus = " ".join(word for word in words if word != "--rewind").partition("--summarize")
    return await _move(cmd, find_entry(cmd.session, wanted), rewind, bool(summarize), focus.strip())


async def _browse(cmd: ExtensionContext) -> str | None:
    choices = outline(cmd.session)
    if not choices or not cmd.has_ui:
        return "\n".join(choices) or "Nothing has been said yet."
    target = await _pick(cmd, "Go to which point? (* marks the current branch)", choices, _here(cmd, choices))
    if not target:
        return None
    rewind: bool | None = False
    summarize: bool | None = False
    if _files_differ(cmd, target):
        answers = {"Rewind the files too": True, "Leave the files as they are": False}
        rewind = await _pick(cmd, "Files were changed between here and there.", answers)
    if rewind is not None and messages_of(cmd.session.route_to(target).left):
        answers = {"No summary": False, "Take a summary along": True}
        summarize = await _pick(cmd, "Summarise the branch that you are leaving?", answers)
    return None if rewind is None or summarize is None else await _move(cmd, target, rewind, summarize, "")


def _files_differ(cmd: ExtensionContext, target: str) -> bool:
    route = cmd.session.route_to(target)
    left, entered = ({entry.id for entry in entries} for entries in (route.left, route.entered))
    steps = cmd.workspace.journal.steps(cmd.session.id)
    return any(step.entry_id in (entered if step.undone else left) for step in steps)


async def _move(cmd: ExtensionContext, target: str, rewind: bool, summarize: bool, focus: str) -> str:
    note = " The files were not rewound." if not rewind and _files_differ(cmd, target) else ""
    moved = await cmd.navigate_tree(target, summarize=summarize, instructions=focus, rewind_files=rewind)
    return _arrive(cmd, moved, f"Moved to {target}.{note}")


def _arrive(cmd: ExtensionContext, moved: Moved | None, report: str) -> str:
    if moved and moved.editor_text:
        cmd.ui.set_editor_text(moved.editor_text)
    return report if moved else _CANCELLED


async def name(cmd: ExtensionContext, args: str) -> str:
    chosen = args or await cmd.ui.input("Name this session", cmd.session.name or "")
    if chosen is not None:
        cmd.session.set_name(chosen)
    return f"This session is named {cmd.session.name}." if cmd.session.name else "This session has no name."


async def label(cmd: ExtensionContext, args: str) -> str | None:
    choices = outline(cmd.session)
    if not args and not cmd.has_ui:
        return (
            "\n".join(f"{key} {text}" for key, text in cmd.session.labels.items()) or "There are no labels."
        )
    first, _, rest = args.partition(" ")
    on_branch = [entry.id for entry in cmd.session.branch()]
    listed = set(choices.values())
    target = next((entry_id for entry_id in reversed(on_branch) if entry_id in listed), None)
    text: str | None = args
    if any(entry.id == first for entry in cmd.session.entries()):
        target = first
        text = rest
    elif not choices or (args and not target):
        raise UsageError("There is nothing here to label yet.")
    elif not args and (target := await _pick(cmd, "Label which point?", choices, _here(cmd, choices))):
        text = await cmd.ui.input("Label (empty removes it)", cmd.session.labels.get(target, ""))
    if target is None or text is None:
        return None
    cmd.session.set_label(target, text)
    return f"Labelled {target}: {text.strip()}" if text.strip() else f"{target} has no label now."


async def compact(cmd: ExtensionContext, args: str) -> str:
    before = cmd.get_context_usage().tokens
    if not await cmd.compact(args):
        return "Nothing was compacted."
    return f"Compacted from about {before:,} to {cmd.get_context_usage().tokens:,} tokens."


async def export(cmd: ExtensionContext, args: str) -> str:
    from tenon.session import export as documents

    path = cmd.workspace.resolve(args.strip("'\"") or f"tenon-{cmd.session.id}.html")
    documents.export(cmd.session, path)
    return f"Exported to {cmd.workspace.name(path)}"


async def session(cmd: ExtensionContext, args: str) -> str:
    current = cmd.session
    context = cmd.get_context_usage()
    usage = cmd.session.usage()
    kinds = [type(message) for message in messages_of(current.branch())]
    facts = {
        "Session": current.id,
        "Name": current.name,
        "File": current.path or "none: this session is not kept",
        "Forked from": current.header.parent,
        "Started": time.strftime("%Y-%m-%d %H:%M", time.localtime(current.header.timestamp)),
        "Messages": f"{kinds.count(UserMessage)} from you, {kinds.count(AssistantMessage)} from the model",
        "Context": f"{context.tokens:,} of {context.window:,} tokens" if context.window else None,
        "Tokens": f"{usage.total - usage.output:,} in ({usage.cache_read:,} cached), {usage.output:,} out",
        "Cost": f"${usage.cost:.4f}" if usage.cost else None,
    }
    return "\n".join(f"{key + ':':13}{value}" for key, value in facts.items() if value)


async def _pick(cmd: ExtensionContext, title: str, choices: Mapping[str, T], start: int = 0) -> T | None:
    return choices.get(await cmd.ui.select(title, list(choices), start=start) or "")


def _here(cmd: ExtensionContext, points: Mapping[str, str]) -> int:
    """The place in an outline of the current branch's last point."""
    on_branch = {entry.id for entry in cmd.session.branch()}
    return max((index for index, point in enumerate(points.values()) if point in on_branch), default=0)


def setup(ctx: ExtensionContext) -> None:
    ctx.register_command("new", new, aliases=["clear"], description="Start a new session")
    for handler, args, description in (
        (resume, "[SESSION]", "Open another session of this project"),
        (fork, "[ENTRY]", "Start a new session from an earlier message"),
        (tree, "[ENTRY] [--rewind] [--summarize [FOCUS]]", "Go to another point of this session"),
        (name, "[NAME]", "Name this session"),
        (label, "[ENTRY] [LABEL]", "Mark a point to come back to"),
        (compact, "[INSTRUCTIONS]", "Replace older messages with a summary"),
        (export, "[FILE.md|FILE.html]", "Write this session as a document"),
        (session, "", "Show this session's file, size and cost"),
    ):
        ctx.register_command(handler.__name__, handler, args=args, description=description)
