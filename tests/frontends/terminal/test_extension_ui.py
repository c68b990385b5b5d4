"""`ctx.ui` in the terminal, and the examples that need it."""

import re
from pathlib import Path

from tenon.frontends.terminal.input.focus import NOTICE_SECONDS
from tenon.testing.scripted_model import call

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "examples/extensions"

DIALOGS = """
def setup(ctx):
    @ctx.register_command("ask-all")
    async def ask(cmd):
        ui = cmd.ui
        answers = [
            await ui.select("Pick\\nof many", [f"item {n}" for n in range(5000)]),
            await ui.confirm("Sure?", "It matters"),
            await ui.input("Name", "ab"),
            await ui.secret("Key"),
            await ui.editor("Notes", "x"),
            await ui.select("Expires", ["a"], timeout=0.05),
            await ui.input("Cancelled"),
        ]
        return repr(answers)
"""


def test_every_dialog(terminal):
    tty = terminal(extension=DIALOGS)
    tty.send("/ask-all")
    tty.expect("of many", "1/5,000")
    tty.send("4321")
    tty.expect("It matters")
    tty.pause(NOTICE_SECONDS + 0.15)
    tty.type("y")
    tty.expect("? Name")
    tty.send("c")
    tty.expect("? Key")
    tty.type("hush")
    tty.expect_draft("••••")
    assert b"hush" not in tty.output
    tty.press("enter")
    tty.expect("? Notes")
    tty.press("ctrl+j")
    tty.send("y")
    tty.expect("? Cancelled")
    tty.press("ctrl+c")
    tty.expect(repr(["item 4321", True, "abc", "hush", "x\ny", None, None]))


DECOR = """
import os, threading
from tenon import CustomMessage
from tenon.tui import Stack, Text

def setup(ctx):
    ui = ctx.ui
    ui.set_header(lambda tui, theme: Text("Own header"))
    ui.set_widget("a", ["Above \\x1b[2J"])
    ui.set_widget("b", lambda tui, theme: Text("Below"), "below_editor")
    ui.wrap("footer", lambda inner, tui, theme, data: Stack(inner, Text(f"Mine: {data.model}")))
    ui.set_title("My title")
    ui.on_terminal_input(lambda key: "%" if key == "5" else None)
    ctx.register_message_renderer("note", lambda message, options, theme: f"Note says {message.text}")

    @ctx.register_tool(
        render_call=lambda args, theme: theme.bold(f"Weather in {args['city']}"),
        render_result=lambda result, options, theme: [f"{result.content}, expanded: {options.expanded}"],
    )
    def weather(city: str) -> str:
        "Runs in a thread."
        assert threading.current_thread() is not threading.main_thread()
        print("Printed\\x1b[H")
        os.system("echo Child >&2")
        ui.notify("From a thread")
        ui.set_status("w", "Sunny status")
        ui.set_editor_text("suggested")
        ctx.send_message(CustomMessage("note", "hello", display=True))
        return "Sunny"
"""


def test_slots_widgets_renderers_and_stray_output(terminal, model):
    model.add(call("weather", city="Oslo"), "Over")
    tty = terminal("--yes", "-e", EXAMPLES / "footer.py", extension=DECOR, rows=40, ready="Mine: scripted")
    tty.send("go")
    tty.expect("Over", "Sunny status", "From a thread", "Printed\\x1b[H", "Child", "Note says hello")
    tty.idle()
    order = (
        "Own header",
        "Weather in Oslo",
        "Sunny, expanded: False",
        "Above \\x1b[2J",
        "› suggested",
        "Below",
    )
    places = [tty.text.index(text) for text in (*order, "agent ·", "tokens left", "Mine:")]
    assert places == sorted(places) and tty.screen.title == "My title"
    tty.type("5")
    tty.press("ctrl+o")
    tty.expect("expanded: True", "suggested%")
    tty.press("ctrl+c")
    tty.send("/reload")
    tty.expect("Reloaded")
    assert tty.text.count("Mine:") == tty.text.count("Below") == 1


BROKEN = """
from tenon.tui import Editor

class Bad:
    def render(self, width):
        raise ValueError("cannot draw")

class Fragile(Editor):
    def handle_input(self, key):
        return 1 / (key != "!") and super().handle_input(key)

def setup(ctx):
    ctx.ui.set_footer(lambda tui, theme, data: Bad())
    ctx.ui.set_widget("w", lambda tui, theme: 7)
    ctx.ui.set_editor_component(Fragile)
    ctx.register_tool_renderer("ls", render_call=lambda args, theme: Bad())

    @ctx.register_command("open")
    async def open_it(cmd):
        return f"Gave {await cmd.ui.custom(lambda tui, theme, keys, done: Bad())}"
"""


def test_a_component_that_raises_is_removed_and_reported(terminal, model):
    model.add(call("ls"), "Over")
    tty = terminal(extension=BROKEN, rows=50, columns=160)
    tty.expect("The footer of sample failed", "cannot draw", "sample.py:6", "The widget 'w' failed")
    tty.type("kept!")
    tty.expect("The editor of sample failed")
    tty.send(" on")
    tty.expect("› kept on", "The renderer of ls failed", "● Ls", "Over")
    tty.send("/open")
    tty.expect("A component failed", "Gave None")


