"""`ctx.ui` in the terminal, and the examples that need it."""

import re
from pathlib import Path

import pytest

from tenon.frontends.terminal.input.focus import NOTICE_SECONDS
from tenon.testing.scripted_model import Reply, call

ROOT = Path(__file__).parents[3]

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


@pytest.mark.example("footer.py")
def test_slots_widgets_renderers_and_stray_output(terminal, model, example):
    model.add(call("weather", city="Oslo"), "Over")
    tty = terminal("--yes", "-e", example, extension=DECOR, rows=40, ready="Mine: scripted")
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


@pytest.mark.example("vim_editor.py")
def test_the_vim_editor_example(terminal, model, example):
    model.add("Over")
    tty = terminal("-e", example)
    tty.type("wrong start")
    tty.press("escape")
    tty.type("0dwx")
    tty.until(lambda: tty.cursor_row == "N start")
    tty.send("A now")
    tty.expect("› start now", "Over")


@pytest.mark.example("widget.py")
def test_the_widget_example(terminal, model, example):
    model.add(call("write", path="a.c", content="int x;\n"), "Over")
    terminal("--yes", "-e", example, "go").expect("Over", "Changed: a.c")


@pytest.mark.example("questionnaire.py")
def test_the_questionnaire_example(terminal, model, example):
    questions = [
        {"question": "Language?", "options": ["Go", "C"]},
        {"question": "Tests?", "options": ["Yes"]},
    ]
    model.add(call("ask_user", questions=questions), "Over")
    tty = terminal("-e", example, "go", ready="│ 1/2 Language?")
    tty.press("enter", "left", "down", "enter")
    tty.expect("2/2 Tests?")
    tty.press("enter")
    tty.expect("Over")
    assert model.requests[1]["messages"][-1]["content"] == "Language? C\nTests? Yes"


@pytest.mark.example("scratchpad.py")
def test_the_scratchpad_example(terminal, model, example):
    model.add("Heard")
    tty = terminal("-e", example)
    tty.type("\x1bn")
    tty.expect("╭")
    tty.type("milk\x1b[27uhello")  # Escape, in one read with the keys around it
    tty.expect("› hello")
    tty.press("enter")
    tty.expect("Heard", "│ milk")
    assert "milk" not in str(model.requests)
    tty.resize(60, 24)
    tty.expect_gone("milk")
    tty.type("\x1bn")
    tty.expect("│ milk")
    tty.type("y")
    tty.expect("│ milky")


PANELS = """
import asyncio
from tenon.tui import Overlay

def setup(ctx):
    panels = []

    class Panel:
        def __init__(self, tui):
            self.tui, self.text = tui, f"panel {len(panels)}:"
            panels.append(self)

        def render(self, width):
            return [self.text]

        def handle_input(self, key):
            if key == "tab":
                self.tui.focus(panels[1 - panels.index(self)])
            else:
                self.text += key

        def handle_release(self, key):
            self.text += f" no {key} {self.tui.reports_releases}"

    @ctx.register_command("panels")
    def show():
        for focus in (True, False):
            ctx.create_task(ctx.ui.custom(Panel, overlay=Overlay(focus=focus)))

    @ctx.register_command("steal")
    async def steal():
        ctx.create_task(ctx.ui.custom(Panel, overlay=Overlay(focus=False)))
        await asyncio.sleep(0)
        asyncio.get_running_loop().call_soon(lambda: panels[0].tui.focus(panels[0]))
        await ctx.ui.input("Say")
"""


def test_an_overlay_that_is_given_the_focus_comes_to_the_front(terminal):
    tty = terminal(extension=PANELS)
    tty.send("/panels")
    tty.expect("panel 1:")
    tty.type("a\tb")
    tty.expect("panel 1:b")
    tty.type("\tc")
    tty.expect("panel 0:ac")


def test_an_overlay_cannot_take_the_focus_from_a_dialog(terminal):
    tty = terminal(extension=PANELS)
    tty.send("/steal")
    tty.expect("Say")
    tty.send("mine")
    tty.expect("panel 0:")
    tty.type("x")
    tty.expect("panel 0:x")


def test_releases_are_asked_for_only_while_a_component_wants_them(terminal):
    tty = terminal(extension=PANELS, answers={b"\x1b[?u": b"\x1b[?0u"})
    tty.idle()
    assert b"\x1b[=2;2u" not in tty.output
    tty.send("/panels")
    tty.until(lambda: b"\x1b[=2;2u" in tty.output)
    tty.type("\ta\x1b[97;1:2u\x1b[97;1:3u\x1b[1;1:3D")
    tty.expect("panel 1:aa no a True no left True")
    tty.press("ctrl+c", "ctrl+c")
    tty.until(lambda: b"\x1b[=2;3u" in tty.output)
    tty.type("\x1b[120;1:3uy")  # one that was already on its way
    tty.expect_draft("y")


COUNTER, COUNTER_TEST, *SNIPPETS = re.findall(
    r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/interface.md").read_text("utf-8")
)


