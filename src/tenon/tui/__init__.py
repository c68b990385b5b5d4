"""Ready-made terminal components, for Tenon and its extensions. Each turns its state into lines of text.

The editor is on screen before anything else is loaded, so what it does not need is imported when used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tenon.extensions.components import Overlay
from tenon.tui.basics import Box, Stack, Text
from tenon.tui.cells import CURSOR, pad, printable, truncate, visible_width, wrap
from tenon.tui.editor import Editor

if TYPE_CHECKING:
    from tenon.tui.diff_view import Diff
    from tenon.tui.markdown_view import Markdown
    from tenon.tui.select import Select
else:
    _LOADED_ON_USE = {"Diff": "diff_view", "Markdown": "markdown_view", "Select": "select"}

    def __getattr__(name):
        if name not in _LOADED_ON_USE:
            raise AttributeError(f"module 'tenon.tui' has no attribute {name!r}")
        return getattr(import_module(f"tenon.tui.{_LOADED_ON_USE[name]}"), name)


__all__ = [
    "CURSOR",
    "Box",
    "Diff",
    "Editor",
    "Markdown",
    "Overlay",
    "Select",
    "Stack",
    "Text",
    "pad",
    "printable",
    "truncate",
    "visible_width",
    "wrap",
]