ASKING = """
import asyncio, os
from tenon import ApprovalRequest

def setup(ctx):
    @ctx.register_command("both")
    async def both(cmd):
        def from_a_thread():
            return asyncio.run(cmd.ui.approve(ApprovalRequest("Second?")))

        first = cmd.ui.approve(ApprovalRequest("First?"))
        return " ".join(each.choice for each in await asyncio.gather(first, asyncio.to_thread(from_a_thread)))

    @ctx.register_command("lend")
    async def lend(cmd):
        def run(tui, theme, keys, done):
            with tui.suspended():
                os.system('printf "Name? "; read name; echo "Hello, $name"')
            done()

        await cmd.ui.custom(run)
        return "Back"
"""


def test_approvals_take_turns_and_a_component_can_lend_the_terminal(terminal):
    tty = terminal(extension=ASKING)
    tty.send("/both")
    for question, key in (("First?", "y"), ("Second?", "n")):
        tty.expect(question)
        tty.pause(NOTICE_SECONDS + 0.15)
        tty.type(key * 2)  # a bounced key must not answer the next one
        tty.expect_gone(question)
        if question == "First?":
            tty.expect_draft("y")
            tty.press("backspace")
    tty.expect("once no")
    tty.press("ctrl+u")
    tty.send("/lend")
    tty.expect("Name?")
    tty.send("Ada")
    tty.expect("Hello, Ada", "Back", "scripted")


BOUND = """
def setup(ctx):
    ctx.register_keybinding("ctrl+shift+d", lambda cmd: cmd.ui.notify("Deployed"), description="Deploy")
"""


def test_a_keybinding_works_where_the_terminal_can_send_it_and_can_be_moved(terminal, home):
    tty = terminal(extension=BOUND, answers={b"\x1b[?u": b"\x1b[?0u"})
    tty.type("\x1b[100;6u")
    tty.expect("Deployed")
    assert "does not say" not in tty.text

    tty = terminal(extension=BOUND, ready="does not say that it can send ctrl+shift+d")
    (home / "settings.toml").write_text('[keybindings]\n"ctrl+shift+d" = "f5"\nexit = "f6"')
    tty.send("/reload")
    tty.expect("Reloaded")
    tty.idle()
    tty.type("\x04\x1b[15~")
    tty.expect("Deployed")
    tty.type("\x1b[17~")
    assert tty.exit_code() == 0


def test_the_vim_editor_widget_and_questionnaire_examples(terminal, model):
    questions = [
        {"question": "Language?", "options": ["Go", "C"]},
        {"question": "Tests?", "options": ["Yes"]},
    ]
    model.add(call("ask_user", questions=questions), call("write", path="a.c", content="int x;\n"), "Over")
    names = ("vim_editor", "widget", "questionnaire")
    tty = terminal("--yes", *(part for name in names for part in ("-e", EXAMPLES / f"{name}.py")), rows=30)
    tty.type("wrong start")
    tty.press("escape")
    tty.type("0dwx")
    tty.until(lambda: tty.cursor_row == "N start")
    tty.send("A now")
    tty.expect("› start now", "│ 1/2 Language?")
    tty.press("enter", "left", "down", "enter")
    tty.expect("2/2 Tests?")
    tty.press("enter")
    tty.expect("Over", "Changed: a.c")
    assert model.requests[1]["messages"][-1]["content"] == "Language? C\nTests? Yes"


def test_the_manuals_component(terminal):
    (source,) = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/terminal.md").read_text("utf-8"))
    tty = terminal(extension=source)
    tty.send("/count")
    tty.expect("Count: 0")
    tty.press("up", "up", "enter")
    tty.expect("You chose 2")


BLOCKING = """
import time

def setup(ctx):
    @ctx.register_command("/block")
    async def block(cmd):
        (cmd.workspace.root / "blocked").touch()
        time.sleep(60)
"""


def test_ctrl_c_stops_an_extension_that_blocks_the_loop(terminal, project):
    tty = terminal(extension=BLOCKING)
    tty.send("/block")
    tty.until((project / "blocked").exists)
    tty.press("ctrl+c")
    tty.expect("It was blocking Tenon")
    tty.type("alive")
    tty.expect_draft("alive")


def test_a_component_may_use_the_colour_names_of_pi(terminal):
    source = """
def setup(ctx):
    ctx.ui.set_widget("w", lambda tui, theme: [theme.fg("border_accent", "pi's"), theme.fg("accent", "ours")])
"""
    tty = terminal(extension=source, ready="ours")
    assert tty.cell("pi's").fg == tty.cell("ours").fg != "default"


SLOW_START = """
import asyncio
from tenon.tui import Text

def setup(ctx):
    opening = ctx.models.open

    async def slowly(*arguments):
        await asyncio.sleep(0.3)
        return await opening(*arguments)

    ctx.models.open = slowly
    ctx.ui.set_header(lambda tui, theme: Text(f"Header of {ctx.model.id}"))
    ctx.ui.set_widget("w", lambda tui, theme: Text(f"Widget of {ctx.model.id}"))
    ctx.ui.set_footer(lambda tui, theme, data: Text(f"Footer of {data.model}"))
"""


def test_components_are_made_only_once_the_model_is_open(terminal):
    tty = terminal(extension=SLOW_START, ready="Footer of scripted")
    tty.expect("Header of scripted", "Widget of scripted")
    assert b"no model" not in tty.output
