import pytest

from tenon.frontends.terminal.device.decoder import Decoder
from tenon.tui.keymap import Keymap, needs_extended_keys


def decoded(*reads):
    decoder = Decoder()
    return [each for text in reads for each in decoder.feed(text)] + decoder.flush()


@pytest.mark.parametrize(
    ("sent", "key"),
    [
        ("\r", "enter"),
        ("\n", "ctrl+j"),
        ("\x1b", "escape"),
        ("\x1b\r", "alt+enter"),
        ("\x1b\x7f", "alt+backspace"),
        ("\x1bOA", "up"),
        ("\x1b\x1b[A", "alt+up"),
        ("\x1b[1;5C", "ctrl+right"),
        ("\x1b[3~", "delete"),
        ("\x1b[15~", "f5"),
        ("\x1b[Z", "shift+tab"),
        ("\x1b[13;2u", "shift+enter"),
        ("\x1b[100;6u", "ctrl+shift+d"),
        ("\x1b[99;133u", "ctrl+c"),  # with Num Lock on
        ("\x1b[27;6;68~", "ctrl+shift+d"),
        ("\x1b[27;2;65~", "A"),
        ("中", "中"),
    ],
)
def test_keys_whole_or_a_byte_at_a_time(sent, key):
    assert decoded(sent) == decoded(*sent) == [("key", key)]


def test_escape_pressed_twice_in_a_hurry():
    assert decoded("\x1b\x1b") == [("key", "escape")] * 2


def test_a_bracketed_paste_is_text_wherever_it_is_split():
    sent = "\x1b[200~a\r\nb\x1b[Ac\x03\x1b[201~x"
    for cut in range(len(sent)):
        assert decoded(sent[:cut], sent[cut:]) == [("paste", "a\nb\x1b[Ac\x03"), ("key", "x")]


def test_lines_that_come_at_once_are_a_paste_but_one_line_is_typing():
    assert decoded("a\rb\r", "c\r") == [("paste", "a\nb\nc\n")]
    assert decoded("a\r") == decoded("a\n") == decoded("a\r\n") == [("key", "a"), ("key", "enter")]


def test_the_terminals_answers_are_never_text():
    answers = ["\x1b]11;rgb:0000/0000/0000\x1b\\", "\x1b[?62;22c", "\x1b[?1u", "\x1b[I", "\x1b[1;2R"]
    assert decoded(*"".join(answers)) == [("report", each) for each in answers]


def test_a_rebound_key_leaves_its_old_action_and_mistakes_are_named():
    keys = Keymap()
    problems = keys.configure({"newline": "Enter", "submit": ["Control+S"], "sumbit": "f2", "yank": "ctl+y"})
    assert (keys.keys("newline"), keys.keys("submit"), keys.keys("yank")) == (
        ["enter"],
        ["ctrl+s"],
        ["ctrl+y"],
    )
    assert "Did you mean 'submit'?" in problems[0]
    assert "'ctl+y'" in problems[1]


def test_which_keys_a_plain_terminal_cannot_send():
    assert all(map(needs_extended_keys, ["ctrl+shift+d", "shift+enter", "ctrl+i", "ctrl+1"]))
    assert not any(map(needs_extended_keys, ["ctrl+d", "alt+shift+d", "shift+tab", "ctrl+up", "alt+enter"]))


@pytest.mark.parametrize(
    ("sent", "key"),
    [
        ("1089::99;5u", "ctrl+c"),
        ("1074:1042:100;6u", "ctrl+shift+d"),
        ("964::116;3u", "alt+t"),
        ("106::99;5u", "ctrl+j"),  # Dvorak has Latin letters of its own
        ("1089:1057:99;2u", "С"),
    ],
)
def test_shortcuts_work_on_other_keyboard_layouts(sent, key):
    assert Decoder().feed(f"\x1b[{sent}") == [("key", key)]
