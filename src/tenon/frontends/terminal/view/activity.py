"""The line that says what the agent is doing, and the messages that wait for it."""

from collections.abc import Sequence
from math import ceil
from time import monotonic

from tenon.core.messages import Delta, TextDelta, ThinkingDelta
from tenon.events import lifecycle, requests
from tenon.events.base import Event
from tenon.frontends.terminal.view.message_blocks import paragraphs
from tenon.frontends.terminal.view.view import View, duration, tokens
from tenon.tui.cells import hang, one_line, styles_only, truncate

TICK_SECONDS = 0.125
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_SHORTEST_TICK = 0.03
_QUEUED_ROWS = 4


class Activity:
    def __init__(self, view: View) -> None:
        self._view = view
        self.message: str | None = None  # an extension's, in place of the usual word
        self.visible = True
        self._frames: Sequence[str] = _SPINNER
        self.tick = TICK_SECONDS
        self._began: float | None = None
        self._doing = "Working"
        self._arguments = 0  # characters of the tool call that is streaming
        self._retry: tuple[requests.RetryEvent, float] | None = None
        self._queued: list[tuple[str, str]] = []

    @property
    def seconds(self) -> float:
        return 0 if self._began is None else monotonic() - self._began

    def set_spinner(self, frames: Sequence[str] | None, interval: float) -> None:
        self._frames = (
            _SPINNER if frames is None else [styles_only(each.replace("\n", " ")) for each in frames]
        )
        self.tick = TICK_SECONDS if frames is None else max(interval, _SHORTEST_TICK)

    def on_delta(self, delta: Delta) -> None:
        self._retry = None
        if isinstance(delta, TextDelta | ThinkingDelta):
            self._doing = "Working" if isinstance(delta, TextDelta) else "Thinking"
        else:
            self._arguments += len(delta.text)
            self._doing = f"Preparing {delta.name}"

    def on_event(self, event: Event) -> None:
        match event:
            case requests.RetryEvent():
                self._retry = event, monotonic() + event.delay
            case lifecycle.CompactionStartEvent():
                self._doing = f"Compacting {tokens(event.tokens_before)} tokens"
            case requests.MessageStartEvent() | requests.MessageEndEvent() | lifecycle.SessionCompactEvent():
                self._reset()
            case requests.QueueUpdateEvent():
                self._queued = [("Steering", text) for text in event.steering]
                self._queued += [("Next", text) for text in event.follow_up]

    def _reset(self) -> None:
        self._doing = "Working"
        self._arguments = 0
        self._retry = None

    def track(self, busy: bool) -> None:
        if not busy and self._began is not None:
            self._reset()
        self._began = (self._began or monotonic()) if busy else None

    def render(self, width: int) -> list[str]:
        theme = self._view.theme
        rows = []
        # What is over at once does not flash. A retry shows even where an extension hides the line.
        if self.seconds >= TICK_SECONDS / 2 and (self.visible or self._retry):
            facts = [duration(self.seconds), f"{self._view.keys.label('interrupt')} to interrupt"]
            if self._arguments > 1000:
                facts.insert(0, f"{tokens(self._arguments)} characters")
            line = f"{self._spinner()}{self._label()}  {theme.fg('dim', ' · '.join(facts))}"
            rows.append(truncate(line, width))
            if self._retry:
                reason = paragraphs(self._retry[0].error, width - 2)[:3]
                rows += hang("  ", (theme.fg("warning", row) for row in reason))
        for kind, text in self._queued[:_QUEUED_ROWS]:
            rows.append(truncate(f"  {theme.fg('dim', f'{kind}:')} {one_line(text[: 2 * width])}", width))
        if self._queued:
            extra = len(self._queued) - _QUEUED_ROWS
            more = f"and {extra} more · " if extra > 0 else ""
            rows.append(
                theme.fg("dim", truncate(f"  {more}{self._view.keys.label('dequeue')} to edit", width))
            )
        return ["", *rows] if rows else []

    def _spinner(self) -> str:
        if not self._frames:
            return ""
        frame = self._frames[int(self.seconds / self.tick) % len(self._frames)]
        return self._view.theme.fg("accent", frame) + " "

    def _label(self) -> str:
        if self._retry:
            event, at = self._retry
            wait = f" in {duration(ceil(at - monotonic()))}" if at > monotonic() else ""
            return f"Retrying{wait} (attempt {event.attempt})"
        return one_line(self.message or self._doing)