def test_the_manuals_component_and_its_test(terminal):
    exec(COUNTER + COUNTER_TEST, {})
    tty = terminal(extension=COUNTER)
    tty.send("/count")
    tty.expect("Count: 0")
    tty.press("up", "up", "enter")
    tty.expect("You chose 2")


def test_the_manuals_other_examples(terminal, model, tmp_path):
    arguments = []
    for number, source in enumerate(SNIPPETS):
        (tmp_path / f"snippet{number}.py").write_text(source, "utf-8")
        arguments += "-e", tmp_path / f"snippet{number}.py"
    model.add(Reply("Going on\n", stall=True))
    tty = terminal(*arguments, "go", ready="Brewing")
    tty.send("/pin Remember")
    tty.send("/note milk")
    tty.type("#1")
    tty.expect("│ Remember", "Note: milk", "Slow search")
    tty.press("ctrl+c")
    tty.send("/theme")
    tty.until(lambda: b"Waiting for you: Theme" in tty.output and b"\x1b]9;4;3\x07" in tty.output)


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


OVERLAYS = """
import asyncio
from tenon.tui import Overlay

class Panel:
    def __init__(self, name, done):
        self.name, self.handle_input = name, done

    def render(self, width):
        return [self.name * width] * 3

def setup(ctx):
    def show(name, **place):
        return ctx.ui.custom(lambda tui, theme, keys, done: Panel(name, done), overlay=Overlay(**place))

    @ctx.register_command("stack")
    async def stack():
        lower = show("L", anchor="top-right", width="25%")
        upper = show("U", anchor="top-right", width=5, margin=1)
        return "Keys: " + "".join(await asyncio.gather(lower, upper))

    @ctx.register_command("pin")
    async def pin():
        ctx.create_task(show("P", anchor="bottom-right", width=4, focus=False))

    ctx.register_command("sure", lambda: ctx.ui.confirm("Sure?"))
"""


def test_overlays_are_placed_and_stacked_and_leave_no_trace(terminal, model):
    model.add("\n".join(f"中文 line {n} " + "宽" * 32 for n in range(30)), "Heard")
    tty = terminal("go", extension=OVERLAYS, ready="line 29")
    tty.idle()
    tty.send("/stack")
    tty.expect("UUUUUL")
    assert tty.rows[0].endswith("L" * 20) and tty.rows[1].endswith("L" * 14 + "UUUUUL")
    assert tty.rows[3].startswith("中文 line") and tty.rows[3].rstrip("宽 ").endswith("UUUUU")
    tty.type("1")
    tty.expect_gone("UUUUU")
    tty.type("2")
    tty.expect("Keys: 21")
    assert re.findall(r"line (\d+)", tty.everything) == [str(n) for n in range(30)]
    assert "LLL" not in tty.everything
    tty.send("/pin")
    tty.expect("PPPP")
    tty.send("hello")
    tty.expect("Heard", "PPPP")
    tty.send("/sure")
    tty.expect("Sure?")
    assert "PPPP" not in tty.everything


LOOKS = """
def setup(ctx):
    ui = ctx.ui
    ui.set_working_indicator(["<o>"])
    ui.set_hidden_thinking_label("Pondering")
    ui.add_completions("#", lambda typed: [(f"#{typed}{n}", f"Issue {typed}{n}") for n in "23"])
    ui.add_completions("%", lambda typed: 1 / 0)
    ctx.register_command("hide", lambda: ui.set_working_visible(False))
    osc = "\\x1b]777;notify;a;b\\x07"
    ctx.register_command("ping", lambda: (ui.alert("Look\\x07here"), ui.write_escape(osc)))
    ctx.register_command("open", lambda: ui.write_escape("\\x1b]777;never closed"))
"""


def test_completions_the_indicator_the_thinking_label_and_escapes(terminal, model):
    model.add(Reply("Going on\n", thinking="Hmm", stall=True))
    tty = terminal(extension=LOOKS, columns=120)
    tty.type("%")
    tty.expect("The completion of % failed")
    tty.type("\x7ffix #1")
    tty.expect("Issue 12", "Issue 13")
    tty.press("down", "enter")
    tty.expect_draft("fix #13")
    tty.press("enter", "ctrl+t")
    tty.expect("<o> Working", "Pondering (ctrl+t)")
    tty.send("/hide")
    tty.expect_gone("Working")
    tty.send("/ping")
    tty.until(lambda: b"\x1b]777;notify;a;b\x07" in tty.output)
    assert b"\x1b]9;Tenon: Look\\x07here\x07" in tty.output
    tty.send("/open")
    tty.expect("whole escape sequences")


ENTRIES = """
def setup(ctx):
    ctx.register_entry_renderer("score", lambda entry, options, theme: f"Score {entry.data}")
    ctx.on("turn_end", lambda: ctx.append_entry("score", 42) and None)
"""


def test_an_entry_is_drawn_when_it_is_stored_and_on_resume(terminal, model):
    model.add("Over")
    tty = terminal("go", extension=ENTRIES, ready="Score 42")
    tty.send("/quit")
    assert tty.exit_code() == 0
    terminal("-c", extension=ENTRIES, ready="Score 42")
