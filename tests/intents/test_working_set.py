"""What each request holds of the files, turn after turn."""

import io
import json
import os

import pytest

from tenon.prompt import count_text
from tenon.testing.scripted_model import call

MARK = "# ... existing code ...\n"
BOTH = (
    f'```python\n# filepath: calc.py\ndef add(a, b):\n    """The sum."""\n    return a + b\n{MARK}'
    'def half(a):\n    """One of two parts."""\n    return a / 2\n```'
)
SUMMARY = {"summary": "They talked."}


def replacing(path, old, new):
    return f"{path}\n```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```"


def write(project, name, text):
    path = project / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def paths(agent):
    return [entry.path for entry in agent.working_set]


def summarising(ctx):
    ctx.on("session_before_compact", lambda _: {"cancel": True, "result": SUMMARY})


def extends(model, earlier, later):
    before, after = model.requests[earlier]["messages"], model.requests[later]["messages"]
    return after[: len(before)] == before


async def test_three_turns_with_a_rejected_hunk_an_outside_change_and_an_undo(start_agent, model, sent, calc):
    original = calc.read_text()
    agent = await start_agent(
        BOTH, replacing("calc.py", "    check(factor)", "    verify(factor)"), "Fine.", intent="edit"
    )
    await agent.prompt("@calc.py fix both")
    assert sent().count("return a - b") == 1
    await agent.prompt("/reject calc.py 2")
    kept = original.replace("a - b", "a + b")
    assert calc.read_text() == kept

    calc.write_text(f"{kept}\n\nMINE = 1\n")
    await agent.prompt("rename check")
    news = model.requests[1]["messages"][-2]["content"]
    assert f"{kept}\n\nMINE = 1\n" in news and "rejected part" in news and "undecided" in news
    assert "verify(factor)" in calc.read_text()

    await agent.prompt("/undo")
    await agent.aclose()
    resumed = await start_agent(continue_session=True, intent="edit")
    await resumed.prompt("anything else?")
    assert calc.read_text() == f"{kept}\n\nMINE = 1\n"
    assert sent().count("MINE = 1") == 1 and "as given above" in sent()
    assert extends(model, 0, 1) and extends(model, 1, 2)
    diff = (await resumed.prompt("/diff")).text
    assert "+    return a + b" in diff and "MINE" not in diff and "verify" not in diff


async def test_the_same_with_a_huge_file_in_a_small_window(start_agent, model, sent, project):
    original = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(5_000))
    big = write(project, "big.py", original)
    first = replacing("big.py", "    return value + 4321", "    return value * 4321")
    first += "\n" + replacing("big.py", "    return value + 77", "    return value * 77")
    second = replacing("big.py", "    return value + 2500", "    return -1")
    agent = await start_agent(first, second, "Fine.", intent="edit", context_window=8_000)
    await agent.prompt("@big.py multiply in step_4321 and step_77")
    assert "    return value + 4321\n" in sent() and "Outline" in sent()
    await agent.prompt("/reject big.py 1")
    big.write_text(big.read_text() + "MINE = 1\n")
    await agent.prompt("now change step_2500")
    assert "    return value + 2500\n" in sent() and "MINE = 1" in sent()
    await agent.prompt("/undo")
    await agent.prompt("what does step_1234 do?")
    assert (
        "    return value + 1234\n" in sent() and sent().count("def step_2500(value):\n    return value") == 1
    )
    assert big.read_text() == original.replace("+ 4321", "* 4321") + "MINE = 1\n"
    assert len(model.requests) == 3 and all(count_text(sent(index)) < 7_000 for index in range(3))


async def test_states_are_told_once_each(start_agent, sent, calc):
    agent = await start_agent(BOTH, "A.", "B.", "C.", "D.", intent="edit")
    await agent.prompt("@calc.py fix")
    await agent.prompt("/undo")
    await agent.prompt("one")
    assert "rejected" in sent() and sent().count("return a - b") == 1
    await agent.prompt("/redo")
    await agent.prompt("two")
    assert "undecided" in sent()
    await agent.prompt("/accept")
    await agent.prompt("three")
    await agent.prompt("four @calc.py")
    assert sent().count("accepted") == 1 and sent().count("check(factor)") == 2


