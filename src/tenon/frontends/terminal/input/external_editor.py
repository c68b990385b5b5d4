"""Writing in $VISUAL or $EDITOR."""

import asyncio
import os
from pathlib import Path

from tenon.core.errors import TenonError
from tenon.extensions.components import TUI


async def edit_externally(text: str, tui: TUI) -> str:
    import shlex
    import tempfile

    command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory(prefix="tenon-") as folder:
        path = Path(folder, "prompt.md")
        path.write_text(text, encoding="utf-8", errors="replace")
        with tui.suspended():
            quoted = f'"{path}"' if os.name == "nt" else shlex.quote(str(path))
            code = await (await asyncio.create_subprocess_shell(f"{command} {quoted}")).wait()
        if code:
            raise TenonError(f"{command} ended with exit code {code}, so the text stays as it was.")
        return path.read_text(encoding="utf-8-sig", errors="replace").removesuffix("\n")
