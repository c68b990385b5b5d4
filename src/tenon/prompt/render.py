"""Turning elements into a prompt that fits."""

from tenon.core.errors import TenonError
from tenon.prompt.elements import Element, Group, RenderedPrompt


class PromptTooLarge(TenonError):
    """What may not be dropped from a prompt is more than its budget."""


def render(element: Element, budget: int) -> RenderedPrompt:
    """The prompt, in at most `budget` estimated tokens. What fits is passed on untouched and in order."""
    root = Group(element)
    if root.least > budget:
        name, tokens = max(root.required(), key=lambda part: part[1], default=("nothing", 0))
        raise PromptTooLarge(
            f"The prompt needs about {root.least:,} tokens ({name}: {tokens:,}), but the context window "
            f"has room for {max(budget, 0):,}. Shorten it, or use a model with a larger window."
        )
    prompt = RenderedPrompt()
    root.write(prompt, budget)
    return prompt
