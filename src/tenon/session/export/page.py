"""A transcript as one HTML page that runs no script and loads nothing."""

from html import escape
from pathlib import Path

from markdown_it import MarkdownIt

from tenon.core.diff_text import diff_lines
from tenon.session.export.transcript import MARK, Block, transcribe
from tenon.session.session import Session

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
_MARKDOWN = MarkdownIt("js-default", {"html": False}).disable(["image", "reference"])
_DIFF_LINES = {"+": "added", "-": "removed", "@": "hunk"}


def to_html(session: Session) -> str:
    transcript = transcribe(session)
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    blocks = "\n".join(map(_block, transcript.blocks))
    return f"""<!DOCTYPE html>
{MARK}
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>{escape(transcript.title)}</title>
<style>
{style}</style>
</head>
<body>
<h1>{escape(transcript.title)}</h1>
<p class="note">{escape(transcript.facts)}</p>
{blocks}
</body>
</html>
"""


def _block(block: Block) -> str:
    title = escape(block.title)
    if block.kind == "note":
        return f'<p class="note">{title}</p>'
    body = "".join(_text(block, text) for text in block.texts) + "".join(
        f'<img alt="Attached image" src="{escape(f"data:{image.media_type};base64,{image.data}")}">'
        for image in block.images
    )
    if block.kind in ("user", "assistant"):
        return f'<section class="{block.kind}"><header>{title}</header>{body}</section>'
    opened = " open" * (block.kind == "diff")
    return f'<details class="{block.kind}"{opened}><summary>{title}</summary>{body}</details>'


def _text(block: Block, text: str) -> str:
    if block.kind == "assistant":
        return str(_MARKDOWN.render(text))
    return f"<pre>{_diff(text) if block.kind == 'diff' else escape(text)}</pre>"


def _diff(diff: str) -> str:
    lines = (line for line in diff_lines(diff) if line.sign or not line.text.startswith(("--- ", "+++ ")))
    return "".join(
        f'<span class="{_DIFF_LINES.get(line.sign, "same")}">{escape(line.sign + line.text)}\n</span>'
        for line in lines
    )
