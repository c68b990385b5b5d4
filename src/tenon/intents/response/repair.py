"""Asking the model to restate, as exact replacements, the hunks that the mapper could not place."""

import asyncio
import os
import re

from tenon.core.messages import Message, UserMessage
from tenon.editing import edits_of
from tenon.intents.context.quoting import fenced, fitted_excerpt
from tenon.intents.conversation import Conversation
from tenon.intents.prompts import load_prompt
from tenon.llm.model import ModelRequest
from tenon.llm.model_errors import ModelError
from tenon.mapper.checks import check_merge
from tenon.mapper.diff import merge_three
from tenon.mapper.markers import is_marker
from tenon.mapper.merge import merge
from tenon.mapper.refusal import MergeRefused
from tenon.mapper.reply.blocks import parse_blocks
from tenon.mapper.reply.partial import Partial, bare_lines, merge_partly, pieces_of
from tenon.prompt import Group, History, PromptTooLarge, System, render

ATTEMPTS = 2


async def repair(
    conversation: Conversation, path: str, original: str, edit: str, refusal: MergeRefused
) -> str:
    """The merged text. If the model cannot help, `refusal` is raised."""
    masks = conversation.workspace.masks
    edit = masks.restore(edit, original)
    partial = await asyncio.to_thread(merge_partly, original, edit, path)
    window = (await conversation.current_model()).context_window
    question = UserMessage(
        masks.hide(await asyncio.to_thread(_question, path, partial, refusal, window // 3))
    )
    messages: list[Message] = [question]
    for _ in range(ATTEMPTS):
        await conversation.notify(f"An edit to {path} could not be placed. Asking the model to restate it.")
        try:
            prompt = render(
                Group(System(load_prompt("repair")), History(messages, request=question)), window * 3 // 4
            )
            reply = await conversation.complete(ModelRequest(prompt.system, prompt.messages))
        except (ModelError, PromptTooLarge) as error:
            await conversation.notify(f"That failed: {error}", "warning")
            break
        answer = masks.restore(reply.text, original) if reply.stop_reason == "stop" else ""
        try:
            return await asyncio.to_thread(_repaired, original, edit, path, partial, answer)
        except MergeRefused as error:
            complaint = f"Nothing of that was applied. {error}\n\nGive all the blocks again."
            messages += [reply, UserMessage(masks.hide(complaint))]
    raise refusal


def _question(path: str, partial: Partial, refusal: MergeRefused, tokens: int) -> str:
    hunks = "\n\n".join(map(fenced, partial.unplaced))
    places = " ".join(f"line {number}" for number in refusal.candidates[:10])
    text = fitted_excerpt(partial.text.replace("\r\n", "\n"), path, f"{places}\n{hunks}", tokens)
    return (
        f"{path}, with any part of the edit that could be placed already made:\n{fenced(text)}\n\n"
        f"What is left to place:\n{hunks}\n\n"
        f"Why it was refused (line numbers date from before the edit):\n{refusal}"
    )


def _repaired(original: str, edit: str, path: str, partial: Partial, answer: str) -> str:
    blocks = _edit_in(answer, path)
    if not blocks:
        raise MergeRefused("The reply is cut off, or has no SEARCH/REPLACE block.")
    try:
        merged = merge(partial.text, blocks, path)
    except MergeRefused:
        # The model may have restated all of the edit, for the file as it first saw it.
        both = partial.text != original and merge_three(original, partial.text, merge(original, blocks, path))
        if not both:
            raise
        merged = both
    if merged == partial.text:
        raise MergeRefused("The replacements change nothing.")
    check_merge(original, merged, path, f"{edit}\n{blocks}")
    _check_none_forgotten(partial, merged)
    return merged


def _edit_in(reply: str, path: str) -> str | None:
    """The replacements, or the one diff or snippet that a model gave in their place."""
    if start := re.search(r"(?m)^<{5,9} ?SEARCH", reply):
        return reply[start.start() :]
    blocks = parse_blocks(reply)
    edits = [edit for block in blocks for edit in edits_of(block)]
    if len(edits) != 1 or any(block.problem for block in blocks):
        return None
    return edits[0].text if os.path.basename(edits[0].path) == os.path.basename(path) else None


def _check_none_forgotten(partial: Partial, merged: str) -> None:
    before = bare_lines(partial.text)
    after = bare_lines(merged)
    hunks = [piece for each in partial.unplaced for piece in pieces_of(each) if not is_marker(piece.strip())]
    for hunk in hunks if len(hunks) > 1 else ():
        new = {
            line
            for line in bare_lines(hunk) - before
            if not (is_marker(line) or re.match("@@|[<=>]{5}", line))
        }
        if new and new.isdisjoint(after):
            raise MergeRefused("A hunk is missing from the replacements.", hunk)
