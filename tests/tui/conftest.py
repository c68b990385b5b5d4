import pytest

from tenon.frontends.terminal.view.theme import TerminalTheme
from tenon.tui.keymap import Keymap


@pytest.fixture
def theme(monkeypatch):
    for name in ("NO_COLOR", "COLORFGBG", "COLORTERM", "TERM"):
        monkeypatch.delenv(name, raising=False)
    return TerminalTheme()


@pytest.fixture
def keys():
    return Keymap()
