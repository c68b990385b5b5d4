"""A gauge of the context window under the footer. It wraps the footer, so other extensions keep theirs."""

from tenon import ExtensionContext
from tenon.extensions.components import TUI, Component, FooterData, Theme

CELLS = 16


class Gauge:
    def __init__(self, footer: Component, tui: TUI, theme: Theme, data: FooterData) -> None:
        self.footer, self.theme, self.data = footer, theme, data

    def render(self, width: int) -> list[str]:
        used, window = self.data.context_tokens, self.data.context_window
        full = min(CELLS, round(CELLS * used / window)) if window else 0
        bar = self.theme.fg("accent", "█" * full) + self.theme.fg("border", "░" * (CELLS - full))
        left = self.theme.fg("dim", f"{max(0, window - used):,} tokens left")
        return [*self.footer.render(width), f"  {bar} {left}"]


def setup(ctx: ExtensionContext) -> None:
    ctx.ui.wrap("footer", Gauge)
