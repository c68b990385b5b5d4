"""Which code blocks are applied, and what happens to one that cannot be."""

import asyncio
import json
import shlex

import pytest

import tenon
from tenon.testing.scripted_model import Reply, call

MARK = "# ... existing code ...\n"
ADD = f'def add(a, b):\n    """The sum."""\n    return a + b\n{MARK}'
HALF = f'{MARK}def half(a):\n    """One of two parts."""\n    return a / 2\n'
NOWHERE = f"{MARK}        total += 1\n{MARK}"
REPAIR = "<<<<<<< SEARCH\n    check(factor)\n=======\n    check(factor)\n    total += 1\n>>>>>>> REPLACE\n"


def block(code, path="calc.py"):
    return f"```python\n# filepath: {path}\n{code}```\n"


def headed(code, path="calc.py"):
    return f"### {path}\n```python\n{code}```\n"


class Answering(tenon.UI):
    def __init__(self, choice):
        self.choice, self.asked = choice, []

    async def approve(self, request):
        self.asked.append(request)
        return tenon.Approval(self.choice)


def test_the_command_applies_a_reply_split_at_any_byte(run_tenon, model, calc):
    calc.write_bytes(calc.read_bytes().replace(b"\n", b"\r\n"))
    before = calc.read_bytes()
    model.add(Reply(f"Voilà.\n\n{headed(ADD)}", delta_size=3, split=7))
    done = run_tenon("-p", "--intent", "edit", "@calc.py", "fix add")
    assert done.returncode == 0, done.stderr
    assert calc.read_bytes() == before.replace(b"a - b", b"a + b")
    assert "tools" not in model.requests[0]


@pytest.mark.parametrize(
    "reply",
    [
        block(ADD),
        "calc.py\n```\n<<<<<<< SEARCH\n    return a - b\n=======\n    return a + b\n>>>>>>> REPLACE\n```",
        "```diff\n--- a/calc.py\n+++ b/calc.py\n@@ -9 +9 @@\n-    return a - b\n+    return a + b\n```",
        "*** Begin Patch\n*** Update File: calc.py\n@@\n-    return a - b\n+    return a + b\n*** End Patch",
        f"### calc.py\nBefore:\n```python\n{ADD.replace('+', '-')}```\nAfter:\n```python\n{ADD}```",
        block(ADD) * 2,
    ],
)
async def test_the_edit_intent_applies_every_format(start_agent, calc, reply):
    before = calc.read_text()
    agent = await start_agent(reply)
    result = await agent.prompt("@calc.py fix", intent="edit")
    assert (result.error, calc.read_text()) == (None, before.replace("a - b", "a + b"))
    assert agent.session.custom("tenon.request")[-1]["mapper"][-1]["path"] == "calc.py"


async def test_a_patch_adds_moves_and_deletes(start_agent, project, calc):
    (project / "old.txt").write_text("x\n")
    patch = (
        "*** Add File: new.txt\n+hi\n*** Delete File: old.txt\n*** Update File: calc.py\n*** Move to: c.py\n"
    )
    agent = await start_agent(f"*** Begin Patch\n{patch}*** End Patch")
    await agent.prompt("@calc.py go", intent="edit")
    assert sorted(path.name for path in project.glob("*.*") if path.is_file()) == ["c.py", "new.txt"]
    assert {entry.path for entry in agent.working_set} == {"c.py", "new.txt", "old.txt"}


async def test_blocks_for_different_parts_all_land(start_agent, calc):
    before = calc.read_text()
    new = [f"{HALF.replace('/ 2', '/ 3')}\n\ndef {name}(a):\n    return a\n" for name in ("one", "two")]
    agent = await start_agent(block(HALF) + block(ADD), block(new[0]) + block(new[1]))
    await agent.prompt("@calc.py fix", intent="edit")
    assert calc.read_text() == before.replace("a - b", "a + b").replace("/ 3", "/ 2")
    calc.write_text(before)
    result = await agent.prompt("add two functions", intent="edit")
    assert result.error is None
    assert "def one(a)" in calc.read_text() and "def two(a)" in calc.read_text()


@pytest.mark.parametrize(
    "reply",
    [
        block(ADD) + block(ADD.replace("a + b", "sum((a, b))")),
        headed(ADD) + "Or:\n```python\n" + ADD.replace("a + b", "b + a") + "```",
        block(ADD) + block(ADD.replace("a + b", "a - b").replace("The sum", "The difference")),
        block(ADD) + "Alternatively, change the other one:\n" + block(HALF),
        block("x = 1\n", "new.py") + block("x = 2\n", "new.py"),
    ],
)
async def test_alternatives_are_never_applied(start_agent, model, project, calc, reply):
    before = calc.read_text()
    result = await (await start_agent(reply)).prompt("@calc.py fix", intent="edit")
    assert (result.stop_reason, result.exit_code, len(model.requests)) == ("edit_refused", 1, 1)
    assert "alternatives" in result.error
    assert calc.read_text() == before and not (project / "new.py").exists()