async def test_a_created_file_joins_and_is_sent_only_once_it_differs(start_agent, sent, project, calc):
    agent = await start_agent("```\n# filepath: new.py\nFRESH = 1\n```", "A.", "B.", "C.", intent="edit")
    await agent.prompt("@calc.py add a file")
    await agent.prompt("ok")
    assert "About new.py" in sent() and sent().count("FRESH = 1") == 1
    write(project, "new.py", "FRESH = 2\n")
    await agent.prompt("and now")
    assert "FRESH = 2" in sent()
    (project / "new.py").unlink()
    await agent.prompt("and now")
    assert "no longer exists" in sent()


async def test_an_agent_hears_of_outside_changes_to_what_it_wrote(start_agent, sent, project):
    agent = await start_agent(call("write", path="a.txt", content="early\n"), "Done.", "A.")
    await agent.prompt("go")
    await agent.prompt("ok")
    assert "undecided" in sent() and "early" not in sent()
    await agent.aclose()
    write(project, "a.txt", "second\n")
    await (await start_agent("B.", continue_session=True)).prompt("again")
    assert "second" in sent()


async def test_ranges_folders_and_quoted_names(start_agent, sent, project, calc):
    write(project, "my notes.md", "spaced\n")
    for name in ("a.py", "deep/b.py", "ignored.log", ".env"):
        write(project, f"lib/{name}", f"text of {name}\n")
    (project / "lib/data.bin").write_bytes(bytes(range(256)) * 9)
    write(project, ".gitignore", "*.log\n")
    agent = await start_agent("A.", intent="ask")
    await agent.prompt('Compare (@calc.py:6-7), @"my notes.md" and @lib/.')
    assert paths(agent) == ["calc.py", "my notes.md", "lib/a.py", "lib/deep/b.py"]
    assert '[Lines 6-7]\ndef scale(a, factor):\n    """A multiple."""\n`' in sent() and "a - b" not in sent()
    assert "spaced" in sent() and "text of deep/b.py" in sent()


async def test_a_range_follows_its_lines_through_an_edit(start_agent, calc):
    agent = await start_agent(
        replacing("calc.py", "    return a - b", "    x = 1\n    return x"), intent="edit"
    )
    await agent.prompt("@calc.py:6-9 go")
    assert "calc.py:7-10" in (await agent.prompt("/files")).text


async def test_an_image_is_sent_once(start_agent, model, project):
    from PIL import Image

    Image.new("RGB", (4, 4)).save(data := io.BytesIO(), "PNG")
    (project / "shot.png").write_bytes(data.getvalue())
    agent = await start_agent("A.", "B.")
    await agent.prompt("@shot.png what is it?")
    await agent.prompt("look at @shot.png again")
    assert json.dumps(model.requests[-1]).count("data:image/png") == 1


@pytest.mark.parametrize(
    "prompt",
    [
        "write to me@example.com or me@calc.py",
        "why is @property, @app.route('/a.py') or @pytest.mark.skip slow, @alice?",
        "install @types/node and pkg@1.2.json",
        "the line `@import.css` and\n```\n@calc.py\n```",
        "is @mock.patch or @cache wrong, or import x from '@/lib/x.ts', or @/lib/utils, or @/ ?",
        "@@ -1 +1 @@ is what?",
        "explain\n\n<stdin>\n@calc.py @gone.py #codebase\n</stdin>",
    ],
)
async def test_other_at_signs_are_only_text(start_agent, sent, calc, prompt):
    write(calc.parent, "cache/a.py", "a = 1\n")
    agent = await start_agent("A.")
    assert (await agent.prompt(prompt)).error is None
    assert paths(agent) == [] and sent().endswith(prompt)


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ("@calc.py and @calk.py, please", "calk.py does not exist. Did you mean 'calc.py'"),
        ("@calc.py @nothing go", "nothing does not exist"),
        ("see @gone/", "gone/ does not exist"),
        ("@calc.py:400-500", "no line 400"),
        ("@calc.py:9-2", "not a range"),
        ("@calc.py @data.bin", "binary"),
        ("@fake.png", "not a PNG"),
        ("@pipe", "pipe"),
    ],
)
async def test_a_bad_attachment_stops_the_request(start_agent, model, project, calc, prompt, cause):
    (project / "data.bin").write_bytes(bytes(range(256)) * 9)
    write(project, "fake.png", "text")
    os.mkfifo(project / "pipe")
    agent = await start_agent()
    result = await agent.prompt(prompt)
    assert result.exit_code == 1 and cause in result.error
    assert not model.requests and paths(agent) == []


