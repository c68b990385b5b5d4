"""Ready-made terminal components, for Tenon and its extensions. Each turns its state into lines of text.

The editor is on screen before anything else is loaded, so these modules import libraries only when used.
"""

from tenon.tui.cells import CURSOR, pad, printable, truncate, visible_width, wrap
from tenon.tui.diff import Diff
from tenon.tui.editor import Editor
from tenon.tui.markdown import Markdown
from tenon.tui.select import Select
from tenon.tui.text import Box, Stack, Text

__all__ = [
    "CURSOR",
    "Box",
    "Diff",
    "Editor",
    "Markdown",
    "Select",
    "Stack",
    "Text",
    "pad",
    "printable",
    "truncate",
    "visible_width",
    "wrap",
]
