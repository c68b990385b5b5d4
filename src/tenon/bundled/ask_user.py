"""The `ask` tool: a question with choices, offered only where somebody can answer."""

import asyncio

from tenon import ExtensionContext, TenonError

MOST_OPTIONS = 20
OTHER = "Something else…"
UNANSWERED = "The user did not answer. Stop and say what you need, or go on and say what you assumed."


def setup(ctx: ExtensionContext) -> None:
    one_at_a_time = asyncio.Lock()  # calls that only read run side by side

    async def ask(question: str, options: list[str] | None = None) -> str:
        """Ask the user, when the choice is theirs. They may also type an answer."""
        choices = list(dict.fromkeys(options or ()))
        if not question.strip() or len(choices) > MOST_OPTIONS:
            raise TenonError(f"Give a question, and at most {MOST_OPTIONS} options.")
        async with one_at_a_time:
            answer = await ctx.ui.select(question, [*choices, OTHER]) if choices else OTHER
            if answer == OTHER:
                answer = await ctx.ui.input(question)
        return f"The user answered: {answer}" if answer else UNANSWERED

    if ctx.has_ui:
        ctx.register_tool(ask, read_only=True)