@pytest.mark.parametrize(
    "reply", [block(ADD) + block("x = 1\n", "new.py")[:-4], Reply(block(ADD) + "And then", finish="length")]
)
async def test_nothing_of_a_cut_off_reply_is_written(start_agent, calc, reply):
    result = await (await start_agent(reply)).prompt("@calc.py fix", intent="edit")
    assert (result.exit_code, result.edits) == (1, [])
    assert "cut off" in result.error and "a - b" in calc.read_text()


async def test_a_block_is_previewed_while_the_reply_streams_and_an_interrupt_writes_nothing(
    start_agent, calc
):
    agent = await start_agent(Reply(block(ADD) + "Also", stall=True))
    previews = asyncio.Queue()
    agent.events.on("edit_preview", previews.put_nowait)
    running = asyncio.create_task(agent.prompt("@calc.py fix", intent="edit"))
    assert "+    return a + b" in (await asyncio.wait_for(previews.get(), 20)).diff
    agent.abort()
    assert (await running).stop_reason == "interrupted" and "a - b" in calc.read_text()


async def test_a_retried_reply_starts_afresh(start_agent, calc):
    agent = await start_agent(Reply(block(HALF), drop=True), block(ADD))
    await agent.prompt("@calc.py fix", intent="edit")
    assert "a + b" in calc.read_text() and "/ 3" in calc.read_text()


async def test_a_file_saved_during_the_reply_is_not_merged(start_agent, calc):
    def save_then_reply(_):
        calc.write_text(calc.read_text() + "# mine\n")
        return block(ADD)

    agent = await start_agent(save_then_reply)
    result = await agent.prompt("@calc.py fix", intent="edit")
    assert result.stop_reason == "edit_refused" and "changed" in result.error
    assert "a - b" in calc.read_text() and "# mine" in calc.read_text()


async def test_an_unseen_file_is_not_replaced(start_agent, project, calc):
    other = project / "util.txt"
    other.write_text("".join(f"line {n}\n" for n in range(30)))
    reply = "```diff\n# filepath: util.txt\n@@\n" + "".join(f"-line {n}\n" for n in range(30)) + "+new\n```"
    result = await (await start_agent(reply)).prompt("@calc.py go", intent="edit")
    assert "has not seen" in result.error and "line 29" in other.read_text()


async def test_a_shortened_path_finds_the_attached_file(start_agent, project, calc):
    (project / "src").mkdir()
    moved = calc.rename(project / "src/calc.py")
    await (await start_agent(headed(ADD))).prompt("@src/calc.py fix", intent="edit")
    assert "a + b" in moved.read_text() and not calc.exists()


async def test_a_path_outside_the_project_needs_approval_and_holds_back_the_rest(start_agent, project, calc):
    agent = await start_agent(block(ADD) + block("x = 1\n", "../out.py"))
    result = await agent.prompt("@calc.py fix", intent="edit")
    assert result.exit_code == 3 and "a - b" in calc.read_text() and not (project.parent / "out.py").exists()


async def test_the_ask_intent_applies_none_until_the_user_does(start_agent, model, calc):
    agent = await start_agent(block(ADD), f"Try:\n```python\n{HALF}```\n```sh\npytest\n```")
    await agent.prompt("@calc.py why?", intent="ask")
    assert "a - b" in calc.read_text() and "tools" not in model.requests[0]
    assert "+    return a + b" in (await agent.prompt("/apply")).text
    await agent.prompt("and half?", intent="ask")
    assert "names a file" in (await agent.prompt("/apply")).error
    await agent.prompt("/apply calc.py")
    assert "/ 2" in calc.read_text()
    await agent.prompt("/undo")
    assert "/ 3" in calc.read_text() and "a + b" in calc.read_text()


async def test_apply_takes_only_what_was_not_applied(start_agent, project, calc):
    agent = await start_agent(block(ADD) + headed("x = 1\n", "new.py"), block(HALF))
    await agent.prompt("fix")
    assert "calc.py" not in (await agent.prompt("/apply")).text and (project / "new.py").exists()
    await agent.prompt("more")
    assert "was applied" in (await agent.prompt("/apply")).error


