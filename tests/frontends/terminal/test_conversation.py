"""How a run looks."""

import re
import subprocess
import sys

from tenon.core.messages import Usage
from tenon.testing.scripted_model import Reply, call


def test_a_reply_taller_than_the_window_is_printed_once_and_then_all_is_quiet(terminal, model, project):
    (project / ".git/HEAD").write_text("ref: refs/heads/topic\n")
    code = "".join(f"value_{n} = {n}\n" for n in range(80))
    text = f"## Plan\n\n```python\n{code}```\nThe **end**"
    model.add(Reply(text, delay=0.002, usage=Usage(input=50_000, output=9, cost=0.25)))
    tty = terminal()
    tty.send("go")
    tty.expect("The end", "agent · scripted · 25% of 200k · $0.25 · topic")
    tty.idle()
    assert re.findall(r"value_(\d+)", tty.everything) == [str(n) for n in range(80)]
    assert tty.output.count(b"Plan") <= 2  # once as the tail, at most
    assert not re.search(rb"\x1b\[(2J|3J|\?1049h)", tty.output)
    assert tty.cell("end").bold and tty.cell("79 = ").fg != tty.cell("› Type").fg
    assert b"\x1b]9;Tenon: Finished" in tty.output
    before = tty.output
    tty.pause(0.4)
    assert tty.output == before


def test_a_tool_shows_its_tail_then_its_end_and_expands(terminal, model, project):
    command = "seq 101 112; until [ -e go ]; do sleep 0.02; done; exit 3"
    model.add(Reply(call("bash", command=command), thinking="Let me count"), "Counted")
    tty = terminal("--yes", rows=30)
    tty.send("count")
    tty.expect("$ seq 101 112", "  112", "7 more lines", "esc to interrupt", "Let me count")
    (project / "go").touch()
    tty.expect("Counted")
    assert re.search(r"exit 3 · \d+\.\ds", tty.text) and "  103" not in tty.text
    tty.press("ctrl+o", "ctrl+t")
    tty.expect("  103", "Thinking … (ctrl+t)")
    assert "Let me count" not in tty.text
    tty.press("ctrl+o")
    tty.expect_gone("  103")
    assert tty.everything.count("Counted") == tty.everything.count("› count") == 1


def test_edits_show_as_diffs_and_a_resumed_session_is_replayed(terminal, model, project):
    (project / "a.py").write_text("x = 1\ny = old + 1\n")
    edit = call("edit", path="a.py", edits=[{"old": "old", "new": "new"}])
    model.add(call("read", path=str(project / "a.py")), edit, "Also\n```python\n# filepath: b.py\nz = 3\n```")
    shown = (
        "› fix",
        "Read a.py",
        "Edited a.py  +1 -1",
        "2 - y = old + 1",
        "2 + y = new + 1",
        "Created b.py  +1",
    )
    tty = terminal(rows=40)
    tty.send("fix")
    tty.expect(*shown)
    assert len({tty.cell("new +").bg, tty.cell("y = new").bg, tty.cell("x = 1").bg}) == 3
    tty.idle()
    tty.send("/undo")
    tty.expect('Undid "fix".')
    tty.idle()
    tty.press("ctrl+d")
    assert tty.exit_code() == 0 and "tenon --session" in tty.text

    tty = terminal("-r", ready="Resume which session?", rows=50)
    tty.press("enter")
    tty.expect("Resumed session", *shown, 'Undid "fix".')
    assert tty.text.count("Edited a.py") == 1
    tty.idle()
    tty.press("up", "up")
    tty.expect_draft("fix")


def test_a_retry_takes_back_what_the_failed_reply_said(terminal, model):
    failure = Reply("Overloaded", status=529, headers={"retry-after": "1"})
    model.add(failure, Reply("Void line\nand more\n", drop=True, delay=0.1), "Whole")
    tty = terminal()
    tty.send("go")
    tty.expect("Retrying in 1s", "Overloaded")
    tty.expect("Void line")
    tty.expect("Whole")
    assert "Void line" not in tty.everything


def test_compaction_shows_progress_and_then_its_summary(terminal, model, home):
    (home / "settings.toml").write_text("[compaction]\nkeep_tokens = 10")
    model.add("Some words. " * 300, "Second", Reply("The gist of it", delay=0.1))
    tty = terminal("first", ready="Some words")
    tty.idle()
    tty.send("next")
    tty.expect("Second")
    tty.send("/compact")
    tty.expect("Compacting")
    tty.expect("── Compacted from")
    tty.press("ctrl+o")
    tty.expect("The gist of it")