async def test_a_child_agents_prompt_cannot_attach_what_its_model_may_not_read(
    start_agent, sent, project, calc
):
    write(project.parent, "outside.txt", "private")
    await (await start_agent("A.")).spawn("@../outside.txt @calc.py @gone.py")
    assert "private" not in sent() and "a - b" in sent()


async def test_an_attached_file_that_becomes_a_link_is_not_followed(start_agent, sent, project, calc):
    agent = await start_agent("A.", "B.")
    await agent.prompt("@calc.py")
    calc.unlink()
    calc.symlink_to(write(project.parent, "outside.txt", "private"))
    await agent.prompt("again")
    assert "private" not in sent() and paths(agent) == []


async def test_code_search_runs_for_codebase_and_for_an_edit_with_no_file(start_agent, sent, project, calc):
    write(project, "other.py", "def unrelated():\n    pass\n")
    agent = await start_agent("A.", "B.", "C.")
    await agent.prompt("what does scale do?")
    assert "factor" not in sent()
    await agent.prompt("#codebase what does scale do?")
    assert "check(factor)" in sent() and "def unrelated" not in sent() and "#codebase" not in sent()
    await agent.new_session()
    await agent.prompt("make unrelated return 1", intent="edit")
    assert paths(agent)[0] == "other.py" and "def unrelated" in sent()


async def test_a_read_does_not_repeat_what_the_prompt_holds(start_agent, sent, project, calc):
    write(project, "b.txt", "bee\n")
    reads = [call("read", path=name) for name in ("calc.py", "b.txt", "b.txt")]
    agent = await start_agent(reads, "A.", "B.")
    await agent.prompt("@calc.py go")
    await agent.prompt("@b.txt too")
    assert sent().count("check(factor)") == 1 and sent().count("bee\n") == 1


async def test_files_come_back_after_a_compaction(start_agent, sent, project, calc):
    write(project, "b.txt", "bee\n")
    read = call("read", path="b.txt")
    agent = await start_agent(read, "A.", read, "B.", extensions=[summarising])
    await agent.prompt("@calc.py go")
    assert await agent.compact()
    await agent.prompt("again")
    assert "They talked" in sent() and sent().count("check(factor)") == 1 and sent().count("bee\n") == 1


@pytest.mark.parametrize("auto", [True, False])
async def test_an_attachment_stays_in_every_request_of_a_long_conversation(
    start_agent, model, sent, calc, auto
):
    talk = ["so on and so forth " * 200] * 12
    options = {"context_window": 6_000, "compaction": {"auto": auto}, "extensions": [summarising]}
    agent = await start_agent(*talk, intent="ask", **options)
    await agent.prompt("@calc.py go")
    for _ in talk[1:]:
        await agent.prompt("more")
    assert [sent(index).count("check(factor)") for index in range(12)] == [1] * 12
    assert not extends(model, 0, -1)


async def test_many_files_share_a_small_window(start_agent, sent, project):
    for number in range(150):
        write(project, f"lib/m{number}.py", f"def f{number}(x):\n    return x\n" * 40)
    agent = await start_agent("A.", "B.", intent="ask", context_window=8_000)
    assert (await agent.prompt("@lib/ what is here?")).error is None
    assert count_text(sent()) < 6_000 and "lib/m99.py" in sent()
    await agent.prompt("and @lib/m7.py?")
    assert "def f7(x)" in sent() and sent().count("lib/m99.py") == 1


