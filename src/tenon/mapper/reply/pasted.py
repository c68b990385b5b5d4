"""Text from the clipboard: a chat's whole reply, one of its code blocks, or a patch."""

import re
from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from tenon.mapper.languages import language_of
from tenon.mapper.markers import is_marker
from tenon.mapper.reply.blocks import CodeBlock, parse_blocks
from tenon.mapper.reply.cut_off import why_cut_off


def pasted_blocks(
    text: str, target: str | None, original: str, is_file: Callable[[str], bool]
) -> list[CodeBlock]:
    """`original` is the text of `target`, the file that the user named."""
    text = re.sub(r"\r\n?", "\n", text)
    # A browser keeps indentation with no-break spaces.
    text = re.sub(r"(?m)^[ \xa0]+", lambda margin: " " * len(margin[0]), text)
    if re.match(r"(?:commit|From) [0-9a-f]{40}", text):  # from `git show` or `git format-patch`
        text = re.sub(r"\n-- \n\S+\n*\Z", "\n", text[text.find("\ndiff --git ") + 1 :])
    fence = "~" * max([4, *(len(run) + 1 for run in re.findall("~{4,}", text))])
    body = text.removesuffix("\n")
    whole = parse_blocks(f"{fence}\n{body}\n{fence}\n\n", is_file)
    blocks = parse_blocks(text, is_file)
    is_content = (target or "").endswith((".diff", ".patch"))
    problem = None if is_content else why_cut_off(text)
    if whole[0].named_by in ("comment", "patch") and not is_content:
        return [replace(block, problem=block.problem or problem) for block in whole]
    if target is None:
        return blocks if any(block.named_by for block in blocks) or not whole[0].named_by else whole
    return blocks if _is_reply(text, blocks, target, original) else [CodeBlock(text, problem=problem)]


def _is_reply(text: str, blocks: list[CodeBlock], target: str, original: str) -> bool:
    """Code and documents hold fences too. Around a reply's there is only talk."""
    if not re.search(r"(?m)^ {0,3}(?:```|~~~|\*\*\* Begin Patch)", text):
        return any(block.named_by for block in blocks) and "```" not in text
    inside = Counter(line.strip() for block in blocks for line in block.code.splitlines())
    around = Counter(map(str.strip, text.splitlines())) - inside
    known = {line for line in map(str.strip, original.splitlines()) if re.search(r"\w{3}", line)}
    if any(is_marker(line) or (line in known and not line.startswith(("```", "~~~"))) for line in around):
        return False
    if language_of(target) != "prose":
        return not any(line.startswith("/*") or '"""' in line or "'''" in line for line in around)
    return any(
        block.named_by in ("comment", "patch")
        or (block.path or "").endswith(target.rpartition("/")[2])
        or block.language in ("md", "markdown")
        or any(is_marker(line) or line.startswith(("<<<<<", "@@")) for line in block.code.splitlines())
        for block in blocks
    )
