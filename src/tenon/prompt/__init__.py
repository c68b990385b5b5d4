"""Prompts composed of elements and rendered to fit a token budget."""

from tenon.prompt.elements import Context, Dropped, Element, Group, Messages, RenderedPrompt, System
from tenon.prompt.history import History
from tenon.prompt.render import PromptTooLarge, render
from tenon.prompt.tokens import count_message, count_text, count_tools

__all__ = [
    "Context",
    "Dropped",
    "Element",
    "Group",
    "History",
    "Messages",
    "PromptTooLarge",
    "RenderedPrompt",
    "System",
    "count_message",
    "count_text",
    "count_tools",
    "render",
]
