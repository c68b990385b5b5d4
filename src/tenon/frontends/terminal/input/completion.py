"""The menu under the editor: commands after `/`, their arguments, files after `@`, and extensions' own."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import islice
from time import monotonic

from msgspec import Struct

from tenon.core.callbacks import resolved
from tenon.core.threads import in_thread
from tenon.frontends.terminal.input.file_index import FileIndex, list_folder
from tenon.frontends.terminal.view.view import View
from tenon.runtime.agent import Agent
from tenon.tui.buffer import Buffer
from tenon.tui.cells import one_line, pad, truncate, visible_width
from tenon.tui.fuzzy import Fuzzy

_ROWS = 8
_MOST = 100
_LISTING_SHARE = 0.02  # of the time, at most, goes on listing the files again for a new `@`


class Suggestion(Struct, frozen=True):
    text: str  # what takes the place of the word
    label: str
    note: str = ""


_Finder = Callable[[], Awaitable[list[Suggestion]]]


class Completion:
    def __init__(self, agent: Agent, view: View, request_render: Callable[[], None]) -> None:
        self._agent = agent
        self._view = view
        self._request_render = request_render
        self._choices: list[Suggestion] = []
        self._kind = self._word = ""  # what the choices were found for
        self._at = 0
        self._moved = False
        self._seen = ""  # the text before the cursor, when last looked at
        self._lookup: asyncio.Task[None] | None = None
        self._index: FileIndex | None = None
        self._listing: asyncio.Task[None] | None = None
        self._fresh_until = 0.0

    def update(self, buffer: Buffer | None, *, typed: bool) -> None:
        """The menu opens on typing, but not on recalling an old message or on a paste."""
        before = buffer.text[max(0, buffer.cursor - 500) : buffer.cursor] if buffer else ""
        if before == self._seen:
            return
        self._seen = before
        if self._lookup:
            self._lookup.cancel()
        found = self._find(before, at_start=buffer.cursor <= 500) if typed and buffer else None
        if found:
            self._lookup = asyncio.ensure_future(self._offer(*found))
        else:
            self.close()

    def close(self) -> None:
        self._choices = []
        self._kind = ""

    def handle(self, key: str, buffer: Buffer | None) -> bool:
        matches = self._view.keys.matches
        if self._lookup and not self._lookup.done() and buffer and matches(key, "complete"):
            self._lookup.add_done_callback(partial(self._tab, buffer))
            return True
        if not self._choices or buffer is None:
            return False
        if step := matches(key, "down") - matches(key, "up"):
            self._at = (self._at + step) % len(self._choices)
            self._moved = True
        elif matches(key, "interrupt"):
            self.close()
        elif matches(key, "complete"):
            self._accept(buffer)
        elif matches(key, "submit"):
            return self._enter(buffer)
        else:
            return False
        return True

    def _tab(self, buffer: Buffer, lookup: asyncio.Task[None]) -> None:
        """A Tab that came before the choices did."""
        if not lookup.cancelled() and self._choices and self._accept(buffer):
            self.update(buffer, typed=True)

    def _enter(self, buffer: Buffer) -> bool:
        """Enter runs the command that was begun or picked, and takes a file or other word without sending."""
        kind = self._kind
        chosen = self._choices[self._at].text.rstrip()
        begun = (
            chosen != self._word
            if kind == "word"
            else kind == "command" and self._word != "/" and chosen.startswith(self._word.lower())
        )
        return bool(self._moved or begun) and self._accept(buffer) and kind == "word"

    def _accept(self, buffer: Buffer) -> bool:
        if self._lookup and not self._lookup.done():  # the choices are for what was typed before
            return False
        buffer.replace(buffer.cursor - len(self._word), buffer.cursor, self._choices[self._at].text)
        self.close()
        return True

    def _find(self, before: str, at_start: bool) -> tuple[str, str, _Finder] | None:
        word = re.split(r"[\s(]", before)[-1]
        keys = [key for key, (trigger, _) in self._view.completers.items() if word.startswith(trigger)]
        mention = re.search(r'(?:^|[\s(])(@(?:"([^"\n]*)|([^\s"]*)))\Z', before)
        if mention:
            finders = [partial(self._files, mention[2] or mention[3] or "")]
            finders += [partial(self._from_extension, key, word) for key in keys if word == mention[1]]
            return "word", mention[1], partial(_from_all, finders)
        if keys and not (at_start and word == before and word.startswith("/")):  # that is a command's name
            return (
                "word",
                word,
                partial(_from_all, [partial(self._from_extension, key, word) for key in keys]),
            )
        found = re.fullmatch(r"/([\w:-]*)(?: +([^\n]*))?", before)
        if not (found and at_start):
            return None
        if found[2] is None:
            return "command", before, partial(self._commands, found[1])
        return "argument", found[2], partial(self._arguments, found[1].lower(), found[2])

    async def _offer(self, kind: str, word: str, find: _Finder) -> None:
        choices = await find()
        self._choices = choices
        self._kind = kind
        self._word = word
        self._at = 0
        self._moved = False
        self._request_render()

    async def _commands(self, typed: str) -> list[Suggestion]:
        commands = self._agent.commands()
        typed = typed.lower()
        exact = [i for i, each in enumerate(commands) if typed in (each.name, *each.aliases)]
        choices = []
        for index in dict.fromkeys(exact + Fuzzy([each.name for each in commands]).search(typed)):
            each = commands[index]
            name = typed if index in exact else each.name
            choices.append(Suggestion(f"/{name} ", f"/{each.name} {each.args}".rstrip(), each.description))
        return choices

    async def _arguments(self, name: str, typed: str) -> list[Suggestion]:
        command = self._agent.registry.commands.get(name)
        try:
            found = await resolved(command.complete(typed)) if command and command.complete else ()
            return [Suggestion(str(each), str(each)) for each in list(found or ())[:_MOST] if each != typed]
        except Exception as error:
            self._view.report(f"The completion of /{name}", error)
            return []

    async def _from_extension(self, key: object, word: str) -> list[Suggestion]:
        if key not in self._view.completers:  # it was unloaded meanwhile
            return []
        trigger, complete = self._view.completers[key]
        try:
            found = islice(await resolved(complete(word.removeprefix(trigger))) or (), _MOST)
            pairs = [(each, "") if isinstance(each, str) else each for each in found]
            return [Suggestion(f"{text} ", str(text), str(note)) for text, note in pairs]
        except Exception as error:
            self._view.completers.pop(key, None)
            self._view.report(f"The completion of {trigger}", error)
            return []

    async def _files(self, query: str) -> list[Suggestion]:
        cwd = self._agent.workspace.cwd
        if query.startswith(("/", "~/", "../")):
            names = await in_thread(partial(list_folder, cwd, query, _MOST, self._agent.workspace.files))
        else:
            index = await self._files_index()
            names = await in_thread(partial(index.search, query, _MOST)) if index else []
        return [Suggestion(_mention(name), name) for name in names]

    async def _files_index(self) -> FileIndex | None:
        """An old list serves while the new one is made, unless that is quick."""
        stale = self._kind != "word" and monotonic() > self._fresh_until
        if self._listing is None or (stale and self._listing.done()):
            self._listing = asyncio.ensure_future(self._list())
        if stale or not self._index:
            await asyncio.wait([self._listing], timeout=0.01 if self._index else None)
        return self._index

    async def _list(self) -> None:
        workspace = self._agent.workspace
        began = monotonic()
        self._index = await in_thread(partial(FileIndex, workspace.cwd, workspace.root, workspace.files))
        self._fresh_until = began + (monotonic() - began) / _LISTING_SHARE

    def render(self, width: int, height: int) -> list[str]:
        theme = self._view.theme
        most = max(1, min(_ROWS, height - 6))
        first = max(0, min(self._at - most // 2, len(self._choices) - most))
        shown = self._choices[first : first + most]
        column = min(max((visible_width(each.label) for each in shown), default=0), width // 3)
        rows = []
        for index, choice in enumerate(shown, first):
            label = one_line(choice.label)
            chosen = index == self._at
            if choice.note:
                name = label.partition(" ")[0]
                label = pad(truncate(label, max(column, len(name))), column)
                label = name + theme.fg("dim", label[len(name) :])
            elif visible_width(label) > width - 2:  # of a path, the end matters most
                label = "…" + truncate(label[::-1], width - 2)[-2::-1]
            line = f"{label}  {theme.fg('muted' if chosen else 'dim', one_line(choice.note))}".rstrip()
            rows.append(truncate(theme.fg("accent", f"› {line}") if chosen else f"  {line}", width))
        if len(self._choices) > most:
            rows.append(theme.fg("dim", f"  {self._at + 1}/{len(self._choices)}"))
        return rows


async def _from_all(finders: Sequence[_Finder]) -> list[Suggestion]:
    """Extensions' choices come before the files."""
    return [choice for find in reversed(finders) for choice in await find()]


def _mention(name: str) -> str:
    """A folder's is left open, to go on into it."""
    if name.endswith("/"):
        return f'@"{name}' if " " in name else f"@{name}"
    return f'@"{name}" ' if " " in name else f"@{name} "