async def test_add_drop_files_and_context(start_agent, sent, project, calc):
    write(project, "my notes.md", "spaced\n")
    agent = await start_agent("A.", "B.")
    await agent.prompt("/add *.py 'my notes.md'")
    assert (await agent.prompt("/files")).text.split("\n") == ["initial    calc.py", "initial    my notes.md"]
    await agent.prompt("go")
    assert "a - b" in sent() and "spaced" in sent()
    report = (await agent.prompt("/context")).text
    assert all(word in report for word in ("200,000", "files", "tool schemas", "conversation"))
    await agent.prompt("/drop calc.py")
    calc.write_text("changed later\n")
    await agent.prompt("go")
    assert "calc.py is no longer in the working set" in sent() and "changed later" not in sent()
    assert "not in the working set" in (await agent.prompt("/drop calc.py")).error
    assert "does not exist" in (await agent.prompt("/add gone.py")).error


async def test_instructions_come_from_home_then_the_root_down(start_agent, model, home, project):
    write(home.parent, "AGENTS.md", "rule-home")
    write(home, "AGENTS.md", "rule-tenon")
    write(home, "APPEND_SYSTEM.md", "rule-appended")
    write(home, "SYSTEM.md", "rule-system")
    write(project, "AGENTS.md", "\ufeffrule-root\r\n")
    write(project, "CLAUDE.md", "rule-claude")
    write(project, "app/claude.md", "rule-app")
    write(project.parent, "AGENTS.md", "rule-above")
    await (await start_agent("A.", cwd=project / "app")).prompt("go")
    rules = [
        word[5:] for word in model.requests[0]["messages"][0]["content"].split() if word.startswith("rule-")
    ]
    assert rules == ["system", "appended", "home", "tenon", "root", "claude", "app"]


async def test_a_subfolders_instructions_come_once_at_first_touch(start_agent, model, sent, project):
    write(project, "lib/AGENTS.md", "rule-lib")
    write(project, "docs/AGENTS.md", "rule-docs")
    write(project, "lib/deep/a.py", "a = 1\n")
    read = call("read", path="lib/deep/a.py")
    agent = await start_agent(read, "A.", read, "B.", "C.")
    await agent.prompt("go")
    await agent.prompt("again")
    assert "rule-lib" not in sent(0) and sent().count("rule-lib") == 1 and "rule-docs" not in sent()
    write(project, "docs/x.md", "x\n")
    await agent.prompt("@docs/x.md")
    assert "rule-docs" in sent() and extends(model, 0, -1)


@pytest.mark.parametrize(
    ("target", "sent_on"),
    [("../out.md", False), (".env", False), (".git/notes.md", False), ("docs/a.md", True)],
)
async def test_instructions_link_only_to_the_projects_own_documents(
    start_agent, sent, project, target, sent_on
):
    (project / "AGENTS.md").symlink_to(write(project, target, "linked-text"))
    await (await start_agent("A.", yes=True)).prompt("go")
    assert ("linked-text" in sent()) == sent_on


async def test_unreadable_or_huge_instructions_are_reported(start_agent, notices, sent, home, project):
    (home / "AGENTS.md").write_text("règle", encoding="utf-16")
    write(project, "AGENTS.md", "A rule.\n" * 50_000)
    agent = await start_agent("A.", context_window=8_000)
    heard = notices(agent)
    assert (await agent.prompt("go")).error is None
    assert "not UTF-8" in heard[0] and "too long" in heard[1] and "A rule." in sent()


