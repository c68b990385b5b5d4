from tenon import ExtensionContext
from tenon.tui import Text


class Counter:
    def __init__(self, tui, theme, keybindings, done):
        self.theme, self.done, self.count = theme, done, 0

    def render(self, width):
        return Text(f"Count: {self.theme.fg('accent', str(self.count))}").render(width)

    def handle_input(self, key):
        self.count += {"up": 1, "down": -1}.get(key, 0)
        if key == "enter":
            self.done(self.count)


def setup(ctx: ExtensionContext) -> None:
    @ctx.register_command("/count")
    async def count(cmd) -> str:
        return f"You chose {await cmd.ui.custom(Counter)}"
