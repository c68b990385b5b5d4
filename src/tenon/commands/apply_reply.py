"""What `/apply` does: it writes the code blocks that a reply only showed."""

from tenon.commands.attach import split_words
from tenon.core.entries import CustomEntry, MessageEntry
from tenon.core.errors import TenonError
from tenon.core.messages import AssistantMessage
from tenon.editing import Author, Changeset, Doubt, Targets
from tenon.extensions.context import ExtensionContext
from tenon.mapper.reply.blocks import CodeBlock, parse_blocks


class _UserAsAuthor(Author):
    def __init__(self, cmd: ExtensionContext) -> None:
        self._cmd = cmd

    async def choose(self, doubt: Doubt) -> int | None:
        options = [f"Option {number}" for number in range(1, len(doubt.choices) + 1)]
        answer = await self._cmd.ui.select(doubt.listing, [*options, "None of them"])
        return options.index(answer) if answer in options else None


async def apply_reply(cmd: ExtensionContext, args: str) -> str:
    workspace = cmd.workspace
    blocks, written = _last_blocks(cmd)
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


def _last_blocks(cmd: ExtensionContext) -> tuple[list[CodeBlock], set[str]]:
    """Those of the last reply that has any, and the paths that its request wrote from code blocks."""
    written: set[str] = set()
    for entry in reversed(cmd.session.branch()):
        if isinstance(entry, CustomEntry) and entry.custom_type == "tenon.request":
            written = {each["path"] for each in entry.data.get("mapper", ()) if each.get("written")}
        elif isinstance(entry, MessageEntry) and isinstance(entry.message, AssistantMessage):
            blocks = parse_blocks(entry.message.text, cmd.workspace.names_file)
            if blocks:
                return blocks, written
    raise TenonError("No reply has a code block.")
