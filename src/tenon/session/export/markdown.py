"""A transcript as Markdown, in which no message can become HTML or break out of its place."""

import re

from markdown_it import MarkdownIt
from markdown_it.common.normalize_url import validateLink

from tenon.core.fences import code_block
from tenon.session.export.transcript import MARK, Block, transcribe
from tenon.session.session import Session


class _Credulous(MarkdownIt):
    """Sees every link that a careless viewer would."""

    def validateLink(self, url: str) -> bool:
        return True


_PARSER = _Credulous("js-default", {"html": True})


def to_markdown(session: Session) -> str:
    transcript = transcribe(session)
    parts = [MARK, f"# {_escaped(transcript.title)}", _escaped(transcript.facts)]
    for block in transcript.blocks:
        parts += _parts(block)
    return "\n\n".join(parts) + "\n"


def _parts(block: Block) -> list[str]:
    title = _escaped(block.title)
    heading = f"## {title}" if block.kind in ("user", "assistant") else f"**{title}**"
    if block.kind == "assistant":
        texts = [_reply(text) for text in block.texts]
    else:
        texts = [code_block(text, "diff" if block.kind == "diff" else "text") for text in block.texts]
    return [heading, *texts, *(f"*(image, {_escaped(image.media_type)})*" for image in block.images)]


def _reply(text: str) -> str:
    """A reply is Markdown already. A quote contains its headings and open fences, but not its HTML."""
    quoted = "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))
    definitions: dict[str, object] = {}
    tokens = [
        each for token in _PARSER.parse(quoted, definitions) for each in (token, *(token.children or ()))
    ]
    reaches_out = definitions or any(
        token.type in ("html_block", "html_inline", "image")
        or not validateLink(str(token.attrs.get("href", "")))
        for token in tokens
    )
    return code_block(text, "markdown") if reaches_out else quoted


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#~$|]", r"\\\g<0>", text)
