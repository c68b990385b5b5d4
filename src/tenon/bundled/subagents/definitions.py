"""Kinds of child agent: two built in, and one for each Markdown file in an `agents` folder."""

import re
from pathlib import Path

from msgspec import Struct

from tenon import ExtensionContext, TenonError, markdown_files, read_markdown, slug, tenon_home


class Definition(Struct, frozen=True):
    description: str = ""
    instructions: str = ""
    tools: list[str] | None = None  # None: all of the parent's
    model: str | None = None
    read_only: bool = False


BUILT_IN = {"general": Definition(), "explore": Definition(read_only=True)}


def read_definitions(ctx: ExtensionContext, folders: list[Path]) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    for folder in folders:
        trusted = ctx.trusted or folder.parent == tenon_home()
        for file in markdown_files(folder):
            try:
                header, body = read_markdown(file, None if trusted else ctx.workspace.root)
            except TenonError as error:
                ctx.ui.notify(f"Skipped {error}", "warning")
                continue
            description = " ".join(str(header.get("description") or body[:80]).split())
            tools = re.findall(r"[\w-]+", str(header["tools"]).lower()) if "tools" in header else None
            # A model is a provider to send code to, which is not for an untrusted project to choose.
            model = str(header.get("model", "")) if trusted else ""
            definition = Definition(description, body, tools, None if model in ("", "inherit") else model)
            found.setdefault(slug(str(header.get("name") or file.stem)), definition)
    return found
