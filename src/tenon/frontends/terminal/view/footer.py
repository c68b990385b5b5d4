"""The facts under the editor."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from tenon.extensions.components import Theme
from tenon.frontends.terminal.view.view import tokens
from tenon.intents.router import DEFAULT
from tenon.runtime.agent import Agent
from tenon.tui.cells import one_line, styles_only, truncate, visible_width


class Facts:
    """Extensions get it as `footer_data`."""

    def __init__(self, agent: Agent, statuses: dict[str, str]) -> None:
        self._agent = agent
        self.statuses = statuses
        self._running: str | None = None  # a request may have an intent of its own
        self._chosen_then: str | None = None

    def set_running(self, intent: str | None) -> None:
        self._running = intent
        self._chosen_then = self._agent.intent

    @property
    def in_request(self) -> bool:
        return self._running is not None

    @property
    def mode(self) -> str:
        """The intent, and the next one if the user has chosen it during this request."""
        chosen = self._agent.intent
        is_waiting = chosen != self._chosen_then and (chosen or DEFAULT) != self.intent
        return f"{self.intent}, then {chosen or DEFAULT}" if is_waiting else self.intent

    def refresh(self) -> None:
        for name in ("context_tokens", "cost", "branch"):
            self.__dict__.pop(name, None)

    @property
    def intent(self) -> str:
        return self._running or self._agent.intent or DEFAULT

    @property
    def model(self) -> str | None:
        return self._agent.model.id if self._agent.model else None

    @property
    def thinking(self) -> str | None:
        return self._agent.thinking

    @property
    def context_window(self) -> int:
        return self._agent.model.context_window if self._agent.model else 0

    @cached_property
    def context_tokens(self) -> int:
        return self._agent.context_usage().tokens

    @cached_property
    def cost(self) -> float:
        return self._agent.session.usage().cost

    @cached_property
    def branch(self) -> str | None:
        return _branch(self._agent.workspace.root)


def _branch(root: Path) -> str | None:
    """Read from the files, since starting git for each redraw would cost more than all the rest."""
    with suppress(OSError, ValueError):
        folder = root / ".git"
        if folder.is_file():  # a worktree or submodule
            folder = root / folder.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        if (folder / "HEAD").is_file():
            head = (folder / "HEAD").read_text(encoding="utf-8").strip()
            name = head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:7]
            return None if name == ".invalid" else name  # a reftable repository keeps it elsewhere
    return None


class Footer:
    def __init__(self, theme: Theme, data: Facts) -> None:
        self._theme = theme
        self._data = data

    def render(self, width: int) -> list[str]:
        """As many facts on a row as fit."""
        theme = self._theme
        rows = [""]
        for fact in self._facts():
            joined = f"{rows[-1]}{theme.fg('border', ' · ')}{fact}"
            if rows[-1] and visible_width(joined) <= width:
                rows[-1] = joined
            else:
                rows.append(truncate(f"  {fact}", width))
        return rows[1:]

    def _facts(self) -> list[str]:
        theme = self._theme
        data = self._data
        model = one_line(data.model or "no model").rpartition("/")[2] + (
            f" ({data.thinking})" if data.thinking else ""
        )
        facts = [("dim" if data.mode == DEFAULT else "accent", one_line(data.mode)), ("dim", model)]
        if data.context_window:
            used = data.context_tokens / data.context_window
            color = "error" if used >= 0.9 else "warning" if used >= 0.7 else "dim"
            facts.append((color, f"{used:.0%} of {tokens(data.context_window)}"))
        if data.cost:
            facts.append(("dim", f"${data.cost:.{2 if data.cost >= 0.1 else 3}f}"))
        if data.branch:
            facts.append(("dim", one_line(data.branch)))
        facts += [("muted", styles_only(text.replace("\n", " "))) for text in data.statuses.values()]
        return [theme.fg(color, text) for color, text in facts if text]
