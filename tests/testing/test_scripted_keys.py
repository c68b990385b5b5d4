import asyncio

import pytest

from tenon.testing import Harness, Keys, call
from tenon.tui import Text


@pytest.mark.example("questionnaire.py")
def test_keys_drive_a_component_and_record_what_it_showed(example):
    questions = [
        {"question": "Language?", "options": ["Go", "C"]},
        {"question": "Tests?", "options": ["No", "Yes"]},
    ]
    keys = Keys("down", "enter", "ye", "enter")
    replies = [call("ask_user", questions=questions), "Over"]
    with Harness(example, replies=replies, answers=[keys]) as tenon:
        tenon.prompt("go")
        assert tenon.model.requests[1]["messages"][-1]["content"] == "Language? C\nTests? Yes"
    assert keys.screens[1] == "1/2 Language?\n  Go\n› C"


class Loader(Text):
    def __init__(self, tui, theme, keybindings, done):
        super().__init__("Loading")
        self.handle_input = lambda key: done(f"{self.text} {key}")
        asyncio.get_running_loop().call_later(0.01, self.load, tui)

    def load(self, tui):
        self.text = "Ready"
        tui.request_render()


def loading(ctx):
    ctx.register_command("load", lambda: ctx.ui.custom(Loader))


def test_a_function_waits_for_the_screen_and_an_unfinished_component_fails():
    answers = [Keys(lambda screen: "Ready" in screen, "x"), Keys(patience=0.05)]
    with Harness(loading, answers=answers) as tenon:
        assert tenon.prompt("/load").text == "Ready x"
        assert "The keys ran out" in tenon.prompt("/load").error
