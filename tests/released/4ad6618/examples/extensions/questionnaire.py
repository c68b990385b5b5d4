"""A tool with which the model asks several multiple-choice questions in one dialog."""

from collections.abc import Callable
from typing import TypedDict

from tenon import ExtensionContext, TenonError
from tenon.extensions.components import Keybindings, Theme
from tenon.tui import Select, Text, printable


class Question(TypedDict):
    question: str
    options: list[str]


class Questionnaire:
    """Enter answers, Left goes back a question, and Escape gives up."""

    def __init__(
        self,
        questions: list[Question],
        theme: Theme,
        keys: Keybindings,
        done: Callable[[list[str] | None], object],
    ) -> None:
        self.questions, self.theme, self.keys, self.done = questions, theme, keys, done
        self.answers: list[str] = []
        self.lists = [
            Select([printable(o) for o in q["options"]], theme, keys, self.answer) for q in questions
        ]

    def answer(self, index: int | None) -> None:
        if index is None:
            self.done(None)
            return
        answers = [*self.answers, self.questions[len(self.answers)]["options"][index]]
        if len(answers) == len(self.questions):
            self.done(answers)
        else:
            self.answers = answers

    def handle_input(self, key: str) -> None:
        if self.keys.matches(key, "left"):
            del self.answers[-1:]
        else:
            self.lists[len(self.answers)].handle_input(key)

    def render(self, width: int) -> list[str]:
        at = len(self.answers)
        step = self.theme.fg("dim", f"{at + 1}/{len(self.questions)}")
        title = Text(f"{step} {self.theme.bold(printable(self.questions[at]['question']))}")
        return title.render(width) + self.lists[at].render(width)


def setup(ctx: ExtensionContext) -> None:
    @ctx.register_tool
    async def ask_user(questions: list[Question]) -> str:
        """Ask the user multiple-choice questions, when their answers would change what you do."""
        if not ctx.ui.supports("components"):
            raise TenonError("Nobody is there to ask. Go by your own judgement, and say what you assumed.")
        if not questions or not all(each["options"] for each in questions):
            raise TenonError("Give at least one question, each with its options.")
        answers = await ctx.ui.custom(
            lambda tui, theme, keys, done: Questionnaire(questions, theme, keys, done), overlay=True
        )
        if answers is None:
            return "The user chose not to answer."
        return "\n".join(
            f"{each['question']} {answer}" for each, answer in zip(questions, answers, strict=True)
        )
