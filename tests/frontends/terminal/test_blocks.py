"""Whatever a model or tool sends, its block fits the window and holds nothing that a terminal would obey."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tenon import CustomMessage, FileEdit, ToolResultMessage
from tenon.frontends.terminal.view import message_blocks as blocks
from tenon.frontends.terminal.view.theme import TerminalTheme
from tenon.frontends.terminal.view.tool_block import ToolBlock
from tenon.frontends.terminal.view.view import View
from tenon.tui.cells import unstyled, visible_width
from tenon.tui.keymap import Keymap

PIECES = [
    "word ",
    "中文",
    "👩‍💻",
    "\n",
    "\r",
    "\t",
    "\x1b[2J",
    "\x9b",
    "\u202e",
    "x" * 70,
    "@@ -1,2 +1,2 @@\n",
    "-",
    "+",
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
NAMES = st.sampled_from(["command", "path", "pattern", "edits", "exit_code", "lines", "whole"])
TABLE = st.dictionaries(NAMES, TEXT | st.integers(0, 9) | st.none() | st.lists(st.integers(0, 9), max_size=2))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sampled_from(["bash", "read", "edit", "apply_patch"]) | TEXT,
    TABLE,
    TEXT,
    TABLE | TEXT,
    st.booleans(),
    st.booleans(),
    st.integers(24, 60),
)
def test_every_block(name, arguments, text, details, failed, expanded, width):
    view = View(TerminalTheme(), Keymap(), print)
    view.expanded = expanded
    running, finished = ToolBlock(name, arguments, view), ToolBlock(name, arguments, view)
    running.progress = text
    finished.finish(ToolResultMessage("1", name, text, failed, details=details), 1.5)
    for block in (
        running,
        finished,
        blocks.Said(text, view),
        blocks.Notice(text, "error", view.theme),
        blocks.CommandOutput(text, view.theme),
        blocks.Summary(name, text, view),
        blocks.ExtensionMessage(CustomMessage(name, text), view),
        blocks.EditBlock(FileEdit(name, "update", text), view),
    ):
        for row in block.render(width):
            assert visible_width(row) <= width
            assert not set(unstyled(row)) & set("\x1b\x9b\u202e\r\n\t")