async def test_the_agent_applies_a_deliberate_block_after_tool_rounds(start_agent, calc):
    agent = await start_agent(call("read", path="calc.py"), call("ls", path="."), block(ADD))
    assert [edit.path for edit in (await agent.prompt("fix")).edits] == ["calc.py"]


@pytest.mark.parametrize(
    ("choice", "yes", "applied"),
    [("unanswered", False, False), ("no", False, False), ("once", False, True), ("no", True, True)],
)
async def test_the_agent_asks_before_a_block_under_a_heading(
    start_agent, notices, calc, choice, yes, applied
):
    ui = Answering(choice)
    agent = await start_agent(headed(ADD), ui=ui, yes=yes)
    heard = notices(agent)
    assert (await agent.prompt("explain")).exit_code == 0
    assert ("a + b" in calc.read_text()) == applied
    assert any("not applied" in each and "calc.py" in each for each in heard) != applied
    assert ["+    return a + b" in each.detail for each in ui.asked] == [True] * (not yes)


async def test_an_agents_account_of_its_work_is_not_applied_again(start_agent, calc):
    edit = call(
        "edit",
        path="calc.py",
        edits=[{"old": "    check(factor)\n", "new": "    check(factor)\n    log()\n"}],
    )
    diff = "```diff\n--- a/calc.py\n+++ b/calc.py\n@@\n     check(factor)\n+    log()\n```\n"
    shortened = 'def scale(a, factor):\n    """A multiple."""\n    return a * factor\n'
    agent = await start_agent(edit, diff, headed(shortened), yes=True)
    assert (await agent.prompt("log it")).exit_code == 0
    assert (await agent.prompt("explain it")).exit_code == 0
    assert calc.read_text().count("log()") == 1


async def test_a_block_beside_a_tool_call_is_not_applied_and_the_model_is_told(start_agent, sent, calc):
    await (await start_agent([block(ADD), call("ls", path=".")], "Done.")).prompt("fix")
    assert "a - b" in calc.read_text() and "calc.py was not applied" in sent()


async def test_an_agent_with_no_editing_tool_applies_no_block(start_agent, calc):
    agent = await start_agent(block(ADD))
    await agent.spawn("look", tools=["read"])
    assert "a - b" in calc.read_text()


async def test_a_model_without_tools_is_moved_to_the_edit_intent(start_agent, model, notices, calc):
    agent = await start_agent(headed(ADD))
    heard = notices(agent)
    (await agent.current_model()).supports_tools = False
    await agent.prompt("@calc.py fix")
    assert "a + b" in calc.read_text() and "tools" not in model.requests[0] and "edit intent" in heard[0]


async def test_a_repair_asks_only_for_the_unplaced_hunk(start_agent, sent, calc):
    agent = await start_agent(block(ADD + NOWHERE), "Sorry.", f"```\n{REPAIR}```")
    result = await agent.prompt("@calc.py fix", intent="edit")
    assert result.error is None and "a + b" in calc.read_text() and "    total += 1\n" in calc.read_text()
    left = sent(1).partition("What is left to place")[2]
    assert "total += 1" in left and "a + b" not in left
    assert agent.session.custom("tenon.request")[-1]["mapper"][0]["result"] == "repaired"


@pytest.mark.parametrize(
    "edit",
    [
        "@@\n-    return a - b\n+    return a + b\n@@\n-    gone()\n+    total += 1\n",
        "<<<<<<< SEARCH\n    return a - b\n=======\n    return a + b\n>>>>>>> REPLACE\n"
        + REPAIR.replace("check", "gone"),
    ],
)
async def test_a_repair_keeps_the_placed_hunks_of_any_format(start_agent, calc, edit):
    await (await start_agent(block(edit), REPAIR)).prompt("@calc.py fix", intent="edit")
    assert "a + b" in calc.read_text() and "total += 1" in calc.read_text()


async def test_a_repair_that_forgets_a_hunk_is_refused(start_agent, calc):
    edit = "@@\n-    gone()\n+    total += 1\n@@\n-    lost()\n+    count -= 1\n"
    result = await (await start_agent(block(edit), REPAIR, REPAIR)).prompt("@calc.py fix", intent="edit")
    assert (result.stop_reason, result.edits) == ("edit_refused", [])


async def test_after_two_failed_repairs_no_file_is_touched(start_agent, model, sent, project, calc):
    before, broken = calc.read_text(), REPAIR.replace("total += 1", "total += (")
    agent = await start_agent(block("x = 1\n", "new.py") + block(NOWHERE), broken, broken, "Oh.")
    result = await agent.prompt("@calc.py fix", intent="edit")
    assert (result.stop_reason, len(model.requests)) == ("edit_refused", 3)
    assert "calc.py" in result.error and "total += 1" in result.error and "\n" not in result.error
    assert calc.read_text() == before and not (project / "new.py").exists()
    await agent.prompt("well?", intent="edit")
    assert "No file was changed" in sent()


