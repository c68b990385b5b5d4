"""Writing and sending."""

import json
import signal

import pytest
from PIL import Image

from tenon.testing.scripted_model import Reply, call


def last_message(model):
    return model.requests[-1]["messages"][-1]["content"]


def test_keys_typed_before_tenon_is_up_are_kept(terminal, model):
    model.add("Heard")
    tty = terminal(ready=None)
    tty.send("early words")
    tty.expect("Heard")
    assert last_message(model) == "early words"


def test_pastes_are_never_sent_by_their_own_line_ends(terminal, model):
    model.add("One", "Two")
    tty = terminal()
    tty.type("a\rb")  # from a terminal without bracketed paste
    tty.expect_draft("b")
    tty.press("enter")
    tty.expect("One")
    assert last_message(model) == "a\nb"
    log = "\n".join(f"line {n}" for n in range(3000))
    tty.paste(log)
    tty.expect_draft("[Pasted #1: 3,000 lines]")
    tty.press("enter")
    tty.expect("Two", "3,000 lines in all")
    assert last_message(model) == log


def test_enter_steers_alt_enter_queues_and_escape_gives_the_queue_back(terminal, model, project):
    wait = call("bash", command="until [ -e go ]; do sleep 0.02; done")
    model.add(wait, "Steered", Reply("Followed\n", stall=True))
    tty = terminal("--yes", rows=40)
    tty.send("start")
    tty.expect("$ until")
    tty.type("later")
    tty.press("alt+enter")
    tty.send("now")
    tty.expect("Steering: now", "Next: later")
    (project / "go").touch()
    tty.expect("Followed")
    assert [each["messages"][-1]["content"] for each in model.requests] == ["start", "now", "later"]
    tty.send("unsent")
    tty.expect("Steering: unsent")
    tty.type("draft\x1b")
    tty.expect("Interrupted", "› unsent\n\n  draft")
    assert len(model.requests) == 3


def test_commands_and_files_are_completed(terminal, model, project):
    (project / "src").mkdir()
    (project / "src/my parser.py").write_text("PARSER_BODY = 1\n")
    model.add("Seen")
    tty = terminal(rows=70)
    tty.type("/hel")
    tty.expect("List the commands")
    tty.press("enter")
    tty.expect("/review", "/model", "alt+enter")
    tty.type("/thinking h")
    tty.press("tab")
    tty.expect_draft("/thinking high")
    tty.press("enter")
    tty.expect("scripted (high)")
    tty.send("see @no/such.py @src/typo.py")
    tty.expect("does not exist")
    tty.expect_draft("see @no/such.py @src/typo.py")  # a request that never left comes back
    tty.press("ctrl+c")
    tty.type("see @mprs")
    tty.expect("› src/my parser.py")
    tty.press("enter")
    tty.expect_draft('see @"src/my parser.py"')
    tty.press("enter")
    tty.expect("Seen")
    assert "PARSER_BODY" in json.dumps(model.requests)


def test_files_on_the_command_line_wait_in_the_working_set(terminal, model, project):
    (project / "a.py").write_text("A_BODY = 1\n")
    model.add("Seen")
    tty = terminal("@a.py", ready="a.py")
    assert not model.requests
    tty.send("explain")
    tty.expect("Seen")
    assert "A_BODY" in json.dumps(model.requests)


def test_shell_lines_the_external_editor_and_a_dropped_image(terminal, model, tmp_path):
    Image.new("RGB", (4, 4)).save(picture := tmp_path / "a shot.png")
    model.add("Looked")
    tty = terminal(env={"EDITOR": "sed -i.bak s/rough/polished/"}, rows=30)
    tty.send("!echo told$((1+1))")
    tty.expect("told2", "exit 0")
    tty.send("!!echo secret$((1+1))")
    tty.expect("secret2", "not shown to the model")
    tty.press("ctrl+v")
    tty.expect("clipboard")
    tty.type("rough ")
    tty.press("ctrl+g")
    tty.expect_draft("polished")
    tty.paste(str(picture).replace(" ", "\\ "))
    tty.press("enter")
    tty.expect("Looked", "with 1 image")
    sent = json.dumps(model.requests)
    assert "told2" in sent and "secret2" not in sent and "data:image/png" in sent


def test_the_clipboards_image_is_attached(terminal, model, tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "copied.png")
    (tmp_path / "xclip").write_text(f"#!/bin/sh\ncat {tmp_path}/copied.png\n")
    (tmp_path / "xclip").chmod(0o755)
    model.add("Looked")
    tty = terminal(env={"PATH": f"{tmp_path}:/usr/bin:/bin", "DISPLAY": ":none", "TMPDIR": str(tmp_path)})
    tty.press("ctrl+v")
    tty.expect_draft("[Image #1]")
    tty.press("enter")
    tty.expect("Looked")
    assert "data:image/png" in json.dumps(model.requests)


@pytest.mark.parametrize(
    ("way", "code"), [("\x03\x03", 0), ("/quit\r", 0), (signal.SIGTERM, 143), (signal.SIGQUIT, 131)]
)
def test_the_terminal_is_restored_on_the_way_out(terminal, model, way, code):
    model.add(Reply("Going on\n", stall=True))
    tty = terminal("/ask go", ready="Going on", answers={b"\x1b[?u": b"\x1b[?0u"})
    tty.expect("ask · scripted")
    if isinstance(way, str):
        tty.type(way)
    else:
        tty.process.send_signal(way)
    assert tty.exit_code() == code
    assert tty.is_restored() and tty.output.count(b"\x1b[>5u") == tty.output.count(b"\x1b[<u") == 1
    assert "Going on" in tty.text and "─" not in tty.text and "62c" not in tty.text


def test_a_mistake_on_the_command_line_is_one_line_in_a_restored_terminal(terminal):
    tty = terminal("--modle", "x", ready=None)
    assert tty.exit_code() == 2 and tty.is_restored()
    assert "tenon: There is no option --modle" in tty.text


def test_the_first_run_asks_for_a_model(terminal):
    tty = terminal(bare=True, ready="[Y/n]", env={"ANTHROPIC_API_KEY": "never-used"})
    tty.type("y\n")
    tty.expect("agent · claude")


def test_shift_tab_cycles_the_modes_and_alt_t_the_thinking(terminal, model):
    model.add(Reply("Going on\n", stall=True))
    tty = terminal()
    for mode in ("plan", "ask", "edit", "agent"):
        tty.press("shift+tab")
        tty.expect(f"  {mode} · scripted")
    tty.type("\x1bt")
    tty.expect("scripted (off)")
    tty.send("go")
    tty.expect("Going on")
    tty.press("shift+tab")
    tty.expect("agent, then plan ·")


def test_an_unknown_command_is_not_sent_with_the_next_line(terminal, model):
    model.add("Heard")
    tty = terminal()
    tty.send("/nosuch thing")
    tty.expect("There is no command /nosuch")
    tty.idle()
    tty.send("hello")
    tty.expect("Heard")
    assert last_message(model) == "hello"
    tty.send("/clear")
    tty.expect("New session")
