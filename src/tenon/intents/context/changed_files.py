"""Files that changed after the model saw them. It is sent a diff, which is shorter and shows what is new."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path

from tenon.core.diff_text import signed_lines
from tenon.core.errors import TenonError
from tenon.core.fences import code_block
from tenon.intents.context.shown import Sent, Shown
from tenon.workspace.working_set import WorkingSet
from tenon.workspace.workspace import Snapshot

_LARGEST_KEPT = 500_000  # bytes
_ROUND_CHARACTERS = 12_000  # of diffs; past that, the files are only named


class ChangedFiles:
    def __init__(self, working_set: WorkingSet, shown: Shown) -> None:
        self._working_set = working_set
        self._workspace = working_set.workspace
        self._shown = shown
        self._compared: dict[Path, tuple[int, int, int] | None] = {}  # each file's stamp at that time
        self._told: dict[Path, str | None] = {}
        self._added: dict[Path, set[str]] = {}  # the lines that the latest diff of each file brought

    async def keep(self, path: Path) -> None:
        """Store the text of a file that the conversation has only a part of, to compare it later."""
        with suppress(TenonError, OSError):
            if self._workspace.files.status(path).st_size <= _LARGEST_KEPT:
                await self._keep(await self._workspace.peek(path))

    async def diff(self, base: str, now: Snapshot, most: int) -> str | None:
        """From the version `base`, if its text is still known and the diff has at most `most` characters."""
        from tenon.mapper.diff import unified_diff

        path = self._workspace.project_path(now.path)
        before = self._workspace.journal.text(base) or self._shown.text(path, now.name, base)
        if before is None:
            return None
        diff = await asyncio.to_thread(unified_diff, _plain(before), _plain(now.text), now.name)
        if not diff or len(diff) > most:
            return None
        await self._keep(now)
        self._added[now.path] = {line.strip() for line in signed_lines(diff, "+")} - {""}
        return code_block(diff.removesuffix("\n"), "diff", shortest=4)

    def begin_calls(self) -> None:
        """What the model's own command rewrites counts as seen, but the model has yet to be shown it."""
        self._workspace.seen_before_commands.clear()

    async def news(self) -> tuple[str, list[Sent]]:
        """Of all the files that the model has seen. One that is sent as a diff counts as seen anew."""
        sections: list[str] = []
        sent: list[Sent] = []
        rewritten = self._workspace.changed_by_commands
        before = self._workspace.seen_before_commands
        self._workspace.seen_before_commands = {}
        for path, seen in (self._workspace.seen | before).items():
            if not await self._has_changed(path, seen) or self._was_dropped(path):
                continue
            if not await self._workspace.may_read(path):
                continue
            name = self._workspace.name(path)
            try:
                now = await self._workspace.peek(path)
            except TenonError:
                continue
            if diff := await self.diff(seen, now, _ROUND_CHARACTERS - sum(map(len, sections))):
                self._workspace.mark_seen(path, now.version)
                rewritten.discard(path)
                sections.append(f"{name} has changed since you last saw it:\n{diff}")
                sent.append(Sent(self._workspace.project_path(path), now.version, base=seen))
            elif path not in rewritten:  # which the command's result names
                sections.append(
                    f"{name} has changed since you last saw it. Read it again before you edit it."
                )
        return "\n\n".join(sections), sent

    def check_kept(self, path: Path, content: str) -> None:
        """Refuse, once, a whole text that overlooks the diff: the model has written from memory."""
        added = self._added.pop(path, set())
        if added and added.isdisjoint(map(str.strip, content.splitlines())):
            raise TenonError(
                f"{self._workspace.name(path)} has changed since you read it, and your text has none of the "
                "new lines of the diff above. Keep them, or write it again if they must go."
            )

    def _was_dropped(self, path: Path) -> bool:
        """Whether it was last shown as an attachment, and has left the working set."""
        name = self._workspace.project_path(path)
        mentions = self._shown.of(name)
        return bool(mentions and mentions[-1][0].state) and not self._working_set.get(name)

    async def _has_changed(self, path: Path, seen: str) -> bool:
        """True once for each change. An untouched file costs one stat."""
        stamp = _stamp(path)
        if stamp is None or stamp == self._compared.get(path):
            return False
        self._compared[path] = stamp
        version = await self._workspace.current_version(path)
        is_news = version not in (seen, self._told.get(path))
        self._told[path] = version
        return is_news and self._workspace.resolve(str(path)) == path

    async def _keep(self, snapshot: Snapshot) -> None:
        with suppress(TenonError):  # without it, the file is sent whole or read again
            await self._workspace.journal.keep(snapshot.version, snapshot.text)


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _plain(text: str) -> str:
    """As a prompt has it, where line endings and the blank lines at the end do not show."""
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).rstrip("\n") + "\n"