@pytest.mark.parametrize(("tail", "lands"), [("total = 1", True), ("total = (", False)])
@pytest.mark.example("hosted_apply.py")
async def test_a_hosted_apply_model_passes_the_same_checks(
    start_agent, model, home, calc, monkeypatch, example, tail, lands
):
    monkeypatch.setenv("MORPH_API_KEY", "key-of-the-apply-model")
    (home / "settings.toml").write_text(f'[extensions.hosted_apply]\nbase_url = "{model.url}"\n')
    before = calc.read_text()
    agent = await start_agent(block(NOWHERE), before + tail, "No.", "No.", extensions=[example])
    await agent.prompt("@calc.py fix", intent="edit")
    assert model.requests[1]["model"] == "morph-v3-large"
    assert calc.read_text() == (f"{before}{tail}\n" if lands else before)


@pytest.fixture
def linter(tmp_path):
    """Finds each `print`."""
    script = tmp_path / "lint.sh"
    script.write_text('! grep -Hn print "$1" | sed "s/\\(:[0-9]*:\\).*/\\1 T201 print found/" | grep .\n')
    return f"sh {shlex.quote(str(script))} {{file}}"


async def test_only_new_findings_go_back_after_a_tool_edit(start_agent, model, project, linter):
    (project / "my app.py").write_text("a = 1\nprint(a)\n")

    def edit(old, new):
        return call("edit", path="my app.py", edits=[{"old": old, "new": new}])

    edits = edit("a = 1", "b = 0\na = 1"), edit("b = 0", "print(0)"), edit("a = 1", "a = (")
    await (await start_agent(*edits, "Done.", lint_command=linter)).prompt("go")
    moved, added, broken = (
        each["content"] for each in model.requests[-1]["messages"] if each["role"] == "tool"
    )
    assert "T201" not in moved
    assert "my app.py:1: T201" in added and ":3:" not in added
    assert "syntax error" in broken


async def test_findings_go_back_after_code_blocks_a_bounded_number_of_times(
    start_agent, model, sent, calc, linter
):
    def adds(number):
        return "calc.py\n" + REPAIR.replace("total += 1", f"print({number})")

    agent = await start_agent(*map(adds, range(6)), lint_command=linter)
    assert (await agent.prompt("@calc.py go", intent="edit")).exit_code == 0
    assert len(model.requests) == 4 and "calc.py:9: T201" in sent(1)


def test_the_first_request_is_small_and_loads_little(run_tenon, model, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    model.add("Hello.")
    loaded = run_tenon("-p", "go").stderr
    assert len(json.dumps(model.requests[0], separators=(",", ":"))) <= 7_500
    assert "tenon.intents.agent_intent" in loaded
    for name in (
        "tenon.mapper",
        "tenon.workspace.search",
        "intents.repair",
        "intents.attachments",
        "chardet",
    ):
        assert name not in loaded


@pytest.mark.parametrize(
    ("answer", "lands"),
    [
        (block(ADD), True),
        ("```diff\n--- a/calc.py\n+++ b/calc.py\n@@\n-    return a - b\n+    return a + b\n```", True),
        (block(ADD, "other.py"), False),
        (block(ADD.replace("+", "-")), False),
    ],
)
async def test_a_repair_may_come_as_a_snippet_or_a_diff(start_agent, calc, answer, lands):
    result = await (await start_agent(block(NOWHERE), answer, "No.")).prompt("@calc.py fix", intent="edit")
    assert (result.exit_code == 0, "a + b" in calc.read_text()) == (lands, lands)


@pytest.mark.parametrize("mark", ["", MARK])
async def test_a_summary_that_quotes_the_old_code_does_not_take_the_fix_back(start_agent, calc, mark):
    fix = call("edit", path="calc.py", edits=[{"old": "a - b", "new": "a + b"}])
    new = ADD.replace(MARK, mark)
    summary = f"### calc.py\nBefore:\n```python\n{new.replace('+', '-')}```\nAfter:\n```python\n{new}```"
    result = await (await start_agent(fix, summary, yes=True)).prompt("fix")
    assert result.exit_code == 0 and "a + b" in calc.read_text()


async def test_a_final_block_may_add_to_what_a_tool_edited(start_agent, calc):
    fix = call("edit", path="calc.py", edits=[{"old": "a - b", "new": "a + b"}])
    await (await start_agent(fix, headed(HALF), yes=True)).prompt("fix")
    assert "a + b" in calc.read_text() and "a / 2" in calc.read_text()
