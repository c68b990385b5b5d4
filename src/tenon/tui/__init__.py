"""Ready-made terminal components, for Tenon and its extensions. Each turns its state into lines of text.

The editor is on screen before anything else is loaded, so these modules import libraries only when used.
"""

from tenon.tui.basics import Box, Stack, Text
from tenon.tui.cells import CURSOR, pad, printable, truncate, visible_width, wrap
from tenon.tui.diff_view import Diff
from tenon.tui.editor import Editor
from tenon.tui.markdown_view import Markdown
from tenon.tui.select import Select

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