def test_escape_sequences_from_the_model_and_tools_are_only_text(terminal, model):
    command = r"printf '\033]0;owned\007\033[31mred\033[0m\n10%%\r99%%\n'"
    model.add(call("bash", command=command), "a\x1b[2Jb \x1b]52;c;eA==\x07 \x9b1m")
    tty = terminal("--yes", env={"NO_COLOR": "1"})
    tty.send("go")
    tty.expect(r"a\x1b[2Jb", "red\n", "\n  99%\n")
    assert not re.search(rb"\x1b\[2J|\x1b\]52|\x1b\]0|\xc2\x9b|\x1b\[[34]\d[;m]", tty.output)


def test_chinese_and_emoji_wrap_at_40_columns_and_through_a_resize(terminal, model):
    sentence = "中文字符😀和英文mixed在一起" * 4
    model.add(sentence)
    tty = terminal(columns=40, rows=30, env={"XTERM_VERSION": "XTerm(390)"})
    tty.send("go")
    tty.expect("在一起")
    tty.idle()
    tty.type("输入" * 12)
    tty.expect_draft("输入" * 3)
    assert tty.screen.cursor.x == 2 + 12
    for columns, rows in ((100, 30), (41, 30), (41, 34)):
        tty.resize(columns, rows)
        tty.type(str(rows))  # its echo comes with the redraw, or after it
        tty.until(lambda rows=rows: tty.cursor_row.endswith(str(rows)))
        tty.press("backspace", "backspace")
        tty.expect_gone(f"入{rows}")
        assert "─" * columns in tty.rows
        joined = "".join(tty.everything.split())
        assert sentence in joined and joined.count("输入") == 12
        assert joined.count("scripted") == joined.count("Tenon") == 1


def test_the_theme_follows_the_background_until_one_is_chosen(terminal, home):
    (home / "themes").mkdir()
    (home / "themes/sunset.toml").write_text('[colors]\naccent = "#ff8700"')
    tty = terminal(answers={b"\x1b]11;?": b"\x1b]11;rgb:ffff/ffff/ffff\x07"})
    tty.until(lambda: tty.cell("Tenon").fg == "005faf")
    tty.send("/theme")
    tty.expect("Theme: light", "sunset")
    tty.send("sun")
    tty.until(lambda: tty.cell("Tenon").fg == "ff8700")


def test_an_interrupted_command_leaves_its_output_on_screen(terminal, model):
    model.add(call("bash", command="echo $((6 * 7))!; sleep 60"))
    tty = terminal("--yes", "go", ready="42!")
    tty.press("escape")
    tty.expect("Interrupted before it finished")
    assert "42!" in tty.text


def test_a_long_line_of_code_is_left_for_the_terminal_to_wrap(terminal, model):
    line = "curl " + " ".join(f"--option-{n}" for n in range(20))
    model.add(f"1. Run:\n   ```\n   {line}\n   ```\nThat is all")
    tty = terminal("go", ready="That is all")
    first = tty.rows.index(line[:80].rstrip())
    assert "".join(row.ljust(80) for row in tty.rows[first : first + 3]).rstrip() == line
    assert line.encode() in re.sub(rb"\x1b\[[\d;]*m", b"", tty.output)


def test_a_request_ends_with_the_files_that_it_changed_and_what_it_broke(terminal, model, project):
    (project / "a.py").write_text("x = 1\n")
    writes = [call("write", path="a.py", content="def f(:\n"), call("bash", command="echo b > b.txt")]
    model.add(call("read", file_path="a.py"), writes, "Over", "Only talk")
    tty = terminal(
        "--yes", "go", ready="Changed 2 files: a.py, b.txt · /diff to see, /undo to take back", rows=40
    )
    order = ("Read a.py", "Edited a.py", "! a.py: syntax error", "$ echo b", "Over", "Changed 2")
    assert sorted(order, key=tty.text.index) == list(order)
    tty.send("thanks")
    tty.expect("Only talk")
    tty.idle()
    assert tty.everything.count("Changed") == 1


def test_jobs_and_delegation_are_shown_in_words(terminal, model):
    job = call("bash", command="sleep 60", background=True)
    model.add(
        job, call("job", id=1, stop=True), call("delegate", prompts=["Look"], agent="explore"), "Seen", "Over"
    )
    tty = terminal("--yes", "go", ready="Over", rows=40)
    tty.expect("Job 1 stop", "Delegate to explore Look")


def test_the_first_paint_waits_for_no_library():
    code = "import sys, tenon.cli.interactive; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"asyncio", "msgspec", "pathlib", "wcwidth", "pygments"} & set(loaded)
