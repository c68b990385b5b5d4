"""`/add`, `/drop` and `/files` for the working set, and `/context` for the whole prompt."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tenon.core.errors import TenonError, UsageError
from tenon.core.globs import compile_glob
from tenon.core.threads import in_thread
from tenon.extensions.context import ExtensionContext
from tenon.workspace.working_set import WorkingFile
from tenon.workspace.workspace import Workspace


def setup(ctx: ExtensionContext) -> None:
    def entries(typed: str) -> list[str]:
        return [name for entry in ctx.working_set if (name := name_of(ctx, entry)).startswith(typed)]

    ctx.register_command("add", _add, args="<path…>", description="Add files or folders to the working set")
    ctx.register_command(
        "drop",
        _drop,
        args="[path…]",
        complete=entries,
        description="Take files, or all, out of the working set",
    )
    ctx.register_command("files", _files, description="List the working set, with the state of each file")
    ctx.register_command("context", _context, description="Show where the next request's tokens go")


def name_of(ctx: ExtensionContext, entry: WorkingFile) -> str:
    return ctx.workspace.name(ctx.workspace.root / entry.path)


def split_words(args: str) -> list[str]:
    """Like a shell, but a backslash escapes only a space: it is also the separator of Windows paths."""
    words = re.findall(r"""@?"([^"]*)"(\S*)|@?'([^']*)'(\S*)|((?:\\ |\S)+)""", args)
    return ["".join(parts).replace("\\ ", " ") for parts in words]


def is_named_by(ctx: ExtensionContext, word: str) -> Callable[[str], bool]:
    """Tells whether a path from the project's root is at `word`, under it, or matches it as a pattern."""
    workspace = ctx.workspace
    spellings = {word, word.removeprefix("@")}
    places = [workspace.resolve(each) for each in spellings] + [workspace.cwd / each for each in spellings]

    def is_named(path: str) -> bool:
        file = workspace.root / path
        name = workspace.name(file)
        return any(map(file.is_relative_to, places)) or any(
            compile_glob(each).fullmatch(name) for each in spellings
        )

    return is_named


def entries_named(ctx: ExtensionContext, word: str) -> list[WorkingFile]:
    is_named = is_named_by(ctx, word)
    if found := [entry for entry in ctx.working_set if is_named(entry.path)]:
        return found
    raise TenonError(f"{word} is not in the working set. /files lists it.")


def _matching(workspace: Workspace, pattern: str) -> list[Path]:
    """As in a shell, the pattern starts at the working directory."""
    start, slash, _ = pattern.partition("*")[0].rpartition("/")
    start = start.partition("{")[0].rpartition("/")[0] if "{" in start else start
    folder = workspace.resolve(start or slash)
    matches = compile_glob("./" + pattern.removeprefix(start).lstrip("/")).fullmatch
    files = workspace.files.files_in(folder, workspace.root) if workspace.files.is_folder(folder) else ()
    return sorted(
        workspace.resolve(str(path)) for path in files if matches(path.relative_to(folder).as_posix())
    )


async def _add(cmd: ExtensionContext, args: str) -> str:
    from tenon.workspace.mentions import Mention, add_mentions, mention_of

    if not args:
        raise UsageError("Name what to add: /add FILE, FILE:10-40, FOLDER/ or a pattern such as src/*.py.")
    await cmd.wait_for_idle()
    workspace = cmd.workspace
    mentions = []
    for word in [args] if workspace.files.exists(workspace.resolve(args)) else split_words(args):
        paths = await in_thread(partial(_matching, workspace, word)) if "*" in word else []
        # Nobody looked at each name that a pattern matches, so secrets stay out.
        mentions += [Mention(path) for path in paths if await workspace.may_read(path)]
        mentions += [] if paths else [mention_of(workspace, word)]
    added = await add_mentions(cmd.working_set, mentions)
    await cmd.working_set.save()
    names = [f"Added {workspace.name(workspace.root / path)}" for path in dict.fromkeys(added.paths)]
    return "\n".join(names + added.warnings) or "Nothing was added."


async def _drop(cmd: ExtensionContext, args: str) -> str:
    await cmd.wait_for_idle()
    chosen = (
        [entry for word in split_words(args) for entry in entries_named(cmd, word)]
        if args
        else [*cmd.working_set]
    )
    for entry in chosen:
        cmd.working_set.drop(entry.path)
    await cmd.working_set.save()
    return "\n".join(f"Dropped {name_of(cmd, entry)}" for entry in chosen) or "The working set is empty."


async def _files(cmd: ExtensionContext) -> str:
    await cmd.working_set.review([entry.path for entry in cmd.working_set])
    lines = []
    for entry in cmd.working_set:
        ranges = ",".join(f"{first}-{last}" for first, last in entry.ranges)
        missing = "" if cmd.workspace.files.exists(cmd.workspace.root / entry.path) else " (deleted)"
        lines.append(f"{entry.state:<10} {name_of(cmd, entry)}{ranges and ':'}{ranges}{missing}")
    return "\n".join(lines) or "The working set is empty. Add to it with /add, or @path in a prompt."


async def _context(cmd: ExtensionContext) -> str:
    report = await cmd.get_context_report()
    used = sum(report.sections.values())
    rows = sorted(
        ((name, tokens) for name, tokens in report.sections.items() if tokens), key=lambda row: -row[1]
    )
    lines = [f"About {used:,} of {report.window:,} tokens ({used / report.window:.0%})"]
    lines += [f"{tokens:>9,}  {name}" for name, tokens in rows]
    if report.dropped:
        lines += ["Left out to fit:", *(f"  {each}" for each in report.dropped[:20])]
        lines += [f"  and {len(report.dropped) - 20} more"] * (len(report.dropped) > 20)
    return "\n".join(lines)
