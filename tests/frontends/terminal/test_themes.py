import pytest

from tenon import TenonError
from tenon.frontends.terminal.view.theme import TerminalTheme, Themes


@pytest.fixture
def choose(tmp_path, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.delenv("TERM", raising=False)

    def choose(name, data, colorterm="truecolor"):
        monkeypatch.setenv("COLORTERM", colorterm)
        (tmp_path / name).write_bytes(data)
        Themes(theme := TerminalTheme(), lambda: [tmp_path]).choose("mine")
        return theme

    return choose


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("mine.toml", b'extends = "light"\n[colors]\naccent = "#ff8700"\n'),
        ("mine.TOML", b'\xef\xbb\xbfextends = "Light"\r\n\r\n[colors]\r\nAccent = "#FF8700"'),
        ("mine.json", b'{"extends": "light", "colors": {"accent": "#ff8700"}}'),
    ],
)
def test_a_theme_changes_some_colours_of_another(choose, name, data):
    theme = choose(name, data)
    assert theme.fg("accent", "x") == "\x1b[38;2;255;135;0mx\x1b[39m"
    assert theme.fg("error", "x") == "\x1b[38;5;160mx\x1b[39m"
    assert choose(name, data, colorterm="").fg("accent", "x") == "\x1b[38;5;208mx\x1b[39m"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"[colors]\nacent = 3", "Did you mean 'accent'"),
        (b'[colors]\naccent = "#12"', "no colour '#12'"),
        (b"[colors]\naccent = 300", "no colour 300"),
        (b"[colors", "mine.toml"),
        ("extends = 'dark'".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_broken_theme_names_the_cause(choose, data, cause):
    with pytest.raises(TenonError, match=cause):
        choose("mine.toml", data)