async def test_changed_instructions_are_appended_even_after_a_restart(start_agent, model, sent, project):
    rules = write(project, "AGENTS.md", "rule-one")
    agent = await start_agent(*["A."] * 6)
    await agent.prompt("go")
    rules.write_text("rule-two")
    await agent.prompt("go")
    await agent.prompt("go")
    assert sent().count("rule-two") == 1
    await agent.aclose()
    agent = await start_agent(continue_session=True)
    await agent.prompt("go")
    assert sent().count("rule-two") == 1
    rules.write_text("rule-one")
    await agent.prompt("go")
    assert sent().rindex("rule-one") > sent().index("rule-two")
    rules.unlink()
    await agent.prompt("go")
    assert "AGENTS.md no longer apply" in sent()
    assert all(extends(model, index, index + 1) for index in range(5))


async def test_new_instructions_are_appended_and_outlive_a_compaction(start_agent, model, sent, project):
    agent = await start_agent("A. " * 500, "B. " * 500, "C.", "The summary.", "D.")
    await agent.prompt("go")
    write(project, "AGENTS.md", "rule-new")
    await agent.prompt("go")
    assert "rule-new" in sent() and extends(model, 0, 1)
    await agent.prompt("go")
    await agent.prompt("/compact")
    await agent.prompt("go")
    assert "The summary." in sent() and sent().count("rule-new") == 1


@pytest.mark.parametrize("active", [False, True])
async def test_the_model_is_told_of_a_virtualenv_that_is_not_active(
    start_agent, sent, project, monkeypatch, active
):
    write(project, ".venv/pyvenv.cfg", "")
    if active:
        monkeypatch.setenv("PATH", str(project / ".venv/bin"), prepend=":")
    await (await start_agent("A.")).prompt("go")
    assert ("Python environment" in sent()) != active


async def test_news_in_mid_request_brings_no_files(start_agent, sent, project):
    job = call("bash", command="echo changed > a.txt; sleep 0.2", timeout=0.01)
    replies = call("write", path="a.txt", content="x\n"), job, call("bash", command="sleep 0.5"), "Done."
    await (await start_agent(*replies, yes=True)).prompt("go")
    assert "Job 1" in sent() and "working set" not in sent()


async def test_a_model_that_cannot_edit_is_not_told_to_write_blocks(start_agent, sent):
    replies = call("delegate", prompts=["Look."], agent="explore"), "Seen.", "Done."
    await (await start_agent(*replies)).prompt("go")
    assert "filepath" in sent(0) and "filepath" not in sent(1)


@pytest.mark.parametrize("prompt", ["@calc.py:1-3 fix it", "@calc.py: fix it", "@my calc.py:1-3"])
def test_one_argument_may_hold_a_file_its_range_and_the_request(
    run_tenon, model, sent, project, calc, prompt
):
    write(project, "my calc.py", calc.read_text())
    model.add("Done.")
    assert run_tenon("-p", prompt).returncode == 0
    assert "return a - b" in sent()


@pytest.mark.parametrize(("target", "sent_on"), [("../private.txt", False), (".env", False), ("a.txt", True)])
async def test_attaching_a_link_does_not_approve_its_target(start_agent, model, project, target, sent_on):
    (project / "notes.md").symlink_to(write(project, target, "linked-text"))
    result = await (await start_agent("A.")).prompt("@notes.md explain")
    assert ("linked-text" in json.dumps(model.requests), result.exit_code) == (sent_on, 0 if sent_on else 3)


def test_a_file_that_was_only_read_is_stale_after_a_resume_too(run_tenon, model, sent, calc):
    before = calc.read_text()
    model.add(call("read", path="calc.py"), "Read.", call("write", path="calc.py", content=before), "Oh.")
    run_tenon("-p", "read it")
    calc.write_text(f"{before}MINE = 1\n")
    run_tenon("-p", "-c", "rewrite it")
    assert "MINE" in calc.read_text() and "has changed since" in sent()


@pytest.mark.parametrize("prompt", ["@./ go", "#codebase the spelling rule"])
async def test_instructions_are_not_also_attached(start_agent, sent, project, calc, prompt):
    write(project, "AGENTS.md", "The spelling rule: British.")
    await (await start_agent("A.")).prompt(prompt)
    assert sent().count("British") == 1
